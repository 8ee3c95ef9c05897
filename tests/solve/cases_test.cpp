// The default method on default settings, on problems that are each hard in one way.

#include <gmock/gmock.h>

#include <algorithm>
#include <limits>

#include "truth.hpp"

namespace pdeid::test {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

class Defaults : public OnDevice {
 protected:
  static Result expect_recovered(const Truth& truth, const Problem& problem, double law, double diffusion) {
    Result result = fit(problem, defaults());
    EXPECT_TRUE(result.summary.converged) << result.summary.explanation;
    EXPECT_EQ(result.summary.verdict, Verdict::sound) << result.summary.explanation;
    EXPECT_LT(truth.law_error(result.network), law);
    EXPECT_LT(truth.diffusion_error(result), diffusion);
    return result;
  }

  static Problem spoilt(const Truth& truth, double noise, const std::function<void(double&, Noise&)>& spoil) {
    Problem problem = truth.observed(noise);
    Noise draw(9);
    for (double& value : problem.experiments[0].data[0].values) spoil(value, draw);
    return problem;
  }
};
PDEID_ON_EACH_DEVICE(Defaults);

TEST_P(Defaults, NoisyData) {
  const Truth truth;
  const Result result = expect_recovered(truth, truth.observed(0.005), 0.008, 0.015);
  EXPECT_LT(truth.state_error(result), 0.0015);
  EXPECT_NEAR(result.summary.noise, 0.005, 0.0003);
  EXPECT_LE(result.summary.operator_applications, 800);
}

TEST_P(Defaults, ExactData) {
  const Truth truth;
  expect_recovered(truth, truth.observed(0), 5e-4, 1e-3);
}

TEST_P(Defaults, FewFramesWithGapsInTwoDimensions) {
  const Truth truth({.shape = {40, 29}, .frames = 6, .law = [](double u) { return std::sin(5 * u); }});
  const auto drop = [](double& value, Noise& draw) { value = draw.uniform() < 0.6 ? kNan : value; };
  expect_recovered(truth, spoilt(truth, 0.005, drop), 0.03, 0.1);
}

TEST_P(Defaults, HeavyNoiseDoesNotCollapseTheDiffusion) {
  const Truth truth;
  expect_recovered(truth, truth.observed(0.06), 0.1, 0.25);
}

TEST_P(Defaults, NoiseThatGrowsWithTheState) {
  const Truth truth;
  const auto scale = [](double& value, Noise& draw) { value *= 1 + 0.1 * draw(); };
  const Result result = expect_recovered(truth, spoilt(truth, 0, scale), 0.05, 0.12);
  EXPECT_NE(result.summary.settings.noise_model, NoiseModel::constant);
}

TEST_P(Defaults, Outliers) {
  const Truth truth;
  const auto junk = [](double& value, Noise& draw) {
    value = draw.uniform() < 0.05 ? 20 * draw.uniform() : value;
  };
  const Result result = expect_recovered(truth, spoilt(truth, 0.005, junk), 0.01, 0.02);
  EXPECT_NEAR(result.summary.outlier_share, 0.05, 0.015);
}

TEST_P(Defaults, CountsOnAnEmptyBackground) {
  const Truth truth({.law = [](double u) { return 4 * u * (1 - u); },
                     .starts = {[](double x, double /*y*/) { return 0.8 * std::exp(-100 * x * x); }}});
  const auto count = [](double& value, Noise& draw) {
    value = std::max(std::round(1000 * value + std::sqrt(1000 * std::abs(value)) * draw()), 0.0) / 1000;
  };
  EXPECT_GT(expect_recovered(truth, spoilt(truth, 0, count), 0.03, 0.08).summary.noise, 0.005);
}

TEST_P(Defaults, ABlankControlExperiment) {
  const Truth truth;
  Problem problem = truth.observed(0.005);
  problem.experiments.push_back(truth.observed(0).experiments[0]);
  std::ranges::fill(problem.experiments[1].data[0].values, 0.0);
  EXPECT_THAT(expect_recovered(truth, problem, 0.008, 0.015).summary.warnings, testing::IsEmpty());
}

TEST_P(Defaults, NoFirstFrame) {
  const Truth truth;
  Problem problem = truth.observed(0.005);
  std::fill_n(problem.experiments[0].data[0].values.begin(), 96, kNan);
  expect_recovered(truth, problem, 0.01, 0.02);
}

TEST_P(Defaults, StiffReaction) {
  const Truth truth(
      {.frames = 41, .diffusion = 0.04, .law = [](double u) { return 150 * u * (1 - u) * (u - 0.45); }});
  expect_recovered(truth, truth.observed(0.005), 0.025, 0.025);
}

TEST_P(Defaults, StepThatFadesBeforeTheSecondFrame) {
  const Truth truth({.frames = 11,
                     .diffusion = 0.2,
                     .law = [](double u) { return 3 * u * (1 - u); },
                     .starts = {[](double x, double /*y*/) { return x < 0.25 ? 1.0 : 0.0; }}});
  expect_recovered(truth, truth.observed(0.002), 0.01, 0.01);
}

TEST_P(Defaults, CroppedView) {
  const Truth truth;
  Problem problem = truth.observed(0.003);
  Array& data = problem.experiments[0].data[0];
  Array view{.shape = {21, 50}};
  for (std::size_t i = 0; i < data.values.size(); ++i) {
    if (i % 96 >= 20 && i % 96 < 70) view.values.push_back(data.values[i]);
  }
  data = view;
  const Face open{.kind = Boundary::dirichlet};
  problem.axes = {{.size = 50, .first = 20.5 / 96, .last = 69.5 / 96, .low = open, .high = open}};
  expect_recovered(truth, problem, 0.03, 0.04);
}

TEST_P(Defaults, NarrowFeatureWidensTheNetwork) {
  const Truth truth({.frames = 61, .law = [](double u) {
                       return 2 * u * (1 - u) + 0.4 * std::exp(-std::pow((u - 0.6) / 0.025, 2));
                     }});
  const Result result = expect_recovered(truth, truth.observed(0.0003), 0.02, 0.01);
  EXPECT_GT(result.summary.settings.network.back().width, 32);
}

TEST_P(Defaults, SharedPotentialAndSourceInTheirGauge) {
  const auto wave = [](double height, double shift) {
    return [=](double x, double /*y*/) { return shift + height * std::cos(3 * pi * x); };
  };
  const Truth truth({.frames = 41,
                     .diffusion = 0.01,
                     .law = [](double u) { return std::tanh(2 * u) - u * u * u; },
                     .starts = {wave(1, 0.5), wave(-1, -0.5), wave(0.5, 0)},
                     .potential = [](double x, double /*y*/) { return std::cos(2 * pi * x); },
                     .source = [](double x, double /*y*/) { return 0.5 * std::cos(5 * pi * x); }});
  Problem problem = truth.observed(0.005);
  problem.model.potential = problem.model.source = Unknown{};
  const Result result = expect_recovered(truth, problem, 0.02, 0.01);
  EXPECT_LT(relative_distance(result.shared.potential->values, truth.sampled(truth.recipe.potential)), 0.03);
  EXPECT_LT(relative_distance(result.shared.source->values, truth.sampled(truth.recipe.source)), 0.03);
}

TEST_P(Defaults, UnitsAndOffsetChangeNothing) {
  const Truth truth;
  const Result plain = fit(truth.observed(0.01), defaults());
  for (const double scale : {1e6, 1e-6}) {
    Problem problem = truth.observed(0.01);
    problem.axes[0].first /= scale;
    problem.axes[0].last /= scale;
    for (double& time : problem.experiments[0].times) time = (time + 5) * scale;
    for (double& value : problem.experiments[0].data[0].values) value = (value + 300) * scale;
    const Result moved = fit(problem, defaults());
    for (const double u : truth.probes())
      EXPECT_NEAR(moved.network((u + 300) * scale), plain.network(u), 5e-4);
    EXPECT_NEAR(*moved.shared.diffusion * std::pow(scale, 3) / *plain.shared.diffusion, 1, 1e-3);
  }
}

TEST_P(Defaults, WorkHardlyGrowsWithTheGrid) {
  const auto applications = [](std::size_t size) {
    return fit(Truth({.shape = {size}}).observed(0.01), defaults()).summary.operator_applications;
  };
  EXPECT_LT(2 * applications(256), 3 * applications(64));
}

TEST_P(Defaults, RunsRepeatBitForBit) {
  const Problem problem = Truth().observed(0.01);
  EXPECT_EQ(fit(problem, defaults()).reaction.f, fit(problem, defaults()).reaction.f);
}

TEST_P(Defaults, RefusesDataThatDetermineNoLaw) {
  const Truth truth;
  const auto expect_refused = [&](const char* cause,
                                  const std::function<double(std::size_t, Noise&)>& sample) {
    Problem problem = truth.observed(0);
    Noise draw(3);
    std::vector<double>& values = problem.experiments[0].data[0].values;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = sample(i, draw);
    EXPECT_THAT([&] { fit(problem, defaults()); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
  };
  expect_refused("constant", [](std::size_t /*i*/, Noise& /*draw*/) { return 7.0; });
  expect_refused("noise around", [](std::size_t /*i*/, Noise& draw) { return 7 + draw(); });
  expect_refused("steady state",
                 [&](std::size_t i, Noise& draw) { return truth.states[0].values[i % 96] + 0.01 * draw(); });
  expect_refused("no samples", [](std::size_t /*i*/, Noise& /*draw*/) { return kNan; });
}

TEST_P(Defaults, SmoothNoiseIsUndetermined) {
  double last = 0;
  const auto smooth_noise = [&](double& value, Noise& draw) { value = last = 0.8 * last + draw(); };
  const Summary summary = fit(spoilt(Truth(), 0, smooth_noise), defaults()).summary;
  EXPECT_FALSE(summary.converged);
  EXPECT_EQ(summary.verdict, Verdict::undetermined);
}

TEST_P(Defaults, SaysWhenTheModelDoesNotFit) {
  Problem wrong_boundary = Truth().observed(0.005);
  wrong_boundary.axes[0].low = wrong_boundary.axes[0].high = {.kind = Boundary::dirichlet, .value = 0.0};
  const Problem missing_source =
      Truth({.source = [](double x, double /*y*/) { return 0.3 * std::cos(4 * pi * x); }}).observed(0.005);
  for (const Problem& problem : {wrong_boundary, missing_source}) {
    const Summary summary = fit(problem, defaults()).summary;
    EXPECT_EQ(summary.verdict, Verdict::model_mismatch);
    EXPECT_THAT(summary.explanation, testing::HasSubstr("times the noise"));
  }
}

}  // namespace
}  // namespace pdeid::test
