#include "solve/undershoot.hpp"

#include <fmt/core.h>

namespace pdeid {
namespace {

bool fades_at_zero(const Equation& equation, const Result& result) {
  constexpr double kShareOfTheMean = 0.5;
  if (result.diffusion_factor) return result.diffusion_factor->network(0) < kShareOfTheMean;
  return equation.problem().model.diffusion_factor &&
         equation.known_diffusion_factor(equation.scaling().scaled(0)) < kShareOfTheMean;
}

double misfit_of(const Result& result) {
  double squares = 0;
  for (const ExperimentResult& one : result.experiments) squares += square(one.misfit);
  return std::sqrt(squares);
}

}  // namespace

bool undershoots(const Iterate& iterate, const Result& result) {
  constexpr double kDeepest = 0.01;
  const Scaling& scaling = iterate.equation().scaling();
  const Summary& summary = result.summary;
  return fades_at_zero(iterate.equation(), result) && summary.settings.method == Method::tikhonov &&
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

Result better_of(Result first, Fitted second) {
  const bool needs_dip =
      second.result.summary.converged && misfit_of(second.result) > 1.15 * misfit_of(first);
  const double dip = first.reaction.u.front();
  const bool replaces = second.result.summary.stop_reason == StopReason::cancelled ||
                        (second.result.summary.converged && !needs_dip);
  Summary& summary = (replaces ? second.result : first).summary;
  summary.solve_seconds = first.summary.solve_seconds + second.result.summary.solve_seconds;
  summary.operator_applications =
      first.summary.operator_applications + second.result.summary.operator_applications;
  if (needs_dip) return first;
  summary.warnings.push_back(
      replaces ? fmt::format("No sample is negative, but a first fit's state fell to {:.3g}. So this fit has "
                             "differences of order 2 and, unless another term acts at zero, f(0) >= 0.",
                             dip)
               : fmt::format("No sample is negative, but the state falls to {:.3g}, and a fit that guards "
                             "against that did not converge. Check the law near zero before you simulate it.",
                             dip));
  if ((!replaces || second.undershoots) && summary.verdict == Verdict::sound) {
    summary.verdict = Verdict::model_mismatch;
    summary.explanation =
        "The model fits the data only with a negative state. A front may be too steep for the grid.";
  }
  return replaces ? std::move(second.result) : std::move(first);
}

}  // namespace pdeid
