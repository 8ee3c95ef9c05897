#include "io/result/forward_problem.hpp"

#include "io/arrays.hpp"
#include "io/errors.hpp"

namespace pdeid::io {
namespace {

template <class Term, class Value>
Term resolved(Term term, const std::optional<Value>& own, const std::optional<Value>& shared,
              const char* name) {
  if (!std::holds_alternative<Unknown>(term)) return term;
  if (own) return *own;
  if (shared) return *shared;
  reject("\"{}\" is unknown; give it in the problem file, or take it --from a result that recovered it",
         name);
}

}  // namespace

Problem forward_problem(const Problem& problem, std::size_t experiment, const Result& result) {
  const Model& model = problem.model;
  const Experiment& given = problem.experiments.at(experiment);
  const Estimates& shared = result.shared;
  Estimates own;
  if (experiment < result.experiments.size()) {
    own = result.experiments[experiment].own;
    own.initial = first_frame(result.experiments[experiment].state);
  }
  Shape grid;
  for (const Axis& axis : problem.axes) grid.push_back(axis.size);
  const auto field = [&](Coefficient term, std::optional<Array> Estimates::* estimate, const char* name) {
    const bool unknown = std::holds_alternative<Unknown>(term);
    term = resolved(std::move(term), own.*estimate, shared.*estimate, name);
    if (unknown && std::get<Array>(term).shape != grid)
      reject("\"{}\" is unknown, and the result has it on a grid of {} instead of {}", name,
             describe(std::get<Array>(term).shape), describe(grid));
    return term;
  };
  return {.axes = problem.axes,
          .model = {.diffusion = resolved(given.diffusion.value_or(model.diffusion), own.diffusion,
                                          shared.diffusion, "diffusion"),
                    .potential =
                        field(given.potential.value_or(model.potential), &Estimates::potential, "potential"),
                    .source = field(given.source.value_or(model.source), &Estimates::source, "source"),
                    .initial = field(given.initial.value_or(model.initial.value_or(Unknown{})),
                                     &Estimates::initial, "initial"),
                    .known_sink = model.known_sink},
          .experiments = {{.times = given.times}}};
}

}  // namespace pdeid::io
