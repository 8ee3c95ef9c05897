#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "cli/commands.hpp"
#include "io/errors.hpp"
#include "io/problem/domain.hpp"
#include "io/result/forward_law.hpp"
#include "io/result/forward_problem.hpp"
#include "io/result/result_folder.hpp"
#include "model/terms.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::cli {
namespace {

Interval range_of(const Array& array, const io::Domain& domain = {}) {
  // A result may be on another grid.
  const bool on_grid = domain && io::frame_shape(array) == domain->shape;
  const auto [lower, upper] =
      on_grid ? std::ranges::minmax(io::values_inside(array, domain)) : std::ranges::minmax(array.values);
  return {lower, upper};
}

/// A network says nothing about values of a species that its fit never saw.
void warn_of_extrapolation(const Problem& problem, const Array& state, const Result& learnt,
                           std::size_t entry) {
  const io::Names species = io::law_names(problem).outputs;
  const std::size_t own = entry % species.size();
  Interval seen{HUGE_VAL, -HUGE_VAL};
  for (std::size_t fitted = own; fitted < learnt.experiments.size(); fitted += species.size()) {
    const Interval range = range_of(learnt.experiments[fitted].state, problem.domain);
    seen = {std::min(seen.lower, range.lower), std::max(seen.upper, range.upper)};
  }
  const Interval reached = range_of(state, problem.domain);
  const double margin = 0.05 * (seen.upper - seen.lower);
  if (reached.lower < seen.lower - margin || reached.upper > seen.upper + margin)
    warn("experiment {} runs from {} = {:.4g} to {:.4g}, but the law was learnt only from {:.4g} to {:.4g}",
         entry / species.size(), species[own], reached.lower, reached.upper, seen.lower, seen.upper);
}

void warn_of_new_alpha(const std::vector<double>& alpha, const Result& learnt, std::size_t experiment) {
  for (std::size_t i = 0; i < alpha.size(); ++i) {
    Array fitted;
    for (const auto& one : learnt.experiments)
      if (i < one.alpha.size()) fitted.values.push_back(one.alpha[i].value);
    if (fitted.values.empty()) continue;
    if (const Interval seen = range_of(fitted); alpha[i] < seen.lower || alpha[i] > seen.upper)
      warn("experiment {} has alpha = {:.4g}, but the law was learnt only from {:.4g} to {:.4g}", experiment,
           alpha[i], seen.lower, seen.upper);
  }
}

/// D and f are scaled for the factors that they were learnt with.
void warn_of_missing_terms(const Model& model, const Result& learnt) {
  for (const auto& [left_out, key] :
       {std::pair{learnt.diffusion_factor && !model.diffusion_factor, "diffusion_factor"},
        {learnt.time_factor && !model.time_factor, "time_factor"},
        {learnt.shared.diffusion_field && !model.diffusion_field, "diffusion_field"},
        {!learnt.shared.velocity.empty() && model.velocity.empty(), "velocity"}}) {
    if (left_out) warn("the result has a {}, which the file leaves out", key);
  }
}

void warn_of_longer_time(const Problem& problem, const Result& learnt, std::size_t experiment) {
  const std::optional<Factor>& factor = problem.model.time_factor;
  if (!learnt.time_factor || !factor || !std::holds_alternative<Unknown>(*factor)) return;
  const Experiment& run = problem.experiments[experiment * problem.species_count()];
  const double duration = run.times.back() - run.start.value_or(run.times.front());
  if (const double seen = learnt.time_factor->network.input_scale; duration > 1.05 * seen)
    warn("experiment {} lasts {:.4g}, but the factor in time was learnt only for {:.4g}", experiment,
         duration, seen);
}

/// Writes an entry's state, and what would be measured of it.
void write_entry(io::OutputFolder& folder, const io::ProblemFile& file, std::size_t entry,
                 const std::vector<Array>& states, double noise_level, std::mt19937_64& generator) {
  const Problem& problem = file.problem;
  const Experiment& given = problem.experiments[entry];
  const std::string ending = io::entry_suffix(io::species_names(problem), entry) + ".npy";
  folder.write("state" + ending, states[entry % states.size()], file.layouts[entry]);
  if (!io::is_indirect(given) && noise_level == 0) return;
  Array measured = io::measure(problem, entry, states);
  if (io::is_indirect(given)) folder.write("observed" + ending, measured, file.data_layouts[entry]);
  if (noise_level == 0) return;
  std::normal_distribution<double> noise(0, noise_level);
  for (std::size_t i = 0; i < measured.values.size(); ++i)
    if (given.observation || io::is_inside(problem.domain, i)) measured.values[i] += noise(generator);
  folder.write("data" + ending, measured, file.data_layouts[entry]);
}

}  // namespace

