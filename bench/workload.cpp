#include "bench/workload.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <random>

namespace pdeid::bench {
namespace {

constexpr double kNoise = 0.01;
constexpr double kEndTime = 0.1;

Problem wave_problem(const Configuration& configuration) {
  const Face zero{.kind = Boundary::dirichlet, .value = 0.0};
  Problem problem{.model = {.diffusion = 1.0, .potential = Unknown{0, 10}, .source = Unknown{}}};
  Array data{.shape = {static_cast<std::size_t>(configuration.steps + 1)}};
  Values wave{1.0};
  for (const int size : configuration.axes) {
    // Cell-centred, so that every sample is an unknown, as in the peer.
    const double spacing = 1.0 / size;
    problem.axes.push_back(
        {static_cast<std::size_t>(size), spacing / 2, 1 - spacing / 2, zero, zero, Centering::cell});
    data.shape.push_back(size);
    Values grown;
    for (const double value : wave) {
      for (int i = 0; i < size; ++i)
        grown.push_back(value * std::sin(2 * std::numbers::pi * (i + 0.5) * spacing));
    }
    wave = std::move(grown);
  }

  Experiment& experiment = problem.experiments.emplace_back(Experiment{.noise = kNoise});
  std::minstd_rand random;
  const double noise_step = std::sqrt(12.0) * kNoise / std::minstd_rand::modulus;
  data.values.resize(wave.size() * data.shape[0]);
  double* sample = data.values.data();
  for (int n = 0; n <= configuration.steps; ++n) {
    const double share = static_cast<double>(n) / configuration.steps;
    experiment.times.push_back(kEndTime * share);
    for (const double value : wave) {
      *sample++ = (1.5 - share) * value +
                  noise_step * (static_cast<double>(random()) - 0.5 * std::minstd_rand::modulus);
    }
  }
  experiment.data.push_back(std::move(data));
  return problem;
}

Options endless_landweber(const Configuration& configuration) {
  return {.method = Method::landweber,
          .discretisation = {.device = configuration.device,
                             .precision = configuration.precision,
                             .time_steps = configuration.steps},
          .max_iterations = 1'000'000'000,
          .network = {{.width = 32}, {.width = 32}},
          .noise_model = NoiseModel::constant,
          .landweber = {.stopping = Stopping::count}};
}

}  // namespace

std::string Configuration::name() const {
  return fmt::format("{}/{}/{}x{}", device == Device::cuda ? "cuda" : "cpu",
                     precision == Precision::float32 ? "float32" : "float64", fmt::join(axes, "x"), steps);
}

Workload::Workload(const Configuration& configuration)
    : problem_(wave_problem(configuration)),
      setup_(problem_, endless_landweber(configuration)),
      iterate_(setup_.start()),
      plain_options_(setup_.options()) {
  plain_options_.landweber.plain = true;
}

std::shared_ptr<LandweberIteration> Workload::landweber(bool plain) {
  return std::make_shared<LandweberIteration>(iterate_, plain ? plain_options_ : setup_.options(),
                                              survey(iterate_, iterate_.law_at_knots()));
}

double Workload::points() const {
  return static_cast<double>(iterate_.op().grid().nodes()) * iterate_.op().levels();
}

}  // namespace pdeid::bench
