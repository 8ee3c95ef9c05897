#pragma once

// Marches on the CPU: cuts the domain into tiles, shares those out, and adds up what they leave.

#include <algorithm>
#include <vector>

#include "kernels/cpu/crew.hpp"
#include "kernels/cpu/edge_packs.hpp"
#include "kernels/cpu/vector_code.hpp"

namespace pdeid::kernels::cpu {

/// Adds up the rows that the threads filled.
inline void add_rows(const std::vector<double>& rows, Index length, double* out) {
  std::fill_n(out, length, 0.0);
  for (const double* row = rows.data(); row < rows.data() + rows.size(); row += length) {
    for (Index i = 0; i < length; ++i) out[i] += row[i];
  }
}

/// Keeps its memory between calls, so that small marches do not spend their time allocating.
template <class Real>
class Marcher {
 public:
  Marcher(Crew& crew, const VectorCode<Real>& code) : crew_(crew), code_(code) {}

  template <class Marching>
  void run(Marching stage) {
    Totals totals{.count = kSumsOf<Marching>};
    const Domain& domain = domain_of(stage);
    attach_edges(stage);
    if constexpr (kSumsOf<Marching> > 0) totals.sums = stage.sums;
    if constexpr (Spreads<Marching>) {
      totals.knots = stage.knot_gradient != nullptr ? stage.spread_count() : 0;
      totals.knot_gradient = stage.knot_gradient;
    }
    if (domain.segment_count > 0) share_out(stage, domain, totals);
  }

 private:
  struct Totals {
    int count = 0;
    double* sums = nullptr;
    int knots = 0;
    double* knot_gradient = nullptr;
  };

  /// Aligned, so that no two threads write to one cache line.
  struct alignas(kMostPackBytes) ThreadBins {
    std::vector<CacheLine> memory;
    SpreadBins bins;
    Index held_steps = 0;
  };

  template <class Marching>
  void attach_edges(Marching& stage) {
    StoredEdgePacks<Real>* next = edges_;
    const auto attach = [&](const AxisStencil& axis) {
      return (next++)->build(axis, domain_of(stage).shape.extent[0], code_.lanes);
    };
    const auto to_stencil = [&](Stencil& stencil) { stencil.axes[0].edge_packs = attach(stencil.axes[0]); };
    const auto to_slope = [&](AxisSlope& slope) { slope.edge_packs = attach(slope.listed()); };
    if constexpr (requires { stage.laplacian; }) to_stencil(stage.laplacian);
    if constexpr (requires { stage.terms.laplacian; }) to_stencil(stage.terms.laplacian);
    if constexpr (requires { stage.transposed; }) to_stencil(stage.transposed);
    if constexpr (requires { stage.face_terms; }) to_stencil(stage.face_terms);
    if constexpr (requires { stage.slopes; }) to_slope(stage.slopes[0]);
    if constexpr (requires { stage.slope; }) {
      if (stage.axis == 0) to_slope(stage.slope);
    }
  }

  void share_out(const Stage& stage, const Domain& domain, const Totals& totals) {
    // Bins take this many packs before they are emptied, which costs little and bounds their rounding.
    constexpr Index kHeldSteps = 4096;
    const Shape& shape = domain.shape;
    const Index packs =
        shape.points() / shape.extent[0] * ((shape.extent[0] + code_.lanes - 1) / code_.lanes);
    const int threads = crew_.slots_for(shape.points() * domain.segment_count * domain.longest_segment);
    Index tiles = (packs + kTilePacks - 1) / kTilePacks;
    if (domain.segment_count % threads != 0)
      tiles = std::min((tiles + threads - 1) / threads * threads, packs);
    const Index tasks = tiles * domain.segment_count;
    task_sums_.resize(tasks * totals.count);
    prepare_bins(threads, totals.knots);

    crew_.run(threads, tasks, [&](int thread, Index task) {
      const Index first = packs * (task % tiles) / tiles;
      double sums[kMostSums] = {};
      ThreadBins& own = thread_bins_[thread];
      MarchTile tile{.segment = static_cast<int>(task / tiles),
                     .first_pack = first,
                     .packs = static_cast<int>(packs * (task % tiles + 1) / tiles - first),
                     .sums = sums,
                     .bins = &own.bins};
      own.held_steps += Index{tile.packs} * domain.longest_segment;
      if (totals.knots > 0 &&
          (own.held_steps >= kHeldSteps || Crew::ends_run(threads, tasks, thread, task))) {
        tile.knot_sums = thread_knots_.data() + Index{thread} * totals.knots;
        own.held_steps = 0;
      }
      code_.marches[stage.index()](stage, tile);
      std::copy_n(sums, totals.count, task_sums_.begin() + task * totals.count);
    });

    if (totals.sums != nullptr) add_by_group(domain, totals, tiles);
    if (totals.knots > 0) add_rows(thread_knots_, totals.knots, totals.knot_gradient);
  }

  void prepare_bins(int threads, int knots) {
    constexpr std::size_t kLinesEach = SpreadBins::kCopies * 4 * sizeof(Real) / sizeof(CacheLine);
    thread_bins_.resize(crew_.size());
    thread_knots_.assign(Index{threads} * knots, 0.0);
    for (int thread = 0; thread < threads; ++thread) {
      ThreadBins& own = thread_bins_[thread];
      own.memory.resize(std::max(own.memory.size(), knots * kLinesEach));
      own.bins = {.memory = own.memory.data(), .knots = knots};
      own.held_steps = 0;
    }
  }

  /// In a fixed order, so that runs repeat bit for bit.
  void add_by_group(const Domain& domain, const Totals& totals, Index tiles) const {
    std::fill_n(totals.sums, Index{domain.group_count} * totals.count, 0.0);
    for (Index task = 0; task < tiles * domain.segment_count; ++task) {
      double* sums = totals.sums + Index{domain.segments[task / tiles].group} * totals.count;
      for (int k = 0; k < totals.count; ++k) sums[k] += task_sums_[task * totals.count + k];
    }
  }

  Crew& crew_;
  const VectorCode<Real>& code_;
  std::vector<ThreadBins> thread_bins_;
  std::vector<double> thread_knots_;
  std::vector<double> task_sums_;
  StoredEdgePacks<Real> edges_[3];
};

}  // namespace pdeid::kernels::cpu
