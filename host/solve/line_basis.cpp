#include "solve/line_basis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/alpha_basis.hpp"

namespace pdeid {
namespace {

constexpr double kMargin = 0.15;

double correlation(double order, double distance) {
  if (order == Smoothness::kGaussian) return std::exp(-distance * distance / 2);
  const double scaled = std::sqrt(2 * order) * distance;
  if (scaled == 0) return 1;
  return 2 * std::pow(scaled / 2, order) / std::tgamma(order) * std::cyl_bessel_k(order, scaled);
}

/// The same for many distances. The usual orders need no Bessel function.
Matrix correlations(double order, const Matrix& distances) {
  const Eigen::ArrayXXd z = std::sqrt(2 * order) * distances.array();
  if (order == 1.5) return (1 + z) * (-z).exp();
  if (order == 2.5) return (1 + z + z.square() / 3) * (-z).exp();
  return distances.unaryExpr([&](double distance) { return correlation(order, distance); });
}

Ranges with_margins(Ranges ranges, const Equation& equation) {
  constexpr double kFarthest = 3;
  for (Interval& range : ranges) {
    const double width = range.upper - range.lower;
    for (const Pin& pin : equation.problem().model.pins) {
      const double at = equation.scaling().scaled(pin.u);
      if (at < -kFarthest || at > 1 + kFarthest) {
        throw InputError(
            fmt::format("the pin at u = {} lies too far from the data, which run from {:.6g} to {:.6g}",
                        pin.u, equation.scaling().unscaled(0), equation.scaling().unscaled(1)));
      }
      range = {std::min(range.lower, at), std::max(range.upper, at)};
    }
    range = {range.lower - kMargin * width, range.upper + kMargin * width};
  }
  return ranges;
}

/// From -1 to 1 over the ranges.
Matrix centred(const Matrix& points, const Ranges& ranges) {
  return (points.rowwise() - centre_of(ranges).transpose()) * half_widths(ranges).cwiseInverse().asDiagonal();
}

Matrix spread_over(const Matrix& centred_points, const Ranges& ranges) {
  return (centred_points * half_widths(ranges).asDiagonal()).rowwise() + centre_of(ranges).transpose();
}

/// A known form and a positive law need those, so only their priors are constant across a relation.
bool slopes_across_relations(const Equation& equation) {
  return equation.problem().model.known_law || equation.problem().model.positive;
}

/// The nodes as the priors see them: centred, and if the network has such slopes moved onto any relation of
/// the species.
Matrix prior_points(const LineBasis& basis) {
  const Matrix& blind = basis.equation().blind_directions();
  if (!slopes_across_relations(basis.equation()) || blind.size() == 0)
    return centred(basis.nodes(), basis.ranges());
  const Matrix offsets = basis.nodes().rowwise() - centre_of(basis.ranges()).transpose();
  const Matrix points = centred(basis.nodes() - offsets * blind * blind.transpose(), basis.ranges());
  return points / std::max(points.lpNorm<Eigen::Infinity>(), 1.0);
}

}  // namespace

LineBasis::LineBasis(const Equation& equation, const std::vector<HiddenLayer>& hidden, const Ranges& needed,
                     kernels::Width width, const PlaneCounts& counts, const std::optional<Turn>& turn)
    : equation_(&equation),
      needed_(needed),
      ranges_(with_margins(needed, equation)),
      plane_counts_(counts),
      turn_(turn) {
  const bool single = width == kernels::Width::float32;
  const int units = hidden.back().width;
  if (!joint()) {
    network_ = {hidden, ranges_[0]};
    nodes_ = Vector::LinSpaced(std::max(192, 3 * units), ranges_[0].lower, ranges_[0].upper);
    whiten(1e-13);
    choose_knots(units, single ? 3e-7 : 1e-9);
    return;
  }
  network_ = {units, ranges_, slopes_across_relations(equation) ? Matrix() : equation.blind_directions(),
              turn ? TurnUnits(equation, *turn, ranges_).units() : Matrix()};
  // More of them lie near the edges, where a fit through even ones would swing.
  const Matrix even = scattered_points(std::max(512, 6 * units), inputs());
  nodes_ = spread_over((even.array() + (even.array() * (EIGEN_PI / 2)).sin()) / 2, ranges_);
  if (turn) {
    const Matrix near_turn = TurnUnits(equation, *turn, ranges_).nodes();
    nodes_ = side_by_side(nodes_.transpose(), near_turn.transpose()).transpose();
  }
  // Float32 cannot add up large weights of opposite signs, as the network's kernel would have to.
  whiten(inputs() > 2 && single ? 1e-9 : 1e-13);
  grids_ = plane_over(ranges_, counts);
  if (inputs() == 2) {
    at_knots_ = at(plane());
    return;
  }
  at_knots_ = Matrix::Zero(LawTable::network_values(network_), line_to_output_.cols());
  at_knots_.topRows(line_to_output_.rows()) = line_to_output_;
}

Matrix LineBasis::turn_shapes(int narrowest) const {
  if (!turn_) return Matrix::Zero(line_size(), 0);
  return project(TurnUnits(*equation_, *turn_, ranges_).shapes(nodes_, narrowest));
}

void LineBasis::whiten(double floor) {
  const Matrix features = network_.features(nodes_);
  const auto count = static_cast<double>(nodes_.rows());
  // The second pass mends the orthogonality that squaring the features cost the first.
  line_to_output_ = leading_power(features.transpose() * features / count, -0.5, floor);
  at_nodes_ = features * line_to_output_;
  line_to_output_ *= leading_power(at_nodes_.transpose() * at_nodes_ / count, -0.5, 1e-6);
  at_nodes_ = features * line_to_output_;
}

void LineBasis::choose_knots(int width, double tolerance) {
  const Interval& range = ranges_[0];
  const auto sink = [&](const Vector& points) {
    return finite_values([&](double v) { return equation_->sink(v); }, points, inner_ranges()[0],
                         "known_sink", equation_->scaling());
  };
  // A wave of sixteen units stands for the laws that the network is wide enough to learn.
  const double wavenumber = 0.4 * width / (range.upper - range.lower);
  LawNetwork wave = network_;
  wave.set_output(line_to_output_ * project((wavenumber * nodes_).array().sin().matrix()));
  grids_[0] =
      knots_for(range, [&](const Vector& points) { return Vector(wave(points) + sink(points)); }, tolerance);
  at_knots_ = at(grid().positions);
  sink_ = sink(grid().positions);
}

/// The state's extremes are noise, so a formula need only be defined a little inside them.
Ranges LineBasis::inner_ranges() const {
  Ranges inner = needed_;
  for (Interval& range : inner) {
    const double inset = (joint() ? 0.01 : 0.05) * (range.upper - range.lower);
    if (!joint()) range = {std::max(range.lower, 0.0), std::min(range.upper, 1.0)};
    range = {range.lower + inset, range.upper - inset};
  }
  return inner;
}

bool LineBasis::covers(const Ranges& ranges) const {
  return std::ranges::equal(ranges, ranges_, [](const Interval& range, const Interval& held) {
    const double clearance = kMargin / 4 * (range.upper - range.lower);
    return range.lower - clearance >= held.lower && range.upper + clearance <= held.upper;
  });
}

LawTable LineBasis::make_table(Backend& backend, bool change) const {
  const int tables = equation_->table_count();
  if (inputs() > 2) return {backend, network_, tables};
  if (joint()) return {backend, grids_, tables};
  return {backend, grid().knots, change ? Vector::Zero(sink_.size()) : sink_, tables};
}

Matrix LineBasis::project(const Matrix& values) const {
  return inner_products(at_nodes_, values) / static_cast<double>(nodes_.rows());
}

Matrix LineBasis::nodes_within(const Ranges& ranges) const {
  return spread_over(centred(nodes_, ranges_), ranges);
}

Matrix LineBasis::fit_within(const Ranges& ranges, const Matrix& values) const {
  return least_squares(at(nodes_within(ranges)), values, 1e-4 * std::sqrt(nodes_.rows()));
}

Matrix LineBasis::polynomials(int degree) const {
  const Matrix x = prior_points(*this).cwiseMax(-1).cwiseMin(1);
  Matrix values(nodes_.rows(), 0);
  Powers terms{std::vector(inputs(), 0)};
  for (int k = 0; k <= degree; ++k, terms = next_degree(terms)) {
    for (const std::vector<int>& powers : terms) {
      values.conservativeResize(Eigen::NoChange, values.cols() + 1);
      values.rightCols(1).setOnes();
      for (Index i = 0; i < inputs(); ++i)
        values.rightCols(1).array() *=
            x.col(i).unaryExpr([&](double at) { return std::legendre(powers[i], at); }).array();
    }
  }
  return project(values);
}

const Matrix& LineBasis::process(const Smoothness& smoothness) const {
  if (const auto found = processes_.find(smoothness); found != processes_.end()) return found->second;
  const Index count = nodes_.rows();
  Matrix kernel(count, count);
  if (joint()) {
    const Matrix points = prior_points(*this) / (2 * smoothness.length);
    for (Index j = 0; j < count; ++j) kernel.col(j) = (points.rowwise() - points.row(j)).rowwise().norm();
    kernel = correlations(smoothness.order, kernel);
  } else {
    const Vector by_distance =
        Vector::LinSpaced(count, 0, 1 / smoothness.length).unaryExpr([&](double distance) {
          return correlation(smoothness.order, distance);
        });
    kernel =
        Matrix::NullaryExpr(count, count, [&](Index i, Index j) { return by_distance(std::abs(i - j)); });
  }
  // A joint law has so many columns that the faint ones are not worth their time.
  return processes_[smoothness] =
             leading_power(project(project(kernel).transpose()), 0.5, joint() ? 1e-9 : 1e-15);
}

Matrix LineBasis::continued(const LineBasis& other, const Matrix& lines) const {
  if (joint()) {
    Ranges common = ranges_;
    for (Index i = 0; i < inputs(); ++i) {
      const Interval& held = other.ranges_[i];
      common[i] = {std::clamp(common[i].lower, held.lower, held.upper),
                   std::clamp(common[i].upper, held.lower, held.upper)};
    }
    return fit_within(common, other.at(nodes_within(common)) * lines);
  }
  const Vector inside = nodes_.cwiseMax(other.ranges_[0].lower).cwiseMin(other.ranges_[0].upper);
  const Vector beyond = nodes_ - inside;
  const Matrix slopes = knot_slopes(other.grid(), other.at_knots_ * lines);
  return project(other.at(inside) * lines + beyond.cwiseMin(0) * slopes.topRows(1) +
                 beyond.cwiseMax(0) * slopes.bottomRows(1));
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
