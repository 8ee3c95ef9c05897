#include "kernels/cpu/dense.hpp"

#include <cblas.h>

#include <algorithm>
#include <atomic>
#include <new>

#include "kernels/transform_plan.hpp"

namespace pdeid::kernels::cpu {
namespace {

template <class Real, class Gemm>
void multiply_batches(const MatrixProduct& p, Gemm gemm) {
  const auto flag = [](const MatrixProduct::Factor& factor) {
    return factor.transposed ? CblasTrans : CblasNoTrans;
  };
  for (Index batch = 0; batch < p.batches; ++batch) {
    const auto at = [&](const MatrixProduct::Factor& factor) {
      return factor.values.as<Real>(batch * factor.batch_stride);
    };
    gemm(CblasRowMajor, flag(p.a), flag(p.b), p.rows, p.columns, p.depth, 1, at(p.a), p.a.pitch, at(p.b),
         p.b.pitch, p.adds ? 1 : 0, at(p.c), p.c.pitch);
  }
}

template <class Real>
void transform_by_blas(const Transform& stage, int axis) {
  if constexpr (sizeof(Real) == sizeof(float)) {
    multiply_batches<float>(axis_product<float>(stage, axis), cblas_sgemm);
  } else {
    multiply_batches<double>(axis_product<double>(stage, axis), cblas_dgemm);
  }
}

/// Whether the axis can be done in parts, rather than by OpenBLAS.
bool has_tiles(const Basis& basis, int axis) {
  return basis.packed[axis] != nullptr || basis.fourier[axis].length > 0;
}

/// Slices `begin` to `end`, for a slot whose share starts at `slot_begin`.
template <class Real>
Transform chunk_of(Transform stage, Index begin, Index end, Index slot_begin) {
  const auto from = [&](Field field, Index slice) {
    return Field{field.as<Real>(slice * stage.shape.points())};
  };
  stage.slices = end - begin;
  stage.in = from(stage.in, begin);
  // With two axes `first` is only passed through, so each chunk can reuse the part that is in cache.
  stage.first = from(stage.first, stage.shape.dimensions == 2 ? slot_begin : begin);
  stage.second = from(stage.second, begin);
  return stage;
}

}  // namespace

/// Each thread takes a few slices through all axes while they are in its cache. Where there are too few large
/// slices to go round, the threads share each axis instead.
template <class Real>
void transform(Crew& crew, const Transform& stage, Fourier<Real>& fourier, PackedAxis::Memory& scratch) {
  constexpr Index kChunkPoints = 1 << 14;
  const Shape& shape = stage.shape;
  const int slots = crew.slots_for(stage.slices * shape.points());
  Index lines = fourier.prepare(stage);
  for (int axis = 0; axis < shape.dimensions; ++axis) {
    if (stage.basis.packed[axis] != nullptr) lines = std::max(lines, axis_scratch_lines(shape.extent[axis]));
  }
  if (std::ssize(scratch) < slots * lines) scratch.resize(slots * lines);

  std::atomic<bool> out_of_memory = false;
  const auto transform_part = [&](const Transform& some, int axis, int slot, Index part, Index parts) {
    CacheLine* own = scratch.data() + slot * lines;
    if (!has_tiles(some.basis, axis)) {
      transform_by_blas<Real>(some, axis);
    } else if (const PackedAxis* packed = some.basis.packed[axis]) {
      transform_axis<Real>(*packed,
                           {some.to_modes, some.slices * shape.points(), axis_input(some, axis),
                            axis_output(some, axis), part, parts},
                           own);
    } else if (!fourier.run(some, axis, part, parts, own)) {
      out_of_memory = true;
    }
  };

  if (stage.slices < slots && shape.points() > (has_tiles(stage.basis, 0) ? 1 : 8) * kChunkPoints) {
    for (int axis = 0; axis < shape.dimensions; ++axis) {
      if (has_tiles(stage.basis, axis)) {
        crew.run(slots, slots, [&](int slot, Index part) { transform_part(stage, axis, slot, part, slots); });
      } else {
        transform_by_blas<Real>(stage, axis);
      }
    }
  } else {
    // Along a single axis nothing is reused but the basis.
    const Index chunk_slices =
        shape.dimensions == 1 ? stage.slices : std::max<Index>(kChunkPoints / shape.points(), 1);
    const int sharing = static_cast<int>(std::min<Index>(slots, stage.slices));
    crew.run(sharing, sharing, [&](int slot, Index share) {
      const Index first = stage.slices * share / sharing;
      const Index last = stage.slices * (share + 1) / sharing;
      for (Index begin = first; begin < last; begin += chunk_slices) {
        const Transform chunk = chunk_of<Real>(stage, begin, std::min(begin + chunk_slices, last), first);
        for (int axis = 0; axis < shape.dimensions; ++axis) transform_part(chunk, axis, slot, 0, 1);
      }
    });
  }
  if (out_of_memory) throw std::bad_alloc();
}

template void transform<float>(Crew&, const Transform&, Fourier<float>&, PackedAxis::Memory&);
template void transform<double>(Crew&, const Transform&, Fourier<double>&, PackedAxis::Memory&);

/// By rows, since waking the threads of OpenBLAS's matrix-vector product takes longer than the product.
void multiply(const MatrixVector& stage) {
  for (int row = 0; row < stage.rows; ++row) {
    stage.out[row] = cblas_ddot(stage.columns, stage.matrix + Index{row} * stage.columns, 1, stage.in, 1);
  }
}

}  // namespace pdeid::kernels::cpu
