#include "io/report/report.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "io/arrays.hpp"
#include "io/formula.hpp"
#include "io/problem/domain.hpp"
#include "io/problem/result_arrays.hpp"
#include "io/report/frame_axes.hpp"
#include "io/report/page.hpp"
#include "io/result/forward_problem.hpp"
#include "io/result/json_file.hpp"
#include "io/result/summary_json.hpp"
#include "io/text.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::io {
namespace {

constexpr std::size_t max_entries = 6;
constexpr std::size_t max_laws = 8;
constexpr std::size_t max_curve_points = 400;
constexpr std::size_t max_histogram_samples = 1 << 20;
constexpr std::size_t histogram_bins = 60;
constexpr std::size_t max_simulated_values = 1 << 24;
/// A law of more inputs is not tabulated, but evaluated at each node and step.
constexpr std::size_t max_tabulated_inputs = 2;
constexpr std::size_t max_law_evaluations = 1 << 19;
constexpr std::size_t max_law_states = 2000;
constexpr int levels = 9999;

/// At most `limit` evenly spread indices, with the first and the last.
std::vector<std::size_t> spread(std::size_t size, std::size_t limit) {
  auto indices = all_indices(std::min(size, limit));
  if (size > limit)
    for (auto& i : indices) i = (i * (size - 1) + (limit - 1) / 2) / (limit - 1);
  return indices;
}

template <class Values>
Json thinned(const Values& values, std::size_t limit) {
  Json kept = Json::array();
  for (const std::size_t i : spread(values.size(), limit)) kept.push_back(values[i]);
  return kept;
}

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

Shape frame_shape(const Array& movie) {
  return {movie.shape.begin() + 1, movie.shape.end()};
}

/// Of the data, or of the state where the data are not values of u at the nodes.
std::vector<std::size_t> histogram(const Problem& problem, const Result& result, const Interval& range) {
  const Experiment unmasked;
  std::vector<std::pair<const Experiment*, const Array*>> arrays;
  for (std::size_t m = 0; m < problem.experiments.size(); ++m) {
    const Experiment& experiment = problem.experiments[m];
    if (experiment.observation)
      arrays.emplace_back(&unmasked, &result.experiments[m].state);
    else
      for (const Array& replicate : experiment.data) arrays.emplace_back(&experiment, &replicate);
  }
  std::size_t total = 0;
  for (const auto& [experiment, array] : arrays) total += array->values.size();
  // An odd stride does not fall into step with a grid whose sides are powers of two.
  const std::size_t stride = (total / max_histogram_samples) | 1U;
  std::vector<std::size_t> counts(histogram_bins);
  for (const auto& [experiment, array] : arrays) {
    for (std::size_t i = 0; i < array->values.size(); i += stride) {
      const double share = (array->values[i] - range.lower) / (range.upper - range.lower);
      if (is_seen(*experiment, *array, i) && is_inside(problem.domain, i) && share >= 0 && share <= 1)
        ++counts[std::min(static_cast<std::size_t>(share * histogram_bins), histogram_bins - 1)];
    }
  }
  return counts;
}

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
    ForwardRun run{simulate(forward, law_at(result.network, alpha_of(problem, m, result)))};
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

/// The columns of reaction.csv.
Json joint_law_json(const Problem& problem, const Reaction& reaction) {
  const Array table = table_of(reaction);
  Json columns = Json::array();
  for (std::size_t column = 0; column < table.shape.back(); ++column) {
    Json& values = columns.emplace_back(Json::array());
    for (const std::size_t row : spread(table.shape.front(), max_law_states))
      values.push_back(table.values[row * table.shape.back() + column]);
  }
  const LawNames names = law_names(problem);
  return {{"inputs", names.inputs}, {"outputs", names.outputs}, {"columns", columns}};
}

Json law_json(const Reaction& reaction) {
  return {{"u", thinned(reaction.u, max_curve_points)},
          {"f", thinned(reaction.f, max_curve_points)},
          {"lower", thinned(reaction.lower, max_curve_points)},
          {"upper", thinned(reaction.upper, max_curve_points)}};
}

/// One law, or one for each α that is shown.
Json laws_json(const Result& result, Interval& range) {
  Json laws = Json::array();
  range = {result.reaction.u.front(), result.reaction.u.back()};
  for (const std::size_t m : spread(result.experiments.size(), max_laws)) {
    const auto& reaction = result.experiments[m].reaction;
    if (!reaction) continue;
    laws.emplace_back(law_json(*reaction))["experiment"] = m;
    range = {std::min(range.lower, reaction->u.front()), std::max(range.upper, reaction->u.back())};
  }
  if (!laws.empty()) return laws;
  Json& law = laws.emplace_back(law_json(result.reaction));
  if (result.formula) {
    const auto formula = parse_law_formula(result.formula->text);
    for (const Json& u : Json(law["u"])) law["formula"].push_back(formula(u.get<double>()));
  }
  return laws;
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
      {"summary", summary},
      {"diffusion_curve", result.diffusion_factor ? law_json(result.diffusion_factor->curve) : Json()},
      {"time_curve", result.time_factor ? law_json(result.time_factor->curve) : Json()},
      {"experiments", entries},
      {"fields", fields_json(problem, result, shown)}};
  if (problem.has_joint_law()) {
    content["joint_law"] = joint_law_json(problem, result.reaction);
  } else {
    Interval range;
    content["laws"] = laws_json(result, range);
    content["histogram"] = histogram(problem, result, range);
  }
  // Without a "<" no text can close the script element, and the page only ever sets it as text.
  const std::string escaped =
      replace_all(content.dump(-1, ' ', false, Json::error_handler_t::replace), "<", "\\u003c");
  return replace_all(std::string(report_page()), "{{content}}", escaped);
}

}  // namespace pdeid::io
