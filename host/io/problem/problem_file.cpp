#include "io/problem/problem_file.hpp"

#include <algorithm>

#include "io/problem/experiment_table.hpp"
#include "io/problem/keys.hpp"
#include "io/problem/model_table.hpp"
#include "io/problem/solver_table.hpp"
#include "io/problem/truth_table.hpp"

namespace pdeid::io {
namespace {

using Positions = std::vector<std::vector<double>>;

void require_same_grid(const Setting& table, const Positions& first, const Positions& positions) {
  for (std::size_t axis = 1; axis < first.size(); ++axis) {
    const auto& own = positions[axis];
    if (!same_positions(first[axis], own))
      table.reject(
          "experiments share one grid, but along {} this has {} samples from {} to {}, "
          "and the first has {} from {} to {}",
          axis_letters[axis], own.size(), own.front(), own.back(), first[axis].size(), first[axis].front(),
          first[axis].back());
  }
}

/// Reads the grid once for each species if they have boundary values of their own.
std::vector<Axis> read_axes(const Setting& table, const SpeciesNames& species, const Positions& positions) {
  const auto axes_of = [&](std::size_t s) {
    const Setting own = species.project(table, s);
    return GridTable(own, positions.size() - 1).axes(positions);
  };
  std::vector<Axis> axes = axes_of(0);
  const Setting* values = table.find("boundary_value");
  if (!species.splits(values)) return axes;
  std::vector<std::vector<Axis>> by_species;
  for (std::size_t s = 0; s < species.count(); ++s) by_species.push_back(axes_of(s));
  for (std::size_t a = 0; a < axes.size(); ++a) {
    for (const auto side : {&Axis::low, &Axis::high}) {
      const auto has_value = [&](const std::vector<Axis>& own) { return (own[a].*side).value.has_value(); };
      if (std::ranges::none_of(by_species, has_value)) continue;
      Face& face = axes[a].*side;
      if (face.kind == Boundary::dirichlet && !std::ranges::all_of(by_species, has_value))
        values->reject("a Dirichlet face along {} has values for some species; give them for all or for none",
                       axis_letters[a + 1]);
      face.value.reset();
      for (const auto& own : by_species) face.species_values.push_back((own[a].*side).value.value_or(0.0));
    }
  }
  return axes;
}

void require_unshifted_time(const Setting& grid, const Problem& problem) {
  const Setting* crop = grid.find("crop");
  const auto& time_factor = problem.model.time_factor;
  if (crop && crop->find("t") && time_factor && std::holds_alternative<KnownFactor>(*time_factor) &&
      std::ranges::any_of(problem.experiments, [](const Experiment& one) { return one.times.front() != 0; }))
    crop->reject("the t of time_factor counts from the first time that is kept, so this would shift it");
}

}  // namespace

ProblemFile read_problem(const Setting& root, ArraySource& arrays, Purpose purpose) {
  ProblemFile file;
  Problem& problem = file.problem;
  root.allow_keys({"grid", "model", "experiment", "solver", "truth"});
  const Setting& grid_table = root.require("grid", "add a [grid] table");
  grid_table.allow_keys(keys_of("grid"));
  const Setting& model = root.require("model", "add a [model] table that sets the diffusion");
  model.allow_keys(keys_of("model"));
  const SpeciesNames species(model);
  const Setting& listed = root.require("experiment", "add an [[experiment]] table");
  if (!listed.is(Setting::Type::list) || listed.list().empty())
    listed.reject("write [[experiment]], in double brackets, above each experiment");
  std::vector<ExperimentTable> experiments;
  for (const Setting& table : listed.list()) experiments.emplace_back(table, species, purpose);
  if (const Setting* solver = root.find("solver")) file.options = read_options(*solver);
  file.options.discretisation.stream = arrays.stream;

  const Setting first_grid = species.project(grid_table, 0);
  const GridTable grid(first_grid, count_dimensions(experiments.front().leading(), grid_table));
  Positions positions;
  for (const ExperimentTable& table : experiments) {
    std::vector<Samples> samples = table.samples(grid, arrays, problem.domain);
    if (positions.empty()) positions = samples.front().positions;
    for (std::size_t s = 0; s < samples.size(); ++s) {
      require_same_grid(table.leading(), positions, samples[s].positions);
      problem.experiments.push_back(
          species.blame(s, [&] { return table.entry(s, model, samples[s], arrays, problem.domain); }));
      file.layouts.push_back(std::move(samples[s].layout));
      file.data_layouts.push_back(std::move(samples[s].data_layout));
    }
  }
  problem.axes = read_axes(grid_table, species, positions);
  read_model(model, species, arrays, file);
  require_unshifted_time(grid_table, problem);
  if (purpose == Purpose::study)
    file.truth =
        read_truth(root.require("truth", "add a [truth] table with the true law"), species, file, arrays);
  return file;
}

}  // namespace pdeid::io
