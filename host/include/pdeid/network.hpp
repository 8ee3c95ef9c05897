#pragma once

#include <cstddef>
#include <vector>

#include "pdeid/error.hpp"

namespace pdeid {

/// Leaky ReLU has the slope 0.01 below zero.
enum class Activation { identity, tanh, relu, leaky_relu, softplus, softsign, sigmoid };

/// Maps z to activation(weights z + biases). The weights are one row for each bias.
struct Layer {
  Activation activation = Activation::identity;
  std::vector<double> weights;
  std::vector<double> biases;
};

/// f(u) = output_scale * layers((u - input_offset) / input_scale), in the user's units. For a law f(α, u),
/// `layers` has as many outputs as `alpha_layers((α - alpha_offset) / alpha_scale)`, and the sum of their
/// products takes its place. A joint law has several inputs and an output for each species; with α, `layers`
/// has those outputs for one term after another.
struct PDEID_API Network {
  double input_offset = 0;
  double input_scale = 1;
  double output_scale = 1;
  std::vector<Layer> layers;
  std::vector<double> alpha_offset;
  std::vector<double> alpha_scale;
  std::vector<Layer> alpha_layers;

  [[nodiscard]] double operator()(double u) const;
  /// The outputs of a joint law.
  [[nodiscard]] std::vector<double> joint(const std::vector<double>& inputs) const;
  /// The network of u alone for this α.
  [[nodiscard]] Network at(const std::vector<double>& alpha) const;
};

}  // namespace pdeid
