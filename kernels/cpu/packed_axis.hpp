#pragma once

// The transform along one axis, by register tiles that work on the even and the odd modes side by side.
// Where those are symmetric and antisymmetric about the middle, folding the line halves the products.

#include <vector>

#include "kernels/cpu/instruction_set.hpp"

namespace pdeid::kernels {

/// One axis's matrix, laid out in the order in which the CPU's tiles read it.
struct PackedAxis {
  using Memory = std::vector<cpu::CacheLine>;

  int vector_bytes = 0;
  /// The nodes, and the same with the padding.
  int size = 0;
  int extent = 0;
  Index stride = 0;
  bool folded = false;
  Memory to_modes;
  Memory from_modes;

  /// The nodes that the products run over.
  [[nodiscard]] int span() const { return folded ? pairs() : size; }
  /// Pairs of an even and an odd mode.
  [[nodiscard]] int pairs() const { return (size + 1) / 2; }
};

namespace cpu {

/// The matrix must be zero beyond its first `size` rows and columns. Vectors of 64 bytes need AVX-512, and
/// those of 32 AVX2; other processors are left to OpenBLAS.
template <class Real>
PackedAxis pack_axis(const Shape& shape, const Basis& basis, int axis, int size, int vector_bytes);

/// Part `part` of `parts` of the transform of `points` values. `in` and `out` must not overlap.
struct AxisWork {
  bool to_modes = true;
  Index points = 0;
  Field in;
  Field out;
  Index part = 0;
  Index parts = 1;
};

/// The cache lines of scratch memory that `transform_axis` needs along an axis of this extent.
Index axis_scratch_lines(int extent);

template <class Real>
void transform_axis(const PackedAxis& axis, const AxisWork& work, CacheLine* scratch);

}  // namespace cpu
}  // namespace pdeid::kernels
