#include "io/result/forward_problem.hpp"

#include <algorithm>

#include "io/arrays.hpp"
#include "io/errors.hpp"
#include "io/problem/domain.hpp"
#include "io/problem/result_arrays.hpp"
#include "model/terms.hpp"

namespace pdeid::io {
namespace {

template <class Term, class Value>
Term resolved(Term term, const std::optional<Value>& own, const std::optional<Value>& shared,
              const char* name) {
  if (!is_unknown(term)) return term;
  if (own) return *own;
  if (shared) return *shared;
  reject("\"{}\" is unknown; give it in the problem file, or take it --from a result that recovered it",
         name);
}

std::vector<double> values_of(const std::vector<Constant>& entries, const std::vector<Estimate>& found,
                              const char* name) {
  std::vector<double> values;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto estimate = found.size() == entries.size() ? std::optional(found[i].value) : std::nullopt;
    values.push_back(std::get<double>(resolved(entries[i], estimate, estimate, name)));
  }
  return values;
}

Coefficient resolved_field(const Problem& problem, const Coefficient& term, const std::optional<Array>& own,
                           const std::optional<Array>& shared, const char* name) {
  if (!is_unknown(term)) return term;
  Array found = std::get<Array>(resolved(term, own, shared, name));
  if (const Shape grid = grid_shape(problem.axes); found.shape != grid)
    reject("\"{}\" is unknown, and the result has it on a grid of {} instead of {}", name,
           describe(found.shape), describe(grid));
  return fill_outside(std::move(found), problem.domain);
}

/// Sets the terms of the model, or of a species, to those of an entry.
template <class Scope>
void resolve_terms(const Problem& problem, std::size_t entry, const Result& result, Scope& scope) {
  const Experiment& given = problem.experiments.at(entry);
  const Estimates& shared = shared_by(result, entry);
  Estimates own;
  if (entry < result.experiments.size()) {
    own = result.experiments[entry].own;
    // The state is stored at the data's times, which an earlier start is not among.
    if (!given.start || *given.start >= given.times.front())
      own.initial = first_frame(result.experiments[entry].state);
  }
  scope.diffusion = resolved(diffusion_of(problem, entry).term, own.diffusion, shared.diffusion, "diffusion");
  scope.potential = resolved_field(problem, potential_of(problem, entry).term, own.potential,
                                   shared.potential, "potential");
  scope.source = resolved_field(problem, source_of(problem, entry).term, own.source, shared.source, "source");
  scope.initial =
      resolved_field(problem, initial_of(problem, entry).term, own.initial, shared.initial, "initial");
}

}  // namespace

Problem forward_problem(const Problem& problem, std::size_t experiment, const Result& result) {
  const Model& model = problem.model;
  const Estimates& shared = result.shared;
  const std::size_t first = experiment * problem.species_count();
  const Experiment& given = problem.experiments.at(first);
  Problem forward{.axes = problem.axes,
                  .model = {.diffusion = 0.0,
                            .known_sink = model.known_sink,
                            .known_part = model.known_part,
                            .timed = model.timed,
                            .gradient = model.gradient},
                  .experiments = std::vector<Experiment>(problem.species_count(),
                                                         {.times = given.times, .start = given.start}),
                  .domain = problem.domain};
  Model& known = forward.model;
  if (model.species.empty()) resolve_terms(problem, first, result, known);
  for (std::size_t s = 0; s < model.species.size(); ++s) {
    Species& species = known.species.emplace_back(Species{.name = model.species[s].name});
    within("species " + species.name, [&] { resolve_terms(problem, first + s, result, species); });
  }
  if (known.known_part)
    std::ranges::copy(values_of(known.known_part->parameters, shared.parameters, "parameters"),
                      known.known_part->parameters.begin());
  for (const double value : values_of(model.velocity, shared.velocity, "velocity"))
    known.velocity.emplace_back(value);
  const auto factor = [](const std::optional<Factor>& term, const std::optional<LearntFactor>& learnt,
                         const char* name) {
    const auto network = learnt ? std::optional<KnownFactor>(learnt->network) : std::nullopt;
    return term ? std::optional(resolved(*term, network, network, name)) : std::nullopt;
  };
  known.diffusion_factor = factor(model.diffusion_factor, result.diffusion_factor, "diffusion_factor");
  known.time_factor = factor(model.time_factor, result.time_factor, "time_factor");
  if (model.diffusion_field)
    known.diffusion_field =
        resolved_field(problem, *model.diffusion_field, {}, shared.diffusion_field, "diffusion_field");
  return forward;
}

bool has_free_faces(const std::vector<Axis>& axes) {
  const auto is_free = [](const Face& face) { return face.kind == Boundary::dirichlet && !face.value_of(0); };
  return std::ranges::any_of(axes, [&](const Axis& axis) { return is_free(axis.low) || is_free(axis.high); });
}

void follow_data(Problem& forward, const Problem& problem, std::size_t experiment) {
  if (!has_free_faces(problem.axes)) return;
  for (std::size_t s = 0; s < problem.species_count(); ++s) {
    const Experiment& entry = problem.experiments[experiment * problem.species_count() + s];
    if (!is_indirect(entry) && !entry.data.empty()) forward.experiments[s].data = {entry.data.front()};
  }
}

void require_experiment(const Problem& problem, std::size_t experiment) {
  if (experiment >= experiment_count(problem))
    reject("there is no experiment {}; the problem has {}", experiment, experiment_count(problem));
}

std::vector<Array> simulate_in_layout(const ProblemFile& file, std::size_t experiment, const JointLaw& law,
                                      const Result& result) {
  require_experiment(file.problem, experiment);
  Problem forward = forward_problem(file.problem, experiment, result);
  follow_data(forward, file.problem, experiment);
  std::vector<Array> states = simulate_joint(forward, 0, law, file.options.discretisation);
  for (std::size_t s = 0; s < states.size(); ++s)
    states[s] = file.layouts[experiment * states.size() + s].to_file(states[s]);
  return states;
}

Array measure(const Problem& problem, std::size_t entry, std::span<const Array> states) {
  const Experiment& given = problem.experiments[entry];
  Array seen = states[entry % states.size()];
  if (!given.sum.empty()) std::ranges::fill(seen.values, 0);
  for (std::size_t s = 0; s < given.sum.size(); ++s)
    for (std::size_t i = 0; i < seen.values.size(); ++i) seen.values[i] += given.sum[s] * states[s].values[i];
  if (given.observation) return observe(problem.axes, *given.observation, seen);
  return seen;
}

std::vector<double> alpha_of(const Problem& problem, std::size_t experiment, const Result& result) {
  const std::size_t entry = experiment * problem.species_count();
  return values_of(
      problem.experiments.at(entry).alpha,
      entry < result.experiments.size() ? result.experiments[entry].alpha : std::vector<Estimate>(), "alpha");
}

}  // namespace pdeid::io
