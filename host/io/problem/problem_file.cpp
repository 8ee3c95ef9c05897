#include "io/problem/problem_file.hpp"

#include <algorithm>
#include <cmath>

#include "io/formula.hpp"
#include "io/problem/samples.hpp"
#include "io/problem/solver_table.hpp"

namespace pdeid::io {
namespace {

using Type = Setting::Type;

/// "unknown", or a table of the bounds on an unknown.
std::optional<Unknown> read_unknown(const Setting& setting) {
  if (setting.is("unknown")) return Unknown{};
  if (!setting.is(Type::table)) return std::nullopt;
  setting.allow_keys({"lower", "upper"});
  Unknown unknown;
  setting.read("lower", unknown.lower);
  setting.read("upper", unknown.upper);
  if (unknown.lower >= unknown.upper) setting.reject("the lower bound must lie below the upper");
  return unknown;
}

Diffusion read_diffusion(const Setting& setting) {
  if (const auto unknown = read_unknown(setting)) return *unknown;
  if (!setting.is(Type::number)) setting.reject("expected a number or \"unknown\"");
  if (setting.number() < 0) setting.reject("the diffusion must not be negative");
  return setting.number();
}

Coefficient read_coefficient(const Setting& setting, bool may_vary_in_time, const Layout& layout,
                             ArrayFiles& files) {
  if (const auto unknown = read_unknown(setting)) return *unknown;
  if (setting.is(Type::number)) return setting.number();
  if (!setting.is(Type::text)) setting.reject("expected a number, a formula, an array's file or \"unknown\"");
  const std::string& text = setting.text();
  return setting.blame([&]() -> Coefficient {
    if (!parse_reference(text))
      return parse_field_formula(text,
                                 axis_letters.substr(0, layout.axes.size()).substr(may_vary_in_time ? 0 : 1));
    Array stored = files.read(text);
    const bool with_time = may_vary_in_time && squeezed(stored.shape).size() == layout.axes.size();
    Array array = layout.to_library(std::move(stored), with_time);
    if (!std::ranges::all_of(array.values, [](double value) { return std::isfinite(value); }))
      reject("{} has missing or infinite values", text);
    return array;
  });
}

/// The mean of the replicates at the first time.
Array measured_start(const Experiment& experiment) {
  if (experiment.data.empty()) reject("\"first_frame\" needs data");
  Array start = first_frame(mean_of_replicates(experiment));
  if (std::ranges::any_of(start.values, [](double value) { return std::isnan(value); }))
    reject("the first frame has missing or masked samples; leave the initial state out to have it estimated");
  return start;
}

/// Reads the terms that the model and an experiment both have.
template <class Scope>
void read_terms(const Setting& table, const Layout& layout, ArrayFiles& files, Scope& scope) {
  if (const Setting* diffusion = table.find("diffusion")) scope.diffusion = read_diffusion(*diffusion);
  if (const Setting* potential = table.find("potential"))
    scope.potential = read_coefficient(*potential, false, layout, files);
  if (const Setting* source = table.find("source"))
    scope.source = read_coefficient(*source, true, layout, files);
  if (const Setting* initial = table.find("initial"); initial && !initial->is("first_frame"))
    scope.initial = read_coefficient(*initial, false, layout, files);
}

Model read_model(const Setting& table, const Layout& layout, ArrayFiles& files) {
  Model model;
  read_terms(table, layout, files, model);
  if (const Setting* sink = table.find("known_sink")) {
    const std::string text = sink->is(Type::number) ? fmt::format("{}", sink->number()) : sink->text();
    model.known_sink = sink->blame([&] { return parse_law_formula(text); });
  }
  if (const Setting* pins = table.find("pins")) {
    for (const Setting& pin : pins->list()) {
      pin.allow_keys({"u", "f"});
      const char* advice = "write a pin as { u = 0, f = 0 }";
      model.pins.push_back({pin.require("u", advice).number(), pin.require("f", advice).number()});
    }
  }
  return model;
}

Experiment read_experiment(const Setting& table, const Setting& model, Samples& samples, ArrayFiles& files) {
  Experiment experiment{.times = samples.positions.front(),
                        .data = std::move(samples.replicates),
                        .weights = std::move(samples.weights)};
  table.read("noise", experiment.noise);
  if (experiment.noise && *experiment.noise <= 0)
    table.find("noise")->reject("the noise must be positive; leave it out to have it estimated");
  read_terms(table, samples.layout, files, experiment);
  const Setting* initial = table.find("initial") ? table.find("initial") : model.find("initial");
  if (initial && initial->is("first_frame"))
    experiment.initial = initial->blame([&] { return measured_start(experiment); });
  if (!table.find("diffusion") && !model.find("diffusion"))
    model.reject(R"("diffusion" is missing: give a number or "unknown")");
  return experiment;
}

void check_experiment_keys(const Setting& table, Purpose purpose) {
  if (const Setting* alpha = table.find("alpha"))
    alpha->reject("the law is a function of u alone, and cannot depend on a parameter of the experiment");
  table.allow_keys({"data", "axes", "columns", "t", "scale", "nan_means", "weights", "mask", "noise",
                    "diffusion", "potential", "source", "initial"});
  if (purpose == Purpose::fit && !table.find("data"))
    table.reject("\"data\" is missing: give an array's file");
}

void read_into(ProblemFile& file, Purpose purpose) {
  const Setting root = Setting::parse(file.path);
  root.allow_keys({"grid", "model", "experiment", "solver"});
  const Setting& grid_table = root.require("grid", "add a [grid] table");
  grid_table.allow_keys(
      {"t", "x", "y", "z", "boundary", "boundary_value", "centering", "repeats_end", "crop"});
  const Setting& model = root.require("model", "add a [model] table that sets the diffusion");
  model.allow_keys({"diffusion", "potential", "source", "initial", "known_sink", "pins"});
  const Setting& experiments = root.require("experiment", "add an [[experiment]] table");
  if (!experiments.is(Type::list) || experiments.list().empty())
    experiments.reject("write [[experiment]], in double brackets, above each experiment");
  for (const Setting& table : experiments.list()) check_experiment_keys(table, purpose);
  if (const Setting* solver = root.find("solver")) file.options = read_options(*solver);

  const GridTable grid(grid_table, count_dimensions(experiments.list().front(), grid_table));
  ArrayFiles files(file.path.parent_path());
  std::vector<std::vector<double>> positions;
  for (const Setting& table : experiments.list()) {
    Samples samples = read_samples(table, grid, files);
    if (positions.empty()) positions = samples.positions;
    for (std::size_t axis = 1; axis < positions.size(); ++axis) {
      const auto& own = samples.positions[axis];
      if (!same_positions(positions[axis], own))
        table.reject(
            "experiments share one grid, but along {} this has {} samples from {} to {}, "
            "and the first has {} from {} to {}",
            axis_letters[axis], own.size(), own.front(), own.back(), positions[axis].size(),
            positions[axis].front(), positions[axis].back());
    }
    file.problem.experiments.push_back(read_experiment(table, model, samples, files));
    file.layouts.push_back(std::move(samples.layout));
  }
  for (std::size_t axis = 1; axis < positions.size(); ++axis) {
    Axis& added = file.problem.axes.emplace_back(grid.boundaries(axis));
    added.size = positions[axis].size();
    added.first = positions[axis].front();
    added.last = positions[axis].back();
  }
  file.problem.model = read_model(model, file.layouts.front(), files);
}

}  // namespace

ProblemFile read_problem_file(const std::filesystem::path& path, Purpose purpose) {
  ProblemFile file{.path = path};
  within(path.string(), [&] { read_into(file, purpose); });
  return file;
}

}  // namespace pdeid::io
