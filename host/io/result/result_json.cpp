#include "io/result/result_json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/names.hpp"
#include "io/result/output_folder.hpp"

namespace pdeid::io {
namespace {

using Json = nlohmann::ordered_json;

constexpr int summary_format = 1;
constexpr int network_format = 1;

Json json(const Interval& interval) {
  return {interval.lower, interval.upper};
}

template <class T>
Json json(const T& value) {
  return value;
}

template <class T>
Json json(const std::optional<T>& value) {
  return value ? json(*value) : Json();
}

/// Under the keys of the problem file's [solver].
Json settings_json(const Options& options) {
  Json layers = Json::array();
  for (const auto& layer : options.network)
    layers.push_back({{"width", layer.width}, {"activation", name_of(layer.activation)}});
  return {{"method", name_of(options.method)},
          {"device", name_of(options.discretisation.device)},
          {"precision", name_of(options.discretisation.precision)},
          {"order", options.discretisation.order},
          {"refine", options.discretisation.refine},
          {"time_steps", json(options.discretisation.time_steps)},
          {"max_iterations", json(options.max_iterations)},
          {"network", layers},
          {"noise_model", name_of(options.noise_model)},
          {"kappa", json(options.kappa)},
          {"beta", json(options.beta)},
          {"gamma",
           {{"reaction", json(options.gamma.reaction)},
            {"potential", json(options.gamma.potential)},
            {"source", json(options.gamma.source)},
            {"initial", json(options.gamma.initial)}}},
          {"landweber",
           {{"plain", options.landweber.plain},
            {"stopping", name_of(options.landweber.stopping)},
            {"discrepancy_factor", options.landweber.discrepancy_factor}}}};
}

Json grid_json(const std::vector<Axis>& axes) {
  Json grid;
  for (const Axis& axis : axes) {
    const std::string letter(1, axis_letters[grid.size() + 1]);
    grid[letter] = {{"first", axis.first},
                    {"last", axis.last},
                    {"size", axis.size},
                    {"boundary", Json::array({name_of(axis.low.kind), name_of(axis.high.kind)})},
                    {"centering", name_of(axis.centering)}};
  }
  return grid;
}

std::string letters_where(const Layout& layout, bool AxisLayout::* flag) {
  std::string letters;
  for (std::size_t axis = 0; axis < layout.axes.size(); ++axis)
    if (layout.axes[axis].*flag) letters += axis_letters[axis];
  return letters;
}

Json experiment_json(const Experiment& experiment, const Layout& layout, const ExperimentResult& result) {
  return {{"diffusion", json(result.own.diffusion)},
          {"diffusion_interval", json(result.own.diffusion_interval)},
          {"noise", result.noise},
          {"misfit", result.misfit},
          {"time_steps", result.time_steps},
          {"axes", layout.order},
          {"descending", letters_where(layout, &AxisLayout::descending)},
          {"repeats_end", letters_where(layout, &AxisLayout::repeats_end)},
          {"times", experiment.times}};
}

/// The layout of the arrays that were written, which are already cropped.
Layout layout_from_json(const Json& experiment, const Json& grid) {
  Layout layout{.order = experiment.at("axes").get<std::string>()};
  if (grid.empty() || !std::ranges::is_permutation(layout.order, axis_letters.substr(0, grid.size() + 1)))
    reject("the axes \"{}\" do not suit the grid", layout.order);
  for (const char letter : axis_letters.substr(0, layout.order.size())) {
    const auto lists = [&](const char* key) {
      return experiment.at(key).get<std::string>().find(letter) != std::string::npos;
    };
    const std::size_t size = letter == 't' ? experiment.at("times").size()
                                           : grid.at(std::string(1, letter)).at("size").get<std::size_t>();
    layout.axes.push_back({.stored = size + (lists("repeats_end") ? 1 : 0),
                           .size = size,
                           .descending = lists("descending"),
                           .repeats_end = lists("repeats_end")});
  }
  return layout;
}

std::optional<double> diffusion_in(const Json& scope) {
  const Json& diffusion = scope.at("diffusion");
  return diffusion.is_null() ? std::nullopt : std::optional(diffusion.get<double>());
}

std::string to_text(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

template <class Reader>
auto from_text(const std::string& text, int format, const Reader& reader) {
  try {
    const Json document = Json::parse(text);
    if (document.at("format") != format)
      reject("this version reads format {}, but the file has format {}", format,
             document.at("format").dump());
    return reader(document);
  } catch (const Json::exception& error) {
    reject("the file is damaged: {}", error.what());
  }
}

}  // namespace

std::string summary_to_json(const ProblemFile& file, const Result& result) {
  const Summary& summary = result.summary;
  Json experiments = Json::array();
  for (std::size_t m = 0; m < result.experiments.size(); ++m)
    experiments.push_back(
        experiment_json(file.problem.experiments[m], file.layouts[m], result.experiments[m]));
  Json history = Json::array();
  for (const Progress& step : summary.history)
    history.push_back({{"iteration", step.iteration}, {"misfit", step.misfit}, {"residual", step.residual}});
  return to_text({{"format", summary_format},
                  {"problem", file.path.string()},
                  {"converged", summary.converged},
                  {"stop_reason", name_of(summary.stop_reason)},
                  {"verdict", name_of(summary.verdict)},
                  {"explanation", summary.explanation},
                  {"warnings", summary.warnings},
                  {"diffusion", json(result.shared.diffusion)},
                  {"diffusion_interval", json(result.shared.diffusion_interval)},
                  {"noise", summary.noise},
                  {"constrained_range", json(summary.constrained_range)},
                  {"residual_correlation", summary.residual_correlation},
                  {"outlier_share", summary.outlier_share},
                  {"device", name_of(summary.settings.discretisation.device)},
                  {"device_name", summary.device_name},
                  {"iterations", summary.iterations},
                  {"operator_applications", summary.operator_applications},
                  {"solve_seconds", summary.solve_seconds},
                  {"peak_bytes", summary.peak_bytes},
                  {"settings", settings_json(summary.settings)},
                  {"grid", grid_json(file.problem.axes)},
                  {"experiments", experiments},
                  {"history", history}});
}

std::vector<Layout> summary_from_json(const std::string& text, Result& result) {
  return from_text(text, summary_format, [&](const Json& summary) {
    result.shared.diffusion = diffusion_in(summary);
    std::vector<Layout> layouts;
    for (const Json& experiment : summary.at("experiments")) {
      result.experiments.push_back({.own = {.diffusion = diffusion_in(experiment)}});
      layouts.push_back(layout_from_json(experiment, summary.at("grid")));
    }
    if (layouts.empty()) reject("the file lists no experiments");
    return layouts;
  });
}

std::string network_to_json(const Network& network) {
  require_finite({network.input_offset, network.input_scale, network.output_scale}, "network.json");
  Json layers = Json::array();
  for (const Layer& layer : network.layers) {
    require_finite(layer.weights, "network.json");
    require_finite(layer.biases, "network.json");
    const auto inputs = std::ssize(layer.weights) / std::ssize(layer.biases);
    Json rows = Json::array();
    for (auto row = layer.weights.begin(); row != layer.weights.end(); row += inputs)
      rows.push_back(std::vector(row, row + inputs));
    layers.push_back(
        {{"activation", name_of(layer.activation)}, {"weights", rows}, {"biases", layer.biases}});
  }
  return to_text({{"format", network_format},
                  {"input_offset", network.input_offset},
                  {"input_scale", network.input_scale},
                  {"output_scale", network.output_scale},
                  {"layers", layers}});
}

Network network_from_json(const std::string& text) {
  return from_text(text, network_format, [](const Json& document) {
    Network network{.input_offset = document.at("input_offset").get<double>(),
                    .input_scale = document.at("input_scale").get<double>(),
                    .output_scale = document.at("output_scale").get<double>()};
    std::size_t inputs = 1;
    for (const Json& stored : document.at("layers")) {
      Layer layer{.activation = named<Activation>(stored.at("activation").get<std::string>()),
                  .biases = stored.at("biases").get<std::vector<double>>()};
      const auto rows = stored.at("weights").get<std::vector<std::vector<double>>>();
      if (rows.empty() || rows.size() != layer.biases.size() ||
          std::ranges::any_of(rows, [&](const auto& row) { return row.size() != inputs; }))
        reject("layer {} needs a row of {} weights for each bias", network.layers.size(), inputs);
      for (const auto& row : rows) layer.weights.insert(layer.weights.end(), row.begin(), row.end());
      inputs = rows.size();
      network.layers.push_back(std::move(layer));
    }
    if (network.layers.empty() || inputs != 1 || network.input_scale == 0)
      reject("the network does not map one number to one number");
    return network;
  });
}

}  // namespace pdeid::io
