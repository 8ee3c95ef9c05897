#include "solve/outcome.hpp"

#include <fmt/format.h>

#include <numeric>
#include <stdexcept>
#include <utility>

#include "solve/factors.hpp"
#include "solve/gauge.hpp"
#include "solve/range_condition.hpp"
#include "solve/reaction_table.hpp"

namespace pdeid {
namespace {

void require_all_finite(const Values& values) {
  require_finite(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }));
}

/// Scaling rounds the bounds, and with them the values that lie on them.
void keep_within(const Unknown& bounds, std::span<double> values) {
  if (!is_bounded(bounds)) return;
  for (double& value : values) value = std::clamp(value, bounds.lower, bounds.upper);
}

/// For frames on the data's grid.
void clear_outside(const Grid& grid, Values& values) {
  if (grid.inside().empty()) return;
  for_each_index(std::ssize(values), [&](Index i) {
    if (!grid.is_inside(grid.sample_offset(i % grid.frame_size()))) values[i] = 0;
  });
}

/// Asking for it gives the same differences along every axis again.
int highest_order(const Grid& grid) {
  int order = 0;
  for (int a = 0; a < grid.dimensions(); ++a) order = std::max(order, grid.line(a).order);
  return order;
}

Estimates& scope(Result& result, bool shared, int experiment) {
  if (!shared) return result.experiments[experiment].own;
  return result.species.empty() ? result.shared : result.species[experiment % result.species.size()];
}

/// A known constant is reported as it was given, which scaling would round.
Estimate estimate_of(const Iterate& iterate, const Matrix& covariance, Index index, const Constant& given) {
  const ConstantValue& constant = iterate.equation().constants()[index];
  if (!constant.unknown) return {std::get<double>(given)};
  const double value = iterate.constants[index];
  if (covariance.size() == 0) return {constant.unscaled(value)};
  const double reach = kDeviationsFor95 * std::sqrt(covariance.diagonal()(iterate.basis().size() + index));
  require_finite(std::isfinite(reach));
  return {constant.unscaled(value),
          Interval{constant.unscaled(std::max(value - reach, constant.unknown->lower)),
                   constant.unscaled(std::min(value + reach, constant.unknown->upper))}};
}

void add_constants(const Iterate& iterate, const Matrix& covariance, Result& result) {
  const Equation& equation = iterate.equation();
  const Problem& problem = equation.problem();
  require_all_finite(iterate.constants);
  const auto estimates = [&](Index first, const std::vector<Constant>& given) {
    std::vector<Estimate> all;
    for (const Constant& constant : given) all.push_back(estimate_of(iterate, covariance, first++, constant));
    return all;
  };
  for (int m = 0; m < equation.trial_count(); ++m) {
    const Trial& trial = equation.trials()[m];
    const Estimate diffusion = estimates(trial.diffusion, {diffusion_of(problem, m).term})[0];
    Estimates& place = scope(result, equation.diffusions()[trial.diffusion].shared, m);
    place.diffusion = diffusion.value;
    place.diffusion_interval = diffusion.interval;
    result.experiments[m].alpha = estimates(trial.alpha, problem.experiments[m].alpha);
  }
  result.shared.velocity = estimates(equation.block(ConstantKind::velocity).first, problem.model.velocity);
  if (problem.model.known_law)
    result.shared.law_constants =
        estimates(equation.block(ConstantKind::law).first, problem.model.known_law->constants);
  if (problem.model.known_part)
    result.shared.parameters = estimates(equation.first_parameter(), problem.model.known_part->parameters);
}

void add_fields(const Iterate& iterate, Result& result) {
  const Equation& equation = iterate.equation();
  const Operator& op = iterate.op();
  for (int f = 0; f < std::ssize(equation.fields()); ++f) {
    const CoefficientField& field = equation.fields()[f];
    // An experiment's own initial state is the first frame of its state.
    if (!field.unknown || (field.role == Role::initial && !field.shared)) continue;
    Array array{op.grid().frame_shape(),
                op.grid().sample(op.read_slice(iterate.unknowns(), op.field_slice(f)))};
    for (double& value : array.values)
      value = equation.unscaled(field.role, field.experiments.front(), value);
    keep_within(field.given_bounds, array.values);
    clear_outside(op.grid(), array.values);
    require_all_finite(array.values);
    Estimates& estimates =
        field.role == Role::medium ? result.shared : scope(result, field.shared, field.experiments.front());
    const std::array places{&estimates.potential, &estimates.source, &estimates.initial,
                            &estimates.diffusion_field};
    *places[static_cast<int>(field.role)] = std::move(array);
  }
}

