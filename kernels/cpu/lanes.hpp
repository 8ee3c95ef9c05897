#pragma once

// The CPU's lanes, as math/march.hpp describes them. Packs of 16 floats may overhang a row by half; those
// lanes are computed, and then dropped.

#include "kernels/cpu/edge_packs.hpp"
#include "kernels/cpu/elementary.hpp"
#include "kernels/cpu/vectors.hpp"

namespace pdeid::kernels::cpu {

template <class T, int kBytes>
struct Lanes {
  using Real = T;
  using V = Vectors<Real, kBytes>;
  using Pack = typename V::Pack;
  using Quad = typename V::Quad;
  using Functions = PackFunctions<Real, kBytes>;
  static constexpr int kWidth = V::kWidth;

  PDEID_POINT static Pack all(Real value) { return value - Pack{}; }
  PDEID_POINT static void prefetch(const Real* from) { __builtin_prefetch(from); }
  PDEID_POINT static Pack load(const Real* from) { return V::load(from); }
  PDEID_POINT static Pack load_shifted(const Real* from) { return V::load(from); }
  PDEID_POINT static Pack load_within(const Real* from, int room) { return V::load_within(from, room); }
  PDEID_POINT static void store(Real* to, const Pack& value, int room) { V::store(to, value, room); }

  template <class Formula, class... Packs>
  PDEID_POINT static Pack each(Formula formula, const Packs&... packs) {
    return formula(packs...);
  }

  PDEID_POINT static bool overhangs(int room) { return kWidth > kRowAlignment && room < kWidth; }
  PDEID_POINT static Pack split_at(int first, const Pack& below, const Pack& rest) {
    return V::numbered() < static_cast<Real>(first) ? below : rest;
  }

  PDEID_POINT static double sum(const Pack& value) {
    using Wide = typename VectorOf<double, kWidth / 2>::Type;
    const Wide half = __builtin_convertvector((V::template part<0, kWidth / 2>(value)), Wide) +
                      __builtin_convertvector((V::template part<kWidth / 2, kWidth / 2>(value)), Wide);
    const auto two = Vectors<double, sizeof(Wide)>::template folded<2>(half);
    return two[0] + two[1];
  }

  /// Adds the sums of the first `count` packs to as many totals. Four at once share their shuffles.
  PDEID_POINT static void add_sums(const Pack (&packs)[4], double* totals, int count) {
    using Wide = Vectors<double, 4 * sizeof(double)>;
    const auto sums = __builtin_convertvector(V::sums_of(packs), typename Wide::Pack);
    if (count >= 4) [[likely]] {
      Wide::store(totals, Wide::load(totals) + sums);
    } else {
      for (int k = 0; k < count; ++k) totals[k] += sums[k];
    }
  }

  PDEID_POINT static Pack clamp(const Pack& value, Real lower, Real upper) {
    const Pack raised = value > all(lower) ? value : all(lower);
    return raised < all(upper) ? raised : all(upper);
  }
  PDEID_POINT static Pack zero_if_nan(const Pack& probe, const Pack& value) {
    return probe == probe ? value : Pack{};  // NOLINT(misc-redundant-expression)
  }

  /// Counted in steps of eight bytes through a table, which the processor's addressing scales for free.
  struct Whole {
    static constexpr int kSteps = sizeof(Quad) / 8;
    typename V::Integers steps;

    PDEID_POINT friend Pack operator-(const Pack& value, const Whole& whole) {
      return value - __builtin_convertvector(whole.steps, Pack) * (Real{1} / kSteps);
    }
    /// The lane's entry in a table of kQuads quads for each whole number.
    template <int kQuads = 1, class Entry>
    PDEID_POINT Entry* entry(Entry* table, int lane) const {
      return table + Index{steps[lane]} * (8 * kQuads / sizeof(Entry));
    }
  };
  PDEID_POINT static Whole floor(const Pack& value) {
    return {__builtin_convertvector(value, typename V::Integers) * Whole::kSteps};
  }

  /// Loading whole entries and transposing them beats the processor's gather instruction.
  PDEID_POINT static void gather(const Real* table, const Whole& interval, Pack (&out)[4]) {
    V::to_packs([&](int lane) { return interval.entry(table, lane); }, out);
  }

  static constexpr bool kAppliesEdges = true;
  /// Replaces the lanes of `bulk` that have explicit rows, in the pack that starts at node `first`. `read`
  /// gives every lane the value at a distance from that node.
  template <class Read>
  PDEID_POINT static Pack apply_edge(const AxisStencil& axis, int first, const Pack& centre, const Pack& bulk,
                                     Read read) {
    const auto& packs = *static_cast<const EdgePacks<Real>*>(axis.edge_packs);
    const auto& edge = packs.edges[first / kWidth - (first < axis.bulk_begin ? 0 : packs.bulk_packs)];
    Pack sum = load(edge.self) * centre;
    for (const auto* tap = packs.taps + edge.first_tap; tap < packs.taps + edge.end_tap; ++tap) {
      sum += load(tap->weights) * (read(tap->offset) - centre);
    }
    return load(edge.is_explicit) != 0 ? sum : bulk;
  }
};

}  // namespace pdeid::kernels::cpu
