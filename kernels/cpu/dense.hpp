#pragma once

#include "kernels/backend.hpp"
#include "kernels/cpu/crew.hpp"
#include "kernels/cpu/fourier.hpp"
#include "kernels/cpu/packed_axis.hpp"

namespace pdeid::kernels::cpu {

/// Each axis by its FFT, by register tiles where it is packed, or else by OpenBLAS. `scratch` grows as
/// needed.
template <class Real>
void transform(Crew& crew, const Transform& stage, Fourier<Real>& fourier, PackedAxis::Memory& scratch);
void multiply(const MatrixVector& stage);

}  // namespace pdeid::kernels::cpu
