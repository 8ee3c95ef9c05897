#pragma once

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

namespace pdeid::kernels::cpu {

/// While it lives, this thread takes subnormal numbers for zero. They arise where a state decays to zero over
/// a region, and many x86 processors take a hundred times longer over them.
class WithoutSubnormals {
 public:
  WithoutSubnormals(const WithoutSubnormals&) = delete;
  WithoutSubnormals& operator=(const WithoutSubnormals&) = delete;
#ifdef __x86_64__
  WithoutSubnormals() { _mm_setcsr(callers_mode_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  ~WithoutSubnormals() { _mm_setcsr(callers_mode_); }

 private:
  unsigned callers_mode_ = _mm_getcsr();
#else
  WithoutSubnormals() = default;
#endif
};

}  // namespace pdeid::kernels::cpu
