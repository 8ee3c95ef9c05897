#include "truth.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace pdeid::test {
namespace {

/// Rows are y and columns x, so that the storage order is the library's.
using Plane = Eigen::MatrixXd;

Plane cosines(Eigen::Index size) {
  const auto n = static_cast<double>(size);
  return Plane::NullaryExpr(size, size, [&](Eigen::Index k, Eigen::Index i) {
    return std::sqrt((k == 0 ? 1 : 2) / n) *
           std::cos(pi * static_cast<double>(k) * (static_cast<double>(i) + 0.5) / n);
  });
}

Array evolve(const Truth& truth, const Pattern& start) {
  constexpr int kSteps = 2000;
  const Recipe& recipe = truth.recipe;
  const auto columns = static_cast<Eigen::Index>(recipe.shape[0]);
  const auto rows = static_cast<Eigen::Index>(recipe.shape.size() > 1 ? recipe.shape[1] : 1);
  const auto plane = [&](const Pattern& pattern) -> Plane {
    return pattern ? Plane(Plane::Map(truth.sampled(pattern).data(), rows, columns))
                   : Plane::Zero(rows, columns);
  };
  const Plane left = cosines(rows);
  const Plane right = cosines(columns);
  const Plane potential = plane(recipe.potential);
  const Plane source = plane(recipe.source);
  const auto values = [&](const Plane& modes) -> Plane { return left.transpose() * modes * right; };
  const auto rate = [&](const Plane& modes) -> Plane {
    const Plane u = values(modes);
    return left * (u.unaryExpr(recipe.law) - potential.cwiseProduct(u) + source) * right.transpose();
  };

  const int substeps = kSteps / (recipe.frames - 1);
  const double step = 1.0 / (substeps * (recipe.frames - 1));
  const Plane z = Plane::NullaryExpr(rows, columns, [&](Eigen::Index j, Eigen::Index i) {
    return -recipe.diffusion * pi * pi * static_cast<double>(i * i + j * j) * step;
  });
  const Plane decay = z.unaryExpr([](double v) { return std::exp(v); });
  const Plane first = step * z.unaryExpr([](double v) { return v > -1e-5 ? 1 + v / 2 : std::expm1(v) / v; });
  const Plane second =
      step * z.unaryExpr([](double v) { return v > -1e-5 ? 0.5 : (std::expm1(v) - v) / (v * v); });

  Array state{.shape = recipe.shape};
  state.shape.insert(state.shape.begin(), recipe.frames);
  Plane modes = left * plane(start) * right.transpose();
  for (int n = 0; n <= substeps * (recipe.frames - 1); ++n) {
    if (n % substeps == 0) {
      const Plane u = values(modes);
      state.values.insert(state.values.end(), u.data(), u.data() + u.size());
    }
    const Plane now = rate(modes);
    const Plane guess = decay.cwiseProduct(modes) + first.cwiseProduct(now);
    modes = guess + second.cwiseProduct(rate(guess) - now);
  }
  return state;
}

}  // namespace

Truth::Truth(Recipe ingredients) : recipe(std::move(ingredients)) {
  for (const Pattern& start : recipe.starts) states.push_back(evolve(*this, start));
}

std::vector<double> Truth::sampled(const Pattern& pattern) const {
  const bool flat = recipe.shape.size() == 1;
  const auto centre = [](std::size_t i, std::size_t size) {
    return (static_cast<double>(i) + 0.5) / static_cast<double>(size);
  };
  std::vector<double> values;
  for (std::size_t i = 0; i < recipe.shape[0]; ++i) {
    for (std::size_t j = 0; j < (flat ? 1 : recipe.shape[1]); ++j) {
      values.push_back(pattern(centre(i, recipe.shape[0]), flat ? 0 : centre(j, recipe.shape[1])));
    }
  }
  return values;
}

Problem Truth::observed(double noise, unsigned seed) const {
  Problem problem;
  for (const std::size_t size : recipe.shape) {
    const double half = 0.5 / static_cast<double>(size);
    problem.axes.push_back({.size = size, .first = half, .last = 1 - half, .centering = Centering::cell});
  }
  Noise draw(seed);
  for (Array data : states) {
    for (double& value : data.values) value += noise * draw();
    Experiment& experiment = problem.experiments.emplace_back(Experiment{.data = {data}});
    for (int n = 0; n < recipe.frames; ++n) experiment.times.push_back(n / (recipe.frames - 1.0));
  }
  return problem;
}

