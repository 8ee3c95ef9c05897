#include "pdeid/pdeid.hpp"
#include "solve/finer_grid.hpp"
#include "solve/given_start.hpp"
#include "solve/rival.hpp"
#include "solve/setup.hpp"
#include "solve/undershoot.hpp"

namespace pdeid {
namespace {

void check_by_refits(const Problem& problem, Options options, Fitted& fitted) {
  refine_if_jagged(problem, options, fitted);
  mend_undershoot(problem, options, fitted);
  try_rival_diffusions(problem, options, fitted);
}

Options for_first_fit(Options options) {
  if (resumes_finer_fit(options)) options.checkpoints = {};
  return options;
}

bool found_its_minimum(const Result& result) {
  const StopReason reason = result.summary.stop_reason;
  return reason == StopReason::converged || reason == StopReason::undetermined;
}

/// A free start absorbs errors of the model, which a few frames may not even show. So the starts are held as
/// the caller asked if there are such errors, or if with few frames that moves the law little.
void try_held_starts(const Problem& problem, Options options, Fitted& fitted) {
  constexpr std::size_t kFew = 8;
  constexpr double kBands = 3;
  const bool few = std::ranges::all_of(problem.experiments,
                                       [](const Experiment& one) { return one.times.size() <= kFew; });
  if (!found_its_minimum(fitted.result) || !(fitted.model_errs || few)) return;
  options.checkpoints = {};
  std::optional<Fitted> held = refit(problem, options, fitted.result);
  if (held && is_cancelled(held->result))
    return cancel_check("The fit was stopped while it tried the given start.", fitted.result);
  if (!held || !found_its_minimum(held->result) ||
      !(fitted.model_errs || lies_within(kBands, held->result, fitted.result)))
    return;
  widen_to(fitted.result, held->result);
  fitted = std::move(*held);
  check_by_refits(problem, options, fitted);
}

/// Nothing if there is no such start, or if the problem cannot be fitted without it.
std::optional<Result> fit_with_freed_starts(const Problem& problem, const Options& options) {
  const std::optional<FreedStarts> freed = free_inexact_starts(problem, options);
  if (!freed) return {};
  const Options marked = marked_as(*freed, options);
  Result before;
  std::optional<Fitted> fitted = refit(freed->problem, for_first_fit(marked), before);
  if (!fitted) return {};
  check_by_refits(freed->problem, marked, *fitted);
  restore_starts(*freed, fitted->result);
  if (!freed->any_jumps) try_held_starts(problem, options, *fitted);
  if (!freed->begins_later) doubt_kept_jump(problem, options, fitted->result);
  return std::move(fitted->result);
}

}  // namespace

Result fit(const Problem& problem, const Options& options) {
  if (std::optional<Result> result = fit_with_freed_starts(problem, options)) return *std::move(result);
  Fitted fitted = fit_once(problem, for_first_fit(options));
  check_by_refits(problem, options, fitted);
  doubt_kept_jump(problem, options, fitted.result);
  return std::move(fitted.result);
}

std::int64_t check(const Problem& problem, const Options& options) {
  Setup setup(problem, options);
  setup.pose_equation();
  return static_cast<std::int64_t>(setup.bytes_needed());
}

}  // namespace pdeid
