// A fit that is resumed is the fit that was never interrupted.

#include <gmock/gmock.h>

#include "truth.hpp"

namespace pdeid::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Resuming : public OnDevice {
 protected:
  struct Run {
    Result result;
    std::vector<Checkpoint> checkpoints;
  };

  static Run saving(const Problem& problem, Options options) {
    Run run;
    options.checkpoints = {.save = [&](const Checkpoint& saved) { run.checkpoints.push_back(saved); },
                           .seconds = 0};
    run.result = fit(problem, options);
    return run;
  }

  static Result resumed(const Problem& problem, Options options, const Checkpoint& checkpoint) {
    options.checkpoints.resume = &checkpoint;
    return fit(problem, options);
  }

  static bool same(const Result& a, const Result& b) {
    return a.reaction.f == b.reaction.f && a.reaction.lower == b.reaction.lower &&
           a.shared.diffusion == b.shared.diffusion &&
           a.experiments.back().state.values == b.experiments.back().state.values &&
           a.summary.iterations == b.summary.iterations && a.summary.stop_reason == b.summary.stop_reason &&
           a.summary.noise == b.summary.noise && a.summary.warnings == b.summary.warnings;
  }

  static void expect_exact(const Problem& problem, const Options& options) {
    SCOPED_TRACE(name_of(options.method));
    const Result wanted = fit(problem, options);
    const Run run = saving(problem, options);
    EXPECT_TRUE(same(run.result, wanted)) << "saving changed the fit";
    EXPECT_GE(run.checkpoints.size(), 3U);
    for (std::size_t k = 0; k < run.checkpoints.size(); ++k) {
      const Result found = resumed(problem, options, run.checkpoints[k]);
      EXPECT_TRUE(same(found, wanted))
          << "checkpoint " << k << " of " << run.checkpoints.size() << " is off by "
          << relative_distance(found.reaction.f, wanted.reaction.f);
    }
  }

  static void expect_exact_in_both(const Problem& problem) {
    for (const Options& options : {defaults(), counted(230)}) expect_exact(problem, options);
  }

  const Truth truth_{{.shape = {24}, .frames = 11, .starts = {wave(0.45, 0.3, 2), wave(0.5, 0.3, 3)}}};
  Problem problem_ = truth_.observed(0.01);
};
PDEID_ON_EACH_DEVICE(Resuming);

TEST_P(Resuming, IsExactFromEveryCheckpoint) {
  for (const Method method : kMethods) expect_exact(problem_, defaults(method));
}

TEST_P(Resuming, IsExactInThePlainIterationAndInSweeps) {
  for (const bool plain : {true, false}) {
    Options options = counted(230);
    options.landweber.plain = plain;
    options.landweber.kaczmarz = !plain;
    expect_exact(problem_, options);
  }
}

TEST_P(Resuming, IsExactForASystem) {
  const SystemTruth truth = SystemTruth::predation();
  const Problem problem = truth.observed(0.01);
  Options tikhonov = defaults();
  tikhonov.network = {{.width = 32}};
  for (const Options& options : {tikhonov, counted(160)}) expect_exact(problem, options);

  // Under other settings it starts from the stored unknowns alone.
  Options other = defaults();
  other.max_iterations = 0;
  const Run run = saving(problem, tikhonov);
  const Result restarted = resumed(problem, other, run.checkpoints.back());
  EXPECT_EQ(restarted.species[1].diffusion, run.result.species[1].diffusion);
  EXPECT_LT(relative_distance(restarted.network.joint({0.6, 0.4}), run.result.network.joint({0.6, 0.4})),
            0.05);
}

TEST_P(Resuming, IsExactUnderBounds) {
  problem_.model.state = {.lower = 0.17};
  problem_.model.potential = Unknown{.lower = -0.01, .upper = 0.01};
  problem_.model.diffusion = Unknown{.upper = 0.0029};
  expect_exact_in_both(problem_);
}

TEST_P(Resuming, IsExactUnderATotalVariation) {
  const auto step = [](double x, double /*y*/) { return x < 0.5 ? 0.3 : -0.3; };
  Recipe recipe = truth_.recipe;
  recipe.potential = step;
  Problem problem = Truth(recipe).observed(0.01);
  problem.model.potential = Unknown{};
  Options options = defaults();
  options.norms.potential = FieldNorm::total_variation;
  expect_exact(problem, options);
}

TEST_P(Resuming, IsExactWithFreeEndsOnALongLine) {
  Problem problem = Truth({.shape = {256}, .frames = 6, .diffusion = 1e-3}).observed(0.05);
  problem.axes[0].low.kind = problem.axes[0].high.kind = Boundary::dirichlet;
  problem.axes[0].centering = Centering::node;
  expect_exact(problem, defaults());
}

