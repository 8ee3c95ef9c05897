#pragma once

// What each instruction set's file instantiates.

#include <variant>

#include "kernels/cpu/march_tile.hpp"

namespace pdeid::kernels::cpu {

template <InstructionSet kSet, class Real>
struct BuiltFor {
  // The sanitizers have this set alone, and should see the packs that overhang.
#ifdef __SANITIZE_ADDRESS__
  using L = Lanes<Real, kMostPackBytes>;
#else
  using L = Lanes<Real, pack_bytes(kSet)>;
#endif

  template <std::size_t kIndex>
  [[gnu::flatten]] static void march(const Stage& stage, const MarchTile& tile) {
    if constexpr (Marches<std::variant_alternative_t<kIndex, Stage>>)
      march_tile<L>(*std::get_if<kIndex>(&stage), tile);
  }

#ifndef __clang__
  // This interleaves the activations of neighbouring packs, but slows the marches.
  [[gnu::optimize("schedule-insns", "sched-pressure")]]
#endif
  [[gnu::flatten]] static void network(const EvaluateNetwork& stage, const NetworkWork<Real>& work) {
    // Half of the registers hold sums.
    constexpr int kRows = kSet == InstructionSet::avx512 ? 4 : 2;
    auto* scratch = reinterpret_cast<typename L::Pack*>(work.scratch);
    NetworkTile<L, TeamOfOne, kRows, 4>(stage, {}, work.weights, scratch, work.gradient, kNetworkPacks)
        .run(work.first);
  }
};

template <InstructionSet kSet, class Real>
VectorCode<Real> vector_code() {
  using Built = BuiltFor<kSet, Real>;
  return []<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return VectorCode<Real>{Built::L::kWidth, {Built::template march<kIndex>...}, Built::network};
  }(std::make_index_sequence<std::variant_size_v<Stage>>{});
}

}  // namespace pdeid::kernels::cpu
