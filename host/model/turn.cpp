#include "model/turn.hpp"

namespace pdeid {
namespace {

constexpr int kTurnWidths = 5;
/// Past its middle a unit levels off like an exponential, and K / (K + u) is a sum of those.
constexpr double kPastMiddle = 0.3;
/// The difference of two units that lean opposite ways is a bump times another input.
constexpr double kTurnTilt = 0.05;

double turn_width(int k) {
  return std::ldexp(0.025, k);
}

}  // namespace

TurnUnits::TurnUnits(const Equation& equation, const Turn& turn, Ranges ranges)
    : turn_(turn),
      ranges_(std::move(ranges)),
      offsets_(turn.at == equation.scaling(turn.species).scaled(0) ? Values{-kPastMiddle}
                                                                   : Values{-1, 0, 1}) {}

Matrix TurnUnits::units() const {
  const Index inputs = std::ssize(ranges_);
  Matrix units(kTurnWidths * std::ssize(offsets_) * inputs, inputs + 1);
  Index row = 0;
  for (int k = 0; k < kTurnWidths; ++k) {
    for (const double offset : offsets_) {
      for (Index leaning = 0; leaning < inputs; ++leaning) {
        Vector weights = -kTurnTilt * half_widths(ranges_).cwiseInverse();
        weights(leaning) *= -1;
        weights(turn_.species) = 1 / turn_width(k);
        Vector middle = centre_of(ranges_);
        middle(turn_.species) = turn_.at + offset * turn_width(k);
        units.row(row++) << weights.transpose(), -weights.dot(middle);
      }
    }
  }
  return units;
}

Matrix TurnUnits::nodes() const {
  const Index inputs = std::ssize(ranges_);
  const Matrix even = scattered_points(64 * inputs * std::ssize(offsets_), inputs);
  Matrix points = (even * half_widths(ranges_).asDiagonal()).rowwise() + centre_of(ranges_).transpose();
  const Eigen::ArrayXd along = even.col(turn_.species);
  const Interval& range = ranges_[turn_.species];
  const bool one_sided = offsets_.size() == 1;
  points.col(turn_.species) = (turn_.at + (one_sided ? 0.02 : 0) + (one_sided ? 0.06 : 0.12) * along)
                                  .max(range.lower)
                                  .min(range.upper);
  return points;
}

Matrix TurnUnits::shapes(const Matrix& points, int narrowest) const {
  const Index inputs = std::ssize(ranges_);
  Matrix factors =
      (points.rowwise() - centre_of(ranges_).transpose()) * half_widths(ranges_).cwiseInverse().asDiagonal();
  factors.col(turn_.species).setOnes();
  Matrix values(points.rows(), 0);
  for (int k = narrowest; k < kTurnWidths; ++k) {
    for (const double offset : offsets_) {
      const Vector step =
          ((points.col(turn_.species).array() - turn_.at) / turn_width(k) - offset).tanh() - 1;
      values.conservativeResize(Eigen::NoChange, values.cols() + inputs);
      values.rightCols(inputs) = step.asDiagonal() * factors;
    }
  }
  return values / std::sqrt(offsets_.size());
}

}  // namespace pdeid
