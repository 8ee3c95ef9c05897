#pragma once

// The explicit rows of a stencil along the fastest axis, rearranged so that a whole pack applies them at
// once.

#include <algorithm>
#include <vector>

#include "kernels/cpu/instruction_set.hpp"
#include "kernels/math/stencil.hpp"

namespace pdeid::kernels::cpu {

template <class Real>
struct EdgePacks {
  static constexpr int kMostLanes = kMostPackBytes / sizeof(Real);

  /// One node's weight in each lane's row. The offset is from the first lane.
  struct alignas(kMostPackBytes) Tap {
    Real weights[kMostLanes];
    int offset;
  };
  struct alignas(kMostPackBytes) Edge {
    Real is_explicit[kMostLanes];
    Real self[kMostLanes];
    int first_tap;
    int end_tap;
  };

  /// One for each pack of a row, but for those that lie wholly in the bulk.
  const Edge* edges = nullptr;
  const Tap* taps = nullptr;
  int bulk_packs = 0;
};

template <class Real>
class StoredEdgePacks {
  using Tap = typename EdgePacks<Real>::Tap;
  using Edge = typename EdgePacks<Real>::Edge;

 public:
  /// The result lasts until the next call. A stage leaves a stencil that it does not use without a size.
  const EdgePacks<Real>* build(const AxisStencil& axis, int extent, int lanes) {
    if (axis.size == 0) return nullptr;
    edges_.clear();
    taps_.clear();
    int bulk_packs = 0;
    for (int first = 0; first < extent; first += lanes) {
      if (axis.all_bulk(first, lanes)) {
        ++bulk_packs;
      } else {
        add_edge(axis, first, lanes);
      }
    }
    packs_ = {edges_.data(), taps_.data(), bulk_packs};
    return &packs_;
  }

 private:
  void add_edge(const AxisStencil& axis, int first, int lanes) {
    Edge edge{.first_tap = static_cast<int>(taps_.size())};
    for (int lane = 0; lane < lanes; ++lane) {
      if (!axis.is_explicit(first + lane)) continue;
      const StencilRow& row = explicit_row(axis, first + lane);
      edge.is_explicit[lane] = 1;
      edge.self[lane] = row.self.as<Real>();
      for (int k = 0; k < row.taps; ++k) {
        const int offset = lane + row.offset[k];
        auto tap = std::ranges::find(taps_.begin() + edge.first_tap, taps_.end(), offset, &Tap::offset);
        if (tap == taps_.end()) tap = taps_.insert(tap, Tap{.offset = offset});
        tap->weights[lane] = row.weight[k].as<Real>();
      }
    }
    edge.end_tap = static_cast<int>(taps_.size());
    edges_.push_back(edge);
  }

  std::vector<Edge> edges_;
  std::vector<Tap> taps_;
  EdgePacks<Real> packs_;
};

}  // namespace pdeid::kernels::cpu
