#include "pdeid/pdeid.hpp"
#include "solve/landweber.hpp"
#include "solve/late_start.hpp"
#include "solve/setup.hpp"
#include "solve/tikhonov.hpp"
#include "solve/undershoot.hpp"

namespace pdeid {
namespace {

Fitted fit_once(const Problem& problem, const Options& options) {
  Setup setup(problem, options);
  Iterate& iterate = setup.start();
  Result result = assemble(
      iterate, (options.method == Method::tikhonov ? tikhonov : landweber)(iterate, setup.options()));
  for (std::size_t m = 0; m < problem.experiments.size(); ++m) {
    if (!starts_early(problem.experiments[m])) continue;
    const auto [initial, shared] = initial_of(problem, m);
    Array first = drop_first_frame(result.experiments[m].state);
    if (!shared && is_unknown(initial)) result.experiments[m].own.initial = std::move(first);
    if (auto& predicted = result.experiments[m].predicted) drop_first_frame(*predicted);
  }
  result.summary.device_name = setup.backend().name();
  result.summary.peak_bytes = setup.backend().peak_bytes();
  result.summary.solve_seconds = setup.seconds();
  const bool dips = undershoots(iterate, result);
  return {std::move(result), dips};
}

}  // namespace

Result fit(const Problem& problem, const Options& options) {
  Fitted first = fit_once(problem, options);
  if (!first.undershoots) return std::move(first.result);
  const Attempt second = without_undershoot(problem, options);
  return better_of(std::move(first.result), fit_once(second.problem, second.options));
}

std::int64_t check(const Problem& problem, const Options& options) {
  Setup setup(problem, options);
  setup.pose_equation();
  return static_cast<std::int64_t>(setup.bytes_needed());
}

}  // namespace pdeid
