#pragma once

// Most stages are marches: a pack of neighbouring points walks through the slices of a segment, carrying
// what the next slice needs. A back end owns the loops and supplies the lanes `L`:
//
//   Real, Pack, kWidth         a pack is kWidth reals with arithmetic and operator[]
//   Functions                  what activations are made of
//   all, sum, add_sums         broadcast, add up the lanes, and add those sums of a few packs to totals
//   load, load_shifted         at a pack, and anywhere
//   load_within, store         at a pack, as far as there is room
//   clamp, zero_if_nan         lane by lane; clamp sends NaN to the lower bound
//   each                       a formula with comparisons, which is written for reals and for packs alike
//   split_at                   one pack below a lane, and another from there on
//   floor, gather              the integer part of a non-negative pack, and four table entries for each lane
//   kAppliesEdges, apply_edge  optional: a stencil's explicit rows for a whole pack
//   prefetch                   optional: a hint to the cache
//
// March<Stage, L> is built once for each segment. The back end calls `start` for each pack, then `enter` for
// each slice and `step` for each pack in it, then `finish`. A march that reads the table offers the parts of
// `step` too, for a back end to run in loops of their own: `position`, `look_up`, `advance` and, if it
// spreads, `share_out`. A march that spreads takes the back end's bins in `step`, and has `largest_share`,
// which bounds what a pack adds to one bin in one of some slices.

#include <cmath>

#include "kernels/stages.hpp"

namespace pdeid::kernels {

/// A pack's offset in its slice, the coordinates of its first lane, and the entries from there to the row's
/// end.
struct Place {
  Index offset = 0;
  int at[3] = {};
  int room = 0;
};

PDEID_POINT Place place_of(const Shape& shape, Index offset) {
  const Index row = offset / shape.extent[0];
  const auto column = static_cast<int>(offset - row * shape.extent[0]);
  return {offset,
          {column, static_cast<int>(row % shape.extent[1]), static_cast<int>(row / shape.extent[1])},
          shape.extent[0] - column};
}

template <class Stage>
PDEID_POINT const Domain& domain_of(const Stage& stage) {
  if constexpr (requires { stage.timeline; }) {
    return stage.timeline.domain;
  } else if constexpr (requires { stage.terms; }) {
    return stage.terms.timeline.domain;
  } else {
    return stage.domain;
  }
}

template <class Stage>
constexpr int kSumsOf = 0;
template <class Stage>
  requires requires { Stage::kSums; }
constexpr int kSumsOf<Stage> = Stage::kSums;

constexpr int kMostSums = TransportAdjoint::kSums;

template <class Stage>
concept Marches =
    requires { &Stage::timeline; } || requires { &Stage::terms; } || requires { &Stage::domain; };

template <class Stage>
concept Spreads = requires(const Stage& stage) { stage.spread_count(); };

/// Zero from lane `count` on.
template <class L>
PDEID_POINT typename L::Pack first_lanes(const typename L::Pack& value, int count) {
  return L::split_at(count, value, L::all(0));
}

template <class Stage, class L>
class March;

/// What the marches share, and the hooks that most of them leave empty.
template <class Stage, class L>
class MarchBase {
 public:
  using Real = typename L::Real;
  using Pack = typename L::Pack;
  struct Carry {};
  /// Whether to walk back through the segment afterwards, by `step_back`.
  static constexpr bool kReturns = false;

  PDEID_POINT MarchBase(const Stage& stage, int segment)
      : stage_(stage),
        segment_index_(segment),
        segment_(domain_of(stage).segments[segment]),
        points_(domain_of(stage).shape.points()) {}

  template <class AnyCarry>
  PDEID_POINT void start(const Place& /*place*/, AnyCarry& /*carry*/) const {}
  PDEID_POINT void enter(int slice) { slice_ = slice; }
  template <class AnyCarry>
  PDEID_POINT void finish(const Place& /*place*/, const AnyCarry& /*carry*/) const {}

