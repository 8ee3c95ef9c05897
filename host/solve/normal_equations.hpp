#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "solve/preconditioner.hpp"
#include "solve/tuning.hpp"

namespace pdeid {

/// A change of all unknowns, or a gradient in them: the fields, then the law's coefficients and each
/// constant.
struct Unknowns {
  Reals fields;
  Vector scalars;
};

/// Adds weight (x - 1 - log x) to the cost while x, a diffusion over the ceiling, is below one.
struct Barrier {
  Index diffusion = 0;
  double weight = 0;
  double ceiling = 1;

  void persist(Archive& archive) { archive(diffusion, weight, ceiling); }
};

/// Adds -Σ weights log(factor(points)) for a learnt factor on the diffusion, which noise drags down likewise.
struct FactorBarrier {
  ConstantKind kind = ConstantKind::diffusion_factor;
  Vector points;
  Vector weights;

  void persist(Archive& archive) { archive(kind, points, weights); }
};

/// The cost lies in a narrow valley: a change of the law is dear while the state stays, and cheap once it has
/// followed. Knowing how it follows takes the valley's narrowness out of conjugate gradients.
struct Valleys {
  /// The fields that follow some changes of the law and of the constants.
  std::vector<Reals> fields;
  /// From the law's basis coefficients and the constants to the amounts of those changes.
  Matrix amounts;
  /// The cost's curvature in the same, with those fields following.
  Matrix curvature;
};

/// The Tikhonov functional at an iterate, its gradient, and its Gauss-Newton system.
/// The law's coefficients here are the prior's: the law is mean + factor ξ, and its penalty variance |ξ|².
/// It must be made anew when the iterate is rescheduled.
class NormalEquations {
 public:
  explicit NormalEquations(Iterate& iterate);

  /// Moves the law to the nearest one that the prior allows.
  void set_law_prior(const LawPrior& prior, double variance, const Matrix& curvature);
  /// After the law or its basis has been changed from outside. A prior must be set again.
  void forget_law();
  void set_field_penalties(const FieldPenalties& penalties);
  [[nodiscard]] Regulariser& regulariser() { return regulariser_; }
  [[nodiscard]] const Preconditioner& preconditioner() const { return preconditioner_; }
  void set_valleys(Valleys valleys) { valleys_ = std::move(valleys); }
  [[nodiscard]] bool has_valleys() const { return !valleys_.fields.empty(); }
  /// All but the valleys and what `evaluate` finds. The operator's metrics must be in place.
  void persist(Archive& archive);
  /// Refits the preconditioner to the iterate.
  void precondition_for(const Survey& survey);

  /// The cost at the iterate. It also takes the gradient, and makes the iterate the point of linearisation.
  double evaluate();
  [[nodiscard]] const Costs& costs() const { return costs_; }
  /// Half the gradient in the law's basis coefficients and in the constants, without the law's penalty, once
  /// the fields have moved to their best, where it leaves them. After `evaluate`.
  [[nodiscard]] Vector reduced_gradient();

  /// Finds the Gauss-Newton step, after `evaluate`, and returns the fall in cost that it predicts.
  /// Gains below `negligible` are not chased.
  double solve(double negligible, std::size_t most_iterations);
  [[nodiscard]] const Unknowns& step() const { return step_; }
  /// The longest share of the step that keeps each constant in its bounds, and each diffusion above a third
  /// of its value.
  [[nodiscard]] double longest_share() const;
  /// Keeps the iterate and the step, for `move`. Until `end_search`, only `correct` may solve.
  void begin_search();
  void end_search() { search_line_.reset(); }
  /// Puts the iterate at this share of the step from where the search began.
  void move(double share);
  /// Steps in the fields alone, which takes the iterate back to the floor of the cost's curved valley.
  /// After `evaluate`.
  void correct();
  /// Evaluates the cost after such a step, and takes the step back if it did not gain. Returns the cost.
  double keep_if_better();
  void set_barriers(std::vector<Barrier> barriers, std::vector<FactorBarrier> on_factors) {
    barriers_ = std::move(barriers);
    factor_barriers_ = std::move(on_factors);
  }

