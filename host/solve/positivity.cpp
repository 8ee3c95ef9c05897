#include "solve/positivity.hpp"

namespace pdeid {

Inequalities positivity(const LawBasis& basis, const Values& constants) {
  const Equation& equation = basis.equation();
  const Model& model = equation.problem().model;
  const Index count = basis.joint() ? 24 * (basis.inputs() - 1) : 1;
  Ranges ranges = basis.needed();
  for (int s = 0; s < equation.species(); ++s) {
    ranges[s].lower = std::max(ranges[s].lower, equation.scaling(s).scaled(0));
    ranges[s].upper = std::max(ranges[s].upper, ranges[s].lower);
  }
  Inequalities all{.rows = Matrix(0, basis.size())};
  if (has_rigid_law(model) || std::ranges::count(model.pins, 0, &Pin::u) > 0) return all;
  for (int table = 0; table < equation.table_count(); ++table) {
    const int s = table % equation.species();
    const double zero = equation.scaling(s).scaled(0);
    if (zero < basis.ranges()[s].lower || zero > basis.ranges()[s].upper) continue;
    // Some are drawn onto the edges of the ranges, where a polynomial is likeliest to fail.
    const Matrix centred = (1.3 * scattered_points(count, basis.inputs())).cwiseMax(-1).cwiseMin(1);
    Matrix points = (centred * half_widths(ranges).asDiagonal()).rowwise() + centre_of(ranges).transpose();
    points.col(s).setConstant(zero);
    const Matrix rows = basis.in_table(basis.at(points), constants, table);
    if (rows.isZero(0)) continue;
    all.rows.conservativeResize(all.rows.rows() + count, Eigen::NoChange);
    all.floors.conservativeResize(all.rows.rows());
    all.rows.bottomRows(count) = rows;
    all.floors.tail(count) = -basis.known(points, constants).col(s);
  }
  return all;
}

/// Lawson and Hanson's active set, on the dual problem. It takes up one inequality at a time, so those that
/// it holds stay independent however many points there are.
Vector multipliers_for(const Inequalities& inequalities, const Vector& law, const Matrix& factor) {
  constexpr int kMostSteps = 1000;
  if (inequalities.floors.size() == 0) return {};
  const Matrix reach = inequalities.rows * factor;
  const Vector shortfall = inequalities.floors - inequalities.rows * law;
  const Vector deviations = reach.rowwise().norm().array() + 1e-300;
  const double tolerance = 1e-4 * shortfall.cwiseQuotient(deviations).cwiseMax(0).lpNorm<Eigen::Infinity>();
  Vector multipliers = Vector::Zero(shortfall.size());
  std::vector<Index> held;
  bool settled = true;
  for (int step = 0; step < kMostSteps && tolerance > 0; ++step) {
    if (settled) {
      const Vector left = (shortfall - reach * (reach.transpose() * multipliers)).cwiseQuotient(deviations);
      Index worst = 0;
      if (left.maxCoeff(&worst) <= tolerance || multipliers(worst) > 0) break;
      held.push_back(worst);
    }
    const Eigen::Map<const Eigen::VectorX<Index>> active(held.data(), std::ssize(held));
    const Matrix rows = reach(active, Eigen::all);
    Matrix products = rows * rows.transpose();
    products.diagonal() *= 1 + 1e-10;
    const Vector now = multipliers(active);
    const Vector wanted = solve_symmetric(products, shortfall(active));
    Index blocked = 0;
    const double length =
        (wanted.array() < 0).select(now.array() / (now - wanted).array(), 1).minCoeff(&blocked);
    multipliers(active) = now + length * (wanted - now);
    settled = length == 1;
    if (settled) continue;
    multipliers(held[blocked]) = 0;
    held.erase(held.begin() + blocked);
    settled = held.empty();
  }
  return multipliers;
}

Vector positive_across_relations(const LawBasis& basis, const Values& constants, const Vector& law,
                                 const Matrix& covariance, const Vector& on_relations, double size) {
  const Matrix offsets = basis.nodes().rowwise() - on_relations.transpose();
  const Matrix distances = offsets * basis.equation().blind_directions();
  Matrix slopes = distances;
  for (const auto& offset : offsets.colwise()) slopes = side_by_side(slopes, offset.asDiagonal() * distances);
  const Matrix factor =
      side_by_side(basis.lift(size * basis.project(slopes), basis.alphas().sobolev_scales(2)),
                   square_root(covariance.topLeftCorner(law.size(), law.size())));
  const Inequalities all = positivity(basis, constants);
  if (all.floors.size() == 0) return law;
  return law + factor * ((all.rows * factor).transpose() * multipliers_for(all, law, factor));
}

}  // namespace pdeid
