#pragma once

// Rates such as Monod's turn within a few hundredths of a species' range, as it runs out. Units that are
// evenly spread cannot follow that, but a few whose widths halve towards its zero can.

#include "model/law.hpp"

namespace pdeid {

/// For a law of two inputs over these ranges. Points are rows.
class Saturation {
 public:
  Saturation(const Equation& equation, int species, const Ranges& ranges);

  /// The weights and the bias of each tanh unit.
  [[nodiscard]] Matrix units() const;
  /// Points that crowd where those turn.
  [[nodiscard]] Matrix nodes() const;
  /// What they can make, as columns: the turn of each width from the number `narrowest` on, alone and times
  /// the other input.
  [[nodiscard]] Matrix shapes(const Matrix& points, int narrowest) const;

 private:
  int species_;
  double zero_;
  double lowest_;
  Interval other_;
};

}  // namespace pdeid
