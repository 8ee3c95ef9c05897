#include "model/validate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "model/equation.hpp"
#include "model/observer.hpp"
#include "model/require.hpp"
#include "model/validate_system.hpp"
#include "model/view.hpp"

namespace pdeid {
namespace {

constexpr std::size_t kLongestAxis = std::size_t{1} << 20U;
constexpr double kLargestSlice = 1 << 30;
constexpr std::size_t kMostExperiments = 10'000;
constexpr std::size_t kMostTimes = 1'000'000;
constexpr int kFinestRefinement = 15;
constexpr std::size_t kMostPins = 16;
constexpr std::size_t kMostParameters = 64;

using Sizes = std::vector<std::size_t>;

void check_shape(const Array& array, const std::vector<Sizes>& allowed, const std::string& name) {
  require(std::ranges::count(allowed, array.shape) > 0, "{} has the shape ({}), but the grid needs ({})",
          name, fmt::join(array.shape, ", "), fmt::join(allowed.front(), ", "));
  const Index size = element_count(array.shape);
  require(array.view || size == std::ssize(array.values), "{} has {} values, but its shape needs {}", name,
          array.values.size(), size);
}

void check_values(const Array& array, const std::vector<Sizes>& allowed, const std::string& name) {
  require(!array.view, "an array for {} has a view, as only an experiment's data may; give its values", name);
  check_shape(array, allowed, name);
}

void check_coefficient(const Coefficient& coefficient, const std::vector<Sizes>& shapes,
                       const std::string& name) {
  if (const auto* constant = std::get_if<double>(&coefficient)) {
    require(std::isfinite(*constant), "{} is {}", name, *constant);
  } else if (const auto* function = std::get_if<Function>(&coefficient)) {
    require(function->evaluate != nullptr, "{} is an empty function", name);
    require(!function->depends_on_time || shapes.size() > 1, "{} depends on t; only a source may", name);
  } else if (const auto* array = std::get_if<Array>(&coefficient)) {
    check_values(*array, shapes, name);
    require(std::ranges::all_of(array->values, [](double value) { return std::isfinite(value); }),
            "{} has values that are NaN or infinite; a known field needs all its values", name);
  } else {
    check_bounds(std::get<Unknown>(coefficient), name);
  }
}

void check_diffusion(const Diffusion& diffusion, const std::string& name) {
  if (const auto* known = std::get_if<double>(&diffusion)) {
    require(*known >= 0 && std::isfinite(*known), "{} is {}; it must be zero or positive", name, *known);
    return;
  }
  const auto& bounds = std::get<Unknown>(diffusion);
  check_bounds(bounds, name);
  require(bounds.upper > 0, "{} has the upper bound {}; it must be positive", name, bounds.upper);
}

void check_axis(const Axis& axis, char name, int refine) {
  require(axis.size >= 3 && axis.size <= kLongestAxis, "axis {} has {} samples; it needs from 3 to {}", name,
          axis.size, kLongestAxis);
  require(axis.first < axis.last && std::isfinite(axis.last - axis.first),
          "axis {} runs from {} to {}; it must increase", name, axis.first, axis.last);
  const bool periodic = axis.low.kind == Boundary::periodic;
  require(periodic == (axis.high.kind == Boundary::periodic), "axis {} is periodic at only one of its faces",
          name);
  require(periodic || axis.centering == Centering::node || refine % 2 == 1,
          "refine is {}; it must be odd, since axis {} is cell-centred", refine, name);
  for (const Face* face : {&axis.low, &axis.high}) {
    std::vector<FaceValue> values = face->species_values;
    if (face->value) values.push_back(*face->value);
    for (const FaceValue& value : values) {
      require(!periodic, "axis {} is periodic, so it takes no boundary_value", name);
      const auto* constant = std::get_if<double>(&value);
      require(constant != nullptr ? std::isfinite(*constant) : std::get<Function>(value).evaluate != nullptr,
              "a boundary_value of axis {} is neither a finite number nor a function", name);
    }
  }
}

void check_known_part(const KnownPart& part, int refine) {
  require(part.evaluate != nullptr, "the known part has no function `evaluate`");
  require(refine == 1, "refine is {}; with a known part, which works on the data's grid, it must be 1",
          refine);
  require(part.parameters.size() <= kMostParameters, "the known part has {} parameters; the limit is {}",
          part.parameters.size(), kMostParameters);
  for (std::size_t i = 0; i < part.parameters.size(); ++i) {
    check_constant(part.parameters[i], fmt::format("parameter {} of the known part", i));
    const auto* unknown = std::get_if<Unknown>(&part.parameters[i]);
    require(unknown == nullptr || unknown->start,
            "parameter {} of the known part is unknown, so it needs a start", i);
  }
}

void check_known_law(const KnownLaw& law, const Problem& problem) {
  const Model& model = problem.model;
  require(problem.has_joint_law() ? law.evaluate_joint != nullptr : law.evaluate != nullptr,
          "the known law has no function `{}`", problem.has_joint_law() ? "evaluate_joint" : "evaluate");
  require(law.constants.size() <= kMostParameters, "the known law has {} constants; the limit is {}",
          law.constants.size(), kMostParameters);
  require(law.names.empty() || law.names.size() == law.constants.size(),
          "the known law has {} constants, but {} names", law.constants.size(), law.names.size());
  require(model.pins.empty(), "pins cannot go with a known law; give it a form that has those values");
  for (std::size_t i = 0; i < law.constants.size(); ++i) {
    const std::string name = "the constant " + (law.names.empty() ? std::to_string(i) : law.names[i]);
    check_constant(law.constants[i], name);
    const auto* unknown = std::get_if<Unknown>(&law.constants[i]);
    require(unknown == nullptr || unknown->start,
            "{} is unknown, so it needs a start of about the right size", name);
  }
}

void check_factor(const std::optional<Factor>& factor, const char* name) {
  if (!factor) return;
  const auto* known = std::get_if<KnownFactor>(&*factor);
  require(known == nullptr || *known, "{} is an empty function", name);
  require(known != nullptr || !is_bounded(std::get<Unknown>(*factor)), "{} takes no bounds", name);
}

void check_transport(const Problem& problem) {
  const Model& model = problem.model;
  check_factor(model.diffusion_factor, "diffusion_factor");
  check_factor(model.time_factor, "time_factor");
  require(model.velocity.empty() || model.velocity.size() == problem.axes.size(),
          "velocity has {} entries, but the grid has {} axes", model.velocity.size(), problem.axes.size());
  for (const Constant& entry : model.velocity) check_constant(entry, "velocity");
  for (std::size_t a = 0; a < problem.axes.size() && model.diffusion_factor; ++a) {
    const Axis& axis = problem.axes[a];
    for (const Face& face : {axis.low, axis.high}) {
      const bool closed = face.kind == Boundary::neumann && has_zero_datum(face);
      const bool on_node =
          face.kind == Boundary::dirichlet && (!face.value || axis.centering == Centering::node);
      require(closed || on_node || face.kind == Boundary::periodic,
              "with a diffusion_factor, the faces of {} must be periodic, without flux, or Dirichlet faces "
              "on the outer samples",
              "xyz"[a]);
    }
  }
}

void check_times(const std::vector<double>& times, const std::optional<double>& start,
                 const std::string& name) {
  require(times.size() >= 2 || (times.size() == 1 && start && *start < times[0]),
          "{} has {} time{}; it needs at least 2, or an earlier start", name, times.size(),
          times.empty() ? "s" : "");
  require(!start || (*start <= times[0] && std::isfinite(times[0] - *start)),
          "{} starts at {}, but its first time is {}", name, start.value_or(0), times[0]);
  for (std::size_t n = 1; n < times.size(); ++n) {
    require(times[n] > times[n - 1] && std::isfinite(times[n] - times[0]),
            "the times of {} must increase, but t[{}] = {} follows {}", name, n, times[n], times[n - 1]);
  }
}

/// Those that an experiment and a species both have, but for the source.
template <class Scope>
void check_own_terms(const Scope& scope, const Sizes& frame, const std::string& name) {
  if (scope.diffusion) check_diffusion(*scope.diffusion, "the diffusion of " + name);
  if (scope.potential) check_coefficient(*scope.potential, {frame}, "the potential of " + name);
  if (scope.initial) check_coefficient(*scope.initial, {frame}, "the initial state of " + name);
}

void check_medium(const Problem& problem, const Sizes& frame, int refine) {
  if (const auto& field = problem.model.diffusion_field) {
    check_coefficient(*field, {frame}, "diffusion_field");
    require(!is_unknown(*field) || !is_bounded(std::get<Unknown>(*field)), "diffusion_field takes no bounds");
  }
  if (!problem.domain) return;
  check_values(*problem.domain, {frame}, "the domain");
  const Values& marks = problem.domain->values;
  require(std::ranges::none_of(marks, [](double mark) { return std::isnan(mark); }),
          "the domain has values that are NaN; mark the outside with zero");
  require(std::ranges::any_of(marks, [](double mark) { return mark != 0; }),
          "the domain is empty: it is zero everywhere");
  require(refine % 2 == 1, "refine is {}; it must be odd, since the walls of a domain lie between samples",
          refine);
  require(problem.model.velocity.empty() && problem.model.gradient == GradientInput::none,
          "a domain does not go with a velocity or a law of the gradient, whose differences would cross its "
          "walls");
}

void check_experiment(const Problem& problem, std::size_t entry, const Sizes& frame, void* stream) {
  const Experiment& experiment = problem.experiments[entry];
  const std::string name = entry_name(problem, entry);
  check_times(experiment.times, experiment.start, name);
  Sizes movie = frame;
  movie.insert(movie.begin(), experiment.times.size());
  const Sizes seen =
      experiment.observation ? make_observer(problem.axes, experiment.observation).shape : frame;
  Sizes seen_movie = seen;
  seen_movie.insert(seen_movie.begin(), experiment.times.size());
  require_positive(experiment.count_unit, "the unit of the counts of " + name);
  require(!experiment.count_unit || !experiment.noise,
          "{} has counts, whose noise follows from them; leave its noise out", name);
  for (const Array& replicate : experiment.data) {
    check_shape(replicate, {seen_movie}, "the data of " + name);
    if (replicate.view) check_view(replicate, "the data of " + name, stream);
  }
  if (experiment.weights) {
    check_values(*experiment.weights, {seen_movie, seen}, "the weights of " + name);
    require(
        std::ranges::all_of(experiment.weights->values, [](double w) { return w >= 0 && std::isfinite(w); }),
        "the weights of {} must be finite, and zero or positive", name);
  }
  require_positive(experiment.noise, "the noise of " + name);
  check_own_terms(experiment, frame, name);
  check_coefficient(source_of(problem, entry).term, {frame, movie}, "the source of " + name);
}

void check_pins(const std::vector<Pin>& pins) {
  require(pins.size() <= kMostPins, "there are {} pins; the limit is {}", pins.size(), kMostPins);
  for (const Pin& pin : pins) {
    require(std::isfinite(pin.u) && std::isfinite(pin.f), "the pin f({}) = {} is not finite", pin.u, pin.f);
    require(std::ranges::count(pins, pin.u, &Pin::u) == 1, "f({}) is pinned twice", pin.u);
  }
}

}  // namespace

void require_positive(const std::optional<double>& value, const std::string& name) {
  require(!value || (*value > 0 && std::isfinite(*value)), "{} is {}; it must be positive", name,
          value.value_or(0));
}

void check_bounds(const Unknown& bounds, const std::string& name) {
  require(bounds.lower < bounds.upper, "{} has the bounds {} and {}; the lower must be below the upper", name,
          bounds.lower, bounds.upper);
}

void check_constant(const Constant& constant, const std::string& name) {
  const auto* unknown = std::get_if<Unknown>(&constant);
  if (unknown != nullptr) check_bounds(*unknown, name);
  const double value = unknown != nullptr ? unknown->start.value_or(0) : std::get<double>(constant);
  require(std::isfinite(value), "{} is {}", name, value);
  require(unknown == nullptr || !unknown->start || (value >= unknown->lower && value <= unknown->upper),
          "{} starts at {}, outside its bounds", name, value);
}

void validate(const Problem& problem, const Discretisation& discretisation) {
  require(discretisation.order == 2 || discretisation.order == 4 || discretisation.order == 6,
          "order is {}; it must be 2, 4 or 6", discretisation.order);
  require(discretisation.refine >= 1 && discretisation.refine <= kFinestRefinement,
          "refine is {}; it must be from 1 to {}", discretisation.refine, kFinestRefinement);
  const int steps = discretisation.time_steps.value_or(1);
  require(steps >= 1 && steps <= static_cast<int>(kMostTimes), "time_steps is {}; it must be from 1 to {}",
          steps, kMostTimes);
  require(!problem.axes.empty() && problem.axes.size() <= 3, "the grid has {} axes; it needs 1, 2 or 3",
          problem.axes.size());

  Sizes frame;
  double nodes = 1;
  for (const Axis& axis : problem.axes) {
    check_axis(axis, "xyz"[frame.size()], discretisation.refine);
    frame.push_back(axis.size);
    nodes *= static_cast<double>(refined_size(axis, discretisation.refine));
  }
  require(nodes <= kLargestSlice, "the grid has {:.0f} nodes; the limit is {:.0f}", nodes, kLargestSlice);

  const Model& model = problem.model;
  check_diffusion(model.diffusion, "diffusion");
  check_coefficient(model.potential, {frame}, "potential");
  if (model.initial) check_coefficient(*model.initial, {frame}, "initial");
  check_pins(model.pins);
  if (model.known_law) check_known_law(*model.known_law, problem);
  check_transport(problem);
  check_medium(problem, frame, discretisation.refine);
  check_bounds(model.state, "the state");
  for (const Species& species : model.species) {
    check_own_terms(species, frame, species.name);
    check_bounds(species.state.value_or(Unknown{}), "the state of " + species.name);
  }
  if (model.known_part) check_known_part(*model.known_part, discretisation.refine);

  require(!problem.experiments.empty() && problem.experiments.size() <= kMostExperiments,
          "there are {} experiments; there must be from 1 to {}", problem.experiments.size(),
          kMostExperiments);
  validate_system(problem);
  std::size_t times = 0;
  for (std::size_t m = 0; m < problem.experiments.size(); ++m) {
    check_experiment(problem, m, frame, discretisation.stream);
    times += problem.experiments[m].times.size();
  }
  require(times <= kMostTimes, "the experiments have {} times in all; the limit is {}", times, kMostTimes);
}

}  // namespace pdeid
