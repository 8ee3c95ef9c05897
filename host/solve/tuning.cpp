#include "solve/tuning.hpp"

#include "kernels/math/vector.hpp"

namespace pdeid {
namespace {

constexpr int kFewestSteps = 32;

double largest_eigenvalue(const Grid& grid) {
  double sum = 0;
  for (int a = 0; a < grid.dimensions(); ++a) sum += 6 / square(grid.line(a).spacing);
  return sum;
}

/// The longest step in which the trapezoid rule integrates a formula for the source or a factor in time, at
/// some nodes of an interval of time, to within `tolerance`. Its error is the slope's total variation times
/// τ² / 12, or a jump times τ / 2.
double step_for_forcing(const Equation& equation, int m, double begin, double end, double speed,
                        double tolerance) {
  constexpr int kProbes = 32;
  const auto samples = static_cast<int>(std::max(8.0, 2000 * (end - begin)));
  const double spacing = (end - begin) / samples;
  double variation = 0;
  const Model& model = equation.problem().model;
  for (int probe = 0; probe < (equation.has_forcing(m) ? kProbes : (model.time_factor ? 1 : 0)); ++probe) {
    Node node{};
    for (int a = 0; a < equation.grid().dimensions(); ++a) {
      node[a] = static_cast<int>(kernels::scramble(3 * probe + a) % equation.grid().line(a).size);
    }
    Vector values(samples + 1);
    for (int n = 0; n <= samples; ++n) {
      const double time = begin + n * spacing;
      values(n) = equation.forcing_formula(m, time, node) +
                  speed * time_factor_at(model, time * equation.scaling().duration);
    }
    variation = std::max(
        variation, (values.head(samples - 1) - 2 * values.segment(1, samples - 1) + values.tail(samples - 1))
                       .lpNorm<1>());
  }
  return std::max(std::sqrt(12 * spacing * tolerance / variation), 4 * tolerance / variation);
}

/// The weight of the equation for a residual that is uniform in space, over a unit of time.
double uniform_weight(const Iterate& iterate, int experiment) {
  const Metric& metric = iterate.op().metrics()[experiment];
  return metric.equation_weight / metric.kappa * static_cast<double>(iterate.op().grid().nodes());
}

/// The longest step between each two frames, and the first step.
struct Steps {
  Values longest;
  double first = 0;
};

Steps steps_for(const Iterate& iterate, const Survey& survey, int m, double accuracy,
                const Discretisation& discretisation) {
  // A runaway iterate must not ask for unbounded memory.
  constexpr double kMostSteps = 2000;
  constexpr double kMostHalvings = 12;
  const Schedule& current = iterate.op().schedules()[m];
  const TrialSurvey& trial = survey.trials[m];
  const double duration = current.times.back();
  const Values& frame_times = iterate.equation().trials()[m].times;
  const Samples& samples = iterate.samples[m];
  const Model& model = iterate.equation().problem().model;
  const double tolerance = std::max(0.1 * (samples.count > 0 ? samples.noise : samples.least_noise), 1e-5);
  Values steps;
  for (std::size_t frame = 1; frame < current.frame_levels.size(); ++frame) {
    // The local error of a step is τ³ |u'''| / 12, and u''' is about u''² / u'.
    double error = 0;
    double travel = 0;
    double reaction = 0;
    for (int n = current.frame_levels[frame - 1]; n < current.frame_levels[frame]; ++n) {
      const double step = current.times[n + 1] - current.times[n];
      const double speed = std::max(trial.speed[n], survey.speed);
      // The steps that are graded towards the start follow the state's own decay.
      const double rate = std::min(trial.acceleration[n], trial.acceleration[n + 1]) / speed;
      error +=
          step * speed * square(frame == 1 ? std::min(rate, 2 / current.times[n + 1] + trial.slope) : rate);
      travel += step * speed;
      reaction = std::max(reaction, std::sqrt(square(trial.mean_slope[n]) + trial.slope_variance[n]));
    }
    // What is carried along does not forget its errors, so they must be small against the range of u.
    if (!model.velocity.empty() || model.gradient != GradientInput::none)
      travel = std::min(travel, frame_times[frame] - frame_times[frame - 1]);
    const double longest = std::min({duration / kFewestSteps, 1 / reaction,
                                     step_for_forcing(iterate.equation(), m, frame_times[frame - 1],
                                                      frame_times[frame], survey.speed, tolerance),
                                     std::sqrt(12 * accuracy * travel / error)});
    steps.push_back(discretisation.time_steps ? 1.0 / *discretisation.time_steps
                                              : std::max(longest, duration / kMostSteps));
  }
  const double stiffest = iterate.diffusion_of(m) * largest_eigenvalue(iterate.op().grid());
  return {steps, std::max(2 / stiffest, steps[0] / std::exp2(kMostHalvings))};
}

/// The most that β may be, in units of the duration. The steps of a linear solve grow with the root of its product
/// with the rate, and a joint law takes a solve for each of many coefficients.
double heaviest(const Iterate& iterate, const Survey& survey, int experiment) {
  const Equation& equation = iterate.equation();
  if (!equation.has_joint_law()) return 10;
  const auto group = std::span(survey.trials).subspan(equation.first_in_group(experiment), equation.species());
  const double rate = std::ranges::max_element(group, {}, &TrialSurvey::slope)->slope;
  return std::clamp(50 / (rate * equation.trials()[experiment].times.back() + 1), 1.0, 10.0);
}

/// The data's own weight for each node and unit of time.
double own_density(const Iterate& iterate, int experiment, double misfit_weight) {
  return sharpness(iterate.equation().trials()[experiment]) * misfit_weight *
         iterate.samples[experiment].total_weight() / static_cast<double>(iterate.op().grid().nodes()) /
         iterate.equation().trials()[experiment].times.back();
}

}  // namespace

Schedule first_schedule(const Values& times, const Discretisation& discretisation) {
  const double step =
      discretisation.time_steps ? 1.0 / *discretisation.time_steps : times.back() / kFewestSteps;
  return make_schedule(times, Values(times.size(), step), step);
}

std::vector<Schedule> schedules_for(const Iterate& iterate, const Survey& survey, double accuracy,
                                    const Discretisation& discretisation) {
  const Equation& equation = iterate.equation();
  std::vector<Schedule> schedules;
  for (int first = 0; first < equation.trial_count(); first += equation.species()) {
    Steps steps = steps_for(iterate, survey, first, accuracy, discretisation);
    for (int m = first + 1; m < first + equation.species(); ++m) {
      const Steps own = steps_for(iterate, survey, m, accuracy, discretisation);
      steps = {to_values(to_vector(steps.longest).cwiseMin(to_vector(own.longest))),
               std::min(steps.first, own.first)};
    }
    schedules.insert(schedules.end(), equation.species(),
                     make_schedule(equation.trials()[first].times, steps.longest, steps.first));
  }
  return schedules;
}

double accuracy_for(const std::vector<Samples>& samples) {
  const double precision =
      std::sqrt(reference_variance(samples) / static_cast<double>(sample_count(samples)));
  return std::clamp(15 * precision, 1e-4, 3e-3);
}

double sharpness(const Trial& trial) {
  if (!trial.observer || trial.observer->factors.size() > 1) return 1;
  const SparseMap& map = trial.observer->factors.front();
  const double mean_square = map.squaredNorm() / static_cast<double>(map.rows());
  // A mean, even one that extrapolates to a face, has no large weights.
  return mean_square > 100 ? 4 * mean_square : 1;
}

double data_density(const Iterate& iterate, int experiment, double misfit_weight) {
  const int species = iterate.equation().species();
  const int first = iterate.equation().first_in_group(experiment);
  double sum = 0;
  for (int m = first; m < first + species; ++m) {
    sum += own_density(
        iterate, m, misfit_weight * (iterate.samples[experiment].variance() / iterate.samples[m].variance()));
  }
  return sum / species;
}

double relative_equation_weight(const Iterate& iterate) {
  const Metric& metric = iterate.op().metrics().front();
  return metric.equation_weight / data_density(iterate, 0, metric.misfit_weight);
}

std::vector<Metric> metrics_for(const Iterate& iterate, const Survey& survey,
                                const std::optional<double>& kappa, const std::optional<double>& beta) {
  const double variance = reference_variance(iterate.samples);
  std::vector<Metric> metrics;
  for (int m = 0; m < iterate.equation().trial_count(); ++m) {
    const double duration = iterate.equation().trials()[m].times.back();
    Metric metric{.kappa = kappa.value_or(std::max(2 / duration, survey.trials[m].slope)),
                  .misfit_weight = variance / iterate.samples[m].variance()};
    metric.diffusion =
        std::max(iterate.diffusion_of(m), 0.01 * metric.kappa / largest_eigenvalue(iterate.op().grid()));
    // At β = κ T² the equation and the data weigh alike. Stiff reactions make do with less, since the
    // preconditioner knows only their mean rate.
    const double balanced = duration * std::min(metric.kappa * duration, heaviest(iterate, survey, m));
    metric.equation_weight =
        std::min(beta.value_or(balanced), balanced) * data_density(iterate, m, metric.misfit_weight);
    metrics.push_back(metric);
  }
  return metrics;
}

bool metrics_hold(const Iterate& iterate, const Survey& survey, const std::optional<double>& kappa) {
  return std::ranges::equal(
      metrics_for(iterate, survey, kappa, {}), iterate.op().metrics(), [](const Metric& a, const Metric& b) {
        return !far_apart(a.kappa, b.kappa, 1.5) && !far_apart(a.diffusion, b.diffusion, 1.5);
      });
}

std::vector<kernels::NormLevel> fitted_norm(const Iterate& iterate, const Survey& survey) {
  const Operator& op = iterate.op();
  std::vector<kernels::NormLevel> norm(op.levels());
  for (int m = 0; m < iterate.equation().trial_count(); ++m) {
    const Schedule& schedule = op.schedules()[m];
    kernels::NormLevel* levels = &norm[op.level_bounds()[m]];
    for (int n = 0; n < schedule.levels(); ++n) {
      levels[n] = {.rate = survey.trials[m].mean_slope[n],
                   .rate_variance = survey.trials[m].slope_variance[n]};
    }
  }
  for (int m = 0; m < iterate.equation().trial_count(); ++m) {
    const std::vector<int>& levels = op.schedules()[m].frame_levels;
    const Values& seen = iterate.equation().trials()[m].seen;
    for (int s = 0; s < std::ssize(seen); ++s) {
      for (int frame = 0; frame < std::ssize(levels); ++frame) {
        kernels::Number& mass =
            norm[op.level_bounds()[iterate.equation().first_in_group(m) + s] + levels[frame]].mass;
        mass = mass.wide + square(seen[s]) * op.metrics()[m].misfit_weight *
                               iterate.samples[m].frame_weights[frame] /
                               static_cast<double>(op.grid().nodes());
      }
    }
  }
  return norm;
}

Vector absorbed_noise(const Iterate& iterate) {
  const Operator& op = iterate.op();
  Vector absorbed = Vector::Zero(std::ssize(iterate.equation().diffusions()));
  for (int m = 0; m < iterate.equation().trial_count(); ++m) {
    if (iterate.samples[m].count == 0) continue;
    const Metric& metric = op.metrics()[m];
    const double beta = metric.equation_weight / own_density(iterate, m, metric.misfit_weight);
    // A mode that decays at the rate b absorbs T / (2 β sqrt(1 + 1 / (β b))).
    const double each =
        op.schedules()[m].times.back() / (2 * beta * std::sqrt(1 + 1 / (beta * metric.kappa)));
    // As that nears all of a mode's samples, a smaller D has little more to gain.
    const auto nodes = static_cast<double>(op.grid().nodes());
    const double later_samples =
        static_cast<double>(iterate.samples[m].count) / nodes * (1 - 1.0 / iterate.samples[m].data.frames());
    absorbed(iterate.equation().trials()[m].diffusion) += nodes * each / square(1 + each / later_samples);
  }
  return absorbed;
}

double layer_width(const std::vector<Metric>& metrics) {
  return std::sqrt(metrics.front().diffusion / (4 * metrics.front().kappa));
}

double face_stiffness(const Survey& survey, double variance) {
  // The penalty holds the first and last values back by its weight times their speed: here by a deviation.
  return std::sqrt(variance / (square(survey.speed) + variance));
}

/// Galerkin's estimate of (ψ(u), B⁻¹ ψ(u)), with the functions ψ(u) themselves as the test space.
Matrix law_curvature(const Iterate& iterate, const Survey& survey) {
  const LawBasis& basis = iterate.basis();
  const Matrix& values = basis.at_knots();
  const Matrix slopes = basis.joint() ? Matrix() : knot_slopes(basis.grid(), values);
  const int tables = iterate.equation().table_count();
  Matrix mass = Matrix::Zero(survey.trials.front().occupancy.size(), tables);
  Matrix stiffness = mass;
  for (int m = 0; m < std::ssize(survey.trials); ++m) {
    const Metric& metric = iterate.op().metrics()[m];
    mass.col(m % tables) += uniform_weight(iterate, m) * survey.trials[m].occupancy;
    stiffness.col(m % tables) += uniform_weight(iterate, m) * metric.diffusion / metric.kappa *
                                 (basis.joint() ? survey.trials[m].occupancy : survey.trials[m].steepness);
  }
  const Matrix mixing = basis.mixing(iterate.constants);
  const Index size = basis.line_size();
  Matrix curvature = Matrix::Zero(basis.size(), basis.size());
  for (int table = 0; table < tables; ++table) {
    const auto integrate = [&](const std::vector<Matrix>& means, const Matrix& at_knots,
                               const Matrix& weights) {
      return basis.joint() ? Matrix(weights.col(table).sum() * means[table / iterate.equation().species()])
                           : Matrix(at_knots.transpose() * weights.col(table).asDiagonal() * at_knots);
    };
    const Matrix gram = integrate(survey.grams, values, mass);
    Matrix energy = gram + integrate(survey.stiffnesses, slopes, stiffness);
    energy.diagonal().array() += 1e-12 * energy.trace();
    const Matrix line = gram * solve_symmetric(energy, gram);
    for (Index j = 0; j < mixing.rows(); ++j) {
      for (Index i = 0; i < mixing.rows(); ++i) {
        curvature.block(i * size, j * size, size, size) += mixing(i, table) * mixing(j, table) * line;
      }
    }
  }
  return (curvature + curvature.transpose()) / 2;
}

/// For D, Galerkin's estimate of (A u, B⁻¹ A u) with the test function u, doubled since it is a lower bound.
Vector constant_curvatures(const Iterate& iterate, const Survey& survey) {
  const LawBasis& basis = iterate.basis();
  Vector curvature = Vector::Zero(std::ssize(iterate.constants));
  for (int i = 0; i < iterate.equation().alpha_size(); ++i) {
    const Matrix slopes = basis.alpha_slopes(iterate.law, iterate.constants, i);
    for (int m = 0; m < iterate.equation().trial_count(); ++m) {
      const Vector& occupancy = survey.trials[m].occupancy;
      const Vector line = slopes.col(m);
      curvature(iterate.equation().trials()[m].alpha + i) +=
          uniform_weight(iterate, m) *
          (basis.joint() ? occupancy.sum() * line.dot(survey.grams[m / iterate.equation().species()] * line)
                         : occupancy.dot((basis.at_knots() * line).cwiseAbs2()));
    }
  }
  for (int m = 0; m < iterate.equation().trial_count(); ++m) {
    const Metric& metric = iterate.op().metrics()[m];
    const TrialSurvey& trial = survey.trials[m];
    const double steepness = trial.steepness.sum();
    const double spread = std::max(trial.spread(), 0.0) + 1e-12;
    curvature(iterate.equation().trials()[m].diffusion) +=
        2 * metric.equation_weight * static_cast<double>(iterate.op().grid().nodes()) * square(steepness) /
        (metric.diffusion * steepness + metric.kappa * spread);
  }
  return curvature;
}

}  // namespace pdeid
