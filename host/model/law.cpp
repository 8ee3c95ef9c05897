#include "model/law.hpp"

#include <fmt/core.h>
#include <utility>

#include <algorithm>
#include <cmath>

#include "kernels/math/network.hpp"

namespace pdeid {
namespace {

using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

kernels::Unit unit_of(Activation activation) {
  return static_cast<kernels::Unit>(activation);
}

/// Softsign's second derivative jumps at zero, which is enough to spoil a cubic table.
bool is_kinked(kernels::Unit unit) {
  return unit == kernels::Unit::relu || unit == kernels::Unit::leaky_relu || unit == kernels::Unit::softsign;
}

/// The rise of a unit's argument from one unit's centre to the next. Gentle units overlap, so that their
/// sums do not ripple.
double steepness(Activation activation) {
  return activation == Activation::tanh || activation == Activation::softsign ? 0.5 : 1.0;
}

}  // namespace

Vector centre_of(const Ranges& ranges) {
  return Vector::NullaryExpr(std::ssize(ranges),
                             [&](Index i) { return (ranges[i].lower + ranges[i].upper) / 2; });
}

Vector half_widths(const Ranges& ranges) {
  return Vector::NullaryExpr(std::ssize(ranges),
                             [&](Index i) { return (ranges[i].upper - ranges[i].lower) / 2; });
}

Layer layer_of(Activation activation, const Matrix& weights, const Vector& biases) {
  return {activation, to_values(Matrix(weights.transpose()).reshaped()), to_values(biases)};
}

KnotGrid::KnotGrid(const Interval& covered, int count) : range(covered) {
  const double spacing = (range.upper - range.lower) / (count - 3);
  knots = {.intervals = count - 3, .start = range.lower, .inverse_spacing = 1 / spacing};
  positions = Vector::LinSpaced(count, range.lower - spacing, range.upper + spacing);
}

LawNetwork::LawNetwork(const std::vector<HiddenLayer>& hidden, const Interval& range) {
  const double width = range.upper - range.lower;
  const Vector points = Vector::LinSpaced(512, range.lower, range.upper);
  for (const HiddenLayer& layer : hidden) {
    // A deeper layer reads the state back from the one before it.
    const Vector state = layers_.empty()
                             ? Vector::Unit(2, 0)
                             : Vector(least_squares(features_after(layers_.size(), points), points, 1e-3));
    const double spacing = width / layer.width;
    const Vector centres = Vector::LinSpaced(layer.width, 0, layer.width - 1).array() * spacing + range.lower;
    const double slope = steepness(layer.activation) / spacing;
    const Index inputs = state.size() - 1;
    const double middle = is_kinked(unit_of(layer.activation)) ? 0 : spacing / 2;
    add_layer(layer.activation, slope * state.head(inputs).transpose().replicate(layer.width, 1),
              slope * (state(inputs) - middle - centres.array()));
  }
  add_layer(Activation::identity, Matrix::Zero(1, hidden.back().width), Vector::Zero(1));
}

void LawNetwork::add_layer(Activation activation, const Matrix& weights, const Vector& biases) {
  const Index offset = parameters.size();
  layers_.push_back({.inputs = static_cast<int>(weights.cols()),
                     .outputs = static_cast<int>(weights.rows()),
                     .offset = static_cast<int>(offset),
                     .unit = unit_of(activation)});
  parameters.conservativeResize(offset + weights.size() + biases.size());
  Eigen::Map<RowMatrix>(&parameters(offset), weights.rows(), weights.cols()) = weights;
  parameters.tail(biases.size()) = biases;
}

bool LawNetwork::has_kinks() const {
  return std::ranges::any_of(layers_, is_kinked, &kernels::NetworkLayer::unit);
}

Matrix LawNetwork::features_after(std::size_t depth, const Matrix& points) const {
  const bool joint = points.cols() > 1;
  Matrix values = joint ? activations(points).values : points;
  for (const kernels::NetworkLayer& layer : std::span(layers_).first(joint ? 0 : depth)) {
    const Eigen::Map<const RowMatrix> weights(&parameters(layer.offset), layer.outputs, layer.inputs);
    Matrix sums = product(values, weights.transpose());
    sums.rowwise() += parameters.segment(layer.offset + weights.size(), layer.outputs).transpose();
    // Eigen vectorises exp, but not tanh in float64. An overflow to infinity gives one, as it should.
    if (layer.unit == kernels::Unit::tanh) {
      values = 1 - 2 / (1 + (2 * sums.array()).exp());
    } else {
      values = sums.unaryExpr([&](double z) { return kernels::activate(layer.unit, z); });
    }
  }
  values.conservativeResize(Eigen::NoChange, values.cols() + 1);
  values.rightCols(1).setOnes();
  return values;
}

Matrix LawNetwork::features(const Matrix& points) const {
  return features_after(layers_.size() - 1, points);
}

Matrix LawNetwork::fit_output(const Matrix& points, const Matrix& values) const {
  return least_squares(features(points), values, 1e-7 * std::sqrt(points.rows()));
}

Network LawNetwork::in_user_units(const Scaling& scaling, const Matrix& outputs) const {
  Network network{
      .input_offset = scaling.offset, .input_scale = scaling.range, .output_scale = scaling.rate()};
  for (const kernels::NetworkLayer& layer : std::span(layers_).first(layers_.size() - 1)) {
    const double* weights = &parameters(layer.offset);
    const double* biases = weights + Index{layer.inputs} * layer.outputs;
    network.layers.push_back({.activation = static_cast<Activation>(layer.unit),
                              .weights = {weights, biases},
                              .biases = {biases, biases + layer.outputs}});
  }
  const Layer all = std::exchange(network.layers.back(), {network.layers.back().activation});
  const Index inputs = std::ssize(all.weights) / std::ssize(all.biases);
  std::vector<Index> kept;
  for (Index unit = 0; unit < std::ssize(all.biases); ++unit) {
    // A layer needs a unit, even if the law is a constant.
    if (outputs.row(unit).isZero(0) && (!kept.empty() || unit + 1 < std::ssize(all.biases))) continue;
    kept.push_back(unit);
    Layer& layer = network.layers.back();
    layer.weights.insert(layer.weights.end(), &all.weights[unit * inputs],
                         &all.weights[unit * inputs] + inputs);
    layer.biases.push_back(all.biases[unit]);
  }
  network.layers.push_back({.weights = to_values(outputs(kept, Eigen::all).reshaped()),
                            .biases = to_values(outputs.bottomRows(1).transpose())});
  return network;
}

StoredLayout::StoredLayout(Backend& backend, const LawNetwork& network) : layers_(backend, network.layers()) {
  layout_ = {.layers = layers_.data(),
             .depth = static_cast<int>(layers_.size()),
             .parameters = static_cast<int>(network.parameters.size()),
             .units = 1};
  for (const kernels::NetworkLayer& layer : network.layers()) {
    layout_.units += layer.outputs;
    layout_.widest = std::max(layout_.widest, layer.outputs);
  }
}

Vector midpoints(const KnotGrid& grid) {
  const Index n = grid.knots.intervals;
  return (grid.positions.segment(1, n) + grid.positions.segment(2, n)) / 2;
}

Matrix cubics_at_midpoints(const Matrix& at) {
  const Index n = at.rows() - 3;
  return (9 * (at.middleRows(1, n) + at.middleRows(2, n)) - at.topRows(n) - at.bottomRows(n)) / 16;
}

KnotGrid knots_for(const Interval& range, const std::function<Vector(const Vector&)>& function,
                   double tolerance) {
  constexpr int kFewest = 256;
  constexpr int kMost = 4096;
  for (int count = kFewest;; count *= 2) {
    KnotGrid grid(range, count);
    if (count == kMost) return grid;
    const Vector at = function(grid.positions);
    const Vector missed = cubics_at_midpoints(at) - function(midpoints(grid));
    if (missed.lpNorm<Eigen::Infinity>() <= tolerance * at.lpNorm<Eigen::Infinity>()) return grid;
  }
}

Vector finite_values(const std::function<double(double)>& function, const Vector& points,
                     const Interval& needed, const char* name, const Scaling& scaling) {
  Vector values = points.unaryExpr(function);
  const double centre = (needed.lower + needed.upper) / 2;
  const Index middle = std::min<Index>((points.array() < centre).count(), points.size() - 1);
  const auto mend = [&](Index i, Index inner) {
    if (std::isfinite(values(i))) return;
    if (i == inner || (points(i) > needed.lower && points(i) < needed.upper)) {
      throw InputError(fmt::format("{} is {} at u = {:.6g}, which the state reaches", name, values(i),
                                   scaling.unscaled(points(i))));
    }
    values(i) = values(inner);
  };
  mend(middle, middle);
  for (Index i = middle + 1; i < points.size(); ++i) mend(i, i - 1);
  for (Index i = middle - 1; i >= 0; --i) mend(i, i + 1);
  return values;
}

LawTable::LawTable(Backend& backend, const kernels::Knots& knots, const Vector& sink, int tables)
    : backend_(&backend),
      intervals_(tables * knots.count() - 3),
      sink_(backend, to_values(sink.replicate(tables, 1))),
      law_(backend, sink_.size()),
      table_(backend, Index{4} * intervals_),
      layout_{.knots = {knots}} {}

LawTable::LawTable(Backend& backend, const std::array<KnotGrid, 2>& grids, int tables)
    : LawTable(backend, grids[0].knots, Vector::Zero(grids[0].knots.count()),
               tables * grids[1].knots.count()) {
  layout_.knots[1] = grids[1].knots;
}

LawTable::LawTable(Backend& backend, const LawNetwork& network, int tables)
    : backend_(&backend),
      law_(backend, static_cast<std::size_t>(tables * network_values(network))),
      table_(backend, tables * network_values(network)) {
  // The tanh of this is one, so the units that pad the layer also carry the output's bias.
  constexpr double kSaturated = 40;
  const Matrix own = network.hidden_units();
  Matrix units = Matrix::Zero(own.cols(), network_values(network));
  units.bottomRows(1).setConstant(kSaturated);
  units.leftCols(own.rows()) = own.transpose();
  hidden_ = {backend, to_values(Matrix(units.transpose()).reshaped())};
  layout_ = {.units = static_cast<int>(units.cols()),
             .powers = static_cast<int>(network.powers()),
             .cubes = network.degree() == 3,
             .hidden = hidden_};
}

void LawTable::refresh() const {
  backend_->run(
      kernels::Tabulate{.intervals = intervals_, .sink = sink_.data(), .law = law_.data(), .table = table_});
}

void LawTable::set(const Vector& values) const {
  if (layout_.form() == kernels::JointForm::network) return table_.write(to_values(-values));
  law_.write({values.data(), static_cast<std::size_t>(values.size())});
  refresh();
}

}  // namespace pdeid
