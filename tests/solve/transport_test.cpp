// A factor in time, a diffusion that depends on u or x, walls, advection and a law of known form, through the
// public API.

#include <gmock/gmock.h>

#include "truth.hpp"

namespace pdeid::test {
namespace {

using Transport = OnDevice;
PDEID_ON_EACH_DEVICE(Transport);

double delay(double t) {
  return 0.4 + 1.2 * t;
}

/// A factor on both terms only changes the clock, so the truth's frames are those of other times.
Problem delayed(const Truth& truth, double noise) {
  Problem problem = truth.observed(noise);
  for (double& time : problem.experiments[0].times) time = (std::sqrt(0.16 + 2.4 * time) - 0.4) / 1.2;
  return problem;
}

TEST_P(Transport, AFactorInTimeIsLearnt) {
  const Truth truth;
  Problem problem = delayed(truth, 0.003);
  problem.model.time_factor = Unknown{};
  for (const Options& options : {defaults(), counted(2000)}) {
    const Result result = fit(problem, options);
    const Network& factor = result.time_factor.value().network;
    const double mean = factor(0.5);
    for (const double t : {0.1, 0.3, 0.7, 0.9}) EXPECT_NEAR(factor(t) / mean, delay(t), 0.04) << t;
    EXPECT_LT(truth.law_error([&](double u) { return mean * result.network(u); }), 0.03);
  }
}

TEST_P(Transport, ASimulationFollowsAKnownFactorInTime) {
  const Truth truth;
  Problem problem = delayed(truth, 0);
  problem.model = {.diffusion = truth.recipe.diffusion,
                   .initial = Array{{96}, truth.sampled(truth.recipe.starts[0])},
                   .time_factor = delay};
  const Array state = simulate(problem, 0, truth.recipe.law, defaults().discretisation);
  EXPECT_LT(relative_distance(state.values, truth.states[0].values), 1e-4);
}

// u = (c - x² / 6) / (1 + t) with c = 2 (1 + t)^(2/3) solves
// u_t = (u u_x)_x, and here it is carried along at the velocity 0.3.
TEST_P(Transport, ASimulationFollowsBarenblattsSolutionAsItDrifts) {
  const Function exact{[](double t, double x, double /*y*/, double /*z*/) {
                         return (2 * std::pow(1 + t, 2.0 / 3) - std::pow(x - 0.3 * t, 2) / 6) / (1 + t);
                       },
                       true};
  const Face face{Boundary::dirichlet, exact};
  const Problem problem{.axes = {{41, -2, 2, face, face}},
                        .model = {.diffusion = 1.0,
                                  .initial = Function{exact.evaluate},
                                  .diffusion_factor = [](double u) { return u; },
                                  .velocity = {0.3}},
                        .experiments = {{.times = {0, 1}}}};
  const Array state = simulate(problem, 0, [](double) { return 0.0; }, defaults().discretisation);
  for (int i = 0; i < 41; ++i)
    EXPECT_NEAR(state.values[41 + i], exact.evaluate(1, 0.1 * i - 2, 0, 0), 1e-5) << i;
}

KnownLaw logistic(bool corrected) {
  return {.constants = {Unknown{.start = 1}, Unknown{.start = 2}},
          .evaluate = [](double u, std::span<const double> c) { return c[0] * u * (1 - u / c[1]); },
          .corrected = corrected};
}

TEST_P(Transport, AKnownLawGetsItsConstants) {
  const Truth truth({.law = [](double u) { return 3 * u * (1 - u / 1.2); }});
  Problem problem = truth.observed(0.01);
  problem.model.known_law = logistic(false);
  for (const Options& options : {defaults(), counted(1500)}) {
    const Result result = fit(problem, options);
    EXPECT_NEAR(result.shared.law_constants.at(0).value, 3, 0.06);
    EXPECT_NEAR(result.shared.law_constants.at(1).value, 1.2, 0.012);
    EXPECT_LT(truth.law_error(result.network), 0.01);
  }
  const Interval rate = fit(problem, defaults()).shared.law_constants[0].interval.value();
  EXPECT_THAT(rate.upper - rate.lower, testing::AllOf(testing::Gt(0.005), testing::Lt(0.1)));
}

TEST_P(Transport, TheNetworkCorrectsAKnownLawOnlyIfAsked) {
  const Truth truth({.law = [](double u) { return 3 * u * (1 - u) + 0.15 * std::sin(12 * u); }});
  Problem problem = truth.observed(0.002);
  problem.model.known_law = logistic(false);
  const Summary alone = fit(problem, defaults()).summary;
  EXPECT_EQ(alone.verdict, Verdict::model_mismatch) << alone.explanation;
  problem.model.known_law = logistic(true);
  const Result result = fit(problem, defaults());
  EXPECT_EQ(result.summary.verdict, Verdict::sound) << result.summary.explanation;
  EXPECT_LT(truth.law_error(result.network), 0.015);
}

TEST_P(Transport, AFactorInTimeLeavesThePotentialItsGauge) {
  const Truth truth(
      {.shape = {48}, .starts = {wave(0.45, 0.3, 3), wave(0.5, -0.3, 2)}, .potential = wave(0, 0.35, 4)});
  Problem problem = truth.observed(0.005);
  problem.model = {.potential = Unknown{}, .time_factor = [](double) { return 1.0; }};
  EXPECT_LT(truth.law_error(fit(problem, defaults()).network), 0.02);
}

TEST_P(Transport, TheScaleOfAKnownFactorGoesIntoTheDiffusion) {
  const Truth truth;
  Problem problem = truth.observed(0.005);
  problem.model.diffusion_factor = [](double) { return 1e6; };
  const Result result = fit(problem, defaults());
  EXPECT_NEAR(result.shared.diffusion.value() * 1e6 / truth.recipe.diffusion, 1, 0.02);
  EXPECT_LT(result.summary.operator_applications, 1000);
}

TEST(BadTransport, NamesTheCause) {
  const auto expect_refused = [](const char* cause, const std::function<void(Problem&)>& spoil) {
    Problem problem = Truth({.shape = {24}, .frames = 5}).observed(0.01);
    spoil(problem);
    EXPECT_THAT([&] { fit(problem); }, testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
  };
  expect_refused("velocity has 2 entries", [](Problem& p) { p.model.velocity = {1.0, 2.0}; });
  expect_refused("must be zero or positive",
                 [](Problem& p) { p.model.time_factor = [](double t) { return 0.5 - t; }; });
  expect_refused("zero or negative",
                 [](Problem& p) { p.model.diffusion_factor = [](double u) { return -1 - u * u; }; });
  expect_refused("the faces of x", [](Problem& p) {
    p.model.diffusion_factor = Unknown{};
    p.axes[0].low.value = 1.0;
  });
  expect_refused("must be unknown",
                 [](Problem& p) { p.model = {.diffusion = 0.003, .time_factor = Unknown{}}; });
  expect_refused("needs a start", [](Problem& p) {
    p.model.known_law = logistic(false);
    p.model.known_law->constants[0] = Unknown{};
  });
}

// A constant flux crosses b = (1 + x)² where u = 1 / (1 + x).
TEST_P(Transport, ASimulationSettlesOnTheSteadyStateOfAKnownMedium) {
  const Problem problem{.axes = {{33, 0, 1, {Boundary::dirichlet, 1.0}, {Boundary::dirichlet, 0.5}}},
                        .model = {.diffusion = 0.5,
                                  .initial = 0.75,
                                  .diffusion_field = Function{[](double, double x, double, double) {
                                    return (1 + x) * (1 + x);
                                  }}},
                        .experiments = {{.times = {0, 2}}}};
  const Array state = simulate(problem, 0, [](double) { return 0.0; }, defaults().discretisation);
  for (int i = 0; i < 33; ++i) EXPECT_NEAR(state.values[33 + i], 1 / (1 + i / 32.0), 1e-5) << i;
}

/// The truth's box as a domain in a longer one, whose other nodes hold this.
Problem walled(const Truth& truth, double outside) {
  constexpr std::size_t kBefore = 7;
  constexpr std::size_t kAfter = 18;
  Problem problem = truth.observed(0.005);
  Axis& axis = problem.axes[0];
  const std::size_t inner = axis.size;
  const auto widened = [&](const std::vector<double>& values, double fill) {
    std::vector<double> wide;
    for (auto row = values.begin(); row != values.end(); row += static_cast<std::ptrdiff_t>(inner)) {
      wide.insert(wide.end(), kBefore, fill);
      std::copy_n(row, inner, std::back_inserter(wide));
      wide.insert(wide.end(), kAfter, fill);
    }
    return wide;
  };
  axis.size += kBefore + kAfter;
  axis.last = axis.first + static_cast<double>(axis.size - 1) / static_cast<double>(inner);
  Array& data = problem.experiments[0].data[0];
  data = {{data.shape[0], axis.size}, widened(data.values, outside)};
  problem.domain = {{axis.size}, widened(std::vector(inner, 1.0), 0)};
  return problem;
}

TEST_P(Transport, WallsActAsFacesWithoutFluxWhateverLiesBeyondThem) {
  const Truth truth;
  for (const Method method : kMethods) {
    const Result result = fit(walled(truth, 1e6), defaults(method));
    EXPECT_LT(truth.law_error(result.network), 0.015) << name_of(method);
    EXPECT_LT(truth.diffusion_error(result), 0.02) << name_of(method);
    EXPECT_EQ(result.experiments[0].state.values.back(), 0);
    EXPECT_EQ(result.reaction.f, fit(walled(truth, std::nan("")), defaults(method)).reaction.f);
  }
}

TEST_P(Transport, ASimulationInADomainHoldsInEitherPrecision) {
  const Truth truth;
  Problem problem = walled(truth, 0);
  problem.model.diffusion = truth.recipe.diffusion;
  problem.model.initial =
      Function{[&](double, double x, double, double) { return truth.recipe.starts[0](x - 7.0 / 96, 0); }};
  for (const Precision precision : {Precision::float32, Precision::float64}) {
    Discretisation discretisation = defaults().discretisation;
    discretisation.precision = precision;
    std::vector<double> state = simulate(problem, 0, truth.recipe.law, discretisation).values;
    std::erase(state, 0.0);
    EXPECT_LT(relative_distance(state, truth.states[0].values), 3e-4);
  }
}

TEST_P(Transport, BadMediaAndDomainsAreRefusedByName) {
  const Truth truth;
  const std::vector<std::pair<std::function<void(Problem&)>, const char*>> cases{
      {[](Problem& p) { std::ranges::fill(p.domain->values, 0); }, "the domain is empty"},
      {[](Problem& p) { p.domain = Array{{2}, {1, 1}}; }, "the domain has the shape (2)"},
      {[](Problem& p) { p.model.velocity = {1.0}; }, "does not go with a velocity"},
      {[](Problem& p) { p.model.diffusion_field = -1.0; }, "diffusion_field has the value -1"},
      {[](Problem& p) { p.model = {.diffusion = 1.0, .diffusion_field = Unknown{}}; }, "must be unknown"}};
  for (const auto& [spoil, message] : cases) {
    Problem problem = walled(truth, 0);
    spoil(problem);
    EXPECT_THAT([&] { fit(problem, defaults()); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(message)));
  }
}

}  // namespace
}  // namespace pdeid::test
