// Bounds and pins hold in both solvers, and the constrained fits are the right ones.

#include <algorithm>

#include "truth.hpp"

namespace pdeid::test {
namespace {

class Constraints : public OnDevice {
 protected:
  /// The values stay in the box, and reach both its ends.
  static void expect_bound(const std::vector<double>& values, const Unknown& box, double rounding = 0) {
    const auto [lowest, highest] = std::ranges::minmax(values);
    EXPECT_GE(lowest, box.lower - rounding);
    EXPECT_LE(highest, box.upper + rounding);
    EXPECT_NEAR(highest - lowest, box.upper - box.lower, 1e-3);
  }

  static Recipe recipe() { return {.shape = {48}, .starts = {wave(0.45, 0.3, 3), wave(0.5, -0.3, 2)}}; }
  const Truth truth_{recipe()};
};
PDEID_ON_EACH_DEVICE(Constraints);

TEST_P(Constraints, HoldOnThePotentialAndTheSource) {
  constexpr Unknown kBox{.lower = -0.2, .upper = 0.3};
  for (const bool potential : {true, false}) {
    Recipe ingredients = recipe();
    (potential ? ingredients.potential : ingredients.source) = wave(0, 0.35, 4);
    Problem problem = Truth(ingredients).observed(0.005);
    (potential ? problem.model.potential : problem.model.source) = kBox;
    for (const Options& options : {defaults(), counted(300)}) {
      SCOPED_TRACE(name_of(options.method));
      const Estimates found = fit(problem, options).shared;
      expect_bound((potential ? found.potential : found.source).value().values, kBox);
    }
  }
}

TEST_P(Constraints, HoldOnTheInitialState) {
  constexpr Unknown kBox{.lower = 0.17, .upper = 0.73};
  Problem problem = truth_.observed(0.01);
  problem.experiments[0].initial = kBox;
  for (const Options& options : {defaults(), counted(300)}) {
    SCOPED_TRACE(name_of(options.method));
    const ExperimentResult found = fit(problem, options).experiments[0];
    expect_bound({found.state.values.begin(), found.state.values.begin() + 48}, kBox);
  }
}

TEST_P(Constraints, HoldOnTheState) {
  Problem problem = truth_.observed(0.01);
  problem.model.state = {.lower = 0.17, .upper = 0.97};
  for (const Options& options : {defaults(), counted(300)}) {
    SCOPED_TRACE(name_of(options.method));
    const Result result = fit(problem, options);
    expect_bound(result.experiments[0].state.values, problem.model.state);
    EXPECT_LT(truth_.law_error(result.network), 0.1);
  }
}

TEST_P(Constraints, HoldOnTheWeights) {
  const Problem problem = truth_.observed(0.01);
  for (Options options : {defaults(), counted(300)}) {
    SCOPED_TRACE(name_of(options.method));
    options.weights = {.lower = -0.05, .upper = 0.04};
    const Result result = fit(problem, options);
    expect_bound(result.network.layers.back().weights, options.weights, 1e-8);
    EXPECT_LT(truth_.law_error(result.network), 0.3);
  }
}

TEST_P(Constraints, PinsHoldEvenAgainstTheData) {
  Problem problem = truth_.observed(0.01);
  problem.model.pins = {{0, 0}, {0.5, 0.9}};
  for (const Method method : kMethods) {
    const Network law = fit(problem, defaults(method)).network;
    for (const Pin& pin : problem.model.pins) EXPECT_NEAR(law(pin.u), pin.f, 1e-6) << name_of(method);
  }
}

TEST_P(Constraints, ThatDoNotBindChangeNothing) {
  Recipe ingredients = recipe();
  ingredients.potential = wave(0, 0.35, 4);
  Problem free = Truth(ingredients).observed(0.005);
  free.model.potential = Unknown{};
  // Bounds on a field replace its mean of zero, so a pin has to say which part of it belongs to f.
  free.model.pins = {{0.5, ingredients.law(0.5)}};
  Problem boxed = free;
  boxed.model.diffusion = Unknown{.lower = 1e-4, .upper = 0.1};
  boxed.model.potential = Unknown{.lower = -5, .upper = 5};
  boxed.model.state = {.lower = -1, .upper = 2};
  for (const Options& options : {defaults(), counted(300)}) {
    SCOPED_TRACE(name_of(options.method));
    const Result wanted = fit(free, options);
    const Result found = fit(boxed, options);
    EXPECT_LT(relative_distance(found.reaction.f, wanted.reaction.f), 1e-3);
    EXPECT_LT(relative_distance(found.shared.potential->values, wanted.shared.potential->values), 1e-3);
    EXPECT_NEAR(*found.shared.diffusion / *wanted.shared.diffusion, 1, 1e-3);
  }
}

TEST_P(Constraints, OnTheDiffusionGiveTheFitWithItFixedThere) {
  for (const Unknown box : {Unknown{.upper = 0.0025}, Unknown{.lower = 0.0035}}) {
    const double bound = std::isfinite(box.upper) ? box.upper : box.lower;
    for (const Options& options : {defaults(), counted(1000)}) {
      SCOPED_TRACE(name_of(options.method));
      Problem problem = truth_.observed(0.01);
      const Result free = fit(problem, options);
      problem.model.diffusion = bound;
      const Result fixed = fit(problem, options);
      problem.model.diffusion = box;
      const Result bounded = fit(problem, options);
      EXPECT_NEAR(*bounded.shared.diffusion / bound, 1, 1e-6);
      EXPECT_LT(relative_distance(bounded.experiments[0].state.values, fixed.experiments[0].state.values) /
                    relative_distance(free.experiments[0].state.values, fixed.experiments[0].state.values),
                0.2);
    }
  }
}

/// The misfit of the simulator's states, which knows nothing of bounds.
double misfit_of(Problem problem, const Law& law, const std::vector<double>& source) {
  problem.model.source = Array{{source.size()}, source};
  const std::vector<double>& data = problem.experiments[0].data[0].values;
  return std::pow(relative_distance(simulate(problem, 0, law).values, data), 2);
}

// At a constrained minimum the misfit is level along a node that is free, and presses a held one on its
// bound.
TEST_P(Constraints, OnAFieldMeetTheOptimalityConditions) {
  constexpr Unknown kBox{.lower = -0.2, .upper = 0.2};
  const Truth truth({.shape = {24}, .starts = {wave(0.45, 0.3, 1)}, .source = wave(0, 0.3, 4)});
  Problem problem = truth.observed(0.001);
  problem.model.diffusion = truth.recipe.diffusion;
  problem.model.initial = Array{{24}, truth.sampled(truth.recipe.starts[0])};
  problem.model.source = kBox;
  Options options = defaults();
  options.discretisation.precision = Precision::float64;
  options.norms.source = FieldNorm::l2;
  options.gamma.source = 1e-3;
  options.beta = 1e4;
  options.noise_model = NoiseModel::constant;
  // A step of a small part of the uncertainty, at which a fit stops by default, is enough to fail this.
  options.tolerance = 0.002;
  const auto violation = [&] {
    const Result result = fit(problem, options);
    std::vector<double> source = result.shared.source->values;
    for (double& value : source) value = std::clamp(value, kBox.lower, kBox.upper);
    double held = 0;
    double wrong = 0;
    for (std::size_t i = 0; i < source.size(); ++i) {
      const auto moved = [&](double step) {
        std::vector<double> other = source;
        other[i] += step;
        return misfit_of(problem, result.network, other);
      };
      const double descent = moved(-1e-3) - moved(1e-3);
      const bool pressed = std::abs(source[i] - (descent > 0 ? kBox.upper : kBox.lower)) < 1e-3;
      (pressed ? held : wrong) += descent * descent;
    }
    return std::sqrt(wrong / held);
  };
  EXPECT_LT(violation(), 0.1);
  problem.model.source = Unknown{};
  EXPECT_LT(0.1, violation()) << "cutting off the free fit must not pass";
}

// With next to no weight on the equation, the minimum is the data cut off at the bounds. Clipping after a
// step in the state's metric, which couples the nodes, would end elsewhere.
TEST_P(Constraints, OnTheStateEndAtTheProjectionOfTheData) {
  Problem problem = truth_.observed(0.01);
  problem.model.diffusion = truth_.recipe.diffusion;
  problem.model.state = {.lower = 0.3, .upper = 0.8};
  Options options = counted(1500);
  options.beta = 1e-6;
  options.discretisation.precision = Precision::float64;
  std::vector<double> wanted = problem.experiments[0].data[0].values;
  for (double& value : wanted) value = std::clamp(value, 0.3, 0.8);
  EXPECT_LT(relative_distance(fit(problem, options).experiments[0].state.values, wanted), 1e-3);
}

TEST_P(Constraints, BoundsOnAFieldThatDoNotBindKeepItsMeanZero) {
  const Truth truth(
      {.shape = {48}, .starts = {wave(0.45, 0.3, 3), wave(0.5, -0.3, 2)}, .potential = wave(0, 0.35, 4)});
  Problem free = truth.observed(0.005);
  free.model.potential = Unknown{};
  Problem boxed = free;
  boxed.model.potential = Unknown{.lower = -5, .upper = 5};
  for (const Options& options : {defaults(), counted(300)})
    EXPECT_LT(relative_distance(fit(boxed, options).reaction.f, fit(free, options).reaction.f), 3e-3);
}

}  // namespace
}  // namespace pdeid::test
