#include "pdeid/network.hpp"

#include "kernels/math/network.hpp"
#include "model/require.hpp"

namespace pdeid {
namespace {

using Values = std::vector<double>;

void check_layer(const Layer& layer, std::size_t inputs) {
  require(!layer.biases.empty() && layer.weights.size() == layer.biases.size() * inputs,
          "a layer with {} inputs and {} biases has {} weights", inputs, layer.biases.size(),
          layer.weights.size());
}

Values forward(const std::vector<Layer>& layers, Values z) {
  static_assert(static_cast<int>(Activation::sigmoid) == static_cast<int>(kernels::Unit::sigmoid));
  for (const Layer& layer : layers) {
    check_layer(layer, z.size());
    Values next = layer.biases;
    for (std::size_t unit = 0; unit < next.size(); ++unit) {
      for (std::size_t i = 0; i < z.size(); ++i) next[unit] += layer.weights[unit * z.size() + i] * z[i];
      next[unit] = kernels::activate(static_cast<kernels::Unit>(layer.activation), next[unit]);
    }
    z = std::move(next);
  }
  return z;
}

}  // namespace

double Network::operator()(double u) const {
  return joint({u}).front();
}

Values Network::joint(const Values& inputs) const {
  require(alpha_layers.empty(), "this law depends on alpha; choose one with `at`");
  Values z = inputs;
  for (double& value : z) value = (value - input_offset) / input_scale;
  z = forward(layers, std::move(z));
  for (double& value : z) value *= output_scale;
  return z;
}

Network Network::at(const Values& alpha) const {
  require(alpha.size() == alpha_offset.size() && alpha.size() == alpha_scale.size(),
          "the law takes {} values of alpha, but was given {}", alpha_offset.size(), alpha.size());
  Network result{input_offset, input_scale, output_scale, layers};
  if (alpha_layers.empty()) return result;
  Values scaled = alpha;
  for (std::size_t i = 0; i < alpha.size(); ++i) scaled[i] = (alpha[i] - alpha_offset[i]) / alpha_scale[i];
  const Values mixing = forward(alpha_layers, scaled);
  require(!layers.empty() && layers.back().activation == Activation::identity &&
              !layers.back().biases.empty() && layers.back().biases.size() % mixing.size() == 0,
          "a law of alpha needs a last layer that is linear and has {} outputs for each species",
          mixing.size());
  const Layer& last = layers.back();
  check_layer(last, last.weights.size() / last.biases.size());
  const auto mixed = [&](const Values& terms) {
    Values sum(terms.size() / mixing.size(), 0.0);
    for (std::size_t i = 0; i < terms.size(); ++i) sum[i % sum.size()] += mixing[i / sum.size()] * terms[i];
    return sum;
  };
  result.layers.back() = {.weights = mixed(last.weights), .biases = mixed(last.biases)};
  return result;
}

}  // namespace pdeid
