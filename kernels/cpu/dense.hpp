#pragma once

#include "kernels/backend.hpp"
#include "kernels/cpu/crew.hpp"

namespace pdeid::kernels::cpu {

void transform(Crew& crew, const Backend& backend, const Transform& stage);
void multiply(const MatrixVector& stage);

}  // namespace pdeid::kernels::cpu