ExperimentResult experiment_result(const Iterate& iterate, int m) {
  const Scaling& scaling = iterate.equation().scaling(m);
  const Samples& samples = iterate.samples[m];
  Movie state = iterate.frames(iterate.unknowns(), m);
  enum Sum : int { kSquares, kVariances, kInliers, kNotFinite, kSums };
  const auto sums = sum_over<kSums>(state.size(), [&](Index i, auto& part) {
    if (!std::isnan(samples.data.values[i])) {
      const double squared = square(state.values[i] - samples.data.values[i]);
      const double relative_variance =
          samples.weights.empty() ? 1 : samples.given_weight(i) / samples.weight(i);
      const bool inlier = samples.weight(i) * squared < 25 * square(samples.noise) && relative_variance < 25;
      part[kSquares] += squared;
      part[kVariances] += inlier ? relative_variance : 0;
      part[kInliers] += inlier ? 1 : 0;
    }
    state.values[i] = scaling.unscaled(state.values[i]);
    if (!std::isfinite(state.values[i])) ++part[kNotFinite];
  });
  require_finite(sums[kNotFinite] == 0);
  const double spread = samples.noise == samples.given_noise || sums[kInliers] == 0
                            ? 1
                            : std::sqrt(sums[kVariances] / sums[kInliers]);
  const double unit = iterate.equation().trials()[m].data_unit;
  ExperimentResult result{
      .state = std::move(state),
      .noise = (samples.count > 0 ? samples.noise : 0) * spread * scaling.range * unit,
      .misfit = std::sqrt(sums[kSquares] / static_cast<double>(std::max<Index>(samples.count, 1))) *
                scaling.range * unit,
      .time_steps = iterate.op().schedules()[m].levels() - 1};
  if (iterate.equation().is_observed(m)) {
    result.predicted = std::exchange(result.state, iterate.states(iterate.unknowns(), m));
    for (double& value : result.predicted->values) value *= unit;
    for (double& value : result.state.values) value = scaling.unscaled(value);
  }
  keep_within(iterate.equation().given_state_box(m, 1), result.state.values);
  keep_within(iterate.equation().given_state_box(m, 0),
              std::span(result.state.values).first(iterate.op().grid().frame_size()));
  clear_outside(iterate.op().grid(), result.state.values);
  return result;
}

/// `gain` is what fixing the gauge added to the law's coefficients.
LawEvidence evidence_of(const Iterate& iterate, const Outcome& outcome, const Vector& gain,
                        const Result& result) {
  const LawBasis& basis = iterate.basis();
  const Scaling& scaling = iterate.equation().scaling();
  const Index count = basis.nodes().rows();
  const auto law = outcome.likelihood.leftCols(basis.size());
  std::vector<Index> others;
  for (Index column = basis.size(); column < outcome.likelihood.cols(); ++column) {
    if (!outcome.likelihood.col(column).isZero(0)) others.push_back(column);
  }
  LawEvidence evidence{.nodes = basis.nodes().unaryExpr([&](double v) { return scaling.unscaled(v); }),
                       .matrix = Matrix(law.rows(), count + std::ssize(others)),
                       .target = law * gain - outcome.likelihood_residual,
                       .reaction = result.reaction,
                       .constrained = result.summary.constrained_range,
                       .pins = iterate.equation().problem().model.pins};
  evidence.matrix << law * basis.project(Matrix::Identity(count, count)) / scaling.rate(),
      outcome.likelihood(Eigen::all, others);
  return evidence;
}

}  // namespace

void require_finite(bool finite) {
  if (!finite)
    throw std::runtime_error("the fit diverged: its unknowns are no longer finite, so there is no result");
}

Vector law_variances(const Iterate& iterate, const Matrix& points, int table, const Matrix& covariance) {
  const LawBasis& basis = iterate.basis();
  const Equation& equation = iterate.equation();
  std::vector<Index> involved(basis.size());
  std::iota(involved.begin(), involved.end(), 0);
  const Matrix line_values = basis.at(points);
  const auto [first, count] = equation.block(ConstantKind::law);
  Matrix slopes(points.rows(), basis.size() + equation.alpha_size() + count);
  slopes.leftCols(basis.size()) = basis.in_table(line_values, iterate.constants, table);
  for (int i = 0; i < equation.alpha_size(); ++i) {
    involved.push_back(basis.size() + equation.trials()[table].alpha + i);
    slopes.col(basis.size() + i) =
        line_values * basis.alpha_slopes(iterate.law, iterate.constants, i).col(table);
  }
  slopes.rightCols(count) = basis.known_slopes(points, iterate.constants)
                                .middleRows(table % equation.species() * points.rows(), points.rows());
  for (int j = 0; j < count; ++j) involved.push_back(basis.size() + first + j);
  return product(slopes, covariance(involved, involved)).cwiseProduct(slopes).rowwise().sum();
}

