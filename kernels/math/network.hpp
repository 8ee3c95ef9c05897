#pragma once

// The fused network kernel. A team of threads takes a tile of points through the layers and back, with the
// activations in its scratch memory only. A team has `rank`, `size` and `wait()`.

#include <cmath>

#include "kernels/math/march.hpp"

namespace pdeid::kernels {

constexpr double kLeak = 0.01;

/// What the activations are made of. Lanes may offer the same for whole packs, as `L::Functions`.
template <class T>
struct StandardFunctions {
  using Real = T;
  PDEID_POINT static Real fabs(Real x) { return std::fabs(x); }
  PDEID_POINT static Real exp(Real x) { return std::exp(x); }
  PDEID_POINT static Real expm1(Real x) { return std::expm1(x); }
  PDEID_POINT static Real tanh(Real x) { return std::tanh(x); }
  PDEID_POINT static Real log1p(Real x) { return std::log1p(x); }
};

template <class Value, class F = StandardFunctions<Value>>
PDEID_POINT Value activate(Unit unit, Value z) {
  switch (unit) {
    case Unit::tanh:
      return F::tanh(z);
    case Unit::relu:
      return z > 0 ? z : Value{};
    case Unit::leaky_relu:
      return z > 0 ? z : static_cast<typename F::Real>(kLeak) * z;
    case Unit::softplus:
      return (z > 0 ? z : Value{}) + F::log1p(F::exp(-F::fabs(z)));
    case Unit::softsign:
      return z / (1 + F::fabs(z));
    case Unit::sigmoid:
      return 1 / (1 + F::exp(-z));
    default:
      return z;
  }
}

/// The derivative, from the activation `a` itself, so that nothing else has to be kept.
template <class Value, class F = StandardFunctions<Value>>
PDEID_POINT Value activation_slope(Unit unit, Value a) {
  const Value one = Value{} + 1;
  switch (unit) {
    case Unit::tanh:
      return 1 - a * a;
    case Unit::relu:
      return a > 0 ? one : Value{};
    case Unit::leaky_relu:
      return a > 0 ? one : static_cast<typename F::Real>(kLeak) * one;
    case Unit::softplus:
      return -F::expm1(-a);
    case Unit::softsign:
      return (1 - F::fabs(a)) * (1 - F::fabs(a));
    case Unit::sigmoid:
      return a * (1 - a);
    default:
      return one;
  }
}

template <class L>
PDEID_POINT typename L::Pack activated(Unit unit, typename L::Pack z) {
  if constexpr (requires { typename L::Functions; }) {
    z = activate<typename L::Pack, typename L::Functions>(unit, z);
  } else {
    PDEID_UNROLL
    for (int lane = 0; lane < L::kWidth; ++lane) z[lane] = activate<typename L::Real>(unit, z[lane]);
  }
  return z;
}

/// Scratch holds every unit's activations and then two layers of derivatives, each as a row of `packs` packs.
PDEID_POINT int scratch_rows(const NetworkLayout& layout) {
  return layout.units + 2 * layout.widest;
}

/// A thread works on `kGroup` packs at once, to load each weight less often. It must divide a tile's packs.
template <class L, class Team, int kGroup = 1>
class NetworkTile {
  using Real = typename L::Real;
  using Pack = typename L::Pack;
  static constexpr bool kWholePacks = requires { typename L::Functions; };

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

  PDEID_POINT static Pack times_slope(Pack factor, Unit unit, const Pack& a) {
    if constexpr (kWholePacks) {
      factor *= activation_slope<Pack, typename L::Functions>(unit, a);
    } else {
      PDEID_UNROLL
      for (int lane = 0; lane < L::kWidth; ++lane) factor[lane] *= activation_slope<Real>(unit, a[lane]);
    }
    return factor;
  }