 protected:
  /// For a slice that every step reads, or a pack that this step has read before.
  [[nodiscard]] PDEID_POINT Real* known_address(Field field, Index slice, const Place& place) const {
    return static_cast<Real*>(field.data) + slice * points_ + place.offset;
  }
  [[nodiscard]] PDEID_POINT Real* address(Field field, Index slice, const Place& place) const {
    Real* here = known_address(field, slice, place);
    // The processor cannot foresee the jump to the next slice.
    if constexpr (requires { &L::prefetch; }) L::prefetch(here + points_);
    return here;
  }
  [[nodiscard]] PDEID_POINT Pack load(Field field, Index slice, const Place& place) const {
    return L::load(address(field, slice, place));
  }
  [[nodiscard]] PDEID_POINT Pack load_again(Field field, Index slice, const Place& place) const {
    return L::load(known_address(field, slice, place));
  }
  PDEID_POINT void store(Field field, Index slice, const Place& place, const Pack& value) const {
    L::store(address(field, slice, place), value, place.room);
  }
  [[nodiscard]] PDEID_POINT static Real real(const Number& number) { return number.as<Real>(); }

  /// The largest of `largest` and the magnitudes in these slices. NaN counts as infinite.
  [[nodiscard]] PDEID_POINT Real largest_in(Field field, const Place& place, int begin, int end,
                                            Real largest) const {
    for (int slice = begin; slice < end; ++slice) {
      const Pack values = load(field, slice, place);
      PDEID_UNROLL
      for (int lane = 0; lane < L::kWidth; ++lane)
        largest = std::isnan(values[lane]) ? INFINITY : std::fmax(largest, std::fabs(values[lane]));
    }
    return largest;
  }

  [[nodiscard]] PDEID_POINT static Real largest_factor(const Timeline& timeline, int begin, int end) {
    Real factor = 0;
    for (int slice = begin; slice < end; ++slice)
      factor = std::fmax(factor, real(timeline.levels[slice].reaction_factor));
    return factor;
  }

  const Stage& stage_;
  int segment_index_;
  Segment segment_;
  Index points_;
  int slice_ = 0;
};

/// A march through the time levels of one experiment.
template <class Stage, class L>
class TimeMarch : public MarchBase<Stage, L> {
 public:
  PDEID_POINT TimeMarch(const Stage& stage, int segment)
      : MarchBase<Stage, L>(stage, segment), run_(stage.timeline.runs[this->segment_.group]) {}

  PDEID_POINT void enter(int slice) {
    this->slice_ = slice;
    level_ = this->stage_.timeline.levels[slice];
  }

 protected:
  using Pack = typename L::Pack;

  [[nodiscard]] PDEID_POINT bool at_first() const { return this->slice_ == run_.first_level; }
  [[nodiscard]] PDEID_POINT bool at_last() const { return this->slice_ + 1 == run_.end_level; }

  /// Read where it is needed, which spares a GPU's registers.
  [[nodiscard]] PDEID_POINT typename L::Real shift() const {
    return this->real(this->stage_.timeline.runs[this->segment_.group].shift);
  }

  /// The eigenvalues b of B = D A + κ.
  [[nodiscard]] PDEID_POINT Pack metric(const Pack& eigenvalues) const {
    return this->real(run_.metric_diffusion) * eigenvalues + this->real(run_.kappa);
  }

  /// The weight of each sample at a level that has data.
  [[nodiscard]] PDEID_POINT Pack sample_weights(const Place& place, const Pack& data) const {
    Pack weights = L::all(this->real(run_.misfit_weight));
    if (this->stage_.data_weights) {
      weights = weights * this->load(this->stage_.data_weights, level_.data_slice, place);
    }
    return L::zero_if_nan(data, weights);
  }

  Run run_;
  Level level_;
};

}  // namespace pdeid::kernels
