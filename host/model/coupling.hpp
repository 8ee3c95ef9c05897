#pragma once

#include "model/equation.hpp"
#include "model/slope.hpp"

namespace pdeid {

/// A joint law on a back end: the inputs that it takes from the gradient, and the stages of
/// kernels/joint_law.hpp.
class Coupling {
 public:
  /// The experiments to work on, and the law.
  struct Context {
    /// The levels of all their species.
    kernels::Domain levels;
    /// Those of their first species, with the runs of all.
    kernels::Timeline first_species;
    kernels::JointLayout layout;
    Field table;
    Field unknowns;
  };

  Coupling(Backend& backend, const Equation& equation, int levels);

  /// f of each species, or its change.
  [[nodiscard]] Field rate() const { return rate_; }
  /// Under a factor in time, -f without it.
  [[nodiscard]] Field net_sink() const { return net_sink_; }
  /// Computes what the law reads of the gradient: a vector for each such input of a species.
  std::span<const Reals> differentiate(const kernels::Domain& levels, Field unknowns) const;

  void evaluate(const Context& context) const;
  /// These two are about the point of the last `evaluate`.
  void linearise(const Context& context, Field direction, Field table_change) const;
  /// Adds to `gradient`, and writes the gradient in the table's values if asked.
  void transpose(const Context& context, Field mean, Field gradient, double* in_table) const;

 private:
  /// Places the species' vector and the gradient's in the order of the inputs.
  void arrange(Field species, std::span<const Reals> gradient, Field (&inputs)[kernels::kMostInputs]) const;
  [[nodiscard]] kernels::JointTerms terms_in(const Context& context) const;
  /// Along one of the problem's axes.
  [[nodiscard]] kernels::Differentiate slope(const kernels::Domain& levels, int axis, bool transposed,
                                             Field in, Field out) const;
  /// out = scale ∇u · ∇in.
  void multiply_gradients(const kernels::Domain& levels, double scale, Field in, Field out) const;

  Backend* backend_;
  const Equation* equation_;
  bool squared_;
  std::vector<StoredSlope> slopes_;
  std::vector<StoredSlope> transposed_slopes_;
  /// The derivative along each axis, and the inputs, which are the same unless they are squared.
  std::vector<Reals> derivatives_;
  std::vector<Reals> inputs_;
  /// The inputs' changes, or the gradient in them.
  std::vector<Reals> changes_;
  Reals rate_;
  Reals net_sink_;
};

}  // namespace pdeid
