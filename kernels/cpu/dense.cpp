#include "kernels/cpu/dense.hpp"

#include <cblas.h>

#include <algorithm>

#include "kernels/transform_plan.hpp"

namespace pdeid::kernels::cpu {
namespace {

template <class Real, class Gemm>
void multiply_batches(const MatrixProduct& p, Gemm gemm) {
  const auto flag = [](const MatrixProduct::Factor& factor) { return factor.transposed ? CblasTrans : CblasNoTrans; };
  for (Index batch = 0; batch < p.batches; ++batch) {
    const auto at = [&](const MatrixProduct::Factor& factor) {
      return factor.values.as<Real>(batch * factor.batch_stride);
    };
    gemm(CblasRowMajor, flag(p.a), flag(p.b), static_cast<int>(p.rows), p.columns, p.depth, 1, at(p.a), p.a.pitch,
         at(p.b), p.b.pitch, 0, at(p.c), p.c.pitch);
  }
}

void transform_slices(const Backend& backend, Transform stage, Index first, Index count) {
  stage.slices = count;
  for (Field* field : {&stage.in, &stage.first, &stage.second}) {
    *field = backend.advance(*field, first * stage.shape.points());
  }
  for (int axis = 0; axis < stage.shape.dimensions; ++axis) {
    if (backend.width() == Width::float32) {
      multiply_batches<float>(axis_product(stage, axis), cblas_sgemm);
    } else {
      multiply_batches<double>(axis_product(stage, axis), cblas_dgemm);
    }
  }
}

}  // namespace

/// Each thread takes a few slices through all axes while they are in its cache. Where there are too few large
/// slices to go round, OpenBLAS threads the products itself.
void transform(Crew& crew, const Backend& backend, const Transform& stage) {
  constexpr Index kChunkPoints = 1 << 15;
  const Index points = stage.slices * stage.shape.points();
  const int slots = crew.slots_for(points);
  if (stage.slices < slots && stage.shape.points() > 4 * kChunkPoints) {
    transform_slices(backend, stage, 0, stage.slices);
    return;
  }
  // Along a single axis nothing is reused but the basis, which a longer chunk packs less often.
  const Index wanted = stage.shape.dimensions == 1 ? 1 : points / kChunkPoints + 1;
  const Index chunks = std::min((wanted + slots - 1) / slots * slots, stage.slices);
  crew.run(static_cast<int>(std::min<Index>(slots, chunks)), chunks, [&](int /*slot*/, Index chunk) {
    const Index first = stage.slices * chunk / chunks;
    transform_slices(backend, stage, first, stage.slices * (chunk + 1) / chunks - first);
  });
}

/// By rows, since waking the threads of OpenBLAS's matrix-vector product takes longer than the product.
void multiply(const MatrixVector& stage) {
  for (int row = 0; row < stage.rows; ++row) {
    stage.out[row] = cblas_ddot(stage.columns, stage.matrix + Index{row} * stage.columns, 1, stage.in, 1);
  }
}

}  // namespace pdeid::kernels::cpu
