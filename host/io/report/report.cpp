#include "io/report/report.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "io/arrays.hpp"
#include "io/problem/domain.hpp"
#include "io/problem/result_arrays.hpp"
#include "io/report/frame_axes.hpp"
#include "io/report/laws.hpp"
#include "io/report/page.hpp"
#include "io/report/thinning.hpp"
#include "io/result/forward_law.hpp"
#include "io/result/forward_problem.hpp"
#include "io/result/json_file.hpp"
#include "io/result/summary_json.hpp"
#include "io/text.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::io {
namespace {

constexpr std::size_t max_entries = 6;
constexpr std::size_t max_simulated_values = 1 << 24;
/// A law of more inputs is not tabulated, but evaluated at each node and step.
constexpr std::size_t max_tabulated_inputs = 2;
constexpr std::size_t max_law_evaluations = 1 << 19;
constexpr int levels = 9999;

/// Whole numbers between the lowest and highest value are a quarter of the text. -1 marks a gap,
/// and -2 the outside of the domain.
Json quantised(Array array, const Domain& domain) {
  array = blank_outside(std::move(array), domain);
  double low = std::nan("");
  double high = std::nan("");
  for (const double value : array.values) {
    low = std::fmin(low, value);
    high = std::fmax(high, value);
  }
  const double step = high > low ? (high - low) / levels : 1;
  std::vector<long> codes;
  codes.reserve(array.values.size());
  for (const double value : array.values) {
    const long gap = is_inside(domain, codes.size()) ? -1 : -2;
    codes.push_back(std::isfinite(value) ? std::lround((value - low) / step) : gap);
  }
  return {{"shape", array.shape}, {"low", low}, {"step", step}, {"codes", codes}};
}

/// Takes the samples that the page shows: a thinned grid, and the middle of z.
class Thinner {
 public:
  Thinner(const Shape& frame, std::size_t views_shown)
      : dimensions_(frame.size()), max_times_(dimensions_ == 1 ? 120 : 16) {
    const auto side = static_cast<std::size_t>(dimensions_ == 1 ? 256 : 112 / std::sqrt(views_shown));
    for (const std::size_t size : frame)
      space_.push_back(space_.size() < 2 ? spread(size, side) : std::vector{size / 2});
  }

  [[nodiscard]] std::size_t max_times() const { return max_times_; }

  Array operator()(const Array& array) const {
    std::vector<Selection> selections;
    if (array.shape.size() > dimensions_) selections.push_back({0, spread(array.shape.front(), max_times_)});
    for (const auto& indices : space_) selections.push_back({selections.size(), indices});
    return rearranged(array, selections);
  }

  Domain operator()(const Domain& domain) const { return domain ? Domain((*this)(*domain)) : std::nullopt; }

