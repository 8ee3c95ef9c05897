#pragma once

// The stages of the terms beyond a constant diffusion: A K(u) with K' the diffusion's factor in u, a medium,
// a factor g in time, and advection. They are apart from Residual and Adjoint, which stay as fast without
// them.

#include "kernels/types.hpp"

namespace pdeid::kernels {

/// The coefficients of a learnt factor.
constexpr int kFactorTerms = 6;

/// g at one time level, its change along a direction, and its derivative in each coefficient.
struct TimedLevel {
  Number factor = 1.0;
  Number change;
  Number slopes[kFactorTerms];
};

/// A first derivative along one axis. Its bulk is antisymmetric, and the `margin` rows at each end are
/// listed.
struct AxisSlope {
  const StencilRow* rows = nullptr;
  int size = 0;
  int margin = 0;
  Number weights[3];
  /// As in AxisStencil.
  const void* edge_packs = nullptr;

  [[nodiscard]] PDEID_POINT AxisStencil listed() const {
    return {.rows = rows,
            .size = size,
            .bulk_begin = margin,
            .bulk_end = size - margin,
            .edge_packs = edge_packs};
  }
};

struct TransportTerms {
  Timeline timeline;
  const TimedLevel* timed = nullptr;
  /// Whether these stages have the diffusion, and which terms g multiplies.
  bool diffuses = false;
  bool times_diffusion = false;
  bool times_reaction = false;
  bool advects = false;
  const double* diffusion = nullptr;
  Number velocity[3];
  Knots knots;
  /// Of h - f, and of K.
  Field table;
  Field potential_table;
  /// For a joint law, h - f at each point in place of its table.
  Field net_sink;
  Field unknowns;
  /// K(u), or u without that factor.
  Field potential;
  Stencil laplacian;
  Field lift;
  /// With the root of a medium, as one slice, the M of math/medium.hpp stands for A. The logarithm of an
  /// unknown one is the slice `medium_slice` of a vector.
  Field medium;
  int medium_slice = kNone;
  /// g (A K(u) + lift), which Transport writes.
  Field diffusion_term;
};

/// K(u), or with `direction` its change: K'(u) direction + table_change(u).
struct Kirchhoff {
  Domain domain;
  Knots knots;
  Field table;
  Field table_change;
  Field unknowns;
  Field direction;
  Field out;
};

/// out = base - D g (A K(u) + lift) - v · ∇u, or with `direction` the change of that and of g (h - f) through
/// g.
struct Transport {
  TransportTerms terms;
  AxisSlope slopes[3];
  Number velocity_change[3];
  Field direction;
  Field potential_change;
  Field base;
  Field out;
};

/// Adds the transpose of those terms' linearisation, applied to `mean`, to `gradient`, and sums the same in
/// the velocity and in the coefficients of both factors.
struct TransportAdjoint {
  enum Sum : int { kVelocity = 0, kTime = 3, kShape = kTime + kFactorTerms, kSums = kShape + kFactorTerms };
  TransportTerms terms;
  /// The transposes.
  Stencil transposed;
  AxisSlope slopes[3];
  /// The derivatives of K in its coefficients, one table after another.
  Field shape_tables;
  Field mean;
  Field gradient;
  /// Those of Adjoint.
  Field partials;
  double* sums = nullptr;
};

/// out = base + scale * factor * the slope of `in` along one axis. `base` and `factor` are optional.
struct Differentiate {
  Domain domain;
  AxisSlope slope;
  int axis = 0;
  Number scale = 1.0;
  Field factor;
  Field in;
  Field base;
  Field out;
};

}  // namespace pdeid::kernels
