#pragma once

// The vocabulary of the stages. Every pointer here points into a back end's memory.

#include <cstdint>

#ifdef __CUDACC__
#define PDEID_POINT __host__ __device__ __forceinline__
#else
#define PDEID_POINT inline __attribute__((always_inline))
#endif

// Unrolling keeps small arrays in registers. nvcc's host pass knows neither pragma.
#ifdef __CUDA_ARCH__
#define PDEID_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define PDEID_UNROLL
#else
#define PDEID_UNROLL _Pragma("GCC unroll 16")
#endif

namespace pdeid::kernels {

using Index = std::int64_t;

/// Rows along the fastest axis are padded to a multiple of this, so that packs of 32 bytes fill them.
constexpr int kRowAlignment = 8;

constexpr int aligned(int size) {
  return (size + kRowAlignment - 1) / kRowAlignment * kRowAlignment;
}

/// An array in the back end's working precision. Null where a stage may do without it.
struct Field {
  void* data = nullptr;

  PDEID_POINT explicit operator bool() const { return data != nullptr; }
  template <class Real>
  [[nodiscard]] PDEID_POINT Real* as(Index offset = 0) const {
    return data != nullptr ? static_cast<Real*>(data) + offset : nullptr;
  }
};

/// A constant in both precisions, so that no float32 kernel converts it at each point.
struct Number {
  double wide = 0;
  float narrow = 0;

  Number() = default;
  PDEID_POINT Number(double value) : wide(value), narrow(static_cast<float>(value)) {}
  template <class Real>
  [[nodiscard]] PDEID_POINT Real as() const {
    if constexpr (sizeof(Real) == sizeof(float)) {
      return narrow;
    } else {
      return wide;
    }
  }
};

/// One spatial slice. Axis 0 is the fastest; its extent is the padded pitch. Missing axes have extent one.
struct Shape {
  int dimensions = 1;
  int extent[3] = {kRowAlignment, 1, 1};

  [[nodiscard]] PDEID_POINT Index stride(int axis) const {
    return axis == 0 ? 1 : (axis == 1 ? extent[0] : Index{extent[0]} * extent[1]);
  }
  [[nodiscard]] PDEID_POINT Index points() const { return stride(2) * extent[2]; }
};

/// Consecutive slices that one thread walks through. Sums are reported by group.
struct Segment {
  int group = 0;
  int begin = 0;
  int end = 0;
};

/// The slices that a stage covers. Group g owns the segments from group_starts[g] to group_starts[g + 1].
struct Domain {
  Shape shape;
  const Segment* segments = nullptr;
  const int* group_starts = nullptr;
  int segment_count = 0;
  int group_count = 0;
  int longest_segment = 0;
};

constexpr int kNone = -1;

/// One time level of one experiment. The step is the one that ends here, and zero at the first level.
struct Level {
  Number step;
  Number inverse_step;
  int data_slice = kNone;
  int forcing_slice = kNone;
  int lift_slice = kNone;
  /// What multiplies the table here.
  Number reaction_factor = 1.0;
};

/// One experiment, or one species of it. Its coefficient fields are slices that follow the states in the
/// vector of unknowns.
struct Run {
  int first_level = 0;
  int end_level = 0;
  int potential_slice = kNone;
  int source_slice = kNone;
  /// With one, the first residual is u[0] - u0. Without, it is A u[0], whose size is the roughness.
  int initial_slice = kNone;
  int diffusion_index = 0;
  bool shares_diffusion = false;
  /// What c multiplies is the state plus this.
  Number shift;
  /// The D of B = D A + κ, which stays frozen while the model's D moves.
  Number metric_diffusion;
  Number kappa;
  Number equation_weight;
  Number misfit_weight;
};

/// The experiments, one after another in time. A group of the domain is an experiment.
struct Timeline {
  Domain domain;
  const Level* levels = nullptr;
  const Run* runs = nullptr;
};

constexpr int kMostTaps = 8;

/// self * u[i] + Σ weight * (u[i + offset] - u[i]). Differences keep float32 accurate on fine grids.
struct StencilRow {
  int taps = 0;
  int offset[kMostTaps] = {};
  Number weight[kMostTaps];
  Number self;
};

/// A banded matrix along one axis. Rows in [bulk_begin, bulk_end) are symmetric rows of five or seven points.
struct AxisStencil {
  const StencilRow* rows = nullptr;
  int size = 0;
  int bulk_begin = 0;
  int bulk_end = 0;
  Number near;
  Number far;
  /// Zero below order 6, where the third neighbours are not read.
  Number farthest;
  /// The CPU back end's own form of the other rows, which it sets on its copy of a stage.
  const void* edge_packs = nullptr;

  [[nodiscard]] PDEID_POINT bool all_bulk(int first, int count) const {
    return first >= bulk_begin && first + count <= bulk_end;
  }
  [[nodiscard]] PDEID_POINT bool is_explicit(int row) const {
    return row < bulk_begin || (row >= bulk_end && row < size);
  }
};

/// The sum of one banded matrix for each axis.
struct Stencil {
  AxisStencil axes[3];
};

/// Evenly spaced knots. Interval i lies between knots i + 1 and i + 2, and its cubic rests on four knots.
struct Knots {
  int intervals = 0;
  Number start;
  Number inverse_spacing;

  [[nodiscard]] PDEID_POINT int count() const { return intervals + 3; }
};

/// The step size and the box of one block of unknowns.
struct StepRule {
  Number step;
  Number lower;
  Number upper;
};

enum class Unit : int { identity, tanh, relu, leaky_relu, softplus, softsign, sigmoid };

/// A layer's weights, by rows, and then its biases start at `offset` in the network's parameters.
struct NetworkLayer {
  int inputs = 0;
  int outputs = 0;
  int offset = 0;
  Unit unit = Unit::identity;
};

struct NetworkLayout {
  const NetworkLayer* layers = nullptr;
  int depth = 0;
  int parameters = 0;
  /// The input and every layer's outputs.
  int units = 0;
  int widest = 0;
};

}  // namespace pdeid::kernels
