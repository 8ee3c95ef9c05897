// Data that stay in the caller's memory, and large problems: their statistics, their memory and their work.

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <utility>

#include "pdeid/bench.hpp"
#include "pdeid/error.hpp"
#include "truth.hpp"

namespace pdeid::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Strides = std::array<std::ptrdiff_t, 3>;

/// A view of a copy of a (t, x, y) array, with infinities in whatever the strides skip.
template <class Real>
Array laid_out(const Array& array, const Strides& strides) {
  Strides sizes{};
  std::ranges::copy(array.shape, sizes.begin());
  std::ptrdiff_t origin = 0;
  std::ptrdiff_t span = 1;
  for (int a = 0; a < 3; ++a) {
    origin += std::max<std::ptrdiff_t>(-strides[a], 0) * (sizes[a] - 1);
    span += std::abs(strides[a]) * (sizes[a] - 1);
  }
  const auto memory = std::make_shared<std::vector<Real>>(span, HUGE_VALF);
  auto value = array.values.begin();
  for (int n = 0; n < sizes[0]; ++n) {
    for (int i = 0; i < sizes[1]; ++i) {
      for (int j = 0; j < sizes[2]; ++j)
        memory->at(origin + n * strides[0] + i * strides[1] + j * strides[2]) = static_cast<Real>(*value++);
    }
  }
  return {.shape = array.shape,
          .view = View{.data = memory->data() + origin,
                       .element = sizeof(Real) == 4 ? Element::float32 : Element::float64,
                       .strides = {strides.begin(), strides.end()},
                       .owner = memory}};
}

/// On 5 × 37 × 35 samples that float32 holds exactly, with a gap.
Problem small_problem() {
  Problem problem = Truth({.shape = {37, 35}, .frames = 5}).observed(0.01);
  std::vector<double>& values = problem.experiments[0].data[0].values;
  for (double& value : values) value = std::round(value * 65536) / 65536;
  values[1500] = std::nan("");
  return problem;
}

Options few_steps() {
  return {.method = Method::landweber, .max_iterations = 2};
}

void expect_identical(const Result& found, const Result& wanted) {
  EXPECT_EQ(found.reaction.f, wanted.reaction.f);
  EXPECT_EQ(found.experiments[0].state.values, wanted.experiments[0].state.values);
  EXPECT_EQ(found.experiments[0].misfit, wanted.experiments[0].misfit);
}

TEST(Views, AnyLayoutGivesTheResultOfThePlainArray) {
  Problem problem = small_problem();
  const Result wanted = fit(problem, few_steps());
  const Array plain = problem.experiments[0].data[0];
  Array& data = problem.experiments[0].data[0];
  for (const Strides& strides :
       {Strides{1295, 35, 1}, {1, 5, 185}, {1295, 1, 37}, {-3000, 80, -2}, {-37, -1, 200}}) {
    SCOPED_TRACE(testing::PrintToString(strides));
    data = laid_out<float>(plain, strides);
    expect_identical(fit(problem, few_steps()), wanted);
    data = laid_out<double>(plain, strides);
    expect_identical(fit(problem, few_steps()), wanted);
  }
  data = {.shape = plain.shape, .view = View{.data = plain.values.data()}};
  expect_identical(fit(problem, few_steps()), wanted);
}

TEST(Views, MixWithPlainReplicates) {
  Problem problem = small_problem();
  std::vector<Array>& data = problem.experiments[0].data;
  data.push_back(Truth({.shape = {37, 35}, .frames = 5}).observed(0.01, 2).experiments[0].data[0]);
  const Result wanted = fit(problem, few_steps());
  data[0] = laid_out<float>(data[0], {1, 5, 185});
  expect_identical(fit(problem, few_steps()), wanted);
}

TEST(Views, GiveASimulationItsFaces) {
  Problem problem = small_problem();
  problem.axes[0].low.kind = Boundary::dirichlet;
  problem.axes[0].centering = Centering::node;
  problem.model.diffusion = 0.003;
  problem.model.initial = 0.4;
  const auto run = [&] { return simulate(problem, 0, Recipe().law, {.time_steps = 4}).values; };
  const std::vector<double> wanted = run();
  problem.experiments[0].data[0] = laid_out<float>(problem.experiments[0].data[0], {1, 5, 185});
  EXPECT_EQ(run(), wanted);
}

TEST(Views, CountForTheMemoryThatTheyTake) {
  Problem problem = small_problem();
  const std::int64_t plain = check(problem);
  problem.experiments[0].data[0] = laid_out<float>(problem.experiments[0].data[0], {1, 5, 185});
  EXPECT_EQ(plain - check(problem), 4 * 5 * 37 * 35);
}

