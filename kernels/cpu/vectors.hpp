#pragma once

// Packs in the compiler's vector types, which it lowers to whatever the processor has.

#include <limits>
#include <type_traits>
#include <utility>
#ifdef __AVX512F__
#include <immintrin.h>
#endif

#include "kernels/types.hpp"

namespace pdeid::kernels::cpu {

template <class Real, int kCount>
struct VectorOf {
  using Type [[gnu::vector_size(kCount * sizeof(Real))]] = Real;
  /// For memory that is aligned like a Real only.
  using Loose [[gnu::vector_size(kCount * sizeof(Real)), gnu::aligned(sizeof(Real))]] = Real;
};

template <class Real, int kBytes>
struct Vectors {
  static constexpr int kWidth = kBytes / sizeof(Real);
  using Pack = typename VectorOf<Real, kWidth>::Type;
  using Quad = typename VectorOf<Real, 4>::Type;
  using Integers = typename VectorOf<int, kWidth>::Type;
  /// The bits of a Real and of a pack.
  using Word = std::conditional_t<sizeof(Real) == sizeof(float), std::int32_t, std::int64_t>;
  using Bits = typename VectorOf<Word, kWidth>::Type;

  template <int kCount = kWidth>
  PDEID_POINT static typename VectorOf<Real, kCount>::Type load(const Real* from) {
    return *reinterpret_cast<const typename VectorOf<Real, kCount>::Loose*>(from);
  }

  PDEID_POINT static Pack numbered() {
    return []<int... kLane>(std::integer_sequence<int, kLane...>) {
      return Pack{kLane...};
    }(std::make_integer_sequence<int, kWidth>{});
  }

  PDEID_POINT static Pack magnitude(const Pack& pack) {
    return Pack(Bits(pack) & std::numeric_limits<Word>::max());
  }

  /// The kCount lanes from kFirst on.
  template <int kFirst, int kCount>
  PDEID_POINT static auto part(const Pack& pack) {
    return pick<kCount>(pack, pack, [](int lane) { return kFirst + lane; });
  }

  /// `room` is a multiple of kRowAlignment, so a pack fits wholly or by half.
  PDEID_POINT static void store(Real* to, const Pack& value, int room = kWidth) {
    if (kWidth <= kRowAlignment || room >= kWidth) [[likely]] {
      *reinterpret_cast<typename VectorOf<Real, kWidth>::Loose*>(to) = value;
    } else {
      *reinterpret_cast<typename VectorOf<Real, kWidth / 2>::Loose*>(to) = part<0, kWidth / 2>(value);
    }
  }

  /// The same for reading, with zeros beyond `room`, which may be negative.
  PDEID_POINT static Pack load_within(const Real* from, int room) {
    if (room >= kWidth) return load(from);
    if (kWidth <= kRowAlignment || room <= 0) return Pack{};
    const auto half = load<kWidth / 2>(from);
    return pick<kWidth>(half, decltype(half){}, [](int lane) { return lane; });
  }

  /// Lane i of the result is lane source(i) of `a` followed by `b`.
  template <int kCount, class Vector, class Source>
  PDEID_POINT static auto pick(const Vector& a, const Vector& b, Source /*source*/) {
    return picked<Source>(a, b, std::make_integer_sequence<int, kCount>{});
  }

  /// From four values for each lane, at the address quad_of(lane), to four packs.
  template <class QuadOf>
  PDEID_POINT static void to_packs(QuadOf quad_of, Pack (&packs)[4]) {
    PDEID_UNROLL
    for (int k = 0; k < 4; ++k) packs[k] = joined<kWidth>(quad_of, k);
    transpose_quads(packs);
  }

  PDEID_POINT static void to_quads(Pack (&packs)[4], Quad (&quads)[kWidth]) {
    transpose_quads(packs);
    PDEID_UNROLL
    for (int k = 0; k < 4; ++k) split(packs[k], quads + k, std::make_integer_sequence<int, kWidth / 4>{});
  }