Problem Truth::seen_through(const Observation& observation, double noise, unsigned seed) const {
  Problem problem = observed(0);
  problem.model.diffusion = recipe.diffusion;
  Noise draw(seed);
  for (std::size_t m = 0; m < states.size(); ++m) {
    Experiment& experiment = problem.experiments[m];
    experiment.observation = observation;
    experiment.initial = Array{recipe.shape, sampled(recipe.starts[m])};
    experiment.data = {observe(problem.axes, observation, states[m])};
    for (double& value : experiment.data[0].values) value += noise * draw();
  }
  return problem;
}

std::vector<double> Truth::probes() const {
  std::vector<double> all;
  for (const Array& state : states) all.insert(all.end(), state.values.begin(), state.values.end());
  return central_values(std::move(all));
}

SystemTruth::SystemTruth(JointLaw reaction, std::vector<double> diffusivities,
                         const std::vector<Pattern>& starts, bool reads_slopes)
    : law(std::move(reaction)),
      diffusions(std::move(diffusivities)),
      states(starts.size(), {{kFrames, kNodes}}) {
  constexpr int kSteps = 40;
  constexpr Eigen::Index kSize = kNodes;
  const Eigen::Index species = std::ssize(starts);
  const Eigen::MatrixXd slope =
      Eigen::MatrixXd::NullaryExpr(kSize, kSize, [](Eigen::Index i, Eigen::Index j) {
        return i == j ? 0 : ((i - j) % 2 == 0 ? pi : -pi) / std::tan(pi * static_cast<double>(i - j) / kSize);
      });
  const auto inputs_of = [&](const Eigen::MatrixXd& u) {
    Eigen::MatrixXd both(kSize, 2 * species);
    both << u, slope * u;
    return Eigen::MatrixXd(both.leftCols(reads_slopes ? 2 * species : species).transpose());
  };
  const auto rate = [&](const Eigen::MatrixXd& u) {
    const Eigen::MatrixXd at = inputs_of(u);
    Eigen::MatrixXd f(species, kSize);
    for (Eigen::Index i = 0; i < kSize; ++i)
      law(std::span(&at(0, i), at.rows()), std::span(&f(0, i), starts.size()));
    return Eigen::MatrixXd(f.transpose() +
                           slope * (slope * u) *
                               Eigen::Map<Eigen::VectorXd>(diffusions.data(), species).asDiagonal());
  };
  Eigen::MatrixXd u = Eigen::MatrixXd::NullaryExpr(kSize, species, [&](Eigen::Index i, Eigen::Index s) {
    return starts[s](static_cast<double>(i) / kSize, 0);
  });
  for (int frame = 0; frame < kFrames; ++frame) {
    const Eigen::MatrixXd at = inputs_of(u);
    for (Eigen::Index i = 0; i < kSize; ++i) {
      inputs.emplace_back(at.col(i).begin(), at.col(i).end());
      for (Eigen::Index s = 0; s < species; ++s) states[s].values.push_back(u(i, s));
    }
    for (int n = 0; n < kSteps; ++n) {
      constexpr double kStep = 1.0 / (kFrames - 1) / kSteps;
      const Eigen::MatrixXd a = rate(u);
      const Eigen::MatrixXd b = rate(u + kStep / 2 * a);
      const Eigen::MatrixXd c = rate(u + kStep / 2 * b);
      u += kStep / 6 * (a + 2 * (b + c) + rate(u + kStep * c));
    }
  }
}

SystemTruth SystemTruth::predation(double rate) {
  const auto law = [rate](std::span<const double> x, std::span<double> f) {
    f[0] = 3 * x[0] * (1 - x[0]) - rate * x[0] * x[1];
    f[1] = rate * x[0] * x[1] - x[1];
  };
  return {law, {0.006, 0.002}, {wave(0.5, 0.4, 2), [](double x, double) {
                                  return 0.5 + 0.4 * std::cos(6 * pi * x + 1);
                                }}};
}

