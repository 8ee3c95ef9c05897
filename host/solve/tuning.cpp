#include "solve/tuning.hpp"

namespace pdeid {
namespace {

/// The weight of the equation for a residual that is uniform in space, over a unit of time.
double uniform_weight(const Iterate& iterate, int experiment) {
  const Metric& metric = iterate.op().metrics()[experiment];
  return metric.equation_weight / metric.kappa * static_cast<double>(iterate.op().grid().nodes());
}

/// The most that β may be, in units of the duration. The steps of a linear solve grow with the root of its
/// product with the rate, and a joint law takes a solve for each of many coefficients.
double heaviest(const Iterate& iterate, const Survey& survey, int experiment) {
  const Equation& equation = iterate.equation();
  if (!equation.has_joint_law()) return 10;
  const auto group =
      std::span(survey.trials).subspan(equation.first_in_group(experiment), equation.species());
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
        std::max(iterate.diffusion_of(m), 0.01 * metric.kappa / iterate.op().grid().largest_eigenvalue());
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
