#include "kernels/cpu/vector_code_body.hpp"

namespace pdeid::kernels::cpu {

template VectorCode<float> vector_code<InstructionSet::avx2, float>();
template VectorCode<double> vector_code<InstructionSet::avx2, double>();

}  // namespace pdeid::kernels::cpu
