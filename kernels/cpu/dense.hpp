#pragma once

#include "kernels/backend.hpp"
#include "kernels/cpu/crew.hpp"
#include "kernels/cpu/packed_axis.hpp"

namespace pdeid::kernels::cpu {

/// By register tiles where the basis is packed, and otherwise by OpenBLAS. `scratch` grows as needed.
template <class Real>
void transform(Crew& crew, const Transform& stage, PackedAxis::Memory& scratch);
void multiply(const MatrixVector& stage);

}  // namespace pdeid::kernels::cpu
