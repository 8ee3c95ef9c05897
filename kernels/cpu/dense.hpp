#pragma once

#include "kernels/backend.hpp"

namespace pdeid::kernels::cpu {

void transform(const Backend& backend, const Transform& stage);
void multiply(const MatrixVector& stage);

}  // namespace pdeid::kernels::cpu
