// Several species, and laws of the gradient, through the public API.

#include <gmock/gmock.h>

#include <algorithm>

#include "truth.hpp"

namespace pdeid::test {
namespace {

using Span = std::span<const double>;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Systems : public OnDevice {
 protected:
  const SystemTruth truth_ = SystemTruth::predation();
  Problem problem_ = truth_.observed(0.005);
};
PDEID_ON_EACH_DEVICE(Systems);

/// a + b ⇌ c, beside a saturating loss of c if `loss` is not zero.
SystemTruth binding(double loss) {
  const auto law = [loss](Span x, std::span<double> f) {
    f[0] = f[1] = x[2] - 3 * x[0] * x[1];
    f[2] = -f[0] - loss * x[2] / (0.5 + x[2]);
  };
  return {law, {0.006, 0.003, 0.002}, {wave(0.6, 0.5, 2), wave(0.6, 0.5, 6), wave(0.4, 0.35, 4)}};
}

SystemTruth burgers() {
  const auto law = [](Span x, std::span<double> f) { f[0] = x[0] * (1 - x[0]) - 0.2 * x[0] * x[1]; };
  return {law,
          {0.006},
          {[](double x, double) { return 0.5 + 0.3 * std::cos(2 * pi * x) + 0.15 * std::sin(4 * pi * x); }},
          true};
}

void know_the_starts(const SystemTruth& truth, Problem& problem) {
  for (std::size_t s = 0; s < truth.states.size(); ++s) problem.experiments[s].initial = truth.start(s);
}

void know_the_terms(const SystemTruth& truth, Problem& problem) {
  know_the_starts(truth, problem);
  for (std::size_t s = 0; s < truth.states.size(); ++s)
    problem.experiments[s].diffusion = truth.diffusions[s];
}

/// The predation with its rate and the predator's death rate as constants.
KnownLaw predation_form() {
  return {.constants = {Unknown{.start = 1}, Unknown{.start = 0.5}},
          .evaluate_joint = [](Span x, Span constants, std::span<double> f) {
            f[0] = 3 * x[0] * (1 - x[0]) - constants[0] * x[0] * x[1];
            f[1] = constants[0] * x[0] * x[1] - constants[1] * x[1];
          }};
}

TEST_P(Systems, BothMethodsLearnTheLawAndEachDiffusion) {
  for (const SystemTruth& truth : {truth_, binding(0), burgers()}) {
    for (const Method method : kMethods) {
      Problem problem = truth.observed(0.005);
      if (truth.states.size() == 3) problem.model.stoichiometry = {{-1, -1, 1}};
      const Result result = fit(problem, defaults(method));
      SCOPED_TRACE(testing::Message() << name_of(method) << " on " << truth.states.size());
      EXPECT_TRUE(result.summary.converged);
      EXPECT_LT(truth.law_error(result.network), method == Method::tikhonov ? 0.02 : 0.05);
      EXPECT_LT(truth.diffusion_error(result), method == Method::tikhonov ? 0.05 : 0.12);
    }
  }
}

TEST_P(Systems, TheTableIsTheNetworkAndItsBandHoldsTheLaw) {
  const Result result = fit(problem_, defaults());
  const Reaction& table = result.reaction;
  ASSERT_EQ(table.f.size(), table.u.size());
  double held = 0;
  std::vector<double> wanted(2);
  for (std::size_t at = 0; at < table.u.size(); at += 2) {
    const std::vector<double> state{table.u[at], table.u[at + 1]};
    truth_.law(state, wanted);
    for (std::size_t s = 0; s < 2; ++s) {
      EXPECT_NEAR(result.network.joint(state)[s], table.f[at + s], 1e-5);
      EXPECT_LT(table.upper[at + s] - table.lower[at + s], 0.2);
      held += table.lower[at + s] < wanted[s] && wanted[s] < table.upper[at + s] ? 1 : 0;
    }
  }
  EXPECT_GT(held / static_cast<double>(table.f.size()), 0.85);
}

TEST_P(Systems, EachSpeciesMayHaveItsOwnUnits) {
  const Result plain = fit(problem_, defaults());
  for (double& value : problem_.experiments[0].data[0].values) value = 300 + 5 * value;
  for (double& value : problem_.experiments[1].data[0].values) value *= 1e-9;
  const Result scaled = fit(problem_, defaults());
  EXPECT_NEAR(scaled.species[1].diffusion.value() / plain.species[1].diffusion.value(), 1, 2e-3);
  const std::vector<double> wanted = plain.network.joint({0.7, 0.6});
  EXPECT_THAT(scaled.network.joint({303.5, 6e-10}),
              testing::ElementsAre(testing::DoubleNear(5 * wanted[0], 5e-3),
                                   testing::DoubleNear(1e-9 * wanted[1], 1e-12)));
}

TEST_P(Systems, ASpeciesMayBeSeenOnlyInASum) {
  std::vector<double>& sum = problem_.experiments[1].data[0].values;
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] = 2 * sum[i] + truth_.states[0].values[i];
  problem_.experiments[1].sum = {1, 2};
  const Result result = fit(problem_, defaults());
  EXPECT_LT(truth_.law_error(result.network), 0.03);
  EXPECT_LT(relative_distance(result.experiments[1].state.values, truth_.states[1].values), 0.005);
  EXPECT_LT(relative_distance(result.experiments[1].predicted.value().values, sum), 0.01);
  EXPECT_NEAR(result.experiments[1].noise, 0.01, 0.001);
}

TEST_P(Systems, AKnownFormRecoversASpeciesWithoutData) {
  know_the_starts(truth_, problem_);
  problem_.experiments[1].data.clear();
  problem_.model.known_law = predation_form();
  const Result result = fit(problem_, defaults());
  EXPECT_LT(relative_distance(result.experiments[1].state.values, truth_.states[1].values), 0.01);
  for (const auto& [index, wanted] : {std::pair{0, 2.0}, {1, 1.0}}) {
    const Estimate& found = result.shared.law_constants.at(index);
    EXPECT_NEAR(found.value, wanted, 0.03 * wanted);
    EXPECT_NEAR(found.value, wanted, found.interval.value().upper - found.interval->lower);
  }
  EXPECT_EQ(result.experiments[1].noise, 0);
}

TEST_P(Systems, AFlatSpeciesWithoutDataNeedsItsLaw) {
  know_the_starts(truth_, problem_);
  problem_.experiments[1].data.clear();
  problem_.experiments[1].initial = 0.3;
  EXPECT_THAT([&] { fit(problem_, defaults()); },
              ThrowsMessage<InputError>(HasSubstr("b has no data and starts flat")));
  EXPECT_THAT([&] { check(problem_, defaults()); },
              ThrowsMessage<InputError>(HasSubstr("b has no data and starts flat")));
}

TEST_P(Systems, ASpeciesWithoutDataOrLawIsNotVouchedFor) {
  know_the_starts(truth_, problem_);
  problem_.experiments[1].data.clear();
  problem_.experiments[1].diffusion = truth_.diffusions[1];
  const Summary summary = fit(problem_, defaults()).summary;
  EXPECT_EQ(summary.verdict, Verdict::unchecked);
  EXPECT_THAT(summary.explanation, HasSubstr("b has no data"));
}

TEST_P(Systems, SpeciesMayKeepToAConstantTotal) {
  const auto infection = [](Span x, std::span<double> f) {
    f[1] = 6 * x[0] * x[1] - 2 * x[1];
    f[0] = -f[1];
  };
  const SystemTruth truth(infection, {0.004, 0.004}, {wave(0.7, -0.25, 3), wave(0.3, 0.25, 3)});
  for (const unsigned seed : {1, 2, 3}) {
    const Result result = fit(truth.observed(0.005, seed), defaults());
    EXPECT_LT(truth.law_error(result.network), 0.03);
    EXPECT_THAT(result.summary.warnings, testing::Contains(HasSubstr("linear relation")));
  }
}

TEST_P(Systems, APositiveLawMayKeepToAConstantTotal) {
  const auto infection = [](Span x, std::span<double> f) {
    f[1] = 6 * x[0] * x[1] - 2 * x[1];
    f[0] = -f[1];
  };
  const SystemTruth truth(infection, {0.004, 0.004}, {wave(0.6, -0.39, 4), wave(0.4, 0.39, 4)});
  Problem problem = truth.observed(0.008);
  problem.model.positive = true;
  const Result result = fit(problem, defaults());
  EXPECT_THAT(result.summary.warnings, testing::Contains(HasSubstr("linear relation")));
  EXPECT_LT(truth.law_error(result.network), 0.02);
  for (const double other : {0.25, 0.5, 0.75, 0.95}) EXPECT_GT(result.network.joint({other, 0})[1], -0.005);
}

// A correction that was unstable across the total would follow the noise, and take many steps over that.
TEST_P(Systems, AConstantTotalHoldsBesideAKnownForm) {
  const auto recovery = [](Span x, Span /*constants*/, std::span<double> f) {
    f[0] = 2 * x[1];
    f[1] = -f[0];
  };
  const auto infection = [](Span x, std::span<double> f) {
    f[1] = 6 * x[0] * x[1] - 2 * x[1];
    f[0] = -f[1];
  };
  const SystemTruth truth(infection, {0.004, 0.004}, {wave(0.6, -0.39, 4), wave(0.4, 0.39, 4)});
  Problem problem = truth.observed(0.008);
  problem.model.known_law = {.corrected = true, .evaluate_joint = recovery};
  const Result result = fit(problem, defaults());
  EXPECT_LT(truth.law_error(result.network), 0.03);
  const std::vector<double> on = result.network.joint({0.5, 0.5});
  EXPECT_NEAR(result.network.joint({0.6, 0.6})[0] - on[0], 0.2, 0.02);
}

TEST_P(Systems, ALearntLawMaySaturateAsASpeciesRunsOut) {
  const auto uptake = [](Span x, std::span<double> f) {
    f[0] = -1.5 * x[0] * x[1] / (0.02 + x[0]);
    f[1] = -f[0] - 0.3 * x[1];
  };
  const SystemTruth truth(uptake, {0.01, 0.004}, {wave(0.6, 0.35, 2), wave(0.4, 0.3, 4)});
  const Result result = fit(truth.observed(0.005), defaults());
  EXPECT_EQ(result.summary.verdict, Verdict::sound);
  EXPECT_LT(truth.law_error(result.network), 0.08);
  EXPECT_LT(truth.diffusion_error(result), 0.06);
}

TEST_P(Systems, ALearntLawMaySwitchWithinTheRange) {
  const auto switching = [](Span x, std::span<double> f) {
    f[0] = 1.5 / (1 + std::pow(0.45 / x[1], 16)) - x[0];
    f[1] = 0.8 * x[0] - x[0] * x[1];
  };
  const SystemTruth truth(switching, {0.004, 0.002}, {wave(0.6, 0.35, 2), wave(0.45, 0.35, 4)});
  const Result result = fit(truth.observed(0.008), defaults());
  EXPECT_EQ(result.summary.verdict, Verdict::sound);
  EXPECT_LT(truth.law_error(result.network), 0.06);
}

TEST_P(Systems, ACorrectionMayBeMostOfTheLaw) {
  problem_.model.known_law = {
      .corrected = true,
      .evaluate_joint = [](Span x, Span /*constants*/, std::span<double> f) { f[1] = -x[1]; }};
  EXPECT_LT(truth_.law_error(fit(problem_, defaults()).network), 0.02);
}

// The uptake has its pole 3% of the range below the lowest state.
TEST_P(Systems, AKnownFormMayTurnSharply) {
  const auto uptake = [](Span x, Span constants, std::span<double> f) {
    f[0] = -constants[0] * x[0] * x[1] / (constants[1] + x[0]);
    f[1] = -f[0] - 0.3 * x[1];
  };
  const SystemTruth truth([&](Span x, std::span<double> f) { uptake(x, std::array{1.5, 0.03}, f); },
                          {0.01, 0.004}, {wave(0.6, 0.35, 2), wave(0.4, 0.3, 4)});
  Problem problem = truth.observed(0.002);
  problem.model.known_law = {.constants = {Unknown{.start = 1}, Unknown{.start = 0.1}},
                             .evaluate_joint = uptake};
  const Result result = fit(problem, defaults());
  EXPECT_EQ(result.summary.verdict, Verdict::sound);
  EXPECT_NEAR(result.shared.law_constants.at(1).value, 0.03, 0.003);
}

TEST_P(Systems, TheNetworkCorrectsAKnownFormOfThreeSpecies) {
  const SystemTruth truth = binding(0.3);
  Problem problem = truth.observed(0.003);
  problem.model.known_law = {.constants = {Unknown{.start = 2}},
                             .corrected = true,
                             .evaluate_joint = [](Span x, Span constants, std::span<double> f) {
                               f[0] = f[1] = x[2] - constants[0] * x[0] * x[1];
                               f[2] = -f[0];
                             }};
  EXPECT_LT(truth.law_error(fit(problem, defaults()).network), 0.02);
}

TEST_P(Systems, EachSpeciesHasItsOwnObservationAndFields) {
  know_the_starts(truth_, problem_);
  Experiment& prey = problem_.experiments[0];
  prey.observation = Blur{.width = {0.02}, .pixel = {2, 1, 1}};
  prey.data = {observe(problem_.axes, *prey.observation, prey.data[0])};
  Noise draw(2);
  Experiment& predator = problem_.experiments[1];
  predator.count_unit = 1e-3;
  predator.data = {truth_.states[1]};
  for (double& value : predator.data[0].values) value = 1e-3 * draw.count(1e3 * value);
  problem_.model.species[0].source = Unknown{};
  const Result result = fit(problem_, defaults());
  EXPECT_LT(truth_.law_error(result.network), 0.05);
  // The rates are of order one, and there is no source.
  EXPECT_LT(std::ranges::max(result.species[0].source.value().values), 0.05);
  EXPECT_FALSE(result.species[1].source);
}

TEST_P(Systems, TheLawMayDependOnAlpha) {
  Problem problem = problem_;
  problem.experiments.clear();
  for (const double rate : {1.5, 2.5, 2.2}) {
    for (Experiment& entry :
         SystemTruth::predation(rate).observed(0.003, problem.experiments.size()).experiments) {
      entry.alpha = {rate == 2.2 ? Constant(Unknown{}) : rate};
      problem.experiments.push_back(entry);
    }
  }
  const Result result = fit(problem, defaults());
  EXPECT_NEAR(result.experiments[5].alpha.at(0).value, 2.2, 0.02);
  EXPECT_LT(truth_.law_error(result.network.at({2.0})), 0.02);
}

// A factor on both terms only changes the clock, so the truth's frames are those of other times.
TEST_P(Systems, AFactorInTimeIsLearntAndFollowed) {
  const auto delay = [](double t) { return 0.4 + 1.2 * t; };
  for (const SystemTruth& truth : {truth_, binding(0)}) {
    Problem problem = truth.observed(0.002);
    for (Experiment& entry : problem.experiments) {
      for (double& time : entry.times) time = (std::sqrt(0.16 + 2.4 * time) - 0.4) / 1.2;
    }
    if (truth.states.size() == 3) problem.model.stoichiometry = {{-1, -1, 1}};
    problem.model.time_factor = Unknown{};
    const Network factor = fit(problem, defaults()).time_factor.value().network;
    for (const double t : {0.1, 0.3, 0.7, 0.9}) EXPECT_NEAR(factor(t) / factor(0.5), delay(t), 0.05) << t;

    problem.model.time_factor = delay;
    know_the_terms(truth, problem);
    const std::vector<Array> states = simulate_joint(problem, 0, truth.law, defaults().discretisation);
    EXPECT_LT(relative_distance(states[1].values, truth.states[1].values), 2e-4);
  }
}

TEST_P(Systems, ConservedSumsAndStoichiometriesHoldExactly) {
  const SystemTruth truth = binding(0);
  Problem problem = truth.observed(0.01);
  problem.model.conserved = {{1, 0, 1}};
  for (const Options& options : {defaults(), counted(50)}) {
    const std::vector<double> f = fit(problem, options).network.joint({0.3, 0.9, 0.2});
    EXPECT_NEAR(f[0] + f[2], 0, 1e-6);
    EXPECT_GT(std::abs(f[0] - f[1]), 1e-4);
    problem.model.stoichiometry = {{-1, -1, 1}, {2, 2, -2}};
    EXPECT_THAT(fit(problem, options).network.joint({0.3, 0.9, 0.2}),
                testing::Truly(
                    [](const std::vector<double>& rates) { return std::abs(rates[0] - rates[1]) < 1e-6; }));
    problem.model.stoichiometry.clear();
  }
}

TEST_P(Systems, APositiveLawUsesUpNothingThatIsNotThere) {
  const auto law = [](Span x, std::span<double> f) {
    f[0] = -3 * x[0] * x[1];
    f[1] = 3 * x[0] * x[1] - x[1];
  };
  Problem problem = SystemTruth(law, {0.004, 0.002}, {wave(0.5, 0.45, 2), wave(0.5, 0.45, 4)}).observed(0.03);
  const auto deepest = [&](const Options& options) {
    const Network network = fit(problem, options).network;
    double lowest = 0;
    for (int k = 1; k < 10; ++k)
      lowest = std::min({lowest, network.joint({0, 0.1 * k})[0], network.joint({0.1 * k, 0})[1]});
    return lowest;
  };
  for (const Options& options : {defaults(), counted(300)}) {
    problem.model.positive = false;
    const double free = deepest(options);
    problem.model.positive = true;
    EXPECT_LT(free, -0.01) << name_of(options.method);
    EXPECT_GT(deepest(options), 0.1 * free) << name_of(options.method);
  }
}

TEST_P(Systems, ASimulationFollowsTheReference) {
  for (const SystemTruth& truth : {truth_, binding(0.3), burgers()}) {
    Problem problem = truth.observed(0);
    know_the_terms(truth, problem);
    const std::vector<Array> states = simulate_joint(problem, 0, truth.law, defaults().discretisation);
    for (std::size_t s = 0; s < states.size(); ++s)
      EXPECT_LT(relative_distance(states[s].values, truth.states[s].values), 2e-4)
          << s << " of " << states.size();
  }
}

// Under f = (0, u), these are steady: u = 1 + x, and v = 2 - x² / 2 - x³ / 6.
TEST_P(Systems, EachSpeciesHasItsOwnBoundaryValues) {
  const Function u{[](double, double x, double, double) { return 1 + x; }};
  const Function v{[](double, double x, double, double) { return 2 - x * x / 2 - x * x * x / 6; }};
  const Problem problem{
      .axes = {{21,
                0,
                1,
                {.kind = Boundary::dirichlet, .species_values = {1.0, 2.0}},
                {.kind = Boundary::neumann, .species_values = {1.0, -1.5}}}},
      .model = {.diffusion = 1.0, .species = {{.name = "u", .initial = u}, {.name = "v", .initial = v}}},
      .experiments = {{.times = {0, 1}}, {.times = {0, 1}}}};
  const auto law = [](Span x, std::span<double> f) { f[1] = x[0]; };
  const std::vector<Array> states = simulate_joint(problem, 0, law, defaults().discretisation);
  EXPECT_NEAR(states[0].values.back(), 2, 1e-6);
  EXPECT_NEAR(states[1].values.back(), 4.0 / 3, 1e-6);
}

TEST_P(Systems, BadOnesAreRefusedByName) {
  const std::vector<std::pair<std::function<void(Problem&)>, const char*>> cases{
      {[](Problem& p) { p.experiments.pop_back(); }, "one for each of the 2 species"},
      {[](Problem& p) { p.model.species.resize(9, {"c"}); }, "from 2 to 8"},
      {[](Problem& p) { p.model.species[1].name = "a"; }, "two species are named a"},
      {[](Problem& p) { p.model.species[1].name = "<b>"; }, "a name is a letter"},
      {[](Problem& p) { p.experiments[1].times[3] += 0.01; }, "b in experiment 0 has other times"},
      {[](Problem& p) { p.experiments[1].data.clear(); }, "needs a known initial state"},
      {[](Problem& p) { p.experiments[0].data = p.experiments[1].data = {}; }, "experiment 0 has no data"},
      {[](Problem& p) { p.experiments[1].sum = {1, 0}; }, "a positive weight"},
      {[](Problem& p) { p.experiments[1].sum = {1}; }, "has 1 entries, but there are 2"},
      {[](Problem& p) { p.model.conserved = {{1, 1}, {1, -1}}; }, "no species free"},
      {[](Problem& p) { p.model.stoichiometry = p.model.conserved = {{1, 1}}; }, "does not conserve"},
      {[](Problem& p) { p.model.pins = {{}}; }, "a pin does not go with"},
      {[](Problem& p) { p.model.diffusion_factor = Unknown{}; }, "a diffusion_factor does not go with"},
      {[](Problem& p) { p.model.known_law.emplace(); }, "`evaluate_joint`"}};
  for (const auto& [spoil, message] : cases) {
    Problem problem = problem_;
    spoil(problem);
    EXPECT_THAT([&] { check(problem, defaults()); }, ThrowsMessage<InputError>(HasSubstr(message)));
  }
  Options deep = defaults();
  deep.network = {{}, {}};
  EXPECT_THAT([&] { check(problem_, deep); }, ThrowsMessage<InputError>(HasSubstr("one tanh layer")));
  EXPECT_THAT([&] { simulate(problem_, 0, [](double u) { return u; }); },
              ThrowsMessage<InputError>(HasSubstr("simulate_joint")));
}

}  // namespace
}  // namespace pdeid::test
