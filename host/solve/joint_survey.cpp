#include "solve/joint_survey.hpp"

#include "kernels/math/vector.hpp"

namespace pdeid {
namespace {

/// Of all experiments together, and at one time of one.
constexpr Index kSites = 2048;
constexpr Index kSitesAtOnce = 32;

/// The law's inputs at even times of one experiment, and their derivatives along one axis or another.
struct Sites {
  Matrix inputs;
  Matrix derivatives;

  [[nodiscard]] Index times() const { return inputs.rows() / kSitesAtOnce; }
};

Sites take_sites(const Iterate& iterate, const Probes& probes, const std::vector<Readings>& readings,
                 int first) {
  const Equation& equation = iterate.equation();
  const Grid& grid = equation.grid();
  const Values& times = iterate.op().schedules()[first].times;
  const Index count = std::max<Index>(kSites / kSitesAtOnce / equation.group_count(), 4);
  Sites sites{Matrix(count * kSitesAtOnce, equation.input_count())};
  sites.derivatives = sites.inputs;
  for (Index k = 0; k < sites.inputs.rows(); ++k) {
    const Index moment = k / kSitesAtOnce;
    const auto [before, share] =
        bracket(times, (static_cast<double>(moment) + 0.5) / static_cast<double>(count) * times.back());
    const auto level = static_cast<int>(before) + (share > 0.5 ? 1 : 0);
    // One from each run of probes, so that a level's sites cover the box.
    const Index all = std::ssize(probes.all());
    const auto jitter = static_cast<Index>(kernels::scramble(first * sites.inputs.rows() + k + 1) % all);
    const Probe& probe = probes.all()[(k % kSitesAtOnce * all + jitter) / kSitesAtOnce];
    const auto axis = static_cast<int>(k % grid.dimensions());
    for (int i = 0; i < equation.input_count(); ++i) {
      const auto [species, plane] = equation.input(i);
      const double* slice = readings[plane + 1].slice(iterate.op().level_bounds()[first + species] + level);
      sites.inputs(k, i) = slice[probe.at];
      sites.derivatives(k, i) = (slice[probe.neighbour[axis]] - slice[probe.at]) / grid.line(axis).spacing;
    }
  }
  return sites;
}

/// Adds to the slopes of an experiment's species. The norms know only the mean of a species' own rate. What
/// it does to the others, and through its gradient, counts as a rate that varies.
void add_slopes(const Iterate& iterate, const Sites& sites, const std::vector<Matrix>& jacobian, int first,
                Survey& survey) {
  const Equation& equation = iterate.equation();
  const bool squared = equation.problem().model.gradient == GradientInput::square;
  const Values& times = iterate.op().schedules()[first].times;
  for (int s = 0; s < equation.species(); ++s) {
    TrialSurvey& trial = survey.trials[first + s];
    Vector squares = jacobian[s].rowwise().squaredNorm();
    for (int i = equation.species(); i < equation.input_count(); ++i) {
      if (equation.input(i).species != s) continue;
      Vector speeds = jacobian[i].rowwise().squaredNorm();
      if (squared) speeds.array() *= 4 * sites.inputs.col(i).array().abs();
      squares += trial.wavenumber_squared(equation.grid().dimensions()) * speeds;
    }
    trial.slope = 0;
    for (std::size_t n = 0; n < times.size(); ++n) {
      const auto moment = static_cast<Index>(times[n] / times.back() * static_cast<double>(sites.times()));
      const auto rows = Eigen::seqN(std::min(moment, sites.times() - 1) * kSitesAtOnce, kSitesAtOnce);
      const double mean = -jacobian[s](rows, s).mean();
      trial.mean_slope[n] += mean;
      trial.slope_variance[n] += std::max(squares(rows).mean() - mean * mean, 0.0);
      if (n > 0)
        trial.slope += (times[n] - times[n - 1]) * (square(trial.mean_slope[n]) + trial.slope_variance[n]);
    }
    trial.slope = std::sqrt(trial.slope / times.back());
  }
}

}  // namespace

void survey_joint_law(const Iterate& iterate, const Probes& probes, const std::vector<Readings>& readings,
                      Survey& survey) {
  const Equation& equation = iterate.equation();
  const LawBasis& basis = iterate.basis();
  const LawNetwork& network = basis.hidden_layers();
  const Matrix weights = network.hidden_units().leftCols(equation.input_count());
  const Matrix to_output = basis.line_to_output().topRows(weights.rows());
  const Matrix outputs = to_output * basis.table_lines(iterate.law, iterate.constants);
  const int laws = equation.table_count() / equation.species();
  survey.grams.assign(laws, Matrix::Zero(basis.line_size(), basis.line_size()));
  survey.stiffnesses = survey.grams;
  survey.sites.resize(0, equation.input_count());
  for (int group = 0; group < equation.group_count(); ++group) {
    const int first = group * equation.species();
    const Sites sites = take_sites(iterate, probes, readings, first);
    const auto [activations, slopes] = network.activations(sites.inputs);
    std::vector<Matrix> jacobian;
    for (int i = 0; i < equation.input_count(); ++i) {
      jacobian.emplace_back(slopes *
                            (weights.col(i).asDiagonal() *
                             outputs.middleCols(first % equation.table_count(), equation.species())));
    }
    add_slopes(iterate, sites, jacobian, first, survey);

    const Matrix values =
        product(activations, to_output).rowwise() + basis.line_to_output().row(weights.rows());
    const Matrix gradients = product(slopes.cwiseProduct(sites.derivatives * weights.transpose()), to_output);
    const double share = 1.0 * laws / equation.group_count() / static_cast<double>(values.rows());
    survey.grams[group % laws] += share * inner_products(values, values);
    survey.stiffnesses[group % laws] +=
        share * equation.grid().dimensions() * inner_products(gradients, gradients);

    if (group % (1 + equation.group_count() * values.rows() / (2 * kSites)) != 0) continue;
    survey.sites.conservativeResize(survey.sites.rows() + values.rows(), Eigen::NoChange);
    survey.sites.bottomRows(values.rows()) = sites.inputs;
  }
}

}  // namespace pdeid