  /// Partial sums hide the latency of the multiply-add, and round less.
  PDEID_POINT void weighted_sums(const Real* weights, int stride, const Pack* rows, int count,
                                 Pack (&out)[kGroup]) const {
    constexpr int kParts = kGroup == 1 ? 4 : 2;
    Pack sums[kParts][kGroup] = {};
    const auto add = [&](int part, int i) {
      PDEID_UNROLL
      for (int g = 0; g < kGroup; ++g)
        sums[part][g] = sums[part][g] + weights[i * stride] * (rows + i * packs_)[g];
    };
    int i = 0;
    for (; i + kParts <= count; i += kParts) {
      PDEID_UNROLL
      for (int part = 0; part < kParts; ++part) add(part, i + part);
    }
    for (; i < count; ++i) add(0, i);
    PDEID_UNROLL
    for (int g = 0; g < kGroup; ++g) {
      out[g] = sums[0][g] + sums[1][g];
      if constexpr (kParts == 4) out[g] = out[g] + (sums[2][g] + sums[3][g]);
    }
  }

  PDEID_POINT void forward(const NetworkLayer& layer, Pack* inputs) const {
    const Real* weights = weights_ + layer.offset;
    for (int item = team_.rank * kGroup; item < layer.outputs * packs_; item += team_.size * kGroup) {
      const int unit = item / packs_;
      Pack sums[kGroup];
      weighted_sums(weights + unit * layer.inputs, 1, inputs + item % packs_, layer.inputs, sums);
      const Real bias = weights[layer.outputs * layer.inputs + unit];
      for (int g = 0; g < kGroup; ++g)
        inputs[layer.inputs * packs_ + item + g] = activated<L>(layer.unit, sums[g] + bias);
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
      backward(layer, l > 0 ? stage_.layout.layers[l - 1].unit : Unit::identity, activations, derivatives,
               earlier);
      Pack* spent = derivatives;
      derivatives = earlier;
      earlier = spent;
    }
    team_.wait();
    if (stage_.slopes) {
      for (int p = team_.rank; p < packs_; p += team_.size) L::store(at(stage_.slopes, p), derivatives[p]);
    }
  }

  PDEID_POINT void backward(const NetworkLayer& layer, Unit before, const Pack* inputs,
                            const Pack* derivatives, Pack* earlier) const {
    for (int item = team_.rank * kGroup; item < layer.inputs * packs_; item += team_.size * kGroup) {
      Pack sums[kGroup];
      weighted_sums(weights_ + layer.offset + item / packs_, layer.inputs, derivatives + item % packs_,
                    layer.outputs, sums);
      for (int g = 0; g < kGroup; ++g) earlier[item + g] = times_slope(sums[g], before, inputs[item + g]);
    }
  }

  /// An item is a unit's bias, or its weights for a group of inputs.
  PDEID_POINT void add_gradient(const NetworkLayer& layer, const Pack* inputs,
                                const Pack* derivatives) const {
    const int groups = (layer.inputs + kGroup - 1) / kGroup;
    const int weight_items = layer.outputs * groups;
    for (int item = team_.rank; item < weight_items + layer.outputs; item += team_.size) {
      const bool bias = item >= weight_items;
      const int unit = bias ? item - weight_items : item / groups;
      const int first = item % groups * kGroup;
      const Pack* derivative = derivatives + unit * packs_;
      const Pack* rows[kGroup];
      PDEID_UNROLL
      for (int g = 0; g < kGroup; ++g)
        rows[g] = inputs + (first + (first + g < layer.inputs ? g : 0)) * packs_;
      Pack sums[kGroup] = {};
      // Threads start at different packs, so that they read different banks of shared memory.
      for (int k = 0, p = team_.rank % packs_; k < packs_; ++k, p = p + 1 == packs_ ? 0 : p + 1) {
        const Pack pull = derivative[p] * L::load(at(stage_.cotangent, p));
        sums[0] = sums[0] + (bias ? pull : pull * rows[0][p]);
        PDEID_UNROLL
        for (int g = 1; g < kGroup; ++g) sums[g] = sums[g] + pull * rows[g][p];
      }
      const int parameter =
          layer.offset + (bias ? layer.outputs * layer.inputs + unit : unit * layer.inputs + first);
      PDEID_UNROLL
      for (int g = 0; g < kGroup; ++g) {
        if (g == 0 || (!bias && first + g < layer.inputs)) gradient_[parameter + g] += L::sum(sums[g]);
      }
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