  /// Makes the equation's weight `stiffening` times larger in effect, by the method of multipliers.
  /// After `evaluate`.
  void update_multipliers(double stiffening);

  /// Finds how the fields best follow a change of the law's basis coefficients and of the constants, and
  /// leaves that in `step().fields`. Returns a vector whose squared length is the rise of the cost; those of
  /// several changes give its curvature between them. `share` of the rise plus `prior` is what its error will
  /// be compared with. `start` is a guess at those fields, or null.
  Vector follow(const Vector& law_change, const Vector& constant_change, double prior,
                const Reals* start = nullptr, double share = 1);

 private:
  /// What a linear solve moves, and whether it keeps the gradient in the law up to date.
  enum class Moves { all, fields_with_gradient, fields };

  /// Where a line search began, and its step. Their fields lie in `search_` and `step_`, and wait on the host
  /// while a correction, which is rare, needs those.
  struct SearchLine {
    Vector origin;
    Vector heading;
    std::vector<Checkpoint::Numbers> parked;
  };

  /// The preconditioned remainder is `preconditioned_` plus these amounts of the valleys' fields.
  struct Preconditioned {
    Vector amounts;
    /// The valleys' inner products with the remainder.
    Vector pulls;
    /// Its own inner products with the remainder and, but for the valleys' part, with `product_`.
    double size = 0;
    double overlap = 0;
  };

  void make_tables();
  [[nodiscard]] Point point() const;
  [[nodiscard]] Direction direction(Field fields, const Vector& law, const Vector& constants);
  Costs differentiate(Field direction, Unknowns& out, Vector& law_gradient);
  void add_valleys(const Vector& amounts, Field to) const;
  void add_step(double share) const;
  void multiply(const Unknowns& in, Unknowns& out);
  void multiply_fields(const Direction& change, Unknowns& out);
  [[nodiscard]] Preconditioned precondition(bool with_scalars, bool after_product);
  template <class Finished>
  double conjugate_gradients(Moves moves, Finished finished);
  [[nodiscard]] Vector dots(const std::vector<std::pair<Field, Field>>& pairs);
  void combine_fields(double a, Field x, double b, Field y, Field out) const;
  void combine(double a, const Unknowns& x, double b, Unknowns& y) const;
  [[nodiscard]] Index law_size() const { return whitened_.size(); }
  [[nodiscard]] Index constant_count() const { return std::ssize(iterate_.constants); }
  [[nodiscard]] Vector first_curvatures(const Survey& survey);
  double add_factor_barriers();
  [[nodiscard]] Vector prior_weights() const;
  [[nodiscard]] Vector damping() const;
  [[nodiscard]] Unknown bounds_of(Index d) const;

  Iterate& iterate_;
  Operator& op_;
  Backend& backend_;
  Regulariser regulariser_;
  Preconditioner preconditioner_;

  FieldPenalties penalties_;
  LawPrior prior_;
  double variance_ = 1;
  Vector whitened_;
  double cost_ = 0;
  Costs costs_;
  /// The counterparts of `remainder_` and `product_` in the law's basis.
  Vector law_remainder_;
  Vector law_product_;
  std::vector<Barrier> barriers_;
  std::vector<FactorBarrier> factor_barriers_;
  /// Their curvature in the constants, as of the last `evaluate`, or empty.
  Matrix factor_curvature_;
  /// The most steps that `reduced_gradient` has taken, which shows how soft the fields' softest modes are.
  std::size_t longest_solve_ = 1;
  Valleys valleys_;
  /// From the scalars here to the amounts of the valleys' fields.
  Matrix valley_amounts_;
  Matrix scalar_curvature_;
  Matrix scalar_inverse_;

  LawTable table_;
  LawTable table_change_;
  Buffer<double> constants_;
  Buffer<double> constant_changes_;
  Buffer<double> knot_gradient_;
  Buffer<double> sums_;
  Reals diffusion_term_;
  Reals offset_;
  Unknowns remainder_;
  Unknowns step_;
  Unknowns search_;
  std::optional<SearchLine> search_line_;
  /// These two borrow the operator's scratch vector and multipliers, which are free when they are needed.
  Unknowns product_;
  Unknowns preconditioned_;
};

}  // namespace pdeid