TEST_P(Resuming, IsExactWithCounts) {
  for (Experiment& experiment : problem_.experiments) {
    experiment.count_unit = 1e-3;
    for (double& value : experiment.data[0].values) value = std::round(1e3 * value) / 1e3;
  }
  expect_exact_in_both(problem_);
}

TEST_P(Resuming, IsExactWithOutliers) {
  std::vector<double>& values = problem_.experiments[0].data[0].values;
  for (std::size_t i = 5; i < values.size(); i += 37) values[i] += 1;
  EXPECT_GT(fit(problem_, defaults()).summary.outlier_share, 0);
  expect_exact_in_both(problem_);
}

TEST_P(Resuming, IsExactWithAlpha) {
  Recipe recipe = truth_.recipe;
  recipe.starts.pop_back();
  problem_.experiments.clear();
  for (const double alpha : {2.0, 4.0, 3.5}) {
    recipe.law = [=](double u) { return alpha * u * (1 - u); };
    problem_.experiments.emplace_back(Truth(recipe).observed(0.01).experiments[0]).alpha = {alpha};
  }
  problem_.experiments[2].alpha = {Unknown{}};
  expect_exact_in_both(problem_);
}

TEST_P(Resuming, IsExactUnderAnObservation) {
  expect_exact_in_both(truth_.seen_through(Subdomain{{0.0}, {0.6}}, 0.01));
}

TEST_P(Resuming, GoesOnFromACancelledFit) {
  for (const Options& options : {defaults(), counted(230)}) {
    SCOPED_TRACE(name_of(options.method));
    std::vector<Checkpoint> saved;
    Options cancelled = options;
    cancelled.progress = [](const Progress& progress) { return progress.iteration < 3; };
    cancelled.checkpoints.save = [&](const Checkpoint& checkpoint) { saved.push_back(checkpoint); };
    EXPECT_EQ(fit(problem_, cancelled).summary.stop_reason, StopReason::cancelled);
    ASSERT_EQ(saved.size(), 1U);
    EXPECT_TRUE(same(resumed(problem_, options, saved[0]), fit(problem_, options)));
  }
}

TEST_P(Resuming, RefusesAnotherProblem) {
  const Checkpoint checkpoint = saving(problem_, defaults()).checkpoints.at(1);
  std::vector others(4, problem_);
  others[0] = truth_.observed(0.01, 2);
  others[1].model.diffusion = 0.003;
  others[2].axes[0].last = 2;
  others[3].model.pins = {{0, 0}};
  for (const Problem& other : others) {
    EXPECT_THAT([&] { resumed(other, defaults(), checkpoint); },
                ThrowsMessage<InputError>(HasSubstr("another problem")));
  }
}

TEST_P(Resuming, StartsFromTheUnknownsWhenTheSettingsDiffer) {
  for (const Method method : kMethods) {
    SCOPED_TRACE(name_of(method));
    Run run = saving(problem_, defaults(method));
    Checkpoint& checkpoint = run.checkpoints.back();
    std::get<std::vector<double>>(checkpoint.entries.at("settings")).front() += 1;
    const Result found = resumed(problem_, defaults(method), checkpoint);
    EXPECT_TRUE(found.summary.converged);
    EXPECT_LT(relative_distance(found.reaction.f, run.result.reaction.f), 0.01);
    Options at_once = defaults(method);
    at_once.max_iterations = 0;
    EXPECT_LT(relative_distance(resumed(problem_, at_once, checkpoint).reaction.f, run.result.reaction.f),
              0.5 * relative_distance(fit(problem_, at_once).reaction.f, run.result.reaction.f));
  }
}

TEST_P(Resuming, FollowsSensorsThatMoved) {
  const Truth truth({.shape = {48}, .starts = {wave(0.45, 0.35, 3)}});
  Problem problem = truth.seen_through(Sensors{{{0.05}, {0.2}, {0.33}, {0.6}}}, 0.002);
  Checkpoint last;
  Options options = defaults();
  options.checkpoints = {.save = [&](const Checkpoint& saved) { last = saved; }, .seconds = 0};
  fit(problem, options);
  options.checkpoints = {.resume = &last};
  problem.experiments[0].observation = Sensors{{{0.06}, {0.21}, {0.33}, {0.6}}};
  EXPECT_LT(relative_distance(fit(problem, options).reaction.f, fit(problem, defaults()).reaction.f), 0.02);
}

TEST_P(Resuming, KeepsANewBoundOnTheDiffusion) {
  Problem problem = Truth().observed(0.01);
  Checkpoint last;
  Options options = defaults();
  options.checkpoints = {.save = [&](const Checkpoint& saved) { last = saved; }, .seconds = 0};
  fit(problem, options);
  options.checkpoints = {.resume = &last};
  problem.model.diffusion = Unknown{.upper = 0.002};
  EXPECT_LT(*fit(problem, options).shared.diffusion, 0.0020001);
}

}  // namespace
}  // namespace pdeid::test
