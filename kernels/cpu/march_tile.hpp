#pragma once

// Takes a tile of neighbouring packs through a segment, a slice at a time, so that memory is read in runs and
// the carries stay in the first-level cache.

#include <algorithm>

#include "kernels/cpu/spread.hpp"
#include "kernels/math/all.hpp"

namespace pdeid::kernels::cpu {

template <class L>
PDEID_POINT void lay_out(const Shape& shape, const MarchTile& tile, Place* places) {
  const int row_packs = (shape.extent[0] + L::kWidth - 1) / L::kWidth;
  Place place = place_of(
      shape, tile.first_pack / row_packs * shape.extent[0] + tile.first_pack % row_packs * L::kWidth);
  for (int p = 0; p < tile.packs; ++p) {
    places[p] = place;
    const int step = std::min(place.room, L::kWidth);
    place.offset += step;
    place.at[0] += step;
    place.room -= step;
    if (place.room > 0) continue;
    place.at[0] = 0;
    place.room = shape.extent[0];
    if (++place.at[1] < shape.extent[1]) continue;
    place.at[1] = 0;
    ++place.at[2];
  }
}

template <class L, int kSums>
PDEID_POINT void add_within_row(const Place& place, typename L::Pack* added, typename L::Pack* sums) {
  if (L::overhangs(place.room)) [[unlikely]] {
    PDEID_UNROLL
    for (int k = 0; k < kSums; ++k) added[k] = first_lanes<L>(added[k], kRowAlignment);
  }
  PDEID_UNROLL
  for (int k = 0; k < kSums; ++k) sums[k] += added[k];
}

constexpr int kBatchPacks = 32;

/// A whole step is too long for the processor to overlap it with the next one, which short loops allow.
template <class L, class Stage>
PDEID_POINT void step_in_parts(const March<Stage, L>& kernel, const Place* places,
                               typename March<Stage, L>::Carry* carries, int packs, typename L::Pack* sums,
                               [[maybe_unused]] SpreadBins& bins) {
  constexpr int kSums = kSumsOf<Stage>;
  TablePosition<L> positions[kBatchPacks];
  decltype(kernel.look_up(positions[0])) found[kBatchPacks];
  for (int p = 0; p < packs; ++p) positions[p] = kernel.position(places[p]);
  for (int p = 0; p < packs; ++p) found[p] = kernel.look_up(positions[p]);
  for (int p = 0; p < packs; ++p) {
    const Place place = places[p];
    typename L::Pack added[std::max(kSums, 1)] = {};
    if constexpr (Spreads<Stage>) {
      found[p] = kernel.advance(place, carries[p], added, found[p]);
    } else {
      kernel.advance(place, carries[p], added, found[p]);
    }
    add_within_row<L, kSums>(place, added, sums);
  }
  if constexpr (Spreads<Stage>) {
    for (int p = 0; p < packs; ++p) {
      const Spread<L> spread(bins, places[p].room);
      kernel.share_out(found[p], positions[p], spread);
    }
  }
}

template <class L, class Stage>
PDEID_POINT void march_tile(const Stage& shared_stage, const MarchTile& tile) {
  using Kernel = March<Stage, L>;
  using Pack = typename L::Pack;
  constexpr int kSums = kSumsOf<Stage>;
  static_assert(kSums <= kMostSums);
  // Copies that no store can alias, so that their members stay in registers.
  const Stage stage = shared_stage;
  SpreadBins bins = *tile.bins;
  const int packs = tile.packs;
  const Segment segment = domain_of(stage).segments[tile.segment];
  Kernel kernel(stage, tile.segment);

  Place places[kTilePacks];
  typename Kernel::Carry carries[kTilePacks];
  lay_out<L>(domain_of(stage).shape, tile, places);
  for (int p = 0; p < packs; ++p) kernel.start(places[p], carries[p]);
  for (int slice = segment.begin; slice < segment.end; ++slice) {
    kernel.enter(slice);
    Pack slice_sums[std::max(kSums, 1)] = {};
    if constexpr (requires { &Kernel::look_up; }) {
      for (int p = 0; p < packs; p += kBatchPacks)
        step_in_parts(kernel, places + p, carries + p, std::min(kBatchPacks, packs - p), slice_sums, bins);
    } else {
      for (int p = 0; p < packs; ++p) {
        const Place place = places[p];
        Pack added[std::max(kSums, 1)] = {};
        if constexpr (Spreads<Stage>) {
          const Spread<L> spread(bins, place.room);
          kernel.step(place, carries[p], added, spread);
        } else {
          kernel.step(place, carries[p], added);
        }
        add_within_row<L, kSums>(place, added, slice_sums);
      }
    }
    for (int k = 0; k < kSums; ++k) tile.sums[k] += L::sum(slice_sums[k]);
  }
  if constexpr (Kernel::kReturns) {
    for (int slice = segment.end - 1; slice >= segment.begin; --slice) {
      for (int p = 0; p < packs; ++p) kernel.step_back(slice, places[p], carries[p]);
    }
  }
  for (int p = 0; p < packs; ++p) kernel.finish(places[p], carries[p]);
  if constexpr (Spreads<Stage>) {
    if (tile.knot_sums != nullptr) Spread<L>::flush(bins, tile.knot_sums);
    *tile.bins = bins;
  }
}

}  // namespace pdeid::kernels::cpu
