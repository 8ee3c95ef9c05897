#include "solve/reaction_table.hpp"

#include "model/joint_law.hpp"

namespace pdeid {
namespace {

constexpr int kReactionRows = 513;
constexpr Index kJointRows = 1024;

/// Each is the site that lies farthest from those before it, so rare states are there too.
Matrix spread_out(const Survey& survey) {
  const Matrix sites = survey.sites * half_widths(survey.ranges).cwiseInverse().asDiagonal();
  Vector distances = Vector::Constant(sites.rows(), HUGE_VAL);
  std::vector<Index> chosen;
  for (Index next = 0; std::ssize(chosen) < kJointRows && distances.maxCoeff(&next) > 0;) {
    chosen.push_back(next);
    distances = distances.cwiseMin((sites.rowwise() - sites.row(next)).rowwise().squaredNorm());
  }
  std::ranges::sort(chosen, {}, [&](Index site) { return sites(site, 0); });
  return survey.sites(chosen, Eigen::all);
}

Values by_rows(const Matrix& matrix) {
  require_finite(matrix.allFinite());
  return to_values(Matrix(matrix.transpose()).reshaped());
}

}  // namespace

WholeLaw::WholeLaw(const Iterate& iterate, const Outcome& outcome, const Matrix& gain)
    : iterate_(iterate), outcome_(outcome) {
  const LawBasis& basis = iterate.basis();
  const LawNetwork& network = outcome.network;
  outputs_ = Matrix(outcome.outputs.reshaped(network.output_size(), basis.lines())) * basis.to_species();
  auto first_term = outputs_.leftCols(iterate.equation().species());
  if (iterate.equation().problem().model.known_law) {
    const Matrix known = basis.known(basis.known_nodes(), iterate.constants);
    first_term += basis.joint() ? basis.line_to_output() * basis.known_lines(known)
                                : network.fit_output(basis.nodes(), known);
  }
  if (!gain.isZero(0)) first_term += network.fit_output(basis.nodes(), basis.at(basis.nodes()) * gain);
  require_finite(network.parameters.allFinite() && outputs_.allFinite());
}

Network WholeLaw::network() const {
  const Equation& equation = iterate_.equation();
  Network network = iterate_.basis().joint() ? outcome_.network.joint_in_user_units(equation, outputs_)
                                             : outcome_.network.in_user_units(equation.scaling(), outputs_);
  iterate_.basis().alphas().add_to(network);
  return network;
}

Matrix WholeLaw::at(const Matrix& points) const {
  const Index species = iterate_.equation().species();
  const Matrix mixing = iterate_.basis().alphas().mixing(iterate_.constants);
  return outcome_.network.features(points) *
         (outputs_ * kronecker(mixing, Matrix::Identity(species, species)));
}

Reaction WholeLaw::tabulate(const Survey& survey, int first_table) const {
  const Equation& equation = iterate_.equation();
  const Interval& range = survey.ranges.front();
  Matrix points = iterate_.basis().joint()
                      ? spread_out(survey)
                      : Matrix(Vector::LinSpaced(kReactionRows, range.lower, range.upper));
  Matrix law = at(points).middleCols(first_table, equation.species());
  Matrix reach(points.rows(), outcome_.covariance.size() > 0 ? law.cols() : 0);
  for (int s = 0; s < law.cols(); ++s) law.col(s) *= equation.scaling(s).rate();
  for (int s = 0; s < reach.cols(); ++s) {
    const Vector variances = law_variances(iterate_, points, first_table + s, outcome_.covariance);
    reach.col(s) = kDeviationsFor95 * equation.scaling(s).rate() * variances.cwiseMax(0).cwiseSqrt();
  }
  const std::vector<Scaling> scalings = input_scalings(equation);
  for (Index i = 0; i < points.cols(); ++i)
    points.col(i) = scalings[i].offset + scalings[i].range * points.col(i).array();
  return {.u = by_rows(points),
          .f = by_rows(law),
          .lower = by_rows(law.leftCols(reach.cols()) - reach),
          .upper = by_rows(law.leftCols(reach.cols()) + reach),
          .inputs = scalings.size(),
          .outputs = static_cast<std::size_t>(law.cols())};
}

double WholeLaw::error_of_known(const Survey& survey) const {
  const LawBasis& basis = iterate_.basis();
  if (!basis.joint() || !iterate_.equation().problem().model.known_law) return 0;
  const Matrix exact = basis.known(survey.sites, iterate_.constants);
  const Matrix followed =
      basis.at(survey.sites) * basis.known_lines(basis.known(basis.known_nodes(), iterate_.constants));
  return (followed - exact).norm() / (exact.norm() + 1e-300);
}

Interval constrained_range(const Reaction& reaction, const Iterate& iterate, const Survey& survey) {
  const Scaling& scaling = iterate.equation().scaling();
  if (iterate.basis().joint()) {
    const auto [lowest, highest] = range_without(to_values(survey.sites.col(0)), survey.sites.rows() / 100);
    return {scaling.unscaled(lowest), scaling.unscaled(highest)};
  }
  const Vector occupancy = survey.occupancy();
  const Vector& knots = iterate.basis().grid().positions;
  const auto state_quantile = [&](double share) {
    Index knot = 0;
    double sum = occupancy(0);
    while (sum < share && knot + 1 < knots.size()) sum += occupancy(++knot);
    return std::clamp(scaling.unscaled(knots(knot)), reaction.u.front(), reaction.u.back());
  };
  if (reaction.upper.empty()) return {state_quantile(0.01), state_quantile(0.99)};
  const double allowed =
      0.25 * std::max(to_vector(reaction.f).norm() / std::sqrt(kReactionRows), survey.speed * scaling.rate());
  Values narrow;
  for (int row = 0; row < kReactionRows; ++row) {
    if (reaction.upper[row] - reaction.f[row] <= allowed) narrow.push_back(reaction.u[row]);
  }
  return narrow.empty() ? Interval{state_quantile(0.5), state_quantile(0.5)}
                        : Interval{narrow.front(), narrow.back()};
}

}  // namespace pdeid