double relative_uncertainty(const Iterate& iterate, const Survey& survey, const Matrix& covariance) {
  const LawBasis& basis = iterate.basis();
  const Matrix points = basis.joint() ? survey.sites(Eigen::seq(0, Eigen::last, 7), Eigen::all)
                                      : Matrix(basis.grid().positions);
  Matrix variances(points.rows(), survey.tables);
  for (int table = 0; table < survey.tables; ++table)
    variances.col(table) = law_variances(iterate, points, table, covariance);
  const double variance =
      basis.joint() ? variances.mean() : survey.table_occupancy().dot(variances.reshaped());
  return std::sqrt(variance) / std::max(std::sqrt(mean_square_law(iterate, survey)), survey.speed);
}

bool record_progress(const Iterate& iterate, const Options& options, int iteration, double equation,
                     double misfit, Summary& summary) {
  const Operator& op = iterate.op();
  double weight = 0;
  for (std::size_t m = 0; m < op.metrics().size(); ++m) {
    weight += op.metrics()[m].equation_weight * op.schedules()[m].times.back() *
              static_cast<double>(op.grid().nodes());
  }
  const Progress progress{.iteration = iteration,
                          .misfit = std::sqrt(misfit / static_cast<double>(sample_count(iterate.samples))) *
                                    iterate.equation().scaling().range,
                          .residual = std::sqrt(equation / weight)};
  summary.iterations = iteration;
  if (std::isfinite(progress.misfit + progress.residual)) summary.history.push_back(progress);
  return !options.progress || options.progress(progress);
}

Result assemble(const Iterate& iterate, Outcome outcome) {
  const Equation& equation = iterate.equation();
  const LawBasis& basis = iterate.basis();
  const Matrix gain =
      outcome.keeps_weights ? Matrix::Zero(basis.line_size(), equation.species()) : fix_gauge(iterate);
  const WholeLaw law(iterate, outcome, gain);
  Result result{.network = law.network(),
                .species = std::vector<Estimates>(equation.problem().model.species.size())};
  double variance = 0;
  for (int m = 0; m < equation.trial_count(); ++m)
    variance += square(result.experiments.emplace_back(experiment_result(iterate, m)).noise);
  const Survey surveyed =
      survey(iterate, basis.joint() ? Vector() : Vector(law.at(basis.grid().positions).reshaped()));
  result.reaction = law.tabulate(surveyed, 0);
  for (int m = 0; m < equation.trial_count() && equation.alpha_size() > 0; ++m) {
    result.experiments[m].reaction =
        m == equation.first_in_group(m) ? law.tabulate(surveyed, m) : result.experiments[m - 1].reaction;
  }
  add_constants(iterate, outcome.covariance, result);
  add_fields(iterate, result);
  add_factors(iterate, outcome.covariance, result);

  Summary& summary = result.summary = std::move(outcome.summary);
  const auto seen = std::ranges::count_if(iterate.samples, [](const Samples& one) { return one.count > 0; });
  summary.noise = std::sqrt(variance / static_cast<double>(seen));
  summary.constrained_range = constrained_range(result.reaction, iterate, surveyed);
  const Interval& range = surveyed.ranges.front();
  check_range_condition(
      iterate, {equation.scaling().unscaled(range.lower), equation.scaling().unscaled(range.upper)}, result);
  if (const double error = law.error_of_known(surveyed); error > 0.005) {
    summary.warnings.push_back(
        fmt::format("The network follows the known law only to {:.1f}%, and the fit used the {}. A wider "
                    "network would follow it better.",
                    100 * error, basis.inputs() > 2 ? "network" : "law itself"));
  }
  if (equation.blind_directions().size() > 0) {
    summary.warnings.emplace_back(
        "The species keep to a linear relation, so the data show the law only there. It is taken to change "
        "as little as it can across the relation, which other starts would test.");
  }
  if (const double error = basis.plane_error(basis.plane_counts(), iterate.constants); error > 0.005) {
    summary.warnings.push_back(fmt::format(
        "The known law turns so sharply that the fit's table of it is {:.1f}% off.", 100 * error));
  }
  for (const Index k : iterate.equation().unknown_constants()) {
    const ConstantValue& constant = iterate.equation().constants()[k];
    if (constant.kind != ConstantKind::alpha || std::abs(iterate.constants[k]) < kAlphaReach) continue;
    summary.warnings.push_back(
        fmt::format("An unknown alpha ended at {:.4g}, as far from the given ones as the law reaches. Give "
                    "it a start beyond that.",
                    constant.unscaled(iterate.constants[k])));
  }
  summary.operator_applications = iterate.applications;
  summary.settings.network = iterate.hidden();
  summary.settings.discretisation.order = highest_order(equation.grid());
  summary.settings.kappa = iterate.op().metrics().front().kappa;
  summary.settings.progress = nullptr;
  summary.settings.checkpoints = {};
  if (summary.verdict == Verdict::sound && equation.alpha_size() == 0 &&
      !equation.problem().model.known_law && !basis.joint())
    result.formula = short_formula(evidence_of(iterate, outcome, gain, result));
  return result;
}

}  // namespace pdeid
