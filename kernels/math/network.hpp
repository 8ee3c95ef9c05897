#pragma once

// The fused network kernel. A team of threads takes a tile of points through the layers and back, with the
// activations in its scratch memory only. A team has `rank`, `size` and `wait()`.

#include <cmath>

#include "kernels/math/march.hpp"

namespace pdeid::kernels {

constexpr double kLeak = 0.01;

template <class Real>
PDEID_POINT Real activate(Unit unit, Real z) {
  switch (unit) {
    case Unit::tanh:
      return std::tanh(z);
    case Unit::relu:
      return z > 0 ? z : 0;
    case Unit::leaky_relu:
      return z > 0 ? z : static_cast<Real>(kLeak) * z;
    case Unit::softplus:
      return (z > 0 ? z : 0) + std::log1p(std::exp(-std::fabs(z)));
    case Unit::softsign:
      return z / (1 + std::fabs(z));
    case Unit::sigmoid:
      return 1 / (1 + std::exp(-z));
    default:
      return z;
  }
}

/// The derivative, from the activation `a` itself, so that nothing else has to be kept.
template <class Real>
PDEID_POINT Real activation_slope(Unit unit, Real a) {
  switch (unit) {
    case Unit::tanh:
      return 1 - a * a;
    case Unit::relu:
      return a > 0 ? 1 : 0;
    case Unit::leaky_relu:
      return a > 0 ? 1 : static_cast<Real>(kLeak);
    case Unit::softplus:
      return -std::expm1(-a);
    case Unit::softsign:
      return (1 - std::fabs(a)) * (1 - std::fabs(a));
    case Unit::sigmoid:
      return a * (1 - a);
    default:
      return 1;
  }
}

/// Scratch holds every unit's activations and then two layers of derivatives, each as a row of `packs` packs.
PDEID_POINT int scratch_rows(const NetworkLayout& layout) {
  return layout.units + 2 * layout.widest;
}

template <class L, class Team>
class NetworkTile {
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  /// `weights` are the parameters in the precision of the lanes. `gradient` is this team's own sum.
  PDEID_POINT NetworkTile(const EvaluateNetwork& stage, const Team& team, const Real* weights, Pack* scratch,
                          double* gradient)
      : stage_(stage), team_(team), weights_(weights), scratch_(scratch), gradient_(gradient) {}

  PDEID_POINT void run(Index first, int packs) {
    first_ = first;
    packs_ = packs;
    for (int p = team_.rank; p < packs_; p += team_.size) scratch_[p] = L::load(at(stage_.inputs, p));
    Pack* activations = scratch_;
    for (int l = 0; l < stage_.layout.depth; ++l) {
      team_.wait();
      const NetworkLayer layer = stage_.layout.layers[l];
      forward(layer, activations);
      activations += layer.inputs * packs_;
    }
    team_.wait();
    if (stage_.values) {
      for (int p = team_.rank; p < packs_; p += team_.size) L::store(at(stage_.values, p), activations[p]);
    }
    if (stage_.slopes || gradient_ != nullptr) differentiate(activations);
    team_.wait();
  }

 private:
  [[nodiscard]] PDEID_POINT Real* at(Field field, int pack) const {
    return field.as<Real>(first_ + Index{pack} * L::kWidth);
  }

  /// Four partial sums hide the latency of the multiply-add.
  [[nodiscard]] PDEID_POINT Pack weighted_sum(const Real* weights, int stride, const Pack* rows, int count) const {
    Pack sums[4] = {L::all(0), L::all(0), L::all(0), L::all(0)};
    int i = 0;
    for (; i + 4 <= count; i += 4) {
      PDEID_UNROLL
      for (int k = 0; k < 4; ++k) sums[k] = sums[k] + weights[(i + k) * stride] * rows[(i + k) * packs_];
    }
    for (; i < count; ++i) sums[0] = sums[0] + weights[i * stride] * rows[i * packs_];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  PDEID_POINT void forward(const NetworkLayer& layer, Pack* inputs) const {
    const Real* weights = weights_ + layer.offset;
    for (int item = team_.rank; item < layer.outputs * packs_; item += team_.size) {
      const int unit = item / packs_;
      Pack z = weighted_sum(weights + unit * layer.inputs, 1, inputs + item % packs_, layer.inputs) +
               weights[layer.outputs * layer.inputs + unit];
      PDEID_UNROLL
      for (int lane = 0; lane < L::kWidth; ++lane) z[lane] = activate<Real>(layer.unit, z[lane]);
      inputs[layer.inputs * packs_ + item] = z;
    }
  }

  /// One backward pass of the output's derivative gives the slopes and, with the cotangent, the gradient.
  PDEID_POINT void differentiate(const Pack* activations) const {
    Pack* derivatives = scratch_ + stage_.layout.units * packs_;
    Pack* earlier = derivatives + stage_.layout.widest * packs_;
    for (int p = team_.rank; p < packs_; p += team_.size) derivatives[p] = L::all(1);
    for (int l = stage_.layout.depth - 1; l >= 0; --l) {
      team_.wait();
      const NetworkLayer layer = stage_.layout.layers[l];
      activations -= layer.inputs * packs_;
      if (gradient_ != nullptr) add_gradient(layer, activations, derivatives);
      backward(layer, l > 0 ? stage_.layout.layers[l - 1].unit : Unit::identity, activations, derivatives, earlier);
      Pack* spent = derivatives;
      derivatives = earlier;
      earlier = spent;
    }
    team_.wait();
    if (stage_.slopes) {
      for (int p = team_.rank; p < packs_; p += team_.size) L::store(at(stage_.slopes, p), derivatives[p]);
    }
  }

  PDEID_POINT void backward(const NetworkLayer& layer, Unit before, const Pack* inputs, const Pack* derivatives,
                            Pack* earlier) const {
    for (int item = team_.rank; item < layer.inputs * packs_; item += team_.size) {
      Pack sum = weighted_sum(weights_ + layer.offset + item / packs_, layer.inputs, derivatives + item % packs_,
                              layer.outputs);
      PDEID_UNROLL
      for (int lane = 0; lane < L::kWidth; ++lane) sum[lane] *= activation_slope<Real>(before, inputs[item][lane]);
      earlier[item] = sum;
    }
  }

  PDEID_POINT void add_gradient(const NetworkLayer& layer, const Pack* inputs, const Pack* derivatives) const {
    const int weight_count = layer.outputs * layer.inputs;
    for (int item = team_.rank; item < weight_count + layer.outputs; item += team_.size) {
      const bool bias = item >= weight_count;
      const Pack* derivative = derivatives + (bias ? item - weight_count : item / layer.inputs) * packs_;
      const Pack* input = inputs + (item % layer.inputs) * packs_;
      Pack sum = L::all(0);
      // Threads start at different packs, so that they read different banks of shared memory.
      for (int k = 0, p = team_.rank % packs_; k < packs_; ++k, p = p + 1 == packs_ ? 0 : p + 1) {
        const Pack pull = derivative[p] * L::load(at(stage_.cotangent, p));
        sum = sum + (bias ? pull : pull * input[p]);
      }
      gradient_[layer.offset + item] += L::sum(sum);
    }
  }

  const EvaluateNetwork& stage_;
  Team team_;
  const Real* weights_;
  Pack* scratch_;
  double* gradient_;
  Index first_ = 0;
  int packs_ = 0;
};

}  // namespace pdeid::kernels
