#include "kernels/cpu/dense.hpp"

#include <cblas.h>
#include <omp.h>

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

/// Each thread takes a few slices through all axes while they are in its cache. OpenBLAS's OpenMP build runs
/// serially inside a parallel region, and threads the products itself when there is only one chunk.
void transform(const Backend& backend, const Transform& stage) {
  constexpr Index kChunkPoints = 1 << 15;
  const Index threads = omp_get_max_threads();
  // Along a single axis nothing is reused but the basis, which a longer chunk packs less often.
  const Index wanted = stage.shape.dimensions == 1 ? 1 : stage.slices * stage.shape.points() / kChunkPoints + 1;
  const Index chunks = std::min((wanted + threads - 1) / threads * threads, stage.slices);
#pragma omp parallel for schedule(static) if (chunks > 1)
  for (Index chunk = 0; chunk < chunks; ++chunk) {
    const Index first = stage.slices * chunk / chunks;
    transform_slices(backend, stage, first, stage.slices * (chunk + 1) / chunks - first);
  }
}

void multiply(const MatrixVector& stage) {
  cblas_dgemv(CblasRowMajor, CblasNoTrans, stage.rows, stage.columns, 1, stage.matrix, stage.columns, stage.in, 1, 0,
              stage.out, 1);
}

}  // namespace pdeid::kernels::cpu