  /// Adds the upper half to the lower until kCount lanes are left.
  template <int kCount>
  PDEID_POINT static auto folded(const Pack& pack) {
    if constexpr (kWidth == kCount) {
      return pack;
    } else {
      return Vectors<Real, kBytes / 2>::template folded<kCount>(part<0, kWidth / 2>(pack) +
                                                                part<kWidth / 2, kWidth / 2>(pack));
    }
  }

  /// The sum of the lanes of each pack.
  PDEID_POINT static Quad sums_of(const Pack (&p)[4]) {
    const Pack first = zip_early(p[0], p[1]) + zip_late(p[0], p[1]);
    const Pack second = zip_early(p[2], p[3]) + zip_late(p[2], p[3]);
    return folded<4>(mixed<0, 1, 4, 5>(first, second) + mixed<2, 3, 6, 7>(first, second));
  }

 private:
  template <class Source, class Vector, int... kLane>
  PDEID_POINT static auto picked(const Vector& a, const Vector& b, std::integer_sequence<int, kLane...>) {
    return __builtin_shufflevector(a, b, Source{}(kLane)...);
  }

  /// Every fourth lane's quad, side by side.
  template <int kCount, class QuadOf>
  PDEID_POINT static auto joined(QuadOf quad_of, int first) {
    if constexpr (kCount == 4) {
      return *reinterpret_cast<const Quad*>(quad_of(first));
#ifdef __AVX512F__
    } else if constexpr (kCount == 16) {
      // GCC does not find these inserts straight from memory.
      const auto quad = [&](int k) { return __m128{joined<4>(quad_of, first + 4 * k)}; };
      const __m512 half = _mm512_insertf32x4(_mm512_castps128_ps512(quad(0)), quad(1), 1);
      return Pack{_mm512_insertf32x4(_mm512_insertf32x4(half, quad(2), 2), quad(3), 3)};
#endif
    } else {
      return pick<kCount>(joined<kCount / 2>(quad_of, first), joined<kCount / 2>(quad_of, first + kCount / 2),
                          [](int lane) { return lane; });
    }
  }

  template <int... kQuad>
  PDEID_POINT static void split(const Pack& pack, Quad* quads, std::integer_sequence<int, kQuad...>) {
    ((quads[4 * kQuad] = part<4 * kQuad, 4>(pack)), ...);
  }

  /// In each quad, the lanes k0 to k3 of `a`'s quad followed by `b`'s.
  template <int k0, int k1, int k2, int k3>
  PDEID_POINT static Pack mixed(const Pack& a, const Pack& b) {
    return pick<kWidth>(a, b, [](int lane) {
      const int chosen[] = {k0, k1, k2, k3};
      return lane / 4 * 4 + chosen[lane % 4] % 4 + chosen[lane % 4] / 4 * kWidth;
    });
  }

  /// Two lanes of each quad of `a` and `b` in turn, and the other two. They stay within 16 bytes, where
  /// shuffles are cheapest.
  static constexpr bool kNarrow = sizeof(Real) == sizeof(float);
  PDEID_POINT static Pack zip_early(const Pack& a, const Pack& b) {
    return kNarrow ? mixed<0, 4, 1, 5>(a, b) : mixed<0, 4, 2, 6>(a, b);
  }
  PDEID_POINT static Pack zip_late(const Pack& a, const Pack& b) {
    return kNarrow ? mixed<2, 6, 3, 7>(a, b) : mixed<1, 5, 3, 7>(a, b);
  }

  PDEID_POINT static void transpose_quads(Pack (&p)[4]) {
    const Pack early[2] = {zip_early(p[0], p[1]), zip_early(p[2], p[3])};
    const Pack late[2] = {zip_late(p[0], p[1]), zip_late(p[2], p[3])};
    p[0] = mixed<0, 1, 4, 5>(early[0], early[1]);
    p[kNarrow ? 1 : 2] = mixed<2, 3, 6, 7>(early[0], early[1]);
    p[kNarrow ? 2 : 1] = mixed<0, 1, 4, 5>(late[0], late[1]);
    p[3] = mixed<2, 3, 6, 7>(late[0], late[1]);
  }
};

}  // namespace pdeid::kernels::cpu
