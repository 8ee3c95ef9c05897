#pragma once

#include <memory>
#include <type_traits>

#include "kernels/backend.hpp"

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

// These build `work`, with all that it calls, for a set, and tell it the bytes in a pack. That serves plain
// arithmetic, but GCC takes comparisons of packs apart unless their whole file is built for the set, as the
// files of vector_code.hpp are.
#ifdef __x86_64__
#define PDEID_TARGET(features) __attribute__((flatten, target(features)))
#else
#define PDEID_TARGET(features)
#endif

template <class Work>
PDEID_TARGET("avx512f,avx512vl,avx512dq,avx512bw,fma")
void run_avx512(const Work work) {
  work(std::integral_constant<int, pack_bytes(InstructionSet::avx512)>{});
}

template <class Work>
PDEID_TARGET("avx2,fma")
void run_avx2(const Work work) {
  work(std::integral_constant<int, pack_bytes(InstructionSet::avx2)>{});
}

#undef PDEID_TARGET

}  // namespace cpu
}  // namespace pdeid::kernels
