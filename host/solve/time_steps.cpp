#include "solve/time_steps.hpp"

#include "kernels/math/vector.hpp"

namespace pdeid {
namespace {

constexpr int kFewestSteps = 32;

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

/// The longest step between each two frames, and the first step.
struct StepLengths {
  Values longest;
  double first = 0;
};

StepLengths steps_for(const Iterate& iterate, const Survey& survey, int m, double accuracy,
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
  const double stiffest = iterate.diffusion_of(m) * iterate.op().grid().largest_eigenvalue();
  return {steps, std::max(2 / stiffest, steps[0] / std::exp2(kMostHalvings))};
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
    StepLengths steps = steps_for(iterate, survey, first, accuracy, discretisation);
    for (int m = first + 1; m < first + equation.species(); ++m) {
      const StepLengths own = steps_for(iterate, survey, m, accuracy, discretisation);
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

}  // namespace pdeid
