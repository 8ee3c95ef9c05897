#include <algorithm>
#include <array>

#include "tests/kernels/support.hpp"

namespace pdeid::test {
namespace {

using kernels::Unit;

constexpr std::array kUnits{Unit::tanh,     Unit::relu,     Unit::leaky_relu,
                            Unit::softplus, Unit::softsign, Unit::sigmoid};

double textbook_activation(Unit unit, double z) {
  if (unit == Unit::tanh) return 1 - 2 / (std::exp(2 * z) + 1);
  if (unit == Unit::relu) return std::max(z, 0.0);
  if (unit == Unit::leaky_relu) return std::max(z, z / 100);
  if (unit == Unit::softplus) return z > 40 ? z : std::log(1 + std::exp(z));
  if (unit == Unit::softsign) return z / (1 + std::abs(z));
  if (unit == Unit::sigmoid) return (1 + std::tanh(z / 2)) / 2;
  return z;
}

struct Answers {
  Values values;
  Values slopes;
  Values gradient;
};

class RandomNetwork {
 public:
  RandomNetwork(std::vector<std::pair<int, Unit>> layers, Index points)
      : inputs(random_.values(points, -2, 2)), cotangent(random_.values(points)) {
    layers.emplace_back(1, Unit::identity);
    int fan_in = 1;
    for (const auto& [width, unit] : layers) {
      layers_.push_back({fan_in, width, static_cast<int>(parameters.size()), unit});
      const double bound = 1.5 / std::sqrt(fan_in);
      for (int i = 0; i < width * (fan_in + 1); ++i) parameters.push_back(random_(-bound, bound));
      units_ += width;
      widest_ = std::max(widest_, width);
      fan_in = width;
    }
  }

  [[nodiscard]] Values naive(const Values& weights, Values points) const {
    for (double& point : points) {
      Values signal{point};
      for (const kernels::NetworkLayer& layer : layers_) {
        Values next(layer.outputs);
        for (int j = 0; j < layer.outputs; ++j) {
          double z = weights[layer.offset + layer.inputs * layer.outputs + j];
          for (int i = 0; i < layer.inputs; ++i)
            z += weights[layer.offset + j * layer.inputs + i] * signal[i];
          next[j] = textbook_activation(layer.unit, z);
        }
        signal = next;
      }
      point = signal[0];
    }
    return points;
  }

  [[nodiscard]] Values differenced_slopes() const {
    const Values ones(inputs.size(), 1.0);
    return central_difference([&](double h) { return naive(parameters, add(inputs, h, ones)); });
  }

  [[nodiscard]] double differenced_along(const Values& change) const {
    return dot(cotangent,
               central_difference([&](double h) { return naive(add(parameters, h, change), inputs); }));
  }

  [[nodiscard]] Answers fused(kernels::Backend& backend) const {
    const kernels::Buffer layers(backend, layers_);
    const kernels::Buffer weights(backend, parameters);
    const kernels::Buffer gradient(backend, Values(parameters.size(), kNan));
    const kernels::Reals points(backend, inputs);
    const kernels::Reals pull(backend, cotangent);
    const kernels::Reals values(backend, points.size());
    const kernels::Reals slopes(backend, points.size());
    backend.run(kernels::EvaluateNetwork{.layout = {layers.data(), static_cast<int>(layers_.size()),
                                                    static_cast<int>(parameters.size()), units_, widest_},
                                         .parameters = weights.data(),
                                         .count = points.size(),
                                         .inputs = points,
                                         .cotangent = pull,
                                         .values = values,
                                         .slopes = slopes,
                                         .gradient = gradient.data()});
    return {values.read(), slopes.read(), gradient.read()};
  }

 private:
  /// The step is short enough to cross no kink at these seeds.
  template <class Function>
  static Values central_difference(Function at) {
    constexpr double kStep = 1e-7;
    Values difference = add(at(kStep), -1, at(-kStep));
    for (double& value : difference) value /= 2 * kStep;
    return difference;
  }

  Random random_;
  std::vector<kernels::NetworkLayer> layers_;
  int units_ = 1;
  int widest_ = 1;

 public:
  Values inputs;
  Values cotangent;
  Values parameters;
};

using NetworkKernel = OnBackend;
PDEID_TEST_ON(NetworkKernel, "cpu", "avx2", "portable", "cuda");

TEST_P(NetworkKernel, MatchesANaiveNetworkAndItsDifferencesForEveryActivation) {
  for (std::size_t k = 0; k < kUnits.size(); ++k) {
    const RandomNetwork network({{7, kUnits[k]}, {5, kUnits[(k + 1) % kUnits.size()]}, {3, kUnits[k]}}, 104);
    Answers wanted{network.naive(network.parameters, network.inputs), network.differenced_slopes()};
    for (std::size_t i = 0; i < network.parameters.size(); ++i) {
      Values change(network.parameters.size());
      change[i] = 1;
      wanted.gradient.push_back(network.differenced_along(change));
    }
    for (const Width width : kWidths) {
      SCOPED_TRACE(k);
      const Answers got = network.fused(*open(width));
      EXPECT_LT(relative_error(got.values, wanted.values), rounding(width));
      EXPECT_LT(relative_error(got.slopes, wanted.slopes), rounding(width) + 1e-6);
      EXPECT_LT(relative_error(got.gradient, wanted.gradient), rounding(width) + 1e-6);
    }
  }
}

// On a GPU these take several tiles for a block, more than the default shared memory, and global scratch.
TEST_P(NetworkKernel, TakesManyPointsAndLargeNetworks) {
  const RandomNetwork networks[] = {{{{32, Unit::tanh}, {32, Unit::tanh}}, 2008},
                                    {{{301, Unit::sigmoid}, {17, Unit::tanh}}, 40},
                                    {{{2, Unit::tanh}, {1409, Unit::softplus}}, 56}};
  for (const RandomNetwork& network : networks) {
    const Values change = Random().values(std::ssize(network.parameters));
    const Answers wanted{network.naive(network.parameters, network.inputs), network.differenced_slopes()};
    const double along = network.differenced_along(change);
    for (const Width width : kWidths) {
      SCOPED_TRACE(network.parameters.size());
      const Answers got = network.fused(*open(width));
      EXPECT_LT(relative_error(got.values, wanted.values), rounding(width));
      EXPECT_LT(relative_error(got.slopes, wanted.slopes), rounding(width) + 1e-6);
      EXPECT_NEAR(dot(got.gradient, change) / along, 1, rounding(width) + 1e-6);
    }
  }
}

}  // namespace
}  // namespace pdeid::test
