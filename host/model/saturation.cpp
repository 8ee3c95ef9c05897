#include "model/saturation.hpp"

namespace pdeid {
namespace {

constexpr int kWidths = 5;
constexpr double kNarrowest = 0.025;
/// Past its middle a unit levels off like an exponential, and K / (K + u) is a sum of those.
constexpr double kPastMiddle = 0.3;
/// The difference of two units that lean opposite ways is a turn times the other input.
constexpr double kTilt = 0.05;

double width_of(int k) {
  return std::ldexp(kNarrowest, k);
}

}  // namespace

Saturation::Saturation(const Equation& equation, int species, const Ranges& ranges)
    : species_(species),
      zero_(equation.scaling(species).scaled(0)),
      lowest_(ranges[species].lower),
      other_(ranges[1 - species]) {}

Matrix Saturation::units() const {
  Matrix units(2 * kWidths, 3);
  for (int j = 0; j < units.rows(); ++j) {
    const double tilt = (j % 2 == 0 ? 2 : -2) * kTilt / (other_.upper - other_.lower);
    units(j, species_) = 1 / width_of(j / 2);
    units(j, 1 - species_) = tilt;
    units(j, 2) = kPastMiddle - zero_ / width_of(j / 2) - tilt * (other_.lower + other_.upper) / 2;
  }
  return units;
}

Matrix Saturation::nodes() const {
  const Eigen::ArrayXXd even = scattered_points(128, 2);
  Matrix points(even.rows(), 2);
  points.col(species_) = (zero_ + 0.02 + 0.06 * even.col(0)).max(lowest_);
  points.col(1 - species_) = other_.lower + (other_.upper - other_.lower) * (even.col(1) + 1) / 2;
  return points;
}

Matrix Saturation::shapes(const Matrix& points, int narrowest) const {
  const Matrix all = units().bottomRows(2 * (kWidths - narrowest));
  Matrix values = ((points * all.leftCols(2).transpose()).rowwise() + all.col(2).transpose()).array().tanh();
  for (Index j = 0; j < values.cols(); j += 2) {
    const Vector turn = (values.col(j) + values.col(j + 1)).array() / 2 - 1;
    values.col(j + 1) = (values.col(j) - values.col(j + 1)) / (2 * kTilt);
    values.col(j) = turn;
  }
  return values;
}

}  // namespace pdeid
