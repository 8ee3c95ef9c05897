#pragma once

#include "model/law.hpp"
#include "model/operator.hpp"

namespace pdeid {

/// A caller's law, as a simulation hands it to the operator: by a table whose knots keep well around the
/// state, or beyond two inputs by its values at the nodes. The operator has two levels for each species.
class ForwardLaw {
 public:
  ForwardLaw(const Operator& op, const Reals& unknowns, JointLaw law);

  /// For the state at the second level, which the unknowns hold too. It has a slice for each species.
  void cover(const Values& state);
  /// Of each input.
  [[nodiscard]] const Ranges& ranges() const { return ranges_; }
  /// After the unknowns have changed at this level.
  void follow(int level) const;
  [[nodiscard]] Point point(const double* constants) const;

 private:
  /// A row for each node of the domain.
  [[nodiscard]] Matrix inputs_at(int level) const;
  void tabulate(const Ranges& spans);

  const Operator& op_;
  const Equation& equation_;
  const Reals& unknowns_;
  JointLaw law_;
  std::vector<Index> nodes_;
  Ranges ranges_;
  LawTable table_;
  Reals values_;
};

}  // namespace pdeid