 private:
  std::size_t dimensions_;
  std::size_t max_times_;
  std::vector<std::vector<std::size_t>> space_;
};

/// The mean of the replicates at the samples that are shown.
Array shown_data(const Experiment& experiment, const Thinner& thin) {
  Experiment shown;
  for (const Array& replicate : experiment.data) shown.data.push_back(thin(replicate));
  if (experiment.weights) shown.weights = thin(*experiment.weights);
  return mean_of_replicates(shown);
}

/// Why a forward simulation is not to be tried, or null.
const char* obstacle_to_simulation(const Problem& problem, std::size_t m, const Result& result) {
  const ExperimentResult& found = result.experiments[m * problem.species_count()];
  if (result.summary.stop_reason == StopReason::cancelled) return "the fit was interrupted";
  if (found.state.values.size() * problem.species_count() > max_simulated_values)
    return "the grid is large; run pdeid simulate for it";
  const double nodes = count_values(frame_shape(found.state)) *
                       std::pow(result.summary.settings.discretisation.refine, problem.axes.size());
  if (law_inputs(problem).size() > max_tabulated_inputs && nodes * found.time_steps > max_law_evaluations)
    return "a law of three or more inputs is slow to simulate on this grid; run pdeid simulate for it";
  return nullptr;
}

/// A joint law is tabulated anew whenever the state outgrows its table, so a state that runs away would take
/// minutes. This one throws far beyond the fitted states instead.
JointLaw fenced(JointLaw law, const Problem& problem, const Result& result) {
  const std::size_t species = problem.species_count();
  if (!problem.has_joint_law()) return law;
  std::vector<Interval> fences(species, {HUGE_VAL, -HUGE_VAL});
  for (std::size_t entry = 0; entry < result.experiments.size(); ++entry) {
    // An earlier start may lie anywhere.
    if (problem.experiments[entry].start) return law;
    const auto [lowest, highest] = std::ranges::minmax(result.experiments[entry].state.values);
    Interval& fence = fences[entry % species];
    fence = {std::min(fence.lower, lowest), std::max(fence.upper, highest)};
  }
  for (Interval& fence : fences) {
    const double room = std::max(fence.upper - fence.lower, 0.1 * std::abs(fence.upper));
    fence = room > 0 ? Interval{fence.lower - room, fence.upper + room} : Interval{-HUGE_VAL, HUGE_VAL};
  }
  return [law = std::move(law), fences](std::span<const double> inputs, std::span<double> f) {
    for (std::size_t s = 0; s < fences.size(); ++s) {
      if (inputs[s] < fences[s].lower || inputs[s] > fences[s].upper)
        throw std::runtime_error("the state runs far beyond the data, where the law is not known");
    }
    law(inputs, f);
  };
}

/// The states of an experiment's species, or why there are none.
struct ForwardRun {
  std::vector<Array> states;
  std::string failure;
};

ForwardRun forward_run(const Problem& problem, std::size_t m, const Result& result,
                       const Simulator& simulate) {
  if (const char* obstacle = obstacle_to_simulation(problem, m, result)) return {.failure = obstacle};
  try {
    Problem forward = forward_problem(problem, m, result);
    // Unknown boundary values then follow the fit, not the noise.
    for (std::size_t s = 0; s < problem.species_count() && has_free_faces(problem.axes); ++s)
      forward.experiments[s].data = {result.experiments[m * problem.species_count() + s].state};
    // So does a given start that the fit has estimated.
    for (std::size_t s = 0; s < problem.species_count(); ++s) {
      if (const auto& start = result.experiments[m * problem.species_count() + s].own.initial)
        forward.experiments[s].initial = fill_outside(*start, problem.domain);
    }
    ForwardRun run{
        simulate(forward, fenced(law_at(result.network, alpha_of(problem, m, result)), problem, result))};
    for (const Array& state : run.states) require_finite(state.values, "the simulation");
    return run;
  } catch (const std::exception& error) {
    return {.failure = error.what()};
  }
}

double root_mean_square_gap(const Array& a, const Array& b, const Domain& domain) {
  double squares = 0;
  double count = 0;
  for (std::size_t i = 0; i < a.values.size(); ++i) {
    if (!is_inside(domain, i)) continue;
    squares += std::pow(a.values[i] - b.values[i], 2);
    ++count;
  }
  return std::sqrt(squares / count);
}

struct Frames {
  std::vector<FrameAxis> axes;
  const Array& fit;
  const Domain& domain;
  bool with_data = false;
  const Array* forward = nullptr;
};

/// The fit, and the data and the simulation where there are any, over axes of their own.
Json view(const Experiment& experiment, const Frames& frames, std::size_t views_shown) {
  const Thinner thin(frame_shape(frames.fit), views_shown);
  const Array fitted = thin(frames.fit);
  const Domain domain = thin(frames.domain);
  Json page{{"axes", Json::array()},
            {"times", thinned(experiment.times, thin.max_times())},
            {"thinned", fitted.values.size() < frames.fit.values.size()},
            {"fit", quantised(fitted, domain)}};
  for (const auto& [name, size, first, last] : frames.axes)
    page["axes"].push_back({{"name", name}, {"size", size}, {"first", first}, {"last", last}});
  if (frames.forward) page["forward"] = quantised(thin(*frames.forward), domain);
  if (!frames.with_data) return page;
  Array data = shown_data(experiment, thin);
  page["data"] = quantised(data, domain);
  std::ranges::transform(data.values, fitted.values, data.values.begin(), std::minus{});
  page["residual"] = quantised(data, domain);
  return page;
}

Json entry_page(const Problem& problem, std::size_t entry, const Result& result, const ForwardRun& run,
                std::size_t views_shown) {
  const Experiment& given = problem.experiments[entry];
  const ExperimentResult& found = result.experiments[entry];
  const Array* forward = run.states.empty() ? nullptr : &run.states[entry % run.states.size()];
  Json page{{"replicates", given.data.size()}};
  if (forward)
    page["forward_gap"] = root_mean_square_gap(*forward, found.state, problem.domain);
  else
    page["no_forward"] = run.failure;
  page["state"] = view(given,
                       {frame_axes(problem.axes), found.state, problem.domain,
                        !is_indirect(given) && !given.data.empty(), forward},
                       views_shown);
  if (!is_indirect(given) || !found.predicted) return page;
  const Array measured = forward ? measure(problem, entry, run.states) : Array();
  const Domain whole;
  page["observed"] = view(
      given,
      {given.observation ? frame_axes(problem.axes, *given.observation) : frame_axes(problem.axes),
       *found.predicted, given.observation ? whole : problem.domain, true, forward ? &measured : nullptr},
      views_shown);
  return page;
}

Json fields_json(const Problem& problem, const Result& result, std::size_t entries_shown) {
  const Thinner thin(frame_shape(result.experiments.front().state), entries_shown);
  const Domain domain = thin(problem.domain);
  const Names species = species_names(problem);
  Json fields = Json::array();
  const auto add = [&](const Estimates& estimates, const Json& experiment, const Json& owner) {
    for (const auto& field : estimated_fields)
      if (const auto& array = estimates.*field.array)
        fields.push_back({{"name", field.name},
                          {"experiment", experiment},
                          {"species", owner},
                          {"values", quantised(thin(*array), domain)}});
  };
  add(result.shared, nullptr, nullptr);
  for (std::size_t s = 0; s < result.species.size(); ++s) add(result.species[s], nullptr, species[s]);
  for (std::size_t entry = 0; entry < entries_shown; ++entry)
    add(result.experiments[entry].own, entry / problem.species_count(),
        species.empty() ? Json() : Json(species[entry % species.size()]));
  return fields;
}

}  // namespace

