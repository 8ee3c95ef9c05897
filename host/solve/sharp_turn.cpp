#include "solve/sharp_turn.hpp"

namespace pdeid {
namespace {

/// A row for each site: a difference of the law along one species, with these weights and spacing.
Matrix law_differences(const Iterate& iterate, const Survey& survey, int species, const Values& weights,
                       double spacing) {
  const LawBasis& basis = iterate.basis();
  const Matrix outputs = basis.line_to_output() * basis.table_lines(iterate.law, iterate.constants);
  Matrix points = survey.sites;
  points.col(species).array() -= spacing * static_cast<double>(weights.size() - 1) / 2;
  Matrix sum = Matrix::Zero(points.rows(), outputs.cols());
  for (const double weight : weights) {
    sum += weight * basis.hidden_layers().features(points) * outputs;
    points.col(species).array() += spacing;
  }
  return sum;
}

double weighted_root_mean(const Eigen::ArrayXd& squares, const Eigen::ArrayXd& weights) {
  return std::sqrt((squares * weights).sum() / weights.sum());
}

/// How many times as steep the law is where a species runs out as elsewhere.
double steepness_at_zero(const Iterate& iterate, const Survey& survey, int species) {
  constexpr double kNear = 0.08;
  const double zero = iterate.equation().scaling(species).scaled(0);
  if (std::abs(survey.ranges[species].lower - zero) > kNear) return 0;
  const Eigen::ArrayXd squares =
      law_differences(iterate, survey, species, {-1, 1}, 1e-3).rowwise().squaredNorm();
  const Eigen::ArrayXd u = survey.sites.col(species);
  return weighted_root_mean(squares, (u < zero + kNear).cast<double>()) /
         weighted_root_mean(squares, (u > zero + 2 * kNear).cast<double>());
}

}  // namespace

std::optional<Turn> sharpest_turn(const Iterate& iterate, const Survey& survey) {
  /// About the finest that the even units resolve.
  constexpr double kSpacing = 0.07;
  /// Of the third differences, as a share of the law's largest value.
  constexpr double kLeastTurn = 0.02;
  constexpr int kPlaces = 80;
  const Equation& equation = iterate.equation();
  if (!iterate.basis().joint() || equation.problem().model.known_law ||
      equation.blind_directions().size() > 0)
    return {};
  std::optional<Turn> found;
  double steepest = 3;
  for (int s = 0; s < equation.species(); ++s) {
    const double ratio = steepness_at_zero(iterate, survey, s);
    if (ratio > steepest)
      std::tie(steepest, found) = std::pair{ratio, Turn{s, equation.scaling(s).scaled(0)}};
  }
  // A species' gradient follows its value, so a move of that alone leaves the data, where the law is loose.
  if (found || equation.gradient_inputs() > 0) return found;

  double sharpest = kLeastTurn * law_differences(iterate, survey, 0, {1}, 0).rowwise().norm().maxCoeff();
  for (int s = 0; s < equation.species(); ++s) {
    const Matrix third = law_differences(iterate, survey, s, {-1, 3, -3, 1}, kSpacing);
    // Those of a cubic are the same everywhere.
    const Eigen::ArrayXd squares = (third.rowwise() - third.colwise().mean()).rowwise().squaredNorm();
    const Eigen::ArrayXd u = survey.sites.col(s);
    const Interval& range = survey.ranges[s];
    for (const double at :
         Vector(Vector::LinSpaced(kPlaces, range.lower + 2 * kSpacing, range.upper - 2 * kSpacing))) {
      const double turning = weighted_root_mean(squares, (-(3 * (u - at) / kSpacing).square()).exp());
      if (turning > sharpest) std::tie(sharpest, found) = std::pair{turning, Turn{s, at}};
    }
  }
  return found;
}

}  // namespace pdeid
