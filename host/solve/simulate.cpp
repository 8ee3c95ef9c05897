#include "model/require.hpp"
#include "model/validate.hpp"
#include "pdeid/pdeid.hpp"
#include "solve/late_start.hpp"
#include "solve/resources.hpp"
#include "solve/smoothing.hpp"
#include "solve/stepper.hpp"

namespace pdeid {
namespace {

/// The problem with only the chosen experiment, and that without its data.
Problem single_out(const Problem& problem, std::size_t index) {
  const Model& model = problem.model;
  Problem single{.axes = problem.axes, .model = model, .domain = problem.domain};
  single.model.known_law.reset();
  const auto known = [&](const auto& term, const char* name, std::size_t entry) {
    require(!is_unknown(term), "the {} of {} is unknown; a simulation needs its value", name,
            entry_name(problem, entry));
    return term;
  };
  const std::size_t first = index * problem.species_count();
  for (const Constant& parameter : model.known_part ? model.known_part->parameters : std::vector<Constant>{})
    known(parameter, "known part's parameter", first);
  for (const Constant& entry : model.velocity) known(entry, "velocity", first);
  if (model.diffusion_factor) known(*model.diffusion_factor, "diffusion_factor", first);
  if (model.time_factor) known(*model.time_factor, "time_factor", first);
  if (model.diffusion_field) known(*model.diffusion_field, "diffusion_field", first);
  for (std::size_t m = first; m < first + problem.species_count(); ++m) {
    single.experiments.push_back({.times = problem.experiments[m].times,
                                  .diffusion = known(diffusion_of(problem, m).term, "diffusion", m),
                                  .potential = known(potential_of(problem, m).term, "potential", m),
                                  .source = known(source_of(problem, m).term, "source", m),
                                  .initial = known(initial_of(problem, m).term, "initial state", m)});
  }
  return single;
}

/// An error estimate cannot see a pulse in the source or on the boundary that a step jumps over.
constexpr int kStepsWhenDriven = 1000;

bool driven(const Equation& equation) {
  for (int s = 0; s < equation.species(); ++s) {
    if (equation.has_forcing(s)) return true;
  }
  return equation.problem().model.time_factor || equation.boundary_depends_on_time();
}

/// About how far the terms other than the law move a species whose start has this span.
double motion_of(const Equation& raw, int species, const Interval& span) {
  const Grid& grid = raw.grid();
  const Trial& trial = raw.trials()[species];
  double motion = 0;
  const auto consider = [&](const Values& rates, double factor) {
    for (const double rate : rates)
      motion = std::isfinite(rate) ? std::max(motion, std::abs(factor * rate)) : motion;
  };
  consider({raw.sink(span.lower), raw.sink(span.upper)}, 1);
  if (trial.source != kernels::kNone) consider(raw.fields()[trial.source].values, 1);
  if (trial.potential != kernels::kNone) consider(raw.fields()[trial.potential].values, span.upper);
  // A face moves a flat start by its difference from that start.
  const Equation shifted(raw.problem(), grid, {.duration = raw.scaling().duration, .offset = span.lower},
                         false);
  const int samples = driven(raw) ? 64 : 1;
  for (int n = 0; n < samples; ++n) {
    const double time = (n + 0.5) / samples;
    Values boundary(grid.points(), 0.0);
    raw.impose_boundary_values(species, time, boundary);
    if (raw.boundary_depends_on_time()) consider(boundary, 1);
    consider(shifted.lift(species, time), std::pow(grid.line(0).spacing, 2));
    if (raw.has_forcing(species)) consider(raw.forcing(species, time), 1);
  }
  return motion;
}

/// The stepper's accuracy follows the state's range upwards only, so the unit is on the small side: the
/// start's own range, or where that is flat, a small part of how far it is about to move.
std::vector<Scaling> scalings_for(const Problem& problem, const Grid& grid, const JointLaw& law) {
  const double duration = longest_duration(problem);
  const Equation raw(problem, grid, {.duration = duration}, false);
  Ranges spans(raw.input_count());
  for (int s = 0; s < raw.species(); ++s) {
    Values slice = raw.fields()[raw.trials()[s].initial].values;
    raw.impose_boundary_values(s, 0, slice);
    spans[s] = span_of(grid.sample(slice));
  }
  Vector pace = Vector::Zero(raw.species());
  for (const double side : {-1, 1}) {
    Values rates(raw.species(), 0.0);
    law(to_values(centre_of(spans) + side * half_widths(spans)), rates);
    for (int s = 0; s < raw.species(); ++s)
      pace(s) = std::isfinite(rates[s]) ? std::max(pace(s), std::abs(rates[s])) : pace(s);
  }
  std::vector<Scaling> scalings;
  double least = HUGE_VAL;
  for (int s = 0; s < raw.species(); ++s) {
    const auto [lowest, highest] = spans[s];
    const double motion = std::max(duration * pace(s), motion_of(raw, s, spans[s]));
    scalings.push_back(
        {duration, lowest, std::max({highest - lowest, 1e-6 * std::abs(highest), 1e-3 * motion})});
    if (scalings.back().range > 0) least = std::min(least, scalings.back().range);
  }
  // What the other species are yet to make starts smaller than any of them.
  for (Scaling& scaling : scalings) {
    if (scaling.range == 0) scaling.range = std::isfinite(least) ? 1e-3 * least : 1;
  }
  return scalings;
}

/// What faces without values follow: the data with their gaps filled, scaled. Empty without data.
Movie face_values(const Problem& problem, std::size_t entry, const Equation& equation, void* stream) {
  const Experiment& experiment = problem.experiments[entry];
  if (experiment.data.empty() || experiment.observation || !experiment.sum.empty() ||
      !equation.grid().has_free_faces())
    return {};
  Samples samples = first_replicate(problem, entry, stream);
  samples.noise = 0;
  Movie filled = smooth_and_fill(samples, experiment.times, problem.axes);
  scale_values(filled, equation.scaling(static_cast<int>(entry)));
  return filled;
}

}  // namespace

std::vector<Array> simulate_joint(const Problem& problem, std::size_t experiment, const JointLaw& law,
                                  const Discretisation& discretisation) {
  validate(problem, discretisation);
  require(law != nullptr, "the reaction is an empty function");
  const std::size_t species = problem.species_count();
  require(experiment < problem.experiments.size() / species, "there is no experiment {}; the problem has {}",
          experiment, problem.experiments.size() / species);
  if (const std::optional<Problem> padded = with_first_frames(problem, discretisation.stream)) {
    std::vector<Array> states = simulate_joint(*padded, experiment, law, discretisation);
    if (starts_early(problem.experiments[experiment * species]))
      std::ranges::for_each(states, drop_first_frame);
    return states;
  }
  const Problem single = single_out(problem, experiment);
  Discretisation chosen = discretisation;
  const std::unique_ptr<Backend> backend = open_backend(chosen, Precision::float64);
  require_memory(*backend, chosen.device, simulation_footprint(single, chosen, backend->real_bytes()));

  const Grid grid(single, chosen);
  const std::vector<Scaling> scalings = scalings_for(single, grid, law);
  const Equation equation(single, grid, scalings.front(), false, {scalings.begin() + 1, scalings.end()});
  const Values& times = equation.trials()[0].times;
  std::vector<Movie> faces;
  std::vector<Array> states(species, {.shape = grid.frame_shape()});
  for (Array& state : states) {
    faces.push_back(face_values(problem, experiment * species + faces.size(), equation, chosen.stream));
    state.values.reserve(times.size() * grid.frame_size());
    state.shape.insert(state.shape.begin(), times.size());
  }
  Stepper stepper(*backend, equation, law, std::move(faces),
                  1.0 / chosen.time_steps.value_or(driven(equation) ? kStepsWhenDriven : 1));
  for (const double time : times) {
    const Values& slices = stepper.advance_to(time);
    for (std::size_t s = 0; s < species; ++s) {
      for (Index i = 0; i < grid.frame_size(); ++i) {
        const Index offset = grid.sample_offset(i);
        states[s].values.push_back(
            grid.is_inside(offset) ? scalings[s].unscaled(slices[s * grid.points() + offset]) : 0);
      }
    }
  }
  return states;
}

Array simulate(const Problem& problem, std::size_t experiment, const std::function<double(double)>& reaction,
               const Discretisation& discretisation) {
  require(reaction != nullptr, "the reaction is an empty function");
  require(!problem.has_joint_law(), "this problem's law has several inputs; `simulate_joint` runs it");
  const auto law = [&](std::span<const double> u, std::span<double> f) { f[0] = reaction(u[0]); };
  return std::move(simulate_joint(problem, experiment, law, discretisation).front());
}

}  // namespace pdeid
