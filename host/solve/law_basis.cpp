#include "solve/law_basis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace pdeid {
namespace {

constexpr double kMargin = 0.15;

double correlation(Smoothness::Family family, double distance) {
  if (family == Smoothness::Family::gaussian) return std::exp(-distance * distance / 2);
  if (family == Smoothness::Family::matern_3_2) {
    return (1 + std::sqrt(3.0) * distance) * std::exp(-std::sqrt(3.0) * distance);
  }
  const double scaled = std::sqrt(5.0) * distance;
  return (1 + scaled + scaled * scaled / 3) * std::exp(-scaled);
}

Interval with_pins(Interval range, const Equation& equation) {
  constexpr double kFarthest = 3;
  const double width = range.upper - range.lower;
  for (const Pin& pin : equation.problem().model.pins) {
    const double at = equation.scaling().scaled(pin.u);
    if (at < -kFarthest || at > 1 + kFarthest) {
      throw InputError(
          fmt::format("the pin at u = {} lies too far from the data, which run from {:.6g} to {:.6g}", pin.u,
                      equation.scaling().unscaled(0), equation.scaling().unscaled(1)));
    }
    range = {std::min(range.lower, at), std::max(range.upper, at)};
  }
  return {range.lower - kMargin * width, range.upper + kMargin * width};
}

}  // namespace

LawBasis::LawBasis(const Equation& equation, const std::vector<HiddenLayer>& hidden, const Interval& needed,
                   double tolerance) {
  const Interval range = with_pins(needed, equation);
  network_ = {hidden, range};
  nodes_ = Vector::LinSpaced(std::max(192, 3 * hidden.back().width), range.lower, range.upper);
  const Matrix features = network_.features(nodes_);
  const auto count = static_cast<double>(nodes_.size());
  // The second pass mends the orthogonality that squaring the features cost the first.
  to_output_ = leading_power(features.transpose() * features / count, -0.5, 1e-13);
  at_nodes_ = features * to_output_;
  to_output_ *= leading_power(at_nodes_.transpose() * at_nodes_ / count, -0.5, 1e-6);
  at_nodes_ = features * to_output_;

  const auto sink = [&](const Vector& points) {
    // The state's extremes are noise, so h need only be defined a little inside them.
    const double inset = 0.05 * (needed.upper - needed.lower);
    return finite_values([&](double v) { return equation.sink(v); }, points,
                         {std::max(needed.lower, 0.0) + inset, std::min(needed.upper, 1.0) - inset},
                         "known_sink", equation.scaling());
  };
  // A wave of sixteen units stands for the laws that the network is wide enough to learn.
  const double wavenumber = 0.4 * hidden.back().width / (range.upper - range.lower);
  const LawNetwork wave = network(project((wavenumber * nodes_).array().sin().matrix()));
  grid_ =
      knots_for(range, [&](const Vector& points) { return Vector(wave(points) + sink(points)); }, tolerance);
  at_knots_ = at(grid_.positions);
  sink_ = sink(grid_.positions);

  const std::vector<Pin>& pins = equation.problem().model.pins;
  Vector pin_points(pins.size());
  pin_values_.resize(std::ssize(pins));
  for (Index i = 0; i < std::ssize(pins); ++i) {
    pin_points(i) = equation.scaling().scaled(pins[i].u);
    pin_values_(i) = pins[i].f / equation.scaling().rate();
  }
  at_pins_ = at(pin_points);
}

LawNetwork LawBasis::network(const Vector& coefficients) const {
  LawNetwork result = network_;
  result.set_output(to_output_ * coefficients);
  return result;
}

bool LawBasis::covers(const Interval& range) const {
  const double clearance = kMargin / 4 * (range.upper - range.lower);
  return range.lower - clearance >= grid_.range.lower && range.upper + clearance <= grid_.range.upper;
}

Matrix LawBasis::project(const Matrix& values) const {
  return at_nodes_.transpose() * values / static_cast<double>(nodes_.size());
}

Matrix LawBasis::polynomials(int degree) const {
  const Vector x = Vector::LinSpaced(nodes_.size(), -1, 1);
  Matrix values(nodes_.size(), degree + 1);
  for (int k = 0; k <= degree; ++k)
    values.col(k) = x.unaryExpr([&](double at) { return std::legendre(k, std::clamp(at, -1.0, 1.0)); });
  return project(values);
}

Matrix LawBasis::process(const Smoothness& smoothness) const {
  const Index count = nodes_.size();
  const Vector by_distance =
      Vector::LinSpaced(count, 0, 1 / smoothness.length).unaryExpr([&](double distance) {
        return correlation(smoothness.family, distance);
      });
  Matrix kernel(count, count);
  for (Index j = 0; j < count; ++j) {
    for (Index i = 0; i < count; ++i) kernel(i, j) = by_distance(std::abs(i - j));
  }
  return square_root(project(project(kernel).transpose()));
}

LawPrior LawBasis::pinned(const Matrix& factor) const {
  LawPrior prior{.mean = Vector::Zero(size()), .factor = factor};
  if (at_pins_.rows() == 0) return prior;
  const Matrix reach = at_pins_ * prior.factor;
  const Matrix inverse =
      least_squares(reach, Matrix::Identity(reach.rows(), reach.rows()), 1e-10 * reach.norm());
  prior.mean = prior.factor * (inverse * pin_values_);
  prior.factor -= prior.factor * inverse * reach;
  return prior;
}

Matrix knot_slopes(const KnotGrid& grid, const Matrix& values) {
  const Index inner = values.rows() - 2;
  Matrix slopes(values.rows(), values.cols());
  slopes.middleRows(1, inner) =
      (values.bottomRows(inner) - values.topRows(inner)) * (grid.knots.inverse_spacing.wide / 2);
  slopes.row(0) = slopes.row(1);
  slopes.row(inner + 1) = slopes.row(inner);
  return slopes;
}

}  // namespace pdeid
