#include "pdeid/pdeid.hpp"
#include "solve/finer_grid.hpp"
#include "solve/rival.hpp"
#include "solve/setup.hpp"
#include "solve/undershoot.hpp"

namespace pdeid {

Result fit(const Problem& problem, const Options& options) {
  Options used = options;
  if (resumes_finer_fit(options)) used.checkpoints = {};
  Fitted fitted = fit_once(problem, used);
  used.checkpoints = options.checkpoints;
  refine_if_jagged(problem, used, fitted);
  mend_undershoot(problem, used, fitted);
  try_rival_diffusions(problem, used, fitted);
  return std::move(fitted.result);
}

std::int64_t check(const Problem& problem, const Options& options) {
  Setup setup(problem, options);
  setup.pose_equation();
  return static_cast<std::int64_t>(setup.bytes_needed());
}

}  // namespace pdeid
