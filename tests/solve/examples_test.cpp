// The synthetic examples as they are shipped, against their [truth]. The limits leave room for the
// spread over the seeds of examples/make_data.py.

#include <algorithm>

#include "io/problem/problem_file.hpp"
#include "model/terms.hpp"
#include "truth.hpp"

namespace pdeid::test {
namespace {

struct Fitted {
  /// Relative, in the mean square, between the 1% and 99% quantiles of each experiment's state.
  [[nodiscard]] double law_error() const {
    std::vector<double> found;
    std::vector<double> wanted;
    for (std::size_t m = 0; m < result.experiments.size(); ++m) {
      std::vector<double> alpha;
      for (const Estimate& entry : result.experiments[m].alpha) alpha.push_back(entry.value);
      const Network law = alpha.empty() ? result.network : result.network.at(alpha);
      std::vector<double> states = result.experiments[m].state.values;
      if (file.problem.domain) std::erase(states, 0.0);
      for (const double u : central_values(states)) {
        found.push_back(law(u));
        file.truth->laws[m]({&u, 1}, {&wanted.emplace_back(), 1});
      }
    }
    return relative_distance(found, wanted);
  }

  /// For a joint law: the largest over the species, at the fitted states.
  [[nodiscard]] double joint_law_error() const {
    const std::size_t species = result.reaction.outputs;
    const std::size_t size = result.experiments[0].state.values.size();
    std::vector<std::vector<double>> found(species);
    std::vector<std::vector<double>> wanted(species);
    std::vector<double> f(species);
    for (std::size_t i = 0; i < size; i += size / 4000 + 1) {
      std::vector<double> inputs;
      for (const ExperimentResult& one : result.experiments) inputs.push_back(one.state.values[i]);
      if (result.reaction.inputs > species) inputs.push_back(slope_at(i));
      file.truth->laws[0](inputs, f);
      const std::vector<double> learnt = result.network.joint(inputs);
      for (std::size_t s = 0; s < species; ++s) {
        found[s].push_back(learnt[s]);
        wanted[s].push_back(f[s]);
      }
    }
    double largest = 0;
    for (std::size_t s = 0; s < species; ++s)
      largest = std::max(largest, relative_distance(found[s], wanted[s]));
    return largest;
  }

  /// On the periodic unit interval.
  [[nodiscard]] double slope_at(std::size_t i) const {
    const std::size_t size = file.problem.axes[0].size;
    const double* frame = &result.experiments[0].state.values[i - i % size];
    return (frame[(i + 1) % size] - frame[(i + size - 1) % size]) * static_cast<double>(size) / 2;
  }

  [[nodiscard]] double diffusion_error(std::size_t species) const {
    const auto wanted = std::get<double>(diffusion_of(file.truth->problem, species).term);
    return std::abs(result.species.at(species).diffusion.value() / wanted - 1);
  }

  [[nodiscard]] double diffusion_error() const {
    const Problem& truth = file.truth->problem;
    const Diffusion wanted = truth.experiments[0].diffusion.value_or(truth.model.diffusion);
    return std::abs(result.shared.diffusion.value() / std::get<double>(wanted) - 1);
  }

  [[nodiscard]] double potential_error() const {
    const Problem& truth = file.truth->problem;
    const auto formula = std::get<Function>(truth.experiments[0].potential.value_or(truth.model.potential));
    const std::size_t size = truth.axes[0].size;
    std::vector<double> wanted(size);
    for (std::size_t i = 0; i < size; ++i)
      wanted[i] = formula.evaluate(0, static_cast<double>(i) / static_cast<double>(size - 1), 0, 0);
    return relative_distance(result.shared.potential.value().values, wanted);
  }