TEST(Views, BadOnesAreRefusedWithTheCause) {
  Problem sound = small_problem();
  const Array plain = sound.experiments[0].data[0];
  const Array viewed = sound.experiments[0].data[0] = laid_out<double>(plain, {1, 5, 185});
  const auto expect_refused = [&](const char* cause, const std::function<void(Experiment&, View&)>& spoil) {
    Problem problem = sound;
    spoil(problem.experiments[0], *problem.experiments[0].data[0].view);
    EXPECT_THAT([&] { check(problem); }, ThrowsMessage<InputError>(HasSubstr(cause)));
  };
  expect_refused("null pointer", [](Experiment&, View& view) { view.data = nullptr; });
  expect_refused("2 strides for 3 axes", [](Experiment&, View& view) { view.strides.pop_back(); });
  expect_refused("beyond any memory", [](Experiment&, View& view) { view.strides[1] = PTRDIFF_MIN; });
  expect_refused("not aligned",
                 [](Experiment&, View& view) { view.data = static_cast<const char*>(view.data) + 4; });
  expect_refused("cannot be read from a GPU", [](Experiment&, View& view) { view.memory = Memory::cuda; });
  expect_refused("one or the other", [&](Experiment& e, View&) { e.data[0].values = plain.values; });
  expect_refused("grid needs (5, 37, 35)", [](Experiment& e, View&) { e.data[0].shape[2] = 34; });
  expect_refused("weights of experiment 0 has a view", [&](Experiment& e, View&) { e.weights = viewed; });
  expect_refused("source of experiment 0 has a view", [&](Experiment& e, View&) { e.source = viewed; });
  expect_refused("infinite", [&](Experiment& e, View&) {
    e.data[0] = laid_out<float>(plain, {2590, 70, 2});
    e.data[0].view->strides[2] = 1;
  });
}

constexpr std::size_t kSide = 96;
constexpr std::size_t kLongFrames = 120;

/// By default over a million samples of `value(t, x, y)`.
Problem large_problem(const std::function<double(double, double, double)>& value, std::size_t side = kSide) {
  const Axis axis{.size = side, .first = 0, .last = 1};
  Problem problem{.axes = {axis, axis}, .experiments = {{.data = {{.shape = {kLongFrames, side, side}}}}}};
  const auto last = static_cast<int>(side) - 1;
  Experiment& experiment = problem.experiments[0];
  for (int n = 0; n < int{kLongFrames}; ++n) {
    const double t = experiment.times.emplace_back(n / (kLongFrames - 1.0));
    for (int i = 0; i <= last; ++i) {
      for (int j = 0; j <= last; ++j)
        experiment.data[0].values.push_back(value(t, 1.0 * i / last, 1.0 * j / last));
    }
  }
  return problem;
}

/// It solves u_t = 0.002 Δu + 1 - u.
double relaxing(double t, double x, double y) {
  const auto wave = [&](int k, int l) {
    return std::exp(-0.002 * pi * pi * (k * k + l * l) * t) * std::cos(k * pi * x) * std::cos(l * pi * y);
  };
  return 1 - std::exp(-t) * (0.7 + 0.2 * wave(1, 2) + 0.2 * wave(5, 3));
}

TEST(LargeData, AnExcerptFindsTheNoiseAndItsCorrelation) {
  // Each sample shares one of its two shocks with the one before it in time.
  Noise draw(1);
  std::vector<double> shocks(kSide * kSide);
  for (double& shock : shocks) shock = draw();
  std::size_t node = 0;
  const Problem problem = large_problem([&](double t, double x, double y) {
    const double fresh = draw();
    const double old = std::exchange(shocks[node++ % shocks.size()], fresh);
    return relaxing(t, x, y) + 0.02 * (fresh + old) / std::sqrt(2);
  });
  const Result result = fit(problem, {.max_iterations = 3});
  EXPECT_NEAR(result.summary.noise, 0.02, 2e-4);
  EXPECT_THAT(result.summary.residual_correlation,
              testing::Pointwise(testing::DoubleNear(0.02), std::vector{0.5, 0.0, 0.0}));
}

TEST(LargeData, EveryOutlierIsDiscounted) {
  Noise draw(2);
  double outliers = 0;
  const Problem problem = large_problem([&](double t, double x, double y) {
    const double chance = draw.uniform();
    if (chance > 0.95) return std::nan("");
    outliers += chance < 0.01 ? 1 : 0;
    return relaxing(t, x, y) + (chance < 0.01 ? 3 : 0.02 * draw());
  });
  const Result result = fit(problem, {.max_iterations = 3});
  EXPECT_NEAR(result.summary.outlier_share * 0.95 * kLongFrames * kSide * kSide, outliers, 0.01 * outliers);
  EXPECT_NEAR(result.summary.noise, 0.02, 2e-4);
  EXPECT_NEAR(result.network(0.5), 0.5, 0.005);
}

