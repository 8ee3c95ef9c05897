// The hidden layer of a law with several inputs.

#include <numbers>

#include "kernels/math/vector.hpp"
#include "model/joint_law.hpp"
#include "model/law.hpp"

namespace pdeid {
namespace {

/// One for each monomial of these inputs but the constant, and up to a multiple of four for the kernel.
Index powers_for(Index inputs, int degree) {
  Index count = 1;
  for (int k = 1; k <= degree; ++k) count = count * (inputs + k) / k;
  return (count + 2) / 4 * 4;
}

/// The hidden layer's weights and then its bias, for inputs that run from -1 to 1.
Matrix centred_units(Index inputs, Index powers, Index width) {
  // The sum of a power stays within one until the state is well outside its ranges.
  constexpr double kPowerReach = 0.7;
  constexpr double kTilt = 0.05;
  Matrix units = scattered_points(width, inputs + 1);
  for (Index j = 0; j < powers; ++j) units.row(j) *= kPowerReach / units.row(j).lpNorm<1>();
  const Index count = width - powers;
  const auto for_each_pair = static_cast<double>(count) / static_cast<double>(inputs * inputs);
  const double slope = inputs == 2 ? std::sqrt(for_each_pair) / 3 : std::min(0.8 + for_each_pair / 4, 3.0);
  for (Index k = 0; k < count; ++k) {
    auto unit = units.row(powers + k);
    if (inputs == 2) {
      const double angle = std::numbers::pi * std::numbers::phi * static_cast<double>(k);
      unit.head(2) << slope * std::cos(angle), slope * std::sin(angle);
    } else {
      // Ridges in all directions would be too few. Tilted a little off the axes, they make any function of
      // one input times another input, as rate laws are.
      unit *= kTilt;
      unit(k % inputs) = slope;
    }
    unit(inputs) = 1.1 * slope * (static_cast<double>(2 * k + 1) / static_cast<double>(count) - 1);
  }
  return units;
}

}  // namespace

Matrix scattered_points(Index count, Index dimensions) {
  Matrix points(dimensions, count);
  for (Index k = 0; k < points.size(); ++k)
    points(k) = std::ldexp(static_cast<double>(kernels::scramble(k + 1)), -63) - 1;
  return points.transpose();
}

LawNetwork::LawNetwork(int width, const Ranges& ranges, const Matrix& blind, const Matrix& further) {
  const Index inputs = std::ssize(ranges);
  const auto fits = [&](int degree) { return 5 * powers_for(inputs, degree) <= Index{3} * width; };
  degree_ = fits(3) ? 3 : 2;
  powers_ = fits(2) ? powers_for(inputs, degree_) : 0;
  Matrix units = centred_units(inputs, powers_, width);
  units.conservativeResize(width + further.rows(), Eigen::NoChange);
  for (Index j = 0; j < further.rows(); ++j) {
    const Vector given = further.row(j).head(inputs);
    units.row(width + j) << given.cwiseProduct(half_widths(ranges)).transpose(),
        further(j, inputs) + given.dot(centre_of(ranges));
  }
  Matrix weights = units.leftCols(inputs) * half_widths(ranges).cwiseInverse().asDiagonal();
  if (blind.size() > 0) weights -= weights * blind * blind.transpose();
  add_layer(Activation::tanh, weights, units.rightCols(1) - weights * centre_of(ranges));
  add_layer(Activation::identity, Matrix::Zero(1, units.rows()), Vector::Zero(1));
}

Matrix LawNetwork::hidden_units() const {
  const kernels::NetworkLayer& layer = layers_.front();
  const Index weights = Index{layer.inputs} * layer.outputs;
  Matrix units(layer.outputs, layer.inputs + 1);
  units << Matrix(parameters.head(weights).reshaped(layer.inputs, layer.outputs)).transpose(),
      parameters.segment(weights, layer.outputs);
  return units;
}

LawNetwork::Activations LawNetwork::activations(const Matrix& points) const {
  const Matrix units = hidden_units();
  Matrix sums = points * units.leftCols(points.cols()).transpose();
  sums.rowwise() += units.col(points.cols()).transpose();
  // Eigen vectorises exp, but not tanh.
  Activations result{.values = 1 - 2 / ((2 * sums.array()).exp() + 1)};
  result.slopes = 1 - result.values.array().square();
  const auto z = sums.leftCols(powers_).array();
  result.slopes.leftCols(powers_) = degree_ == 3 ? Matrix(3 * z.square()) : Matrix(2 * z);
  result.values.leftCols(powers_) = result.slopes.leftCols(powers_).array() * z / degree_;
  return result;
}

/// A stored network has one activation in a layer, so each power becomes a few tanh units.
Network LawNetwork::joint_in_user_units(const Equation& equation, const Matrix& outputs) const {
  constexpr Index kUnitsForPower = 8;
  constexpr double kSlope = 0.1;
  const Vector biases = Vector::LinSpaced(kUnitsForPower, -1.2, 1.2);
  const Vector z = Vector::LinSpaced(64, -1, 1);
  const Matrix shapes =
      ((kSlope * z).replicate(1, kUnitsForPower).rowwise() + biases.transpose()).array().tanh();
  const Vector amounts = least_squares(shapes, z.array().pow(degree_).matrix());

  const Matrix own = hidden_units();
  const Index inputs = own.cols() - 1;
  const Index others = own.rows() - powers_;
  Matrix units(kUnitsForPower * powers_ + others, own.cols());
  Matrix weights(units.rows() + 1, outputs.cols());
  for (Index k = 0; k < kUnitsForPower; ++k) {
    units.middleRows(k * powers_, powers_) = kSlope * own.topRows(powers_);
    units.col(inputs).segment(k * powers_, powers_).array() += biases(k);
    weights.middleRows(k * powers_, powers_) = amounts(k) * outputs.topRows(powers_);
  }
  units.bottomRows(others) = own.bottomRows(others);
  weights.bottomRows(others + 1) = outputs.bottomRows(others + 1);

  const std::vector<Scaling> scalings = input_scalings(equation);
  for (Index i = 0; i < inputs; ++i) {
    units.col(i) /= scalings[i].range;
    units.col(inputs) -= scalings[i].offset * units.col(i);
  }
  for (int column = 0; column < weights.cols(); ++column)
    weights.col(column) *= equation.scaling(column).rate();
  std::vector<Index> kept;
  for (Index unit = 0; unit < units.rows(); ++unit) {
    if (unit == 0 || !weights.row(unit).isZero(0)) kept.push_back(unit);
  }
  return {.layers = {layer_of(Activation::tanh, units(kept, Eigen::seqN(0, inputs)), units(kept, inputs)),
                     layer_of(Activation::identity, weights(kept, Eigen::all).transpose(),
                              weights.bottomRows(1).transpose())}};
}

}  // namespace pdeid
