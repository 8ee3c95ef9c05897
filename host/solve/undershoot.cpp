#include "solve/undershoot.hpp"

#include <fmt/core.h>

namespace pdeid {

bool undershoots(const Iterate& iterate, const Result& result) {
  constexpr double kDeepest = 0.01;
  const Scaling& scaling = iterate.equation().scaling();
  const Summary& summary = result.summary;
  return iterate.equation().problem().model.diffusion_factor && summary.settings.method == Method::tikhonov &&
         summary.converged && result.reaction.u.front() < -kDeepest * scaling.range &&
         std::ranges::all_of(
             iterate.samples, [&](const Samples& one) { return one.span().lower >= scaling.scaled(0); });
}

Attempt without_undershoot(const Problem& problem, const Options& options) {
  Attempt attempt{problem, options};
  Model& model = attempt.problem.model;
  bool law_alone = !model.known_sink && !model.known_part && !is_bounded(options.weights);
  for (std::size_t m = 0; m < problem.experiments.size(); ++m) {
    const auto* source = std::get_if<double>(&source_of(problem, m).term);
    law_alone = law_alone && source != nullptr && *source == 0;
  }
  model.positive = model.positive || law_alone;
  attempt.options.discretisation.order = 2;
  attempt.options.checkpoints.resume = nullptr;
  return attempt;
}

Result better_of(Result first, Result second) {
  const double dip = first.reaction.u.front();
  const bool replaces = second.summary.stop_reason == StopReason::cancelled || second.summary.converged;
  Summary& summary = (replaces ? second : first).summary;
  summary.solve_seconds = first.summary.solve_seconds + second.summary.solve_seconds;
  summary.operator_applications = first.summary.operator_applications + second.summary.operator_applications;
  summary.warnings.push_back(
      replaces ? fmt::format("No sample is negative, but a first fit's state fell to {:.3g}. So this fit has "
                             "differences of order 2 and, unless another term acts at zero, f(0) >= 0.",
                             dip)
               : fmt::format("No sample is negative, but the state falls to {:.3g}, and a fit that guards "
                             "against that did not converge. Check the law near zero before you simulate it.",
                             dip));
  if (!replaces && summary.verdict == Verdict::sound) {
    summary.verdict = Verdict::model_mismatch;
    summary.explanation = "The model fits the data only with a negative state.";
  }
  return replaces ? std::move(second) : std::move(first);
}

}  // namespace pdeid
