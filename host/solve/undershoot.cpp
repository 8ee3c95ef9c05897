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

/// A bound on the state would hold it up where the equation does not, and so hide the dip from the fit alone.
Problem kept_positive(Problem problem, const Options& options) {
  Model& model = problem.model;
  bool law_alone = !model.known_sink && !model.known_part && !is_bounded(options.weights);
  for (std::size_t m = 0; m < problem.experiments.size(); ++m) {
    const auto* source = std::get_if<double>(&source_of(problem, m).term);
    law_alone = law_alone && source != nullptr && *source == 0;
  }
  model.positive = model.positive || law_alone;
  return problem;
}

/// Of the state's range.
constexpr double kNearZero = 0.01;

bool fades_and_falls_below(double share, const Iterate& iterate, const Result& result) {
  const Scaling& scaling = iterate.equation().scaling();
  const Summary& summary = result.summary;
  return fades_at_zero(iterate.equation(), result) && summary.settings.method == Method::tikhonov &&
         summary.converged && result.reaction.u.front() < share * scaling.range &&
         std::ranges::all_of(
             iterate.samples, [&](const Samples& one) { return one.span().lower >= scaling.scaled(0); });
}

/// Whether the law and D of `second` lie within the band and the interval of `first`.
bool within_uncertainty(const Result& second, const Result& first) {
  const auto& interval = first.shared.diffusion_interval;
  const double diffusion = second.shared.diffusion.value_or(0);
  return lies_within(1, second, first) &&
         (!interval || (interval->lower <= diffusion && diffusion <= interval->upper));
}

/// Order 2 digs no dip, so it is the one to trust where the data cannot decide between the two.
void reveal_hidden_dip(Fitted second, Fitted& fitted) {
  if (!second.result.summary.converged || second.undershoots ||
      within_uncertainty(second.result, fitted.result))
    return;
  widen_to(fitted.result, second.result);
  fitted = std::move(second);
  fitted.result.summary.warnings.emplace_back(
      "The diffusion fades where the state is near zero, and the result depends on the differences in space. "
      "So this fit has those of order 2 and, unless another term acts at zero, f(0) >= 0.");
}

}  // namespace

bool undershoots(const Iterate& iterate, const Result& result) {
  return fades_and_falls_below(-kNearZero, iterate, result);
}

bool may_hide_dip(const Iterate& iterate, const Result& result) {
  return result.diffusion_factor && result.summary.settings.discretisation.order != 2 &&
         fades_and_falls_below(kNearZero, iterate, result);
}

void mend_undershoot(const Problem& problem, Options options, Fitted& fitted) {
  if (!fitted.undershoots && !fitted.may_hide_dip) return;
  options.discretisation.order = 2;
  options.checkpoints.resume = nullptr;
  std::optional<Fitted> second = refit(kept_positive(problem, options), options, fitted.result);
  const bool converged = second && second->result.summary.converged;
  if (converged && misfit_of(second->result) > 1.15 * misfit_of(fitted.result)) return;
  if (!fitted.undershoots) {
    if (second && is_cancelled(second->result))
      return cancel_check("The fit was stopped while it tried differences of order 2.", fitted.result);
    if (second) reveal_hidden_dip(std::move(*second), fitted);
    return;
  }
  const double dip = fitted.result.reaction.u.front();
  const bool replaces = converged || (second && is_cancelled(second->result));
  if (replaces) fitted = std::move(*second);
  fitted.result.summary.warnings.push_back(
      replaces ? fmt::format("No sample is negative, but a first fit's state fell to {:.3g}. So this fit has "
                             "differences of order 2 and, unless another term acts at zero, f(0) >= 0.",
                             dip)
               : fmt::format("No sample is negative, but the state falls to {:.3g}, and a fit that guards "
                             "against that did not converge. Check the law near zero before you simulate it.",
                             dip));
  if (!fitted.undershoots) return;
  withhold_verdict(
      Verdict::model_mismatch,
      "The model fits the data only with a negative state. A front may be too steep for the grid.",
      fitted.result);
}

}  // namespace pdeid
