// Data that a wrong law fits to their noise. The fit must find the right one, or not call itself sound.

#include <gmock/gmock.h>

#include <algorithm>

#include "truth.hpp"

namespace pdeid::test {
namespace {

using testing::HasSubstr;

using Verdicts = OnDevice;
PDEID_ON_EACH_DEVICE(Verdicts);

constexpr std::size_t kFrames = 21;

/// On the unit interval without flux, and over unit time, with D unknown.
Problem observed(std::vector<double> states, double noise, unsigned seed = 1) {
  const std::size_t nodes = states.size() / kFrames;
  Noise draw(seed);
  for (double& value : states) value += noise * draw();
  Problem problem{.axes = {{nodes, 0, 1, {Boundary::neumann}, {Boundary::neumann}}},
                  .experiments = {{.data = {Array{{kFrames, nodes}, std::move(states)}}}}};
  for (std::size_t n = 0; n < kFrames; ++n)
    problem.experiments[0].times.push_back(0.05 * static_cast<double>(n));
  return problem;
}

std::vector<double> sampled(std::size_t nodes, const std::function<double(double t, double x)>& state) {
  std::vector<double> states;
  for (std::size_t n = 0; n < kFrames; ++n) {
    for (std::size_t i = 0; i < nodes; ++i)
      states.push_back(
          state(0.05 * static_cast<double>(n), static_cast<double>(i) / static_cast<double>(nodes - 1)));
  }
  return states;
}

/// u_t = K(u)_xx + f(u) from a step, by explicit steps on a grid of 401 nodes.
std::vector<double> after_step(std::size_t nodes, const Law& potential, const Law& law) {
  constexpr std::size_t kSpacings = 400;
  constexpr int kSteps = 900;
  std::vector<double> u(kSpacings + 1, 0.0);
  std::fill_n(u.begin(), 124, 1.0);
  std::vector<double> k = u;
  std::vector<double> states;
  for (std::size_t n = 0; n < kFrames; ++n) {
    for (std::size_t i = 0; i <= kSpacings; i += kSpacings / (nodes - 1)) states.push_back(u[i]);
    for (int step = 0; step < kSteps; ++step) {
      std::ranges::transform(u, k.begin(), potential);
      for (std::size_t i = 0; i <= kSpacings; ++i) {
        const double bend = k[i == 0 ? 1 : i - 1] - 2 * k[i] + k[i == kSpacings ? i - 1 : i + 1];
        u[i] += 0.05 / kSteps * (bend * kSpacings * kSpacings + law(u[i]));
      }
    }
  }
  return states;
}

double law_error(const Network& found, const Law& law) {
  std::vector<double> values;
  std::vector<double> wanted;
  for (int k = 0; k <= 50; ++k) {
    values.push_back(found(0.02 * k));
    wanted.push_back(law(0.02 * k));
  }
  return relative_distance(values, wanted);
}

/// The share of the table's rows whose band holds the law of their inputs.
double coverage(const Reaction& table, const std::function<double(const double*)>& law,
                double highest = INFINITY) {
  double held = 0;
  double rows = 0;
  for (std::size_t row = 0; row < table.f.size() && table.u[row * table.inputs] <= highest; ++row, ++rows) {
    const double wanted = law(&table.u[row * table.inputs]);
    held += table.lower[row] <= wanted && wanted <= table.upper[row] ? 1 : 0;
  }
  return held / rows;
}

double fisher(double u) {
  return 10 * u * (1 - u);
}

/// Its front is little more than a spacing wide.
Problem steep_front() {
  return observed(after_step(41, [](double u) { return 0.001 * u; }, fisher), 0.005);
}

TEST_P(Verdicts, AFrontThatIsTooSteepForTheGridGetsAFinerOne) {
  const Result result = fit(steep_front(), defaults());
  EXPECT_EQ(result.summary.verdict, Verdict::sound) << result.summary.explanation;
  EXPECT_EQ(result.summary.settings.discretisation.refine, 3);
  EXPECT_NEAR(result.shared.diffusion.value(), 0.001, 5e-5);
  EXPECT_LT(law_error(result.network, fisher), 0.015);
}

TEST_P(Verdicts, AFrontThatIsTooSteepForThatTooIsNotVouchedFor) {
  const auto bistable = [](double u) { return 30 * u * (1 - u) * (u - 0.25); };
  const Result result =
      fit(observed(after_step(41, [](double u) { return 3e-4 * u; }, bistable), 0.002), defaults());
  EXPECT_NE(result.summary.verdict, Verdict::sound);
  EXPECT_FALSE(result.formula);
}

TEST_P(Verdicts, TheFirstFitStandsIfTheSecondFails) {
  Problem problem = steep_front();
  problem.model.source = Function{[](double, double x, double, double) {
    return std::abs(std::remainder(40 * x, 1)) < 1e-6 ? 0 : throw std::domain_error("between the samples");
  }};
  const Summary summary = fit(problem, defaults()).summary;
  EXPECT_TRUE(summary.converged);
  EXPECT_EQ(summary.verdict, Verdict::unchecked);
  EXPECT_THAT(summary.explanation, HasSubstr("too steep for the grid"));
}

TEST_P(Verdicts, TheSecondFitCanBeInterruptedAndResumed) {
  const Problem problem = steep_front();
  Options options = defaults();
  int fits = 0;
  const auto due = [&](const Progress& step) {
    fits += step.iteration == 1 ? 1 : 0;
    return fits == 2 && step.iteration == 3;
  };
  options.progress = [&](const Progress& step) {
    return due(step) ? throw std::range_error("enough") : true;
  };
  EXPECT_THROW(fit(problem, options), std::range_error);

  Checkpoint saved;
  fits = 0;
  options.progress = [&](const Progress& step) { return !due(step); };
  options.checkpoints.save = [&](const Checkpoint& checkpoint) { saved = checkpoint; };
  EXPECT_EQ(fit(problem, options).summary.stop_reason, StopReason::cancelled);
  options = defaults();
  options.checkpoints.resume = &saved;
  EXPECT_EQ(fit(problem, options).reaction.f, fit(problem, defaults()).reaction.f);
}

// A law that is steep at zero would let each node ahead of the front choose when that arrives.
TEST_P(Verdicts, TheLawOfAPorousMediumStaysSmooth) {
  const auto law = [](double u) { return 3 * u * (1 - u); };
  Problem problem = observed(after_step(81, [](double u) { return 0.015 * u * u; }, law), 0.01);
  problem.model.diffusion_factor = Unknown{};
  EXPECT_LT(law_error(fit(problem, defaults()).network, law), 0.06);
}

Array first_frame_of(const Problem& problem) {
  const Array& data = problem.experiments[0].data[0];
  return {{data.shape[1]},
          {data.values.begin(),
           data.values.begin() + std::ssize(data.values) / std::ssize(problem.experiments[0].times)}};
}

double allee(double u) {
  return 30 * u * (1 - u) * (u - 0.25);
}

TEST_P(Verdicts, AJumpInTheStartDoesNotBendTheLaw) {
  Problem problem = observed(after_step(81, [](double u) { return 0.01 * u; }, allee), 0.002);
  const Coefficient step = Function{[](double, double x, double, double) { return x < 0.309 ? 1.0 : 0.0; }};
  for (const auto& initial : {std::optional<Coefficient>(), std::optional(step)}) {
    problem.model.initial = initial;
    const Result result = fit(problem, defaults());
    EXPECT_EQ(result.summary.verdict, Verdict::sound);
    EXPECT_LT(law_error(result.network, allee), 0.015);
    const Array& state = result.experiments[0].state;
    ASSERT_EQ(state.shape, problem.experiments[0].data[0].shape);
    EXPECT_LT(relative_distance(state.values, problem.experiments[0].data[0].values), 0.005);
  }
}

Problem with_frames(Problem problem, const std::vector<std::size_t>& frames) {
  Experiment kept{.data = {Array{.shape = {frames.size(), problem.axes[0].size}}}};
  for (const std::size_t n : frames) {
    const auto frame = std::span(problem.experiments[0].data[0].values)
                           .subspan(n * problem.axes[0].size, problem.axes[0].size);
    kept.data[0].values.insert(kept.data[0].values.end(), frame.begin(), frame.end());
    kept.times.push_back(problem.experiments[0].times[n]);
  }
  problem.experiments = {kept};
  return problem;
}

Problem bistable_step() {
  return observed(after_step(81, [](double u) { return 0.01 * u; }, allee), 0.01);
}

// The later frames show one travelling front, which cannot tell D from the law.
TEST_P(Verdicts, TheOnlyTransientIsNotSkipped) {
  const Result result = fit(with_frames(bistable_step(), {0, 4, 8}), defaults());
  EXPECT_NEAR(result.shared.diffusion.value() / 0.01, 1, 0.6);
  EXPECT_NE(result.summary.verdict, Verdict::sound);
}

TEST_P(Verdicts, AJumpInTheWrongPlaceIsNotSound) {
  Problem problem = bistable_step();
  problem.model.initial = Function{[](double, double x, double, double) { return x < 0.4 ? 1.0 : 0.0; }};
  EXPECT_NE(fit(problem, defaults()).summary.verdict, Verdict::sound);
}

TEST_P(Verdicts, ASkippedFrameKeepsTheBoundsOfTheState) {
  Problem problem = bistable_step();
  problem.model.state = {0, 1};
  const auto [least, greatest] = std::ranges::minmax(fit(problem, defaults()).experiments[0].state.values);
  EXPECT_GE(least, 0);
  EXPECT_LE(greatest, 1);
}

TEST_P(Verdicts, AFitFromItsFirstFrameMayStopBeforeItHasABand) {
  Problem problem = with_frames(bistable_step(), {4, 8});
  problem.model.diffusion = 0.01;
  problem.model.initial = first_frame_of(problem);
  Options options = defaults();
  options.max_iterations = 2;
  EXPECT_EQ(fit(problem, options).summary.stop_reason, StopReason::iteration_limit);
}

TEST_P(Verdicts, APorousMediumMayStartFromItsFirstFrame) {
  const auto law = [](double u) { return 3 * u * (1 - u); };
  Problem problem = observed(after_step(81, [](double u) { return 0.015 * u * u; }, law), 0.01);
  problem.model.diffusion_factor = KnownFactor([](double u) { return u; });
  problem.model.initial = first_frame_of(problem);
  EXPECT_LT(law_error(fit(problem, defaults()).network, law), 0.025);
}

// Ahead of the front, the law would magnify that noise a thousandfold.
TEST_P(Verdicts, AFirstFrameIsNotTakenToBeFreeOfNoise) {
  const Truth truth({.law = fisher, .starts = {[](double x, double) { return std::exp(-x * x / 0.02); }}});
  Problem problem = truth.observed(0.01);
  problem.experiments[0].initial = first_frame_of(problem);
  const Result result = fit(problem, defaults());
  EXPECT_LT(truth.law_error(result.network), 0.015);
  EXPECT_TRUE(result.experiments[0].own.initial);
}

// The first descent ends at a fifth of D, where the law could not stand in for it.
TEST_P(Verdicts, TheBandIsMeasuredAtTheFinalDiffusion) {
  const std::vector<double> states = after_step(81, [](double u) { return 0.003 * u; }, allee);
  for (const unsigned seed : {1, 2, 3, 4}) {
    const Interval found = fit(observed(states, 0.01, seed), defaults()).shared.diffusion_interval.value();
    // Fits of exact data at given D put the 95% interval at about a sixth to either side.
    EXPECT_GT(found.upper - found.lower, 0.2 * 0.003);
    EXPECT_NEAR((found.lower + found.upper) / 2, 0.003, 0.75 * (found.upper - found.lower));
  }
}

TEST_P(Verdicts, ASteepFrontThatDoesNoHarmKeepsItsGrid) {
  const auto law = [](double u) { return 3 * u * (1 - u); };
  Problem problem = observed(after_step(81, [](double u) { return 0.05 / 3 * u * u * u; }, law), 0.01);
  problem.model.diffusion_factor = KnownFactor([](double u) { return u * u; });
  const Result result = fit(problem, defaults());
  EXPECT_EQ(result.summary.verdict, Verdict::sound);
  EXPECT_EQ(result.summary.settings.discretisation.refine, 1);
  EXPECT_LT(law_error(result.network, law), 0.025);
}

void expect_either_may_stand_in(const Result& result, double diffusion) {
  EXPECT_EQ(result.summary.verdict, Verdict::undetermined);
  EXPECT_THAT(result.summary.explanation, HasSubstr("cannot tell the diffusion from the law"));
  EXPECT_LT(result.shared.diffusion_interval.value().lower, diffusion);
  EXPECT_GT(result.shared.diffusion_interval.value().upper, diffusion);
}

// Nagumo's front, whose u_xx is a cubic in u.
TEST_P(Verdicts, OneTravellingFrontNeedsItsDiffusion) {
  const auto law = [](double u) { return 20 * u * (1 - u) * (u - 0.1); };
  const auto front = [](double t, double x) {
    return 1 / (1 + std::exp((x - 0.3 - 0.4 * std::sqrt(0.08) * t) / std::sqrt(2e-4)));
  };
  Problem problem = observed(sampled(161, front), 0.005);
  const Result result = fit(problem, defaults());
  expect_either_may_stand_in(result, 0.002);
  EXPECT_GT(coverage(result.reaction, [&](const double* u) { return law(*u); }), 0.9);

  problem.model.diffusion = 0.002;
  const Result given = fit(problem, defaults());
  EXPECT_EQ(given.summary.verdict, Verdict::sound);
  EXPECT_LT(law_error(given.network, law), 0.02);
}

TEST_P(Verdicts, OneWaveLeavesALawOfTheGradientOpen) {
  const auto law = [](const double* x) { return -0.5 * x[0] - 0.3 * x[1]; };
  const SystemTruth truth([&](std::span<const double> x, std::span<double> f) { f[0] = law(x.data()); },
                          {0.01}, {wave(0, 1, 2)}, true);
  const Result result = fit(truth.observed(0.002), defaults());
  expect_either_may_stand_in(result, 0.01);
  EXPECT_GT(coverage(result.reaction, law), 0.9);
}

TEST_P(Verdicts, DataAtOnePlaceDetermineNoLaw) {
  const Truth truth;
  Array one_node{{96}, std::vector(96, 0.0)};
  one_node.values[40] = 1;
  Problem masked = truth.observed(0.01);
  Problem walled = masked;
  masked.experiments[0].weights = walled.domain = one_node;
  for (const Problem& problem : {masked, walled}) {
    const Result result = fit(problem, defaults());
    EXPECT_EQ(result.summary.verdict, Verdict::undetermined);
    EXPECT_THAT(result.summary.explanation, HasSubstr("fewer than five places"));
    // The state that is not seen may stray, and take the table far beyond the true state's values.
    EXPECT_GT(coverage(result.reaction, [&](const double* u) { return truth.recipe.law(*u); }, 1), 0.9);
  }
}

}  // namespace
}  // namespace pdeid::test
