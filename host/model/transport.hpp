#pragma once

#include "model/factor.hpp"
#include "model/slope.hpp"

namespace pdeid {

/// A diffusion that depends on u or on x, walls, a factor in time and advection, on a back end. The host
/// turns their few constants into tables, and the stages of kernels/transport.hpp do the rest.
class Transport {
 public:
  /// The stages' arguments that belong to the operator and its point.
  struct Context {
    kernels::TransportTerms terms;
    const Space* space = nullptr;
    Field base;
    Field partials;
  };

  Transport(Backend& backend, const Equation& equation, int levels);

  /// Whether it stands in for the operator's own diffusion.
  [[nodiscard]] bool diffuses() const { return terms_.diffuses; }
  /// A known medium alone does not.
  [[nodiscard]] bool needs_host() const;
  /// What it adds to the right-hand side, or the change of that.
  [[nodiscard]] Field rate() const { return rate_; }

  /// Takes the unknowns and the constants, which lie on the back end, and the scaled time of each level.
  /// Returns the reaction's factor at each, or nothing if it has none.
  Values move_to(Field unknowns, const double* constants, const kernels::Knots& knots, const Values& times);
  void set_direction(const double* constant_changes);

  void evaluate(const Context& context, Field direction) const;
  /// Adds to `gradient`, and to the gradient in the equation's constants.
  void transpose(const Context& context, Field mean, Field gradient, Values& in_constants) const;

 private:
  [[nodiscard]] Vector read(const double* constants, ConstantKind kind) const;
  [[nodiscard]] kernels::TransportTerms terms_in(const Context& context) const;
  void store_medium(const Values& logarithm) const;
  void tabulate_potential(const kernels::Knots& knots, const Vector& coefficients);

  Backend* backend_;
  const Equation* equation_;
  const FactorNetwork& factor_ = factor_network();
  kernels::TransportTerms terms_;
  std::array<kernels::Number, 3> velocity_change_{};
  std::vector<StoredSlope> slopes_;
  std::vector<StoredSlope> transposed_slopes_;

  std::vector<kernels::TimedLevel> timed_;
  Buffer<kernels::TimedLevel> stored_timed_;
  Matrix time_slopes_;

  kernels::Knots knots_;
  Vector shape_;
  /// K's derivatives in its coefficients, at the knots.
  Matrix shape_slopes_;
  LawTable potential_table_;
  LawTable change_table_;
  LawTable shape_tables_;

  Reals medium_;
  Reals potential_;
  Reals potential_change_;
  Reals diffusion_term_;
  Reals rate_;
  Buffer<double> sums_;
};

}  // namespace pdeid
