#include "solve/finer_grid.hpp"

#include <fmt/core.h>

namespace pdeid {
namespace {

/// The least that suits every grid, since cells and walls need an odd one.
constexpr int kFiner = 3;
/// Of the jaggedness. Below the first the grid leaves no mark, beyond the second D can be a tenth off, and
/// beyond the third the law can.
constexpr double kSmooth = 0.002;
constexpr double kWorthRefining = 0.008;
constexpr double kUnresolved = 0.02;
constexpr double kLargestMove = 0.1;
constexpr const char* kMark = "on_finer_grid";

Options on_finer_grid(Options options) {
  Checkpointing& checkpoints = options.checkpoints;
  if (!resumes_finer_fit(options)) checkpoints.resume = nullptr;
  options.discretisation.refine = kFiner;
  if (!checkpoints.save) return options;
  checkpoints.save = [save = checkpoints.save](Checkpoint checkpoint) {
    checkpoint.entries[kMark] = Values{kFiner};
    save(checkpoint);
  };
  return options;
}

void doubt_the_grid(const std::string& cause, Result& result) {
  withhold_verdict(Verdict::unchecked,
                   fmt::format("A front is too steep for the grid, which may bend the law and D beyond their "
                               "bands. {} Samples that lie closer in space would resolve it.",
                               cause),
                   result);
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
    Options refined = on_finer_grid(options);
    std::optional<Fitted> finer = refit(problem, refined, fitted.result);
    const StopReason stop = finer ? finer->result.summary.stop_reason : StopReason::stalled;
    if (!finer || stop == StopReason::stalled || stop == StopReason::iteration_limit) {
      doubt_the_grid(finer ? "A fit with refine = 3 did not converge." : "A fit with refine = 3 failed.",
                     fitted.result);
      return;
    }
    if (finer->jaggedness > kSmooth) moved = widen_to(fitted.result, finer->result);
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
