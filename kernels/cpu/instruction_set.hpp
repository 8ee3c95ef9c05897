#pragma once

#include <memory>

#include "kernels/backend.hpp"

// Build one function, with all that it calls, for a set. That serves plain arithmetic, but GCC takes
// comparisons of packs apart unless their whole file is built for the set, as the files of vector_code.hpp
// are.
#ifdef __x86_64__
#define PDEID_FOR_AVX512 __attribute__((flatten, target("avx512f,avx512vl,avx512dq,avx512bw,fma")))
#define PDEID_FOR_AVX2 __attribute__((flatten, target("avx2,fma")))
#else
#define PDEID_FOR_AVX512
#define PDEID_FOR_AVX2
#endif

namespace pdeid::kernels {

/// What the CPU's vector code is built for. `portable` is the compiler's default, and the others are x86's.
enum class InstructionSet { portable, avx2, avx512 };

/// This processor can run every set up to this one.
InstructionSet best_instruction_set();

std::unique_ptr<Backend> make_cpu_backend(Width width, InstructionSet set);

namespace cpu {

constexpr int kMostPackBytes = 64;

constexpr int pack_bytes(InstructionSet set) {
  return set == InstructionSet::avx512 ? kMostPackBytes : 32;
}

struct alignas(kMostPackBytes) CacheLine {
  char bytes[kMostPackBytes];
};

}  // namespace cpu
}  // namespace pdeid::kernels
