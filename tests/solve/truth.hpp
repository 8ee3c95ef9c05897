#pragma once

// Problems with known answers. They come from a cosine-spectral exponential integrator, which shares no
// scheme with the product.

#include <gtest/gtest.h>

#include <functional>
#include <numbers>
#include <random>
#include <vector>

#include "pdeid/pdeid.hpp"

namespace pdeid::test {

using Law = std::function<double(double)>;
using Pattern = std::function<double(double x, double y)>;
using std::numbers::pi;

constexpr Method kMethods[] = {Method::tikhonov, Method::landweber};

inline const char* name_of(Method method) {
  return method == Method::tikhonov ? "Tikhonov" : "Landweber";
}

/// On the unit interval or square, with samples at cell centres and no flux through the boundary.
struct Recipe {
  std::vector<std::size_t> shape{96};
  int frames = 21;
  double diffusion = 0.003;
  Law law = [](double u) { return 4 * u * (1 - u) * (u + 0.3); };
  std::vector<Pattern> starts{[](double x, double y) {
    return 0.45 + 0.25 * std::cos(3 * pi * x) * std::cos(2 * pi * y) +
           0.15 * std::cos(7 * pi * x) * std::cos(3 * pi * y);
  }};
  Pattern potential;
  Pattern source;
};

struct Truth {
  explicit Truth(Recipe ingredients = {});

  /// The problem, with D unknown, whose data are the states plus white noise of this deviation.
  [[nodiscard]] Problem observed(double noise, unsigned seed = 1) const;
  /// Likewise under an observation, with D and the initial states known.
  [[nodiscard]] Problem seen_through(const Observation& observation, double noise, unsigned seed = 1) const;
  /// Values of u spread evenly over the state's central 98%.
  [[nodiscard]] std::vector<double> probes() const;
  /// Relative errors in the mean square.
  [[nodiscard]] double law_error(const Law& found) const;
  [[nodiscard]] double state_error(const Result& result) const;
  [[nodiscard]] double diffusion_error(const Result& result) const;
  [[nodiscard]] std::vector<double> sampled(const Pattern& pattern) const;

  Recipe recipe;
  std::vector<Array> states;
};

/// Species on the periodic unit interval, from Fourier modes and Runge-Kutta steps.
struct SystemTruth {
  static constexpr std::size_t kNodes = 48;
  static constexpr int kFrames = 21;

  /// With `reads_slopes`, the law's inputs go on with each species' derivative.
  SystemTruth(JointLaw reaction, std::vector<double> diffusivities, const std::vector<Pattern>& starts,
              bool reads_slopes = false);
  /// A prey that grows logistically and a predator, which needs `rate` to be about two.
  static SystemTruth predation(double rate = 2);

  /// With all diffusions unknown, and each species seen under white noise.
  [[nodiscard]] Problem observed(double noise, unsigned seed = 1) const;
  [[nodiscard]] Array start(std::size_t species) const;
  /// Relative, in the mean square over the states and the species.
  [[nodiscard]] double law_error(const Network& found) const;
  /// The largest relative one.
  [[nodiscard]] double diffusion_error(const Result& result) const;

  JointLaw law;
  std::vector<double> diffusions;
  std::vector<Array> states;
  /// The law's, at each node of each frame.
  std::vector<std::vector<double>> inputs;
};

/// mean + amplitude cos(half_periods π x).
Pattern wave(double mean, double amplitude, int half_periods);

/// Values spread evenly over the central 98% of these.
std::vector<double> central_values(std::vector<double> all);

double relative_distance(const std::vector<double>& found, const std::vector<double>& wanted);

/// Gaussian numbers that are the same with every standard library.
class Noise {
 public:
  explicit Noise(unsigned seed) : engine_(seed) {}
  double uniform() { return (static_cast<double>(engine_()) + 0.5) / 4294967296.0; }
  double operator()();
  /// A Poisson count.
  int count(double mean);

 private:
  std::mt19937 engine_;
};

/// A test on the device that its parameter names. Without a GPU those on "cuda" skip, or under
/// PDEID_REQUIRE_GPU fail.
class OnDevice : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override;
  [[nodiscard]] static Options defaults(Method method = Method::tikhonov);
  /// For this many Landweber iterations.
  [[nodiscard]] static Options counted(int iterations);
};

#define PDEID_ON_EACH_DEVICE(suite)                                 \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("cpu", "cuda"), \
                           [](const auto& named) { return named.param; })

}  // namespace pdeid::test
