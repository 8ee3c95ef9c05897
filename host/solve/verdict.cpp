#include "solve/verdict.hpp"

#include <fmt/format.h>

#include "model/joint_law.hpp"
#include "solve/scant_data.hpp"

namespace pdeid {
namespace {

void warn_of_diffusions(const Iterate& iterate, const Matrix& covariance, Summary& summary) {
  for (std::size_t d = 0; d < iterate.equation().diffusions().size(); ++d) {
    if (!iterate.equation().diffusions()[d].unknown) continue;
    if (2 * std::sqrt(covariance.diagonal()(iterate.basis().size() + static_cast<Index>(d))) >
        0.5 * iterate.constants[d]) {
      summary.warnings.emplace_back("The data barely determine the diffusion: see its interval.");
      return;
    }
  }
}

/// A species that no experiment has data of, where other laws could make up for another course of it.
const Species* loosely_hidden(const Problem& problem) {
  const Model& model = problem.model;
  if (has_rigid_law(model)) return nullptr;
  const bool has_unknowns =
      model.known_law &&
      std::ranges::any_of(model.known_law->constants, [](const Constant& one) { return is_unknown(one); });
  for (std::size_t s = 0; s < model.species.size(); ++s) {
    bool hidden = true;
    bool flat = true;
    for (std::size_t m = s; m < problem.experiments.size(); m += model.species.size()) {
      hidden = hidden && problem.experiments[m].data.empty();
      flat = flat && std::holds_alternative<double>(initial_of(problem, m).term);
    }
    if (hidden && (is_learnt_freely(model, s) || (flat && has_unknowns))) return &model.species[s];
  }
  return nullptr;
}

std::string describe_residuals(const NoiseReport& noise, double unit) {
  Values rounded = noise.neighbour_correlation;
  // Adding zero turns a negative zero positive.
  for (double& value : rounded) value = std::round(100 * value) / 100 + 0.0;
  return fmt::format(
      "The residuals are {:.3g} in size, {:.1f} times the noise, and neighbours along t and in space have "
      "the "
      "correlations {:.2f}.",
      noise.misfit * unit, noise.excess, fmt::join(rounded, ", "));
}

}  // namespace

void judge(const Iterate& iterate, const Survey& survey, const NoiseReport& noise, Outcome& outcome) {
  Summary& summary = outcome.summary;
  const auto unit = [&](std::size_t m) {
    return iterate.equation().scaling(static_cast<int>(m)).range * iterate.equation().trials()[m].data_unit;
  };
  summary.residual_correlation = noise.neighbour_correlation;
  summary.outlier_share = noise.outlier_share;

  const std::string lack = outcome.covariance.size() > 0 && summary.stop_reason == StopReason::converged
                               ? what_data_lack(iterate, survey, outcome.free_modes)
                               : "";
  if (!lack.empty()) widen_by_the_rates(iterate, survey, outcome.covariance);
  const double uncertainty =
      outcome.covariance.size() > 0 ? relative_uncertainty(iterate, survey, outcome.covariance) : 0;

  if (uncertainty > 0.35) summary.stop_reason = StopReason::undetermined;
  if (noise.model_error) {
    summary.verdict = Verdict::model_mismatch;
    summary.explanation =
        "The model does not fit the data. " + describe_residuals(noise, unit(0)) +
        " Check the boundaries, and whether the diffusion depends on u or a source is missing."
        " If the noise itself is that smooth, give its level.";
    summary.warnings.emplace_back(
        "The model does not fit the data, so the law and its band are not to be trusted.");
  } else if (!lack.empty()) {
    summary.verdict = Verdict::undetermined;
    summary.explanation = lack;
  } else if (summary.stop_reason == StopReason::undetermined) {
    summary.verdict = Verdict::undetermined;
    summary.explanation = fmt::format(
        "The data do not determine the law: its 95% band is {:.0f}% of the rates in the data. Data that "
        "change more, less noise or a known diffusion would narrow it.",
        196 * uncertainty);
  } else if (summary.stop_reason == StopReason::converged) {
    summary.verdict = Verdict::sound;
    summary.explanation =
        noise.misfit > kNegligibleMisfit
            ? "The model fits the data to their noise. " + describe_residuals(noise, unit(0))
            : fmt::format("The model fits the data to {:.1e} of their range.", noise.misfit);
  } else {
    summary.explanation = "The fit stopped before it had converged. " + describe_residuals(noise, unit(0));
  }
  summary.converged = summary.stop_reason == StopReason::converged;
  const Species* hidden = loosely_hidden(iterate.equation().problem());
  if (hidden != nullptr && summary.verdict == Verdict::sound) {
    summary.verdict = Verdict::unchecked;
    summary.explanation += fmt::format(
        " But {0} has no data, so other laws may fit as well, beyond the band. Give {0}'s law in full, or "
        "data of it.",
        hidden->name);
  }

  if (outcome.covariance.size() > 0) warn_of_diffusions(iterate, outcome.covariance, summary);
  for (std::size_t m = 0; m < iterate.samples.size() && !noise.model_error; ++m) {
    const Samples& samples = iterate.samples[m];
    if (!samples.given_noise || samples.noise == samples.given_noise) continue;
    summary.warnings.push_back(
        fmt::format("The noise of {} is {:.3g}, above the given {:.3g}, so that was not used.",
                    entry_name(iterate.equation().problem(), m), samples.noise * unit(m),
                    *samples.given_noise * unit(m)));
  }
  if (noise.outlier_share > 1e-3) {
    summary.warnings.push_back(
        fmt::format("{:.2f}% of the samples were discounted as outliers.", 100 * noise.outlier_share));
  }
  if (!noise.model_error && noise.misfit > kNegligibleMisfit &&
      std::ranges::max(noise.neighbour_correlation) > 0.2) {
    summary.warnings.emplace_back(
        "The residuals are correlated between neighbours. The band and the intervals take that for noise; if "
        "the noise is known to be white, the model does not fit.");
  }
}

void leave_unjudged(Summary& summary) {
  summary.converged =
      summary.stop_reason != StopReason::iteration_limit && summary.stop_reason != StopReason::cancelled;
  summary.explanation =
      fmt::format("The Landweber iteration {}. Only the Tikhonov method checks the model and gives a band.",
                  summary.converged ? "met its stopping rule" : "stopped before meeting its rule");
}

}  // namespace pdeid
