#pragma once

// The fused network kernel. A team of threads takes a tile of points through the layers and back, with the
// activations in its scratch memory only.

#include "kernels/math/activation.hpp"
#include "kernels/math/march.hpp"
#include "kernels/math/team.hpp"

namespace pdeid::kernels {

/// Scratch holds the cotangent, every unit's activations and then two layers of derivatives, each as a row of
/// a tile's packs.
PDEID_POINT int scratch_rows(const NetworkLayout& layout) {
  return 1 + layout.units + 2 * layout.widest;
}

/// A thread keeps sums for `kRows` units times `kGroup` packs or inputs in its registers, so that each value
/// that it loads serves several products.
template <class L, class Team, int kRows, int kGroup>
class NetworkTile {
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  /// `weights` are the parameters in the precision of the lanes. `gradient` is this team's own sum. `packs`
  /// is a power of two, and at least kGroup.
  PDEID_POINT NetworkTile(const EvaluateNetwork& stage, const Team& team, const Real* weights, Pack* scratch,
                          double* gradient, int packs)
      : stage_(stage),
        team_(team),
        weights_(weights),
        scratch_(scratch),
        gradient_(gradient),
        packs_(packs) {}

  /// The tile may reach beyond the last point.
  PDEID_POINT void run(Index first) {
    first_ = first;
    Pack* activations = scratch_ + packs_;
    if (gradient_ != nullptr) read(stage_.cotangent, scratch_);
    read(stage_.inputs, activations);
    for (int l = 0; l < stage_.layout.depth; ++l) {
      team_.wait();
      const NetworkLayer layer = stage_.layout.layers[l];
      layer.outputs < kRows ? forward<1>(layer, activations) : forward<kRows>(layer, activations);
      activations += layer.inputs * packs_;
    }
    team_.wait();
    if (stage_.values) write(activations, stage_.values);
    if (stage_.slopes || gradient_ != nullptr) differentiate(activations);
    team_.wait();
  }

 private:
  [[nodiscard]] PDEID_POINT int room(int pack) const {
    const Index left = stage_.count - first_ - Index{pack} * L::kWidth;
    return left < L::kWidth ? static_cast<int>(left) : L::kWidth;
  }

  PDEID_POINT void read(Field field, Pack* row) const {
    for (int p = team_.rank; p < packs_; p += team_.size)
      row[p] = L::load_within(field.as<Real>(first_ + Index{p} * L::kWidth), room(p));
  }

  PDEID_POINT void write(const Pack* row, Field field) const {
    for (int p = team_.rank; p < packs_ && room(p) > 0; p += team_.size)
      L::store(field.as<Real>(first_ + Index{p} * L::kWidth), row[p], room(p));
  }

  PDEID_POINT static Pack slope_at(Unit unit, const Pack& a) {
    return L::each(
        [&]<class Value>(Value value) { return activation_slope<Value, typename L::Functions>(unit, value); },
        a);
  }

  /// The usual activation has a loop without branches, whose long chains of arithmetic then overlap.
  template <class Visit>
  PDEID_POINT static void for_each_pack(Unit unit, Visit visit) {
    if (kGroup > 1 && unit == Unit::tanh) {
      PDEID_UNROLL
      for (int g = 0; g < kGroup; ++g) visit(Unit::tanh, g);
    } else {
      for (int g = 0; g < kGroup; ++g) visit(unit, g);
    }
  }

  /// `in` has a row for each column of the matrix, and `out` gets one for each of its rows.
  struct Matrix {
    const Real* entries;
    int rows;
    int columns;
    int row_step;
    int column_step;
  };

  /// Then calls finish(row, at) for each group of packs, which starts at out[at], on the thread that wrote
  /// it.
  template <int kBlock, class Finish>
  PDEID_POINT void multiply(const Matrix& matrix, const Pack* in, Pack* out, Finish finish) const {
    const int groups = packs_ / kGroup;
    for (int item = team_.rank; item < (matrix.rows + kBlock - 1) / kBlock * groups; item += team_.size) {
      const int top = item / groups * kBlock;
      const int p = item % groups * kGroup;
      const int rows = matrix.rows - top < kBlock ? matrix.rows - top : kBlock;
      const Real* entries[kBlock];
      PDEID_UNROLL
      for (int r = 0; r < kBlock; ++r)
        entries[r] = matrix.entries + (top + (r < rows ? r : 0)) * matrix.row_step;
      Pack sums[kBlock][kGroup] = {};
      for (Index k = 0; k < matrix.columns; ++k) {
        PDEID_UNROLL
        for (int r = 0; r < kBlock; ++r) {
          const Real entry = entries[r][k * matrix.column_step];
          PDEID_UNROLL
          for (int g = 0; g < kGroup; ++g) sums[r][g] = sums[r][g] + entry * in[k * packs_ + p + g];
        }
      }
      PDEID_UNROLL
      for (int r = 0; r < kBlock; ++r) {
        PDEID_UNROLL
        for (int g = 0; g < kGroup; ++g) {
          if (r < rows) out[(top + r) * packs_ + p + g] = sums[r][g];
        }
      }
      for (int row = top; row < top + rows; ++row) finish(row, row * packs_ + p);
    }
  }

