#include "io/result/summary_json.hpp"

#include <algorithm>
#include <array>

#include "io/arrays.hpp"
#include "io/law_names.hpp"
#include "io/result/json_file.hpp"

namespace pdeid::io {
namespace {

constexpr int summary_format = 1;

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

Json values_json(const std::vector<Estimate>& estimates) {
  Json values = Json::array();
  for (const Estimate& estimate : estimates) values.push_back(estimate.value);
  return values;
}

Json intervals_json(const std::vector<Estimate>& estimates) {
  Json intervals = Json::array();
  for (const Estimate& estimate : estimates) intervals.push_back(json(estimate.interval));
  return intervals;
}

Json formula_json(const std::optional<Formula>& formula) {
  if (!formula) return {};
  Json constants = Json::array();
  for (const auto& [name, value, interval] : formula->constants)
    constants.push_back({{"name", name}, {"value", value}, {"interval", json(interval)}});
  return {{"text", formula->text}, {"constants", constants}};
}

Json constants_json(const std::optional<KnownLaw>& law, const std::vector<Estimate>& estimates) {
  Json constants = Json::array();
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    constants.push_back({{"name", law && i < law->names.size() ? law->names[i] : std::to_string(i)},
                         {"value", estimates[i].value},
                         {"interval", json(estimates[i].interval)}});
  }
  return constants;
}

/// Its key in the problem file.
Json observation_json(const std::optional<Observation>& observation) {
  if (!observation) return {};
  const auto* trace = std::get_if<Trace>(&*observation);
  constexpr std::array kinds{"subdomain", "trace", "sensors", "blur", "matrix"};
  static_assert(kinds.size() == std::variant_size_v<Observation>);
  return trace && trace->flux ? "flux" : kinds.at(observation->index());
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
            {"initial", json(options.gamma.initial)},
            {"state", json(options.gamma.state)},
            {"diffusion_field", json(options.gamma.diffusion_field)}}},
          {"norm",
           {{"reaction", name_of(options.norms.reaction)},
            {"sobolev_order", options.norms.sobolev_order},
            {"potential", name_of(options.norms.potential)},
            {"source", name_of(options.norms.source)},
            {"initial", name_of(options.norms.initial)},
            {"state", name_of(options.norms.state)},
            {"diffusion_field", name_of(options.norms.diffusion_field)}}},
          // An infinite bound is written as null.
          {"weights", {{"lower", options.weights.lower}, {"upper", options.weights.upper}}},
          {"a_priori", options.a_priori},
          {"tolerance", json(options.tolerance)},
          {"landweber",
           {{"plain", options.landweber.plain},
            {"stopping", name_of(options.landweber.stopping)},
            {"discrepancy_factor", options.landweber.discrepancy_factor},
            {"kaczmarz", options.landweber.kaczmarz},
            {"alpha_order", options.landweber.alpha_order},
            {"state_order", options.landweber.state_order}}}};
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
    if (axis.symmetry != Symmetry::none) grid[letter]["symmetry"] = name_of(axis.symmetry);
    if (axis.low.kind == Boundary::robin || axis.high.kind == Boundary::robin)
      grid[letter]["boundary_transfer"] = Json::array({axis.low.transfer, axis.high.transfer});
  }
  return grid;
}

std::string letters_where(const Layout& layout, bool AxisLayout::* flag) {
  std::string letters;
  for (std::size_t axis = 0; axis < layout.axes.size(); ++axis)
    if (layout.axes[axis].*flag) letters += axis_letters[axis];
  return letters;
}

Json species_json(const Model& model, const Result& result) {
  Json species = Json::array();
  for (std::size_t s = 0; s < result.species.size(); ++s)
    species.push_back({{"name", model.species[s].name},
                       {"diffusion", json(result.species[s].diffusion)},
                       {"diffusion_interval", json(result.species[s].diffusion_interval)}});
  return species;
}

Json entry_json(const ProblemFile& file, std::size_t entry, const ExperimentResult& result) {
  const Experiment& experiment = file.problem.experiments[entry];
  const Layout& layout = file.layouts[entry];
  const Names species = law_names(file.problem).outputs;
  return {{"experiment", entry / species.size()},
          {"species", species[entry % species.size()]},
          {"has_data", !experiment.data.empty()},
          {"sum", experiment.sum},
          {"diffusion", json(result.own.diffusion)},
          {"diffusion_interval", json(result.own.diffusion_interval)},
          {"alpha", values_json(result.alpha)},
          {"alpha_intervals", intervals_json(result.alpha)},
          {"observation", observation_json(experiment.observation)},
          {"count_unit", json(experiment.count_unit)},
          {"start", json(experiment.start)},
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

}  // namespace

std::string summary_to_json(const ProblemFile& file, const Result& result) {
  const Summary& summary = result.summary;
  Json experiments = Json::array();
  for (std::size_t entry = 0; entry < result.experiments.size(); ++entry)
    experiments.push_back(entry_json(file, entry, result.experiments[entry]));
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
                  {"species", species_json(file.problem.model, result)},
                  {"inputs", law_inputs(file.problem)},
                  {"formula", formula_json(result.formula)},
                  {"parameters", values_json(result.shared.parameters)},
                  {"parameter_intervals", intervals_json(result.shared.parameters)},
                  {"constants", constants_json(file.problem.model.known_law, result.shared.law_constants)},
                  {"velocity", values_json(result.shared.velocity)},
                  {"velocity_intervals", intervals_json(result.shared.velocity)},
                  {"noise", summary.noise},
                  {"constrained_range", json(summary.constrained_range)},
                  {"observed_range", json(summary.observed_range)},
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
                  {"has_domain", file.problem.domain.has_value()},
                  {"experiments", experiments},
                  {"history", history}});
}

StoredSummary summary_from_json(const std::string& text, std::size_t species, Result& result) {
  return from_text(text, summary_format, [&](const Json& summary) {
    StoredSummary stored;
    result.shared.diffusion = diffusion_in(summary);
    for (const Json& one : summary.value("species", Json::array()))
      result.species.push_back({.diffusion = diffusion_in(one)});
    for (const Json& constant : summary.value("constants", Json::array()))
      stored.constants[constant.at("name").get<std::string>()] = constant.at("value").get<double>();
    for (const double value : summary.value("velocity", std::vector<double>()))
      result.shared.velocity.push_back({value});
    for (const Json& experiment : summary.at("experiments")) {
      result.experiments.push_back({.own = {.diffusion = diffusion_in(experiment)}});
      for (const double value : experiment.value("alpha", std::vector<double>()))
        result.experiments.back().alpha.push_back({value});
      const Json start = experiment.value("start", Json());
      stored.entries.push_back({layout_from_json(experiment, summary.at("grid")),
                                start.is_number() && start < experiment.at("times").at(0)});
    }
    if (stored.entries.empty()) reject("the file lists no experiments");
    if (result.species.size() != species || (species > 0 && stored.entries.size() % species != 0))
      reject("its species are not those of network.json");
    return stored;
  });
}

}  // namespace pdeid::io