TEST(LargeData, OnlyAllSamplesCanShowThatThereIsNothingToLearn) {
  for (const double place : {0.1, 0.4, 0.7}) {
    const Problem speck = large_problem(
        [&](double t, double x, double y) { return std::hypot(x - place, y - place) < 0.008 ? t : 0; });
    EXPECT_NO_THROW(check(speck));
  }
  Noise draw(3);
  const Problem noise =
      large_problem([&](double /*t*/, double /*x*/, double /*y*/) { return draw.uniform(); });
  EXPECT_THAT([&] { check(noise); }, ThrowsMessage<InputError>(HasSubstr("noise around a constant")));
}

TEST(LargeData, TikhonovHoldsSixtyFourBytesAPointWithWeightsAndAnUnknownDiffusion) {
  constexpr std::size_t kNodes = 72;
  Noise draw(4);
  Problem problem =
      large_problem([&](double t, double x, double y) { return relaxing(t, x, y) + 0.02 * draw(); }, kNodes);
  problem.model.diffusion = Unknown{};
  Experiment& experiment = problem.experiments[0];
  experiment.weights = Array{experiment.data[0].shape, std::vector(kLongFrames * kNodes * kNodes, 2.0)};
  const Result result = fit(problem, {.discretisation = {.device = Device::cpu}});
  EXPECT_EQ(result.summary.verdict, Verdict::sound);
  EXPECT_LE(result.summary.peak_bytes, 64 * kNodes * kNodes * (result.experiments[0].time_steps + 1));
}

double work_of(const Result& result) {
  return static_cast<double>(result.summary.operator_applications);
}

TEST(LongAxis, FreeEndsTakeLittleMoreWorkThanClosedOnes) {
  constexpr int kNodes = 1025;
  constexpr int kTimes = 21;
  Noise draw(5);
  Experiment experiment{.data = {{.shape = {kTimes, kNodes}}}};
  for (int n = 0; n < kTimes; ++n) {
    const double t = experiment.times.emplace_back(n / (kTimes - 1.0));
    for (int i = 0; i < kNodes; ++i) {
      // It solves u_t = 0.01 u_xx + 1 - u.
      const auto wave = [&](int k) {
        return std::exp(-0.01 * pi * pi * k * k * t) * std::cos(k * pi * i / (kNodes - 1));
      };
      experiment.data[0].values.push_back(1 - std::exp(-t) * (0.7 + 0.2 * wave(1) + 0.2 * wave(4)) +
                                          0.01 * draw());
    }
  }
  const auto work = [&](Boundary low, Boundary high) {
    const Result result = fit({.axes = {{.size = kNodes, .low = {low}, .high = {high}}},
                               .model = {.diffusion = Unknown{}},
                               .experiments = {experiment}});
    EXPECT_NEAR(result.shared.diffusion.value(), 0.01, 2e-4);
    EXPECT_NEAR(result.network(0.5), 0.5, 0.005);
    return work_of(result);
  };
  const double closed = work(Boundary::neumann, Boundary::neumann);
  EXPECT_LT(work(Boundary::dirichlet, Boundary::dirichlet), 1.4 * closed);
  EXPECT_LT(work(Boundary::neumann, Boundary::dirichlet), 1.4 * closed);
}

TEST(Work, TheStateFollowsUnknownFieldsInThePreconditioner) {
  const auto bump = [](double x, double /*y*/) { return 1.5 * std::exp(-std::pow((x - 0.4) / 0.04, 2)); };
  for (const bool potential : {false, true}) {
    const Truth truth({.diffusion = 0.1,
                       .starts = {wave(0.5, 0.4, 1), wave(0.4, -0.3, 2), wave(0.2, 0.1, 3)},
                       .potential = potential ? Pattern(bump) : Pattern(),
                       .source = potential ? Pattern() : Pattern(bump)});
    Problem problem = truth.observed(0.002);
    (potential ? problem.model.potential : problem.model.source) = Unknown{};
    const Result result = fit(problem);
    EXPECT_LT(truth.state_error(result), 3e-4);
    EXPECT_LT(work_of(result), 500) << "potential: " << potential;
  }
}

TEST(Work, ASecondMeasurementStartsFromTheFirst) {
  // The noise leaves D so open that the equation gets a larger weight, under which solves are slow.
  const Result result = fit(Truth({.shape = {32, 32}, .frames = 9}).observed(0.15));
  EXPECT_EQ(result.summary.verdict, Verdict::sound);
  EXPECT_LT(work_of(result), 400);
}

}  // namespace
}  // namespace pdeid::test