Simulator quick_simulator(Discretisation discretisation) {
  discretisation.precision = Precision::float32;
  return [=](const Problem& forward, const JointLaw& law) {
    return simulate_joint(forward, 0, law, discretisation);
  };
}

std::string render_report(const ProblemFile& file, const Result& result, const Simulator& simulate) {
  const Problem& problem = file.problem;
  Json summary = Json::parse(summary_to_json(file, result));
  summary["history"] = thinned(summary["history"], max_curve_points);
  for (Json& experiment : summary["experiments"]) experiment.erase("times");

  const std::size_t species = problem.species_count();
  const std::size_t shown =
      species * std::clamp<std::size_t>(max_entries / species, 1, experiment_count(problem));
  const std::size_t views =
      shown + std::ranges::count_if(std::span(problem.experiments).first(shown), is_indirect);
  Json entries = Json::array();
  for (std::size_t m = 0; m < shown / species; ++m) {
    const ForwardRun run = forward_run(problem, m, result, simulate);
    for (std::size_t s = 0; s < species; ++s)
      entries.push_back(entry_page(problem, m * species + s, result, run, views));
  }
  Json content{
      {"summary", summary}, {"experiments", entries}, {"fields", fields_json(problem, result, shown)}};
  content.update(laws_content(problem, result));
  // Without a "<" no text can close the script element, and the page only ever sets it as text.
  const std::string escaped =
      replace_all(content.dump(-1, ' ', false, Json::error_handler_t::replace), "<", "\\u003c");
  return replace_all(std::string(report_page()), "{{content}}", escaped);
}

}  // namespace pdeid::io