  io::ProblemFile file;
  Result result;
};

class Example : public OnDevice {
 protected:
  static Fitted fitted(const char* name, const std::function<void(Options&)>& change = {}) {
    Fitted example{io::read_problem_file(std::filesystem::path(PDEID_EXAMPLES) / name / "problem.toml",
                                         io::Purpose::study)};
    Options& options = example.file.options;
    options.discretisation.device = defaults().discretisation.device;
    if (change) change(options);
    example.result = fit(example.file.problem, options);
    EXPECT_TRUE(example.result.summary.converged) << example.result.summary.explanation;
    return example;
  }
};
PDEID_ON_EACH_DEVICE(Example);

TEST_P(Example, ParameterAlpha) {
  const Fitted example = fitted("parameter_alpha");
  EXPECT_LT(example.law_error(), 0.03);
  EXPECT_LT(example.diffusion_error(), 0.06);
  EXPECT_NEAR(example.result.experiments[4].alpha.at(0).value, 0.5, 0.0032);
}

TEST_P(Example, Kaczmarz) {
  const Fitted example = fitted("kaczmarz");
  EXPECT_LT(example.law_error(), 0.023);
  EXPECT_LT(example.diffusion_error(), 0.015);
}

TEST_P(Example, BoundaryTrace) {
  EXPECT_LT(fitted("boundary_trace").law_error(), 0.008);
}

TEST_P(Example, FinalTime) {
  EXPECT_LT(fitted("final_time").law_error(), 0.006);
}

TEST_P(Example, PorousFisher) {
  const Fitted example = fitted("porous_fisher");
  EXPECT_LT(example.law_error(), 0.02);
  const LearntFactor& factor = example.result.diffusion_factor.value();
  std::vector<double> wanted;
  std::vector<double> of_network;
  for (const double u : factor.curve.u) {
    wanted.push_back(0.01 * u);
    of_network.push_back(example.result.shared.diffusion.value() * factor.network(u));
  }
  EXPECT_LT(relative_distance(factor.curve.f, wanted), 0.05);
  EXPECT_LT(relative_distance(of_network, factor.curve.f), 1e-9);
}

TEST_P(Example, Advection) {
  const Fitted example = fitted("advection");
  EXPECT_LT(example.law_error(), 0.02);
  EXPECT_LT(example.diffusion_error(), 0.03);
  EXPECT_NEAR(example.result.shared.velocity.at(0).value, 0.4, 0.004);
  EXPECT_NEAR(example.result.shared.velocity.at(1).value, -0.25, 0.004);
}

// These limits are the project's targets.
TEST_P(Example, GrayScott) {
  const Fitted example = fitted("gray_scott");
  EXPECT_LT(example.joint_law_error(), 0.02);
  for (const std::size_t species : {0, 1}) EXPECT_LT(example.diffusion_error(species), 0.03);
}

TEST_P(Example, HiddenSpecies) {
  const Fitted example = fitted("hidden_species");
  EXPECT_LT(example.joint_law_error(), 0.01);
  EXPECT_LT(example.diffusion_error(0), 0.03);
}

TEST_P(Example, Binding) {
  const Fitted example = fitted("binding");
  EXPECT_LT(example.joint_law_error(), 0.01);
  for (const std::size_t species : {0, 1, 2}) EXPECT_LT(example.diffusion_error(species), 0.05);
}

TEST_P(Example, Steepening) {
  const Fitted example = fitted("steepening");
  EXPECT_LT(example.joint_law_error(), 0.01);
  EXPECT_LT(example.diffusion_error(), 0.03);
}

TEST_P(Example, DiffusionField) {
  const Fitted example = fitted("diffusion_field");
  EXPECT_LT(example.law_error(), 0.01);
  std::vector<double> found = example.result.shared.diffusion_field.value().values;
  std::vector<double> wanted;
  for (double& value : found) {
    value *= example.result.shared.diffusion.value();
    wanted.push_back(0.003 * std::exp(0.8 * std::cos(2 * pi * static_cast<double>(wanted.size()) / 160 + 1)));
  }
  EXPECT_LT(relative_distance(found, wanted), 0.05);
}

TEST_P(Example, Rooms) {
  const Fitted example = fitted("rooms");
  EXPECT_LT(example.law_error(), 0.01);
  EXPECT_LT(example.diffusion_error(), 0.015);
}

// Its first fit has a negative density, and the simulation of that one runs away.
TEST_P(Example, TheDensestScratchUnderBothFactorsPredictsItsData) {
  Problem problem =
      io::read_problem_file(std::filesystem::path(PDEID_EXAMPLES) / "scratch_assay/seeded_20k.toml").problem;
  problem.model.diffusion_factor = problem.model.time_factor = Unknown{};
  const Result result = fit(problem, defaults());
  problem.model.diffusion = result.shared.diffusion.value();
  problem.model.diffusion_factor = result.diffusion_factor.value().network;
  problem.model.time_factor = result.time_factor.value().network;
  Discretisation finer = defaults().discretisation;
  finer.order = 2;
  finer.refine = 3;
  const Array state = simulate(problem, 0, result.network, finer);
  EXPECT_GT(result.network(0), -0.5);
  EXPECT_LT(relative_distance(state.values, result.experiments[0].state.values), 0.05);
}

TEST_P(Example, Sensors) {
  const Fitted example = fitted("sensors");
  EXPECT_LT(example.law_error(), 0.013);
  EXPECT_LT(example.diffusion_error(), 0.024);
}

TEST_P(Example, PoissonCounts) {
  const Fitted example = fitted("poisson_counts");
  EXPECT_LT(example.law_error(), 0.23);
  EXPECT_LT(example.diffusion_error(), 0.36);
}

TEST_P(Example, TotalVariationBeatsSmoothness) {
  const Fitted example = fitted("total_variation");
  EXPECT_LT(example.law_error(), 0.023);
  EXPECT_LT(example.diffusion_error(), 0.09);
  EXPECT_LT(example.potential_error(), 0.09);
  const Fitted smooth = fitted("total_variation", [](Options& options) { options.norms = {}; });
  EXPECT_LT(example.potential_error() / smooth.potential_error(), 0.7);
}

TEST_P(Example, Constraints) {
  const Fitted example = fitted("constraints");
  const Result& result = example.result;
  EXPECT_LT(example.law_error(), 0.24);
  EXPECT_LT(example.diffusion_error(), 0.21);
  EXPECT_LT(example.potential_error(), 0.18);
  EXPECT_GE(std::ranges::min(result.shared.potential->values), 0);
  for (const ExperimentResult& one : result.experiments) EXPECT_GE(std::ranges::min(one.state.values), 0);
  for (const double u : {0, 1}) EXPECT_NEAR(result.network(u), 0, 1e-6);
}

}  // namespace
}  // namespace pdeid::test
