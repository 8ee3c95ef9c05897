#include "kernels/cpu/dense.hpp"

#include <cblas.h>

#include <algorithm>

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
    gemm(CblasRowMajor, flag(p.a), flag(p.b), static_cast<int>(p.rows), p.columns, p.depth, 1, at(p.a),
         p.a.pitch, at(p.b), p.b.pitch, 0, at(p.c), p.c.pitch);
  }
}

template <class Real>
void transform_by_blas(const Transform& stage) {
  for (int axis = 0; axis < stage.shape.dimensions; ++axis) {
    if constexpr (sizeof(Real) == sizeof(float)) {
      multiply_batches<float>(axis_product(stage, axis), cblas_sgemm);
    } else {
      multiply_batches<double>(axis_product(stage, axis), cblas_dgemm);
    }
  }
}

template <class Real>
void transform_part(const Transform& stage, int axis, Index part, Index parts,
                    PackedAxis::CacheLine* scratch) {
  transform_axis<Real>(*stage.basis.packed[axis],
                       {stage.to_modes, stage.slices * stage.shape.points(), axis_input(stage, axis),
                        axis_output(stage, axis), part, parts},
                       scratch);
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
void transform(Crew& crew, const Transform& stage, PackedAxis::Memory& scratch) {
  constexpr Index kChunkPoints = 1 << 14;
  const Shape& shape = stage.shape;
  const bool packed = stage.basis.packed[0] != nullptr;
  const int slots = crew.slots_for(stage.slices * shape.points());
  const Index lines = axis_scratch_lines(std::ranges::max(shape.extent));
  if (std::ssize(scratch) < slots * lines) scratch.resize(slots * lines);

  if (stage.slices < slots && shape.points() > (packed ? 1 : 8) * kChunkPoints) {
    if (!packed) return transform_by_blas<Real>(stage);
    for (int axis = 0; axis < shape.dimensions; ++axis) {
      crew.run(slots, slots, [&](int slot, Index part) {
        transform_part<Real>(stage, axis, part, slots, &scratch[slot * lines]);
      });
    }
    return;
  }
  // Along a single axis nothing is reused but the basis.
  const Index chunk_slices =
      shape.dimensions == 1 ? stage.slices : std::max<Index>(kChunkPoints / shape.points(), 1);
  const int sharing = static_cast<int>(std::min<Index>(slots, stage.slices));
  crew.run(sharing, sharing, [&](int slot, Index share) {
    const Index first = stage.slices * share / sharing;
    const Index last = stage.slices * (share + 1) / sharing;
    for (Index begin = first; begin < last; begin += chunk_slices) {
      const Transform chunk = chunk_of<Real>(stage, begin, std::min(begin + chunk_slices, last), first);
      if (!packed) transform_by_blas<Real>(chunk);
      for (int axis = 0; packed && axis < shape.dimensions; ++axis) {
        transform_part<Real>(chunk, axis, 0, 1, &scratch[slot * lines]);
      }
    }
  });
}

template void transform<float>(Crew&, const Transform&, PackedAxis::Memory&);
template void transform<double>(Crew&, const Transform&, PackedAxis::Memory&);

/// By rows, since waking the threads of OpenBLAS's matrix-vector product takes longer than the product.
void multiply(const MatrixVector& stage) {
  for (int row = 0; row < stage.rows; ++row) {
    stage.out[row] = cblas_ddot(stage.columns, stage.matrix + Index{row} * stage.columns, 1, stage.in, 1);
  }
}

}  // namespace pdeid::kernels::cpu
