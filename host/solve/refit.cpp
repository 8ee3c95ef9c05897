#include "solve/refit.hpp"

#include "solve/landweber.hpp"
#include "solve/late_start.hpp"
#include "solve/resolution.hpp"
#include "solve/setup.hpp"
#include "solve/tikhonov.hpp"
#include "solve/undershoot.hpp"

namespace pdeid {
namespace {

void drop_added_frames(const Problem& problem, Result& result) {
  for (std::size_t m = 0; m < problem.experiments.size(); ++m) {
    if (!starts_early(problem.experiments[m])) continue;
    const auto [initial, shared] = initial_of(problem, m);
    Array first = drop_first_frame(result.experiments[m].state);
    if (!shared && is_unknown(initial)) result.experiments[m].own.initial = std::move(first);
    if (auto& predicted = result.experiments[m].predicted) drop_first_frame(*predicted);
  }
}

/// Makes the callback set `thrown` if it throws.
template <class Answer, class Argument>
void watch(std::function<Answer(Argument)>& callback, bool& thrown) {
  if (!callback) return;
  callback = [&thrown, watched = callback](Argument argument) {
    try {
      return watched(argument);
    } catch (...) {
      thrown = true;
      throw;
    }
  };
}

double widen_to(const Network& rival, Reaction& table) {
  double squares = 0;
  for (std::size_t row = 0; row < table.lower.size() / table.outputs; ++row) {
    const auto inputs = std::span(table.u).subspan(row * table.inputs, table.inputs);
    const Values other =
        table.inputs > 1 ? rival.joint({inputs.begin(), inputs.end()}) : Values{rival(inputs[0])};
    for (std::size_t s = 0, at = row * table.outputs; s < table.outputs; ++s, ++at) {
      const double reach = std::hypot(table.upper[at] - table.f[at], other[s] - table.f[at]);
      table.lower[at] = table.f[at] - reach;
      table.upper[at] = table.f[at] + reach;
      squares += square(other[s] - table.f[at]);
    }
  }
  return std::sqrt(squares) / to_vector(table.f).norm();
}

Network law_of(const Result& result, std::size_t entry) {
  Values alpha;
  for (const Estimate& one : result.experiments[entry].alpha) alpha.push_back(one.value);
  return alpha.empty() ? result.network : result.network.at(alpha);
}

}  // namespace

Fitted fit_once(const Problem& problem, const Options& options) {
  Setup setup(problem, options);
  Iterate& iterate = setup.start();
  const Equation& equation = iterate.equation();
  Outcome outcome = (options.method == Method::tikhonov ? tikhonov : landweber)(iterate, setup.options());
  Fitted fitted{
      .model_errs = outcome.model_errs, .free_modes = outcome.free_modes, .inflation = outcome.inflation};
  for (int m = 0; m < equation.trial_count() && !outcome.rival_diffusions.empty(); ++m) {
    const int d = equation.trials()[m].diffusion;
    fitted.rival_diffusions.push_back(equation.diffusions()[d].unscaled(outcome.rival_diffusions[d]));
    fitted.sample_counts.push_back(static_cast<double>(iterate.samples[m].count));
  }
  Result& result = fitted.result = assemble(iterate, std::move(outcome));
  drop_added_frames(problem, result);
  fitted.undershoots = undershoots(iterate, result);
  fitted.may_hide_dip = may_hide_dip(iterate, result);
  if (options.method == Method::tikhonov && result.summary.converged) fitted.jaggedness = jaggedness(iterate);
  result.summary.device_name = setup.backend().name();
  result.summary.peak_bytes = setup.backend().peak_bytes();
  result.summary.solve_seconds = setup.seconds();
  return fitted;
}

std::optional<Fitted> refit(const Problem& problem, Options options, Result& first) {
  bool interrupted = false;
  watch(options.progress, interrupted);
  watch(options.checkpoints.save, interrupted);
  try {
    Fitted second = fit_once(problem, options);
    Summary& summary = second.result.summary;
    first.summary.solve_seconds = summary.solve_seconds += first.summary.solve_seconds;
    first.summary.operator_applications = summary.operator_applications +=
        first.summary.operator_applications;
    first.summary.peak_bytes = summary.peak_bytes = std::max(summary.peak_bytes, first.summary.peak_bytes);
    return second;
  } catch (const std::exception&) {
    if (interrupted || options.checkpoints.resume != nullptr) throw;
    return {};
  }
}

void mark_checkpoints(const char* mark, Checkpointing& checkpoints) {
  if (!checkpoints.save) return;
  checkpoints.save = [mark, save = checkpoints.save](Checkpoint checkpoint) {
    checkpoint.entries[mark] = Values{1};
    save(checkpoint);
  };
}

void withhold_verdict(Verdict verdict, std::string explanation, Result& result) {
  if (result.summary.verdict != Verdict::sound) return;
  result.summary.verdict = verdict;
  result.summary.explanation = std::move(explanation);
  result.formula.reset();
}

void cancel_check(std::string explanation, Result& result) {
  result.summary.stop_reason = StopReason::cancelled;
  result.summary.converged = false;
  withhold_verdict(Verdict::unchecked, std::move(explanation), result);
}

double distance_to(const Result& rival, const Result& result) {
  Reaction table = result.reaction;
  return widen_to(law_of(rival, 0), table);
}

bool lies_within(double bands, const Result& rival, const Result& result) {
  const Vector law = to_vector(result.reaction.f);
  return !result.reaction.upper.empty() &&
         distance_to(rival, result) * law.norm() < bands * (to_vector(result.reaction.upper) - law).norm();
}

double widen_to(const Result& rival, Result& result) {
  for (std::size_t m = 0; m < result.experiments.size(); ++m) {
    if (auto& table = result.experiments[m].reaction) widen_to(law_of(rival, m), *table);
  }
  return widen_to(law_of(rival, 0), result.reaction);
}

}  // namespace pdeid
