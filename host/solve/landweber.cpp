#include "solve/landweber.hpp"

#include <optional>

#include "solve/checkpoints.hpp"
#include "solve/verdict.hpp"

namespace pdeid {
namespace {

using kernels::Halt;
using kernels::IterationState;

StopReason stop_reason(Halt halt, Stopping rule) {
  switch (halt) {
    case Halt::settled:
      return StopReason::converged;
    case Halt::discrepancy:
      return StopReason::discrepancy;
    case Halt::count:
      return rule == Stopping::count || rule == Stopping::a_priori ? StopReason::count
                                                                   : StopReason::iteration_limit;
    case Halt::diverged:
      throw std::runtime_error(
          "the Landweber iteration diverged, so there is no result; try the Tikhonov method");
    default:
      return StopReason::cancelled;
  }
}

}  // namespace

Outcome landweber(Iterate& iterate, const Options& options) {
  // Between batches the host only looks: at the progress, and at whether the table still covers the state.
  constexpr int kBatch = 50;
  Outcome outcome{.summary = {.settings = options}};
  Summary& summary = outcome.summary;
  const int most = *(summary.settings.max_iterations = options.max_iterations.value_or(kDefaultIterations));
  const Iterate::Snapshot start = iterate.snapshot();
  double caution = 1;
  int next_survey = kBatch;
  IterationState state;
  std::unique_ptr<LandweberIteration> iteration;
  const auto restart = [&] {
    iteration = std::make_unique<LandweberIteration>(
        iterate, options, survey(iterate, iterate.law_at_knots()), state.iteration, caution);
  };
  Checkpoints checkpoints(iterate, options);
  if (std::optional<Archive> archive = checkpoints.resume()) {
    (*archive)(caution, next_survey, summary.history);
    iteration = LandweberIteration::resume(iterate, options, *archive);
    state = iteration->state();
  } else {
    restart();
  }

  for (bool goes_on = true; goes_on && state.halt == Halt::running;) {
    for (int k = std::clamp(most + 1 - state.iteration, 1, kBatch); k > 0; --k) iteration->step();
    state = iteration->state();
    // Where the cost bends more than at the start, the steps are too long.
    if (state.halt == Halt::diverged && caution > 1e-3) {
      caution /= 4;
      const double width = layer_width(iterate.op().metrics());
      iteration.reset();
      iterate.restore(start, width);
      restart();
      state.halt = Halt::running;
      continue;
    }
    goes_on = record_progress(iterate, options, state.iteration, state.equation, state.misfit, summary);
    if (state.halt != Halt::running) break;
    if (state.iteration >= next_survey) {
      iteration->store();
      next_survey = 2 * state.iteration;
      const Survey surveyed = survey(iterate, iterate.law_at_knots());
      if (!iterate.basis_serves(surveyed.ranges) ||
          !(options.landweber.plain || metrics_hold(iterate, surveyed, options.kappa))) {
        iteration.reset();
        iterate.rebase(iterate.hidden(), surveyed.ranges);
        restart();
      }
    }
    if (!checkpoints.due(!goes_on)) continue;
    iteration->store();
    checkpoints.save([&](Archive& archive) {
      archive(caution, next_survey, summary.history);
      iteration->save(archive);
    });
  }

  summary.stop_reason = stop_reason(state.halt, options.landweber.stopping);
  outcome.network = iteration->store();
  outcome.outputs = iteration->outputs();
  outcome.keeps_weights = is_bounded(options.weights);
  iterate.applications += state.iteration;
  summary.settings.beta = relative_equation_weight(iterate);
  for (const Samples& samples : iterate.samples) {
    for (Index i = 0; i < std::ssize(samples.weights); ++i) {
      if (samples.weights[i] == 0 && samples.given_weight(i) > 0) ++summary.outlier_share;
    }
  }
  summary.outlier_share /= static_cast<double>(sample_count(iterate.samples));
  summary.settings.noise_model = summary.outlier_share > 0 ? NoiseModel::robust : NoiseModel::constant;
  for (std::size_t d = 0; d < iterate.equation().diffusions().size(); ++d) {
    if (!iterate.equation().diffusions()[d].unknown || iterate.constants[d] > 0) continue;
    summary.warnings.emplace_back(
        "The diffusion fell to zero. Noise can do that to Landweber; Tikhonov guards against it.");
    break;
  }
  leave_unjudged(summary);
  return outcome;
}

}  // namespace pdeid
