#pragma once

#include <vector>

#include "solve/tuning.hpp"

namespace pdeid {

/// A change of all unknowns, or a gradient in them: the fields, then the law's coefficients and each diffusion.
struct Unknowns {
  Reals fields;
  Vector scalars;
};

/// The penalties' weights in the modes of each unknown field, a slice for each field, and of each experiment's
/// own initial state. All are in units of the cost.
struct FieldPenalties {
  Values fields;
  std::vector<Values> initial_states;
};

/// The Tikhonov functional at an iterate, its gradient, and its Gauss-Newton system.
/// The law's coefficients here are the prior's: the law is mean + factor ξ, and its penalty variance |ξ|².
/// It must be made anew when the iterate is rescheduled.
class NormalEquations {
 public:
  explicit NormalEquations(Iterate& iterate);

  /// Moves the law to the nearest one that the prior allows.
  void set_law_prior(const LawPrior& prior, double variance, const Matrix& curvature);
  void set_field_penalties(const FieldPenalties& penalties, const Values& inverse_curvatures);
  /// Refits the preconditioner to the iterate.
  void precondition_for(const Survey& survey);

  /// The cost at the iterate. It also takes the gradient, and makes the iterate the point of linearisation.
  double evaluate();
  [[nodiscard]] const Costs& costs() const { return costs_; }
  /// Half the gradient of the cost without its penalty, in the coefficients of the law's basis.
  [[nodiscard]] const Vector& law_gradient() const { return law_gradient_; }

  struct Solution {
    /// The fall in cost that the quadratic model predicts.
    double decrease = 0;
    int iterations = 0;
  };
  /// Finds the Gauss-Newton step, after `evaluate`. Gains below `negligible` are not chased.
  Solution solve(double tolerance, double negligible);
  [[nodiscard]] const Unknowns& step() const { return step_; }
  /// The longest share of the step that keeps each diffusion in its bounds and above a third of its value.
  [[nodiscard]] double longest_share() const;
  /// Adds this share of the step to the iterate.
  void advance(double share);

  /// Makes the equation's weight `stiffening` times larger in effect, by the method of multipliers.
  /// After `evaluate`.
  void update_multipliers(double stiffening);

  /// Finds how the fields best follow a change of the law's basis coefficients and of the diffusions, and
  /// leaves that in `step().fields`. Returns a vector whose squared length is the rise of the cost; those of
  /// several changes give its curvature between them. `prior` is what the rise will be compared with.
  Vector follow(const Vector& law_change, const Vector& diffusion_change, double prior);

 private:
  [[nodiscard]] Point point() const;
  [[nodiscard]] Direction direction(Field fields, const Vector& law, const Vector& diffusion);
  double differentiate(Field varied, bool linear, Unknowns& out, Vector& law_gradient);
  void multiply(const Unknowns& in, Unknowns& out);
  void filter_fields(Field in, const Reals& weights, const Reals& out, double* energy);
  void precondition(const Unknowns& in, Unknowns& out, bool with_scalars);
  template <class Finished>
  Solution conjugate_gradients(bool with_scalars, Finished finished);
  [[nodiscard]] double dot(const Unknowns& x, const Unknowns& y) const;
  void combine(double a, const Unknowns& x, double b, Unknowns& y) const;
  [[nodiscard]] Index law_size() const { return whitened_.size(); }
  [[nodiscard]] Index diffusion_count() const { return std::ssize(iterate_.diffusion); }
  [[nodiscard]] Vector diffusion_damping() const;

  Iterate& iterate_;
  Operator& op_;
  Backend& backend_;
  bool has_unknown_fields_;
  FieldSpace field_space_;
  kernels::Partition field_partition_;

  LawPrior prior_;
  double variance_ = 1;
  Vector whitened_;
  Matrix law_inverse_;
  Vector diffusion_curvature_;
  Vector diffusion_inverse_;
  Costs costs_;
  Vector law_gradient_;

  LawTable table_;
  LawTable table_change_;
  Buffer<double> diffusion_;
  Buffer<double> diffusion_change_;
  Buffer<double> knot_gradient_;
  Buffer<double> sum_;
  Reals field_penalties_;
  Reals field_inverses_;
  Reals field_scratch_;
  Reals field_result_;
  Reals diffusion_term_;
  Reals offset_;
  Unknowns remainder_;
  Unknowns step_;
  Unknowns search_;
  Unknowns product_;
  Unknowns preconditioned_;
};

}  // namespace pdeid