Problem SystemTruth::observed(double noise, unsigned seed) const {
  const Face wraps{Boundary::periodic};
  Problem problem{.axes = {{kNodes, 0, 1 - 1.0 / kNodes, wraps, wraps}}};
  if (inputs[0].size() > states.size()) problem.model.gradient = GradientInput::components;
  Noise draw(seed);
  for (Array data : states) {
    for (double& value : data.values) value += noise * draw();
    if (states.size() > 1)
      problem.model.species.push_back({std::string(1, "abcd"[problem.experiments.size()])});
    Experiment& experiment = problem.experiments.emplace_back(Experiment{.data = {data}});
    for (int n = 0; n < kFrames; ++n) experiment.times.push_back(n / (kFrames - 1.0));
  }
  return problem;
}

Array SystemTruth::start(std::size_t species) const {
  return {{kNodes}, {states[species].values.begin(), states[species].values.begin() + kNodes}};
}

double SystemTruth::law_error(const Network& found) const {
  std::vector<double> got;
  std::vector<double> wanted;
  std::vector<double> f(states.size());
  for (const std::vector<double>& at : inputs) {
    law(at, f);
    std::ranges::copy(f, std::back_inserter(wanted));
    std::ranges::copy(found.joint(at), std::back_inserter(got));
  }
  return relative_distance(got, wanted);
}

double SystemTruth::diffusion_error(const Result& result) const {
  double largest = 0;
  for (std::size_t s = 0; s < diffusions.size(); ++s) {
    const Estimates& found = diffusions.size() > 1 ? result.species.at(s) : result.shared;
    largest = std::max(largest, std::abs(found.diffusion.value() / diffusions[s] - 1));
  }
  return largest;
}

std::vector<double> central_values(std::vector<double> all) {
  std::ranges::sort(all);
  std::vector<double> spread;
  for (int k = 0; k < 100; ++k)
    spread.push_back(std::lerp(all[all.size() / 100], all[all.size() * 99 / 100], k / 99.0));
  return spread;
}

double relative_distance(const std::vector<double>& found, const std::vector<double>& wanted) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    error += std::pow(found.at(i) - wanted[i], 2);
    size += std::pow(wanted[i], 2);
  }
  return std::sqrt(error / size);
}

double Truth::law_error(const Law& found) const {
  std::vector<double> got;
  std::vector<double> wanted;
  for (const double u : probes()) {
    got.push_back(found(u));
    wanted.push_back(recipe.law(u));
  }
  return relative_distance(got, wanted);
}

double Truth::state_error(const Result& result) const {
  return relative_distance(result.experiments.at(0).state.values, states[0].values);
}

double Truth::diffusion_error(const Result& result) const {
  return std::abs(result.shared.diffusion.value() / recipe.diffusion - 1);
}

double Noise::operator()() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * pi * uniform());
}

int Noise::count(double mean) {
  int events = -1;
  for (; mean > 0; ++events) mean += std::log(uniform());
  return std::max(events, 0);
}

Pattern wave(double mean, double amplitude, int half_periods) {
  return [=](double x, double /*y*/) { return mean + amplitude * std::cos(half_periods * pi * x); };
}

Options OnDevice::counted(int iterations) {
  Options options = defaults(Method::landweber);
  options.max_iterations = iterations;
  options.landweber.stopping = Stopping::count;
  return options;
}

Options OnDevice::defaults(Method method) {
  const Device device = GetParam() == std::string_view("cuda") ? Device::cuda : Device::cpu;
  return {.method = method, .discretisation = {.device = device}};
}

void OnDevice::SetUp() {
  const Problem tiny{.axes = {{.size = 3}},
                     .experiments = {{.times = {0, 1}, .data = {{{2, 3}, {0, 1, 3, 1, 2, 2}}}}}};
  try {
    check(tiny, defaults());
  } catch (const InputError& error) {
    ASSERT_EQ(defaults().discretisation.device, Device::cuda) << error.what();
    ASSERT_EQ(std::getenv("PDEID_REQUIRE_GPU"), nullptr) << error.what();
    GTEST_SKIP() << error.what();
  }
}

}  // namespace pdeid::test
