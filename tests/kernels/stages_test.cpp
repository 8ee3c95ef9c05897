// The stages that need no model, and the back ends' own promises.

#include <algorithm>
#include <stdexcept>

#include "tests/kernels/time_systems.hpp"

namespace pdeid::test {
namespace {

using namespace kernels;

using Stages = OnBackend;
PDEID_TEST_ON(Stages, "cpu", "avx2", "portable", "cuda");

constexpr Shape kOddShape{.dimensions = 2, .extent = {24, 29, 1}};

TEST_P(Stages, CombineAndSumByGroup) {
  const std::vector bounds{0, 5, 5, 6, 47};
  const Index points = kOddShape.points();
  Random random;
  const Values x = random.values(47 * points);
  const Values y = random.values(47 * points);
  const Values combined = add(add(Values(x.size()), 2, x), -0.5, y);
  Values wanted(4);
  for (int group = 0; group < 4; ++group) {
    for (Index i = bounds[group] * points; i < bounds[group + 1] * points; ++i)
      wanted[group] += x[i] * combined[i];
  }
  for (const Width width : kWidths) {
    const auto backend = open(width);
    const Partition partition(*backend, kOddShape, bounds, 3);
    const Reals first(*backend, x);
    const Reals second(*backend, y);
    const Buffer sums(*backend, Values(4, kNan));
    backend->run(Combine{partition, 2.0, first, -0.5, second, second});
    backend->run(Product{.domain = partition, .x = first, .y = second, .sums = sums.data()});
    EXPECT_LT(relative_error(second.read(), combined), rounding(width));
    EXPECT_LT(relative_error(sums.read(), wanted), rounding(width));
  }
}

TEST_P(Stages, CombineAndProjectManyVectorsAtOnce) {
  constexpr int kSlices = 5;
  const auto backend = open(Width::float32);
  const Partition partition(*backend, kOddShape, {0, kSlices});
  Random random;
  for (const int count : {1, 3, kVectorsAtOnce}) {
    const Values x = random.values(kSlices * kOddShape.points());
    const Reals stored(*backend, x);
    const Buffer sums(*backend, Values(Project::kSums, kNan));
    Combine combine{partition, 2.0, stored, 1.0, stored, stored};
    Project project{.domain = partition, .x = stored, .sums = sums.data()};
    Values combined = add(x, 2, x);
    Values projected(Project::kSums);
    std::vector<Reals> others;
    for (int k = 0; k < count; ++k) {
      const Values other = add(random.values(std::ssize(x)), k + 1, x);
      project.onto[k] = combine.more[k] = others.emplace_back(*backend, other);
      combine.amounts[k] = 1.0 + k;
      combined = add(combined, 1.0 + k, other);
      projected[k] = dot(x, other);
    }
    backend->run(project);
    backend->run(combine);
    EXPECT_LT(relative_error(sums.read(), projected), rounding(Width::float32));
    EXPECT_LT(relative_error(stored.read(), combined), rounding(Width::float32));
  }
}

TEST_P(Stages, SumMoreSegmentsThanAGridHasRows) {
  constexpr int kSlices = 66'001;
  const auto backend = open(Width::float32);
  const Partition partition(*backend, {}, {0, kSlices}, 1);
  const Reals threes(*backend, Values(Index{kSlices} * kRowAlignment, 3.0));
  const Buffer<double> sum(*backend, 1);
  backend->run(Product{.domain = partition, .x = threes, .y = threes, .sums = sum.data()});
  EXPECT_EQ(sum.read()[0], 9.0 * kSlices * kRowAlignment);
}

TEST_P(Stages, SumThousandsOfSmallGroups) {
  constexpr int kGroups = 3001;
  std::vector bounds{0};
  Values values;
  Values wanted;
  for (int group = 0; group < kGroups; ++group) {
    const int slices = 1 + group % 3;
    bounds.push_back(bounds.back() + slices);
    values.insert(values.end(), slices * kRowAlignment, group % 100);
    wanted.push_back(slices * kRowAlignment * (group % 100) * (group % 100));
  }
  const auto backend = open(Width::float32);
  const Partition partition(*backend, {}, bounds);
  const Reals x(*backend, values);
  const Buffer<double> sums(*backend, kGroups);
  backend->run(Product{.domain = partition, .x = x, .y = x, .sums = sums.data()});
  EXPECT_EQ(sums.read(), wanted);
}

/// The vector starts far below the memory, so that only the slices in use need to exist.
TEST_P(Stages, ReachPointsBeyondThirtyTwoBits) {
  constexpr int kFirst = 7'000'000;
  const Index points = kOddShape.points();
  ASSERT_GT(kFirst * points, Index{1} << 32);
  const auto backend = open(Width::float32);
  const Partition partition(*backend, kOddShape, {kFirst, kFirst + 5}, 2);
  const Values values = Random().values(5 * points);
  const Reals tail(*backend, values);
  const Field vector = tail.from(-kFirst * points);
  const Buffer<double> sum(*backend, 1);
  backend->run(Combine{partition, 1.0, vector, 1.0, vector, vector});
  backend->run(Product{.domain = partition, .x = vector, .y = vector, .sums = sum.data()});
  EXPECT_EQ(tail.read(), add(values, 1, values));
  EXPECT_NEAR(sum.read()[0] / dot(values, values), 4, 1e-5);
}

TEST_P(Stages, KeepManyUploadsApartAndClearReusedMemory) {
  const auto backend = open(Width::float64);
  constexpr int kEach = 10'001;
  const Reals all(*backend, Index{40} * kEach);
  Values wanted;
  for (int k = 0; k < 40; ++k) {
    const Reals part(*backend, kEach);
    part.write(Values(kEach - k, k + 1.0));
    backend->copy(all.from(k * kEach).data, part.from(0).data, kEach * sizeof(double));
    wanted.insert(wanted.end(), kEach - k, k + 1.0);
    wanted.insert(wanted.end(), k, 0.0);
  }
  EXPECT_EQ(all.read(), wanted);
}

TEST_P(Stages, MultiplyAMatrixStoredByRows) {
  const auto backend = open(Width::float32);
  const Buffer matrix(*backend, Values{1, 2, 3, 4, 5, 6});
  const Buffer in(*backend, Values{1, 10, 100});
  const Buffer out(*backend, Values{kNan, kNan});
  backend->run(MatrixVector{2, 3, matrix.data(), in.data(), out.data()});
  EXPECT_EQ(out.read(), (Values{321, 654}));
}

TEST_P(Stages, TimeSweepSolvesItsTridiagonalSystems) {
  constexpr int kModes = TimeSystems::kModes;
  const TimeSystems systems;
  Values pivots = systems.diagonal;
  Values wanted = systems.right;
  for (Index at = kModes; at < std::ssize(wanted); ++at) {
    const double factor = systems.lower[at] / pivots[at - kModes];
    pivots[at] -= factor * systems.upper[at - kModes];
    wanted[at] -= factor * wanted[at - kModes];
  }
  for (Index at = std::ssize(wanted) - 1; at >= 0; --at) {
    if (at + kModes < std::ssize(wanted)) wanted[at] -= systems.upper[at] * wanted[at + kModes];
    wanted[at] /= pivots[at];
  }
  for (const Width width : kWidths) {
    const TimeSystems::Solution solution = systems.sweep(*open(width));
    EXPECT_LT(relative_error(solution.values, wanted), rounding(width));
    EXPECT_NEAR(solution.energy / dot(wanted, systems.right), 1, rounding(width));
  }
}

TEST_P(Stages, UpdateProjectsExtrapolatesAndHalts) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::vector<StepRule> rules{{0.5, -kInfinity, kInfinity}, {2.0, -0.25, 0.5}, {0.0, 0.0, kInfinity}};
  const Index points = kOddShape.points();
  Random random;
  const Values gradient = random.values(3 * points);
  const Values start = random.values(3 * points);
  const Values before = random.values(3 * points);
  Values stepped(start.size());
  Values ahead(start.size());
  std::vector<StepRule> rule_each;
  for (Index i = 0; i < 3 * points; ++i) {
    const StepRule& rule = rule_each.emplace_back(rules[i / points]);
    stepped[i] = std::clamp(start[i] - 0.8 * rule.step.wide * gradient[i], rule.lower.wide, rule.upper.wide);
    ahead[i] = std::clamp(1.6 * stepped[i] - 0.6 * before[i], rule.lower.wide, rule.upper.wide);
  }
  for (const Width width : kWidths) {
    const auto backend = open(width);
    const Partition partition(*backend, kOddShape, {0, 3});
    const Buffer slice_rules(*backend, rules);
    const Buffer scalar_rules(*backend, rule_each);
    const Reals fields[] = {{*backend, gradient}, {*backend, start}, {*backend, before}};
    const Buffer<double> scalars[] = {{*backend, gradient}, {*backend, start}, {*backend, before}};
    for (const Halt halt : {Halt::running, Halt::settled}) {
      const Buffer state(*backend,
                         std::vector{IterationState{.halt = halt, .step_scale = 0.8, .momentum = 0.6}});
      backend->run(Update{partition, state.data(), slice_rules.data(), fields[0], fields[1], fields[2]});
      backend->run(UpdateParameters{static_cast<int>(start.size()), state.data(), scalar_rules.data(),
                                    scalars[0].data(), scalars[1].data(), scalars[2].data()});
      EXPECT_LT(relative_error(fields[1].read(), ahead), rounding(width));
      EXPECT_LT(relative_error(fields[2].read(), stepped), rounding(width));
      EXPECT_LT(relative_error(scalars[1].read(), ahead), 1e-15);
      EXPECT_LT(relative_error(scalars[2].read(), stepped), 1e-15);
    }
  }
}

/// The state after Steer has seen these costs.
IterationState steer_through(Backend& backend, Steer stage, const Values& costs) {
  const Buffer runs(backend, std::vector{kernels::Run{}});
  const Buffer<double> weighed(backend, std::size_t{Weigh::kSums});
  const Buffer<double> adjoint(backend, std::size_t{Adjoint::kSums});
  const Buffer<double> diffusion(backend, 1);
  const Buffer state(backend, std::vector{IterationState{}});
  stage.runs = runs.data();
  stage.run_count = 1;
  stage.weigh_sums = weighed.data();
  stage.adjoint_sums = adjoint.data();
  stage.diffusion_gradient = diffusion.data();
  stage.state = state.data();
  for (const double cost : costs) {
    weighed.write(Values{cost});
    backend.run(stage);
  }
  return state.read()[0];
}

TEST_P(Stages, SteeringRestartsAndStops) {
  const auto backend = open(Width::float32);
  const Steer endless{.max_iterations = 100};
  const IterationState falling = steer_through(*backend, endless, {4, 3, 2});
  EXPECT_EQ(falling.iteration, 3);
  EXPECT_GT(falling.momentum.wide, 0);
  EXPECT_EQ(falling.step_scale.wide, 1);

  const IterationState overshot = steer_through(*backend, endless, {4, 3, 5});
  EXPECT_EQ(overshot.momentum.wide, 0);
  EXPECT_LT(overshot.step_scale.wide, 1);

  EXPECT_EQ(steer_through(*backend, endless, {4, kNan, 1}).halt, Halt::diverged);
  EXPECT_EQ(steer_through(*backend, {.max_iterations = 2}, {4, 3, 2, 1}).halt, Halt::count);
  const IterationState fitted =
      steer_through(*backend, {.max_iterations = 100, .discrepancy = 2.5}, {4, 3, 2, 1});
  EXPECT_EQ(fitted.halt, Halt::discrepancy);
  EXPECT_EQ(fitted.iteration, 2);
}

// More runs than a block has threads. Every third experiment has diffusions of its own.
TEST_P(Stages, SteeringAddsUpManyExperiments) {
  constexpr int kSpecies = 3;
  constexpr int kRuns = 301 * kSpecies;
  std::vector<kernels::Run> runs;
  Values weighed(std::size_t{kRuns} * Weigh::kSums);
  Values adjoint(std::size_t{kRuns} * Adjoint::kSums);
  Values expected(kSpecies);
  for (int m = 0; m < kRuns; ++m) {
    const bool shares = m / kSpecies % 3 != 0;
    if (!shares) expected.push_back(0);
    const int diffusion = shares ? m % kSpecies : static_cast<int>(expected.size()) - 1;
    runs.push_back({.diffusion_index = diffusion, .shares_diffusion = shares});
    weighed[m * Weigh::kSums + Weigh::kEquation] = m;
    adjoint[m * Adjoint::kSums + Adjoint::kMisfit] = 2;
    expected[diffusion] += adjoint[m * Adjoint::kSums + Adjoint::kDiffusion] = m * m - 7;
  }
  const auto backend = open(Width::float32);
  const Buffer stored_runs(*backend, runs);
  const Buffer weigh_sums(*backend, weighed);
  const Buffer adjoint_sums(*backend, adjoint);
  const Buffer gradient(*backend, Values(expected.size(), kNan));
  const Buffer state(*backend, std::vector{IterationState{}});
  backend->run(Steer{.runs = stored_runs.data(),
                     .run_count = kRuns,
                     .species = kSpecies,
                     .weigh_sums = weigh_sums.data(),
                     .adjoint_sums = adjoint_sums.data(),
                     .max_iterations = 9,
                     .diffusion_gradient = gradient.data(),
                     .state = state.data()});
  EXPECT_EQ(gradient.read(), expected);
  EXPECT_EQ(state.read()[0].equation, 0.5 * kRuns * (kRuns - 1));
  EXPECT_EQ(state.read()[0].misfit, 2 * kRuns);
  EXPECT_EQ(state.read()[0].iteration, 1);
}

TEST_P(Stages, ARecordingSurvivesLargerStagesAfterIt) {
  const auto backend = open(Width::float64);
  const Partition whole(*backend, {}, {0, 100}, 100);
  const Reals x(*backend, Values(100 * kRowAlignment, 1.0));
  const Buffer<double> sum(*backend, 1);
  const auto double_and_sum = [&](const Domain& domain) {
    backend->run(Combine{domain, 1.0, x, 1.0, x, x});
    backend->run(Product{.domain = domain, .x = x, .y = x, .sums = sum.data()});
  };
  double_and_sum(whole);
  const auto replay = backend->record([&] { double_and_sum(whole); });
  EXPECT_EQ(x.read(0, 1)[0], 2);

  double_and_sum(Partition(*backend, {}, {0, 100}, 1));
  replay();
  replay();
  EXPECT_EQ(sum.read()[0], 16 * 16 * 100 * kRowAlignment);
}

#ifdef __x86_64__
TEST(Cpu, FlushesSubnormalsInStagesAndNowhereElse) {
  constexpr int kSlices = 100;
  const auto backend = make_cpu_backend(Width::float32);
  const Partition partition(*backend, kOddShape, {0, kSlices});
  const Reals x(*backend, Values(kSlices * kOddShape.points(), 1e-30));
  backend->run(Combine{partition, 1e-10, x, 0.0, x, x});
  EXPECT_EQ(x.read(), Values(x.size(), 0.0));
  const volatile float small = 1e-30F;
  EXPECT_GT(small * 1e-10F, 0);
}
#endif

using Gpu = OnBackend;
PDEID_TEST_ON(Gpu, "cuda");

TEST_P(Gpu, RefusesToRecordAStageThatNeverRanAndCarriesOn) {
  const auto backend = open(Width::float64);
  const Partition whole(*backend, {}, {0, 1});
  const Reals x(*backend, Values(kRowAlignment, 2.0));
  const Buffer<double> sum(*backend, 1);
  const auto body = [&] { backend->run(Product{.domain = whole, .x = x, .y = x, .sums = sum.data()}); };
  EXPECT_THROW(std::ignore = backend->record(body), std::logic_error);
  body();
  EXPECT_EQ(sum.read()[0], 4 * kRowAlignment);
}

TEST_P(Gpu, ThrowsWhenMemoryRunsOutAndCarriesOn) {
  const auto backend = open(Width::float64);
  EXPECT_THROW(std::ignore = backend->allocate(std::size_t{1} << 50U), std::runtime_error);
  EXPECT_EQ(Reals(*backend, 3).read(), Values(3, 0.0));
}

}  // namespace
}  // namespace pdeid::test