  template <int kBlock>
  PDEID_POINT void forward(const NetworkLayer& layer, Pack* inputs) const {
    const Real* weights = weights_ + layer.offset;
    Pack* outputs = inputs + layer.inputs * packs_;
    multiply<kBlock>({weights, layer.outputs, layer.inputs, layer.inputs, 1}, inputs, outputs,
                     [&](int unit, int at) {
                       const Real bias = weights[layer.outputs * layer.inputs + unit];
                       for_each_pack(layer.unit, [&](Unit kind, int g) {
                         outputs[at + g] = activated<L>(kind, outputs[at + g] + bias);
                       });
                     });
  }

  /// One backward pass of the output's derivative gives the slopes and, with the cotangent, the gradient.
  PDEID_POINT void differentiate(Pack* activations) const {
    Pack* derivatives = scratch_ + (1 + stage_.layout.units) * packs_;
    Pack* earlier = derivatives + stage_.layout.widest * packs_;
    for (int p = team_.rank; p < packs_; p += team_.size) derivatives[p] = L::all(1);
    for (int l = stage_.layout.depth - 1; l >= 0; --l) {
      team_.wait();
      const NetworkLayer layer = stage_.layout.layers[l];
      const Unit before = l > 0 ? stage_.layout.layers[l - 1].unit : Unit::identity;
      activations -= layer.inputs * packs_;
      layer.inputs < kRows ? backward<1>(layer, before, activations, derivatives, earlier)
                           : backward<kRows>(layer, before, activations, derivatives, earlier);
      if (gradient_ != nullptr) {
        team_.wait();
        add_gradient(layer, activations, derivatives);
      }
      Pack* spent = derivatives;
      derivatives = earlier;
      earlier = spent;
    }
    team_.wait();
    if (stage_.slopes) write(derivatives, stage_.slopes);
  }

  /// The gradient is the inputs' last use, so they are left multiplied by the cotangent.
  template <int kBlock>
  PDEID_POINT void backward(const NetworkLayer& layer, Unit before, Pack* inputs, const Pack* derivatives,
                            Pack* earlier) const {
    multiply<kBlock>({weights_ + layer.offset, layer.inputs, layer.outputs, 1, layer.inputs}, derivatives,
                     earlier, [&](int unit, int at) {
                       for_each_pack(before, [&](Unit kind, int g) {
                         earlier[at + g] = earlier[at + g] * slope_at(kind, inputs[at + g]);
                         if (gradient_ != nullptr)
                           inputs[at + g] = inputs[at + g] * scratch_[at + g - unit * packs_];
                       });
                     });
  }

  PDEID_POINT void add_gradient(const NetworkLayer& layer, const Pack* inputs,
                                const Pack* derivatives) const {
    double* weights = gradient_ + layer.offset;
    if (layer.inputs == 1) {
      add_products<1>(inputs, 1, derivatives, layer.outputs, weights);
    } else if (layer.outputs < kRows) {
      add_products<1>(derivatives, layer.outputs, inputs, layer.inputs, weights);
    } else {
      add_products<kRows>(derivatives, layer.outputs, inputs, layer.inputs, weights);
    }
    add_products<1>(scratch_, 1, derivatives, layer.outputs, weights + layer.outputs * layer.inputs);
  }

  /// Adds the inner product of each row of `left` with each of `right` to a matrix.
  template <int kBlock>
  PDEID_POINT void add_products(const Pack* left, int rows, const Pack* right, int columns,
                                double* out) const {
    const int groups = (columns + kGroup - 1) / kGroup;
    for (int item = team_.rank; item < (rows + kBlock - 1) / kBlock * groups; item += team_.size) {
      const int top = item / groups * kBlock;
      const int first = item % groups * kGroup;
      Pack sums[kBlock][kGroup] = {};
      for (int k = 0; k < packs_; ++k) {
        // Threads start at different packs, so that they read different banks of shared memory.
        const int p = (k + team_.rank) & (packs_ - 1);
        PDEID_UNROLL
        for (int r = 0; r < kBlock; ++r) {
          const Pack factor = left[(top + (top + r < rows ? r : 0)) * packs_ + p];
          PDEID_UNROLL
          for (int g = 0; g < kGroup; ++g)
            sums[r][g] = sums[r][g] + factor * right[(first + (first + g < columns ? g : 0)) * packs_ + p];
        }
      }
      PDEID_UNROLL
      for (int r = 0; r < kBlock; ++r) {
        if (top + r < rows) L::add_sums(sums[r], out + (top + r) * columns + first, columns - first);
      }
    }
  }

  const EvaluateNetwork& stage_;
  Team team_;
  const Real* weights_;
  Pack* scratch_;
  double* gradient_;
  int packs_;
  Index first_ = 0;
};

}  // namespace pdeid::kernels
