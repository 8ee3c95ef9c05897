#include "solve/finer_grid.hpp"

#include <fmt/core.h>

#include "solve/resolution.hpp"
#include "solve/resources.hpp"

namespace pdeid {
namespace {

/// The least that suits every grid, since cells and walls need an odd one.
constexpr int kFiner = 3;
/// Of the jaggedness. Beyond the first D can be a tenth off, and beyond the second the law can.
constexpr double kWorthRefining = 0.008;
constexpr double kUnresolved = 0.02;
constexpr double kLargestMove = 0.1;
constexpr const char* kMark = "on_finer_grid";

Options on_finer_grid(Options options) {
  Checkpointing& checkpoints = options.checkpoints;
  if (!resumes_finer_fit(options)) checkpoints.resume = nullptr;
  options.discretisation.refine = kFiner;
  mark_checkpoints(kMark, checkpoints);
  return options;
}

void doubt_the_grid(const std::string& cause, Result& result) {
  withhold_verdict(Verdict::unchecked,
                   fmt::format("A front is too steep for the grid, which may bend the law and D beyond their "
                               "bands. {} Samples that lie closer in space would resolve it.",
                               cause),
                   result);
}

Values learnt_diffusions(const Result& result) {
  Values all{result.shared.diffusion.value_or(0)};
  for (const Estimates& species : result.species) all.push_back(species.diffusion.value_or(0));
  for (const ExperimentResult& one : result.experiments) all.push_back(one.own.diffusion.value_or(0));
  return all;
}

/// Under a factor on the diffusion, a front may have a corner on every grid, and a finer one is very slow. If
/// differences of order 2 give the same law and D, the corner has done no harm, and the band is widened to
/// them.
bool survives_cruder_differences(const Problem& problem, Options options, Result& result) {
  constexpr double kSameLaw = 0.02;
  constexpr double kSameDiffusion = 0.03;
  if (result.summary.settings.discretisation.order == 2 || !problem.model.diffusion_factor) return false;
  options.discretisation.order = 2;
  options.checkpoints = {};
  const std::optional<Fitted> cruder = refit(problem, std::move(options), result);
  if (cruder && is_cancelled(cruder->result)) {
    cancel_check("The fit was stopped while it tested whether the grid is fine enough.", result);
    return true;
  }
  if (!cruder || !cruder->result.summary.converged) return false;
  const auto same = [](double a, double b) { return std::abs(a - b) <= kSameDiffusion * a; };
  if (!std::ranges::equal(learnt_diffusions(result), learnt_diffusions(cruder->result), same) ||
      !(distance_to(cruder->result, result) < kSameLaw))
    return false;
  widen_to(cruder->result, result);
  return true;
}

/// The finer grid also asks for about twice the time steps.
double bytes_on_finer_grid(const Problem& problem, const Summary& summary) {
  return 2 * std::pow(kFiner, problem.axes.size()) * static_cast<double>(summary.peak_bytes);
}

double bytes_available(Discretisation discretisation) {
  return static_cast<double>(open_backend(discretisation, Precision::float32)->free_bytes());
}

}  // namespace

bool resumes_finer_fit(const Options& options) {
  const Checkpoint* checkpoint = options.checkpoints.resume;
  return checkpoint != nullptr && checkpoint->entries.contains(kMark) && options.discretisation.refine == 1;
}

void refine_if_jagged(const Problem& problem, Options& options, Fitted& fitted) {
  if (is_cancelled(fitted.result)) return;
  // The last move of the law is all that is known of the error that a jagged state has left.
  double moved = 0;
  if (options.discretisation.refine == 1 &&
      (fitted.jaggedness > kWorthRefining || resumes_finer_fit(options))) {
    if (!resumes_finer_fit(options)) {
      if (survives_cruder_differences(problem, options, fitted.result)) return;
      const Summary& summary = fitted.result.summary;
      if (const double needed = bytes_on_finer_grid(problem, summary);
          needed > bytes_available(summary.settings.discretisation)) {
        doubt_the_grid(
            fmt::format("A fit with refine = 3 would need about {:.1f} GiB, which is more than there is.",
                        needed / std::exp2(30)),
            fitted.result);
        return;
      }
    }
    Options refined = on_finer_grid(options);
    std::optional<Fitted> finer = refit(problem, refined, fitted.result);
    const StopReason stop = finer ? finer->result.summary.stop_reason : StopReason::stalled;
    if (!finer || stop == StopReason::stalled || stop == StopReason::iteration_limit) {
      doubt_the_grid(finer ? "A fit with refine = 3 did not converge." : "A fit with refine = 3 failed.",
                     fitted.result);
      return;
    }
    if (finer->jaggedness > kSmoothZigzag) moved = widen_to(fitted.result, finer->result);
    finer->result.summary.warnings.emplace_back(
        "A front is too steep for the data's grid, so this fit has refine = 3.");
    options = std::move(refined);
    fitted = std::move(*finer);
  }
  if (fitted.jaggedness > kUnresolved || moved > kLargestMove) {
    doubt_the_grid(
        fmt::format("See whether they move with refine = {}.", kFiner * options.discretisation.refine),
        fitted.result);
  }
}

}  // namespace pdeid
