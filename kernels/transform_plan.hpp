#pragma once

#include "kernels/stages.hpp"

namespace pdeid::kernels {

/// `batches` products C = A B of matrices stored by rows, where C is `rows` by `columns`.
struct MatrixProduct {
  struct Factor {
    Field values;
    bool transposed = false;
    int pitch = 0;
    Index batch_stride = 0;
  };
  Factor a;
  Factor b;
  Factor c;
  Index rows = 0;
  int columns = 0;
  int depth = 0;
  Index batches = 1;
};

inline Field axis_input(const Transform& stage, int axis) {
  return axis == 0 ? stage.in : (axis == 1 ? stage.first : stage.second);
}

inline Field axis_output(const Transform& stage, int axis) {
  return axis == 1 ? stage.second : stage.first;
}

/// The products that transform the stage's slices along one axis.
inline MatrixProduct axis_product(const Transform& stage, int axis) {
  const Field in = axis_input(stage, axis);
  const Field out = axis_output(stage, axis);
  const int size = stage.shape.extent[axis];
  const int inner = static_cast<int>(stage.shape.stride(axis));
  const Index block = Index{size} * inner;
  const Index blocks = stage.slices * stage.shape.points() / block;
  const MatrixProduct::Factor basis{.values = stage.basis.vectors[axis],
                                    .transposed = stage.to_modes == (axis > 0),
                                    .pitch = stage.basis.pitch[axis]};
  if (axis == 0) {
    return {.a = {in, false, size},
            .b = basis,
            .c = {out, false, size},
            .rows = blocks,
            .columns = size,
            .depth = size};
  }
  return {.a = basis,
          .b = {in, false, inner, block},
          .c = {out, false, inner, block},
          .rows = size,
          .columns = inner,
          .depth = size,
          .batches = blocks};
}

}  // namespace pdeid::kernels
