#pragma once

// Rates such as Monod's, switches and thresholds turn within a few hundredths of a species' range. Units that
// are evenly spread cannot follow that, but a few whose widths halve towards the turn can.

#include "model/law.hpp"

namespace pdeid {

/// Where a joint law turns sharply along one species, in scaled units.
struct Turn {
  int species = 0;
  double at = 0;
};

/// The units for a turn of a law over these ranges. Points are rows.
class TurnUnits {
 public:
  TurnUnits(const Equation& equation, const Turn& turn, Ranges ranges);

  /// The weights and the bias of each tanh unit.
  [[nodiscard]] Matrix units() const;
  /// Points that crowd where those turn.
  [[nodiscard]] Matrix nodes() const;
  /// What they can make, as columns: the steps of each width from the number `narrowest` on, alone and times
  /// each other input.
  [[nodiscard]] Matrix shapes(const Matrix& points, int narrowest) const;

 private:
  Turn turn_;
  Ranges ranges_;
  /// Of the units' middles from the turn, in their widths.
  Values offsets_;
};

}  // namespace pdeid
