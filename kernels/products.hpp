#pragma once

// The stages that are products with a matrix, which each back end runs in its own way.

#include "kernels/types.hpp"

namespace pdeid::kernels {

struct PackedAxis;

/// One entry of a line, as a weighted sum of two entries of another.
template <class Real>
struct alignas(sizeof(Real) == sizeof(float) ? 16 : 8) Blend {
  int from[2] = {};
  Real weight[2] = {};

  template <class Read>
  [[nodiscard]] PDEID_POINT auto of(Read at) const {
    return at(from[0]) * weight[0] + at(from[1]) * weight[1];
  }
};

/// The real and imaginary parts, in turn, of the bins of a real FFT.
constexpr int spectrum_reals(int length) {
  return 2 * (length / 2 + 1);
}

/// Blends a line into `spectrum_reals` entries, takes their real FFT or its inverse without scaling, and
/// blends the result into a line. The tables hold a Blend in the working precision for each entry that they
/// write.
struct FourierPass {
  bool forward = true;
  const void* before = nullptr;
  const void* after = nullptr;
};

struct FourierAxis {
  /// Zero where the axis is dense.
  int length = 0;
  FourierPass to_modes;
  FourierPass from_modes;
  /// The modes that the FFT carries. At most two profiles follow them, which are the columns of the matrix.
  int modes = 0;

  [[nodiscard]] const FourierPass& pass(bool towards_modes) const {
    return towards_modes ? to_modes : from_modes;
  }
};

/// One matrix for each axis, with a mode in each column, stored by rows of `pitch` entries. It is square,
/// except beside an FFT.
struct Basis {
  Field vectors[3];
  int pitch[3] = {};
  /// Forbids a GPU to multiply float32 in TF32.
  bool full_precision = false;
  /// From `Backend::pack`.
  const PackedAxis* packed[3] = {};
  FourierAxis fourier[3];
};

/// Multiplies each slice by the basis along each axis, or by its transpose. The axes write to `first`,
/// `second` and `first` in turn, and `in` may be `second`.
struct Transform {
  Shape shape;
  Basis basis;
  bool to_modes = true;
  Index slices = 0;
  Field in;
  Field first;
  Field second;
};

/// out = matrix * in, for a small matrix stored by rows.
struct MatrixVector {
  int rows = 0;
  int columns = 0;
  const double* matrix = nullptr;
  const double* in = nullptr;
  double* out = nullptr;
};

/// Each of `count` vectors in `out` becomes the matrix, in compressed rows, times the same one in `in`.
/// The vectors follow each other at the distances `columns` and `rows`.
struct SparseProduct {
  int rows = 0;
  int columns = 0;
  int entries = 0;
  const int* starts = nullptr;
  const int* indices = nullptr;
  Field values;
  Index count = 0;
  Field in;
  Field out;
};

}  // namespace pdeid::kernels
