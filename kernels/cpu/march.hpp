#pragma once

// Marches on the CPU. A task takes a tile of neighbouring packs through a segment, a slice at a time, so
// that memory is read in runs and the carries stay in the first-level cache.

#include <algorithm>
#include <type_traits>
#include <vector>

#include "kernels/cpu/crew.hpp"
#include "kernels/cpu/lanes.hpp"
#include "kernels/cpu/spread.hpp"
#include "kernels/math/all.hpp"

namespace pdeid::kernels::cpu {

constexpr int kTilePacks = 128;

/// Adds up the rows that the threads filled.
inline void add_rows(const std::vector<double>& rows, Index length, double* out) {
  std::fill_n(out, length, 0.0);
  for (const double* row = rows.data(); row < rows.data() + rows.size(); row += length) {
    for (Index i = 0; i < length; ++i) out[i] += row[i];
  }
}

/// What marches keep between calls, so that small ones do not spend their time allocating.
template <class Real>
struct MarchScratch {
  std::vector<Spread<Real>> spreads;
  std::vector<double> thread_knots;
  std::vector<double> task_sums;
  EdgePacks<Real> edges[2];
};

template <class Real, class Stage>
PDEID_VECTORISED void march_tile(const Stage& shared_stage, int segment_index, Index first_pack, int packs,
                                 double* sums, Spread<Real>& spread) {
  using L = Lanes<Real>;
  using Kernel = March<Stage, L>;
  constexpr int kSums = kSumsOf<Stage>;
  // A copy that no store can alias, so that its members stay in registers.
  const Stage stage = shared_stage;
  const Segment segment = domain_of(stage).segments[segment_index];
  Kernel kernel(stage, segment_index);

  Place places[kTilePacks];
  typename Kernel::Carry carries[kTilePacks];
  const Shape& shape = domain_of(stage).shape;
  Place place = place_of(shape, first_pack * L::kWidth);
  for (int p = 0; p < packs; ++p) {
    places[p] = place;
    kernel.start(place, carries[p]);
    place.offset += L::kWidth;
    place.at[0] += L::kWidth;
    if (place.at[0] == shape.extent[0]) place = place_of(shape, place.offset);
  }
  for (int slice = segment.begin; slice < segment.end; ++slice) {
    kernel.enter(slice);
    typename L::Pack slice_sums[std::max(kSums, 1)] = {};
    if constexpr (requires { kernel.position(place); }) {
      // In a loop of their own, since the way from a value to its table entry is too long to overlap well.
      TablePosition<L> positions[kTilePacks];
      for (int p = 0; p < packs; ++p) positions[p] = kernel.position(places[p]);
      for (int p = 0; p < packs; ++p) {
        if constexpr (Spreads<Stage>) {
          kernel.step(places[p], carries[p], slice_sums, spread, positions[p]);
        } else {
          kernel.step(places[p], carries[p], slice_sums, positions[p]);
        }
      }
    } else if constexpr (Spreads<Stage>) {
      for (int p = 0; p < packs; ++p) kernel.step(places[p], carries[p], slice_sums, spread);
    } else {
      for (int p = 0; p < packs; ++p) kernel.step(places[p], carries[p], slice_sums);
    }
    for (int k = 0; k < kSums; ++k) sums[k] += L::sum(slice_sums[k]);
  }
  if constexpr (Kernel::kReturns) {
    for (int slice = segment.end - 1; slice >= segment.begin; --slice) {
      for (int p = 0; p < packs; ++p) kernel.step_back(slice, places[p], carries[p]);
    }
  }
  for (int p = 0; p < packs; ++p) kernel.finish(places[p], carries[p]);
}

/// Adds the tasks' sums in a fixed order, so that runs repeat bit for bit.
template <class Stage>
void add_by_group(const Stage& stage, const std::vector<double>& task_sums, Index tiles) {
  constexpr int kSums = kSumsOf<Stage>;
  const Domain& domain = domain_of(stage);
  std::fill_n(stage.sums, Index{domain.group_count} * kSums, 0.0);
  for (Index task = 0; task < tiles * domain.segment_count; ++task) {
    double* sums = stage.sums + Index{domain.segments[task / tiles].group} * kSums;
    for (int k = 0; k < kSums; ++k) sums[k] += task_sums[task * kSums + k];
  }
}

template <class Real, class Stage>
void march(Crew& crew, Stage stage, MarchScratch<Real>& scratch) {
  constexpr int kSums = kSumsOf<Stage>;
  const Domain& domain = domain_of(stage);
  if (domain.segment_count == 0) return;
  const Index packs = domain.shape.points() / Lanes<Real>::kWidth;
  const int threads = crew.slots_for(domain.shape.points() * domain.segment_count * domain.longest_segment);
  Index tiles = (packs + kTilePacks - 1) / kTilePacks;
  if (domain.segment_count % threads != 0) tiles = std::min((tiles + threads - 1) / threads * threads, packs);

  int intervals = 0;
  if constexpr (std::is_same_v<Stage, Residual>)
    scratch.edges[0].attach(stage.laplacian.axes[0], domain.shape.extent[0]);
  if constexpr (std::is_same_v<Stage, Adjoint>) {
    scratch.edges[0].attach(stage.transposed.axes[0], domain.shape.extent[0]);
    scratch.edges[1].attach(stage.face_terms.axes[0], domain.shape.extent[0]);
  }
  if constexpr (Spreads<Stage>) {
    if (stage.knot_gradient != nullptr) intervals = stage.spread_count() - 3;
  }
  const Index knots = intervals + 3;
  scratch.spreads.resize(crew.size());
  for (int thread = 0; intervals > 0 && thread < threads; ++thread) scratch.spreads[thread].resize(intervals);
  scratch.thread_knots.assign(threads * knots, 0.0);
  scratch.task_sums.resize(tiles * domain.segment_count * kSums);

  crew.run(threads, tiles * domain.segment_count, [&](int thread, Index task) {
    const Index tile = task % tiles;
    const Index first = packs * tile / tiles;
    double sums[std::max(kSums, 1)] = {};
    march_tile<Real>(stage, static_cast<int>(task / tiles), first,
                     static_cast<int>(packs * (tile + 1) / tiles - first), sums, scratch.spreads[thread]);
    std::copy_n(sums, kSums, scratch.task_sums.begin() + task * kSums);
    if (intervals > 0) scratch.spreads[thread].flush(scratch.thread_knots.data() + thread * knots);
  });

  if constexpr (kSums > 0) {
    if (stage.sums != nullptr) add_by_group(stage, scratch.task_sums, tiles);
  }
  if constexpr (Spreads<Stage>) {
    if (intervals > 0) add_rows(scratch.thread_knots, knots, stage.knot_gradient);
  }
}

}  // namespace pdeid::kernels::cpu