Status run_simulate(const Arguments& arguments) {
  if (!std::isfinite(arguments.noise) || arguments.noise < 0) io::reject("--noise must be zero or positive");
  const io::ProblemFile file = load_problem(arguments, io::Purpose::simulate);
  const Problem& problem = file.problem;
  const bool law_in_file = arguments.reactions.empty() && has_rigid_law(problem.model);
  const bool learnt_law = arguments.reactions.empty() && !law_in_file;
  if (learnt_law && arguments.from.empty())
    io::reject("there is no law to simulate: give --from a result, --reaction, or \"reaction\" in [model]{}",
               problem.model.species.empty() ? "" : " for every species");
  const io::StoredResult stored = arguments.from.empty() ? io::StoredResult{.names = io::law_names(problem)}
                                                         : io::read_result(arguments.from);
  const Result& learnt = stored.result;
  io::within(arguments.from, [&] {
    (learnt_law ? io::require_same_inputs : io::require_same_species)(problem, stored.names);
  });
  io::OutputFolder folder(arguments.out, "simulate",
                          R"(times_\d+\.npy|(state|observed|data)_\d+)" +
                              io::species_pattern(io::species_names(problem)) + R"(\.npy)");
  warn_of_missing_terms(problem.model, learnt);
  std::mt19937_64 generator(arguments.seed);
  for (std::size_t m = 0; m < io::experiment_count(problem); ++m) {
    const std::size_t first = m * problem.species_count();
    const std::string place = fmt::format("{}: experiment[{}]", arguments.input, m);
    const std::vector<double> alpha = io::within(place, [&] { return io::alpha_of(problem, m, learnt); });
    const JointLaw law =
        law_in_file  ? io::within(place, [&] { return io::known_law_of(problem, stored.constants); })
        : learnt_law ? io::within(place, [&] { return io::law_at(learnt.network, alpha); })
                     : io::within("--reaction",
                                  [&] { return io::law_of_formulas(problem, arguments.reactions, alpha); });
    const std::vector<Array> states = io::within(place, [&] {
      Problem forward = io::forward_problem(problem, m, learnt);
      io::follow_data(forward, problem, m);
      return simulate_joint(forward, 0, law, file.options.discretisation);
    });
    for (std::size_t s = 0; s < states.size(); ++s) {
      if (learnt_law) warn_of_extrapolation(problem, states[s], learnt, first + s);
      io::within(place, [&] { write_entry(folder, file, first + s, states, arguments.noise, generator); });
    }
    if (learnt_law) warn_of_new_alpha(alpha, learnt, m);
    warn_of_longer_time(problem, learnt, m);
    Array times{{problem.experiments[first].times.size()}, problem.experiments[first].times};
    if (file.layouts[first].axes.front().descending) std::ranges::reverse(times.values);
    folder.write(fmt::format("times_{}.npy", m), times);
  }
  folder.commit();
  fmt::print("The simulation is in {}\n", arguments.out);
  return Status::success;
}

}  // namespace pdeid::cli
