#pragma once

// Packs of 32 bytes in the compiler's vector types, which it lowers to whatever the processor has.

#include "kernels/types.hpp"

// Builds a function, with all that it calls, for several generations of x86 and picks one at load time.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define PDEID_VECTORISED \
  __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define PDEID_VECTORISED __attribute__((flatten))
#endif

namespace pdeid::kernels::cpu {

template <class Real>
struct Vectors;

template <>
struct Vectors<float> {
  using Pack = float __attribute__((vector_size(32), aligned(32)));
  using Quad = float __attribute__((vector_size(16), aligned(16)));
  using Integers = int __attribute__((vector_size(32)));

  /// From four values for each lane to four packs.
  PDEID_POINT static void to_packs(const Quad (&quads)[8], Pack (&packs)[4]) {
    PDEID_UNROLL
    for (int k = 0; k < 4; ++k)
      packs[k] = __builtin_shufflevector(quads[k], quads[k + 4], 0, 1, 2, 3, 4, 5, 6, 7);
    transpose_halves(packs);
  }

  PDEID_POINT static void to_quads(Pack (&packs)[4], Quad (&quads)[8]) {
    transpose_halves(packs);
    PDEID_UNROLL
    for (int k = 0; k < 4; ++k) {
      quads[k] = __builtin_shufflevector(packs[k], packs[k], 0, 1, 2, 3);
      quads[k + 4] = __builtin_shufflevector(packs[k], packs[k], 4, 5, 6, 7);
    }
  }

 private:
  PDEID_POINT static void transpose_halves(Pack (&p)[4]) {
    const Pack a = __builtin_shufflevector(p[0], p[1], 0, 8, 1, 9, 4, 12, 5, 13);
    const Pack b = __builtin_shufflevector(p[0], p[1], 2, 10, 3, 11, 6, 14, 7, 15);
    const Pack c = __builtin_shufflevector(p[2], p[3], 0, 8, 1, 9, 4, 12, 5, 13);
    const Pack d = __builtin_shufflevector(p[2], p[3], 2, 10, 3, 11, 6, 14, 7, 15);
    p[0] = __builtin_shufflevector(a, c, 0, 1, 8, 9, 4, 5, 12, 13);
    p[1] = __builtin_shufflevector(a, c, 2, 3, 10, 11, 6, 7, 14, 15);
    p[2] = __builtin_shufflevector(b, d, 0, 1, 8, 9, 4, 5, 12, 13);
    p[3] = __builtin_shufflevector(b, d, 2, 3, 10, 11, 6, 7, 14, 15);
  }
};

template <>
struct Vectors<double> {
  using Pack = double __attribute__((vector_size(32), aligned(32)));
  using Quad = Pack;
  using Integers = int __attribute__((vector_size(16)));

  PDEID_POINT static void to_packs(const Quad (&in)[4], Pack (&out)[4]) {
    const Pack a = __builtin_shufflevector(in[0], in[1], 0, 4, 2, 6);
    const Pack b = __builtin_shufflevector(in[0], in[1], 1, 5, 3, 7);
    const Pack c = __builtin_shufflevector(in[2], in[3], 0, 4, 2, 6);
    const Pack d = __builtin_shufflevector(in[2], in[3], 1, 5, 3, 7);
    out[0] = __builtin_shufflevector(a, c, 0, 1, 4, 5);
    out[1] = __builtin_shufflevector(b, d, 0, 1, 4, 5);
    out[2] = __builtin_shufflevector(a, c, 2, 3, 6, 7);
    out[3] = __builtin_shufflevector(b, d, 2, 3, 6, 7);
  }

  PDEID_POINT static void to_quads(Pack (&packs)[4], Quad (&quads)[4]) { to_packs(packs, quads); }
};

}  // namespace pdeid::kernels::cpu
