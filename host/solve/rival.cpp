#include "solve/rival.hpp"

#include <fmt/core.h>

#include "model/terms.hpp"

namespace pdeid {
namespace {

Problem with_diffusions(Problem problem, const Values& diffusions) {
  for (std::size_t m = 0; m < diffusions.size(); ++m) {
    if (diffusions[m] == 0) continue;
    std::vector<Species>& species = problem.model.species;
    // A learnt factor or medium needs D to be unknown.
    const Model& model = problem.model;
    const Diffusion held = model.diffusion_factor || model.diffusion_field || model.time_factor
                               ? Diffusion(Unknown{diffusions[m], 1.01 * diffusions[m]})
                               : diffusions[m];
    if (problem.experiments[m].diffusion) {
      problem.experiments[m].diffusion = held;
    } else if (species.empty()) {
      problem.model.diffusion = held;
    } else {
      species[m % species.size()].diffusion = held;
    }
  }
  return problem;
}

bool fits_as_well(const Fitted& rival, const Fitted& fitted) {
  // Below this share of the state's range, a misfit is that of rounding or of the discretisation.
  constexpr double kLeastMisfit = 1e-4;
  double rise = 0;
  for (std::size_t m = 0; m < rival.result.experiments.size(); ++m) {
    const ExperimentResult& own = fitted.result.experiments[m];
    const Interval span = span_of((own.predicted ? *own.predicted : own.state).values);
    const double floor = square(kLeastMisfit * (span.upper - span.lower));
    if (fitted.sample_counts[m] == 0) continue;
    rise += fitted.sample_counts[m] *
            std::log((square(rival.result.experiments[m].misfit) + floor) / (square(own.misfit) + floor));
  }
  // Under a larger D the start absorbs less of the noise, and other parts of it.
  const double lost_modes = std::max(fitted.free_modes - rival.free_modes, 0.0);
  return rise < fitted.inflation * (10 + 4 * lost_modes + 6 * std::sqrt(fitted.free_modes));
}

Estimates& holder_of_diffusion(const Problem& problem, std::size_t entry, Result& result) {
  if (!diffusion_of(problem, entry).shared) return result.experiments[entry].own;
  return result.species.empty() ? result.shared : result.species[entry % result.species.size()];
}

}  // namespace

void try_rival_diffusions(const Problem& problem, Options options, Fitted& fitted) {
  Result& result = fitted.result;
  Summary& summary = result.summary;
  const Values& diffusions = fitted.rival_diffusions;
  if (summary.verdict != Verdict::sound || std::ranges::none_of(diffusions, std::identity())) return;
  options.checkpoints = {};
  const std::optional<Fitted> rival = refit(with_diffusions(problem, diffusions), std::move(options), result);
  if (!rival) return;
  if (is_cancelled(rival->result)) {
    cancel_check("The fit was stopped while it tested whether the data determine D.", result);
    return;
  }
  if (!fits_as_well(*rival, fitted)) return;
  widen_to(rival->result, result);
  for (std::size_t m = 0; m < diffusions.size(); ++m) {
    if (diffusions[m] == 0) continue;
    std::optional<Interval>& interval = holder_of_diffusion(problem, m, result).diffusion_interval;
    const double lowest = std::max(std::get<Unknown>(diffusion_of(problem, m).term).lower, 0.0);
    interval = {lowest, std::max(diffusions[m], interval.value_or(Interval{}).upper)};
  }
  summary.stop_reason = StopReason::undetermined;
  summary.converged = false;
  withhold_verdict(
      Verdict::undetermined,
      fmt::format("The data cannot tell the diffusion from the law, as on one travelling front or one wave: "
                  "D = {:.3g} fits as well, with another law, and a larger one may too. Give the diffusion, "
                  "or add an experiment with another start.",
                  std::ranges::max(diffusions)),
      result);
}

}  // namespace pdeid
