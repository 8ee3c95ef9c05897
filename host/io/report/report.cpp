#include "io/report/report.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/report/page.hpp"
#include "io/result/forward_problem.hpp"
#include "io/result/result_folder.hpp"
#include "io/result/result_json.hpp"
#include "io/text.hpp"

namespace pdeid::io {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t max_experiments = 6;
constexpr std::size_t max_curve_points = 400;
constexpr std::size_t max_histogram_samples = 1 << 20;
constexpr std::size_t histogram_bins = 60;
constexpr std::size_t max_simulated_values = 1 << 24;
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

/// Whole numbers between the lowest and highest value are a quarter of the text. -1 marks a gap.
Json quantised(const Array& array) {
  double low = std::nan("");
  double high = std::nan("");
  for (const double value : array.values) {
    low = std::fmin(low, value);
    high = std::fmax(high, value);
  }
  const double step = high > low ? (high - low) / levels : 1;
  std::vector<long> codes;
  codes.reserve(array.values.size());
  for (const double value : array.values)
    codes.push_back(std::isfinite(value) ? std::lround((value - low) / step) : -1);
  return {{"shape", array.shape}, {"low", low}, {"step", step}, {"codes", codes}};
}

/// Takes the samples that the page shows: a thinned grid, and the middle of z.
class Thinner {
 public:
  Thinner(const std::vector<Axis>& axes, std::size_t experiments_shown)
      : dimensions_(axes.size()), max_times_(dimensions_ == 1 ? 120 : 16) {
    const auto side = static_cast<std::size_t>(dimensions_ == 1 ? 256 : 112 / std::sqrt(experiments_shown));
    for (const Axis& axis : axes)
      space_.push_back(space_.size() < 2 ? spread(axis.size, side) : std::vector{axis.size / 2});
  }

  [[nodiscard]] std::size_t max_times() const { return max_times_; }

  Array operator()(const Array& array) const {
    std::vector<Selection> selections;
    if (array.shape.size() > dimensions_) selections.push_back({0, spread(array.shape.front(), max_times_)});
    for (const auto& indices : space_) selections.push_back({selections.size(), indices});
    return rearranged(array, selections);
  }

 private:
  std::size_t dimensions_;
  std::size_t max_times_;
  std::vector<std::vector<std::size_t>> space_;
};

std::vector<std::size_t> histogram(const Problem& problem, double low, double high) {
  std::size_t total = 0;
  for (const Experiment& experiment : problem.experiments)
    total += experiment.data.size() * experiment.data.front().values.size();
  // An odd stride does not fall into step with a grid whose sides are powers of two.
  const std::size_t stride = (total / max_histogram_samples) | 1U;
  std::vector<std::size_t> counts(histogram_bins);
  for (const Experiment& experiment : problem.experiments) {
    for (const Array& replicate : experiment.data) {
      for (std::size_t i = 0; i < replicate.values.size(); i += stride) {
        const double share = (replicate.values[i] - low) / (high - low);
        if (is_seen(experiment, replicate, i) && share >= 0 && share <= 1)
          ++counts[std::min(static_cast<std::size_t>(share * histogram_bins), histogram_bins - 1)];
      }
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

void add_forward_run(Json& page, const Problem& problem, std::size_t m, const Result& result,
                     const Thinner& thin, const Simulator& simulate) {
  const Array& state = result.experiments[m].state;
  if (result.summary.stop_reason == StopReason::cancelled) {
    page["no_forward"] = "the fit was interrupted";
  } else if (state.values.size() > max_simulated_values) {
    page["no_forward"] = "the grid is large; run pdeid simulate for it";
  } else {
    try {
      Problem forward = forward_problem(problem, m, result);
      // Unknown boundary values then follow the fit, not the noise.
      forward.experiments.front().data = {state};
      const Array simulated = simulate(forward);
      require_finite(simulated.values, "the simulation");
      double squares = 0;
      for (std::size_t i = 0; i < state.values.size(); ++i)
        squares += std::pow(simulated.values[i] - state.values[i], 2);
      page["forward"] = quantised(thin(simulated));
      page["forward_gap"] = std::sqrt(squares / static_cast<double>(state.values.size()));
    } catch (const std::exception& error) {
      page["no_forward"] = error.what();
    }
  }
}

Json experiment_page(const Experiment& experiment, const Array& state, const Thinner& thin) {
  const Array data = shown_data(experiment, thin);
  const Array fitted = thin(state);
  Array residual = data;
  std::ranges::transform(data.values, fitted.values, residual.values.begin(), std::minus{});
  return {{"times", thinned(experiment.times, thin.max_times())},
          {"replicates", experiment.data.size()},
          {"thinned", fitted.values.size() < state.values.size()},
          {"data", quantised(data)},
          {"fit", quantised(fitted)},
          {"residual", quantised(residual)}};
}

void add_fields(Json& fields, const Estimates& estimates, const Json& experiment, const Thinner& thin) {
  for (const auto& field : estimated_fields)
    if (const auto& array = estimates.*field.array)
      fields.push_back(
          {{"name", field.name}, {"experiment", experiment}, {"values", quantised(thin(*array))}});
}

}  // namespace

std::string render_report(const ProblemFile& file, const Result& result, const Simulator& simulate) {
  const Problem& problem = file.problem;
  const Reaction& reaction = result.reaction;
  Json summary = Json::parse(summary_to_json(file, result));
  summary["history"] = thinned(summary["history"], max_curve_points);
  for (Json& experiment : summary["experiments"]) experiment.erase("times");

  const std::size_t shown = std::min(result.experiments.size(), max_experiments);
  const Thinner thin(problem.axes, shown);
  Json experiments = Json::array();
  Json fields = Json::array();
  add_fields(fields, result.shared, nullptr, thin);
  for (std::size_t m = 0; m < shown; ++m) {
    experiments.push_back(experiment_page(problem.experiments[m], result.experiments[m].state, thin));
    add_forward_run(experiments.back(), problem, m, result, thin, simulate);
    add_fields(fields, result.experiments[m].own, m, thin);
  }
  const Json content{{"summary", summary},
                     {"law",
                      {{"u", thinned(reaction.u, max_curve_points)},
                       {"f", thinned(reaction.f, max_curve_points)},
                       {"lower", thinned(reaction.lower, max_curve_points)},
                       {"upper", thinned(reaction.upper, max_curve_points)}}},
                     {"histogram", histogram(problem, reaction.u.front(), reaction.u.back())},
                     {"experiments", experiments},
                     {"fields", fields}};
  // Without a "<" no text can close the script element, and the page only ever sets it as text.
  const std::string escaped =
      replace_all(content.dump(-1, ' ', false, Json::error_handler_t::replace), "<", "\\u003c");
  return replace_all(std::string(report_page()), "{{content}}", escaped);
}

}  // namespace pdeid::io
