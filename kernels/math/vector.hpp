#pragma once

// Linear algebra on whole fields.

#include <cmath>

#include "kernels/math/march.hpp"

namespace pdeid::kernels {

template <class L>
class March<Combine, L> : public MarchBase<Combine, L> {
  using Base = MarchBase<Combine, L>;
  using Base::load, Base::real, Base::slice_, Base::stage_;

 public:
  using Base::Base;

  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/,
                        typename L::Pack* /*sums*/) const {
    auto sum =
        real(stage_.a) * load(stage_.x, slice_, place) + real(stage_.b) * load(stage_.y, slice_, place);
    if (stage_.more[0]) {
      PDEID_UNROLL
      for (int k = 0; k < kVectorsAtOnce; ++k) {
        if (stage_.more[k]) sum = sum + real(stage_.amounts[k]) * load(stage_.more[k], slice_, place);
      }
    }
    this->store(stage_.out, slice_, place, sum);
  }
};

template <class L>
class March<Product, L> : public MarchBase<Product, L> {
  using Base = MarchBase<Product, L>;
  using Base::load, Base::slice_, Base::stage_;

 public:
  using Base::Base;

  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/, typename L::Pack* sums) const {
    const auto product = load(stage_.x, slice_, place) * load(stage_.y, stage_.y_repeats ? 0 : slice_, place);
    sums[Product::kDot] = sums[Product::kDot] + product;
    if (stage_.out) this->store(stage_.out, slice_, place, product);
  }
};

template <class L>
class March<Project, L> : public MarchBase<Project, L> {
  using Base = MarchBase<Project, L>;
  using Base::load, Base::slice_, Base::stage_;

 public:
  using Base::Base;

  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/, typename L::Pack* sums) const {
    const auto x = load(stage_.x, slice_, place);
    PDEID_UNROLL
    for (int k = 0; k < kVectorsAtOnce; ++k) {
      if (stage_.onto[k]) sums[k] = sums[k] + x * load(stage_.onto[k], slice_, place);
    }
  }
};

template <class L>
class March<Collect, L> : public MarchBase<Collect, L> {
  using Base = MarchBase<Collect, L>;
  using Base::slice_, Base::stage_;

 public:
  using Base::Base;

  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/,
                        typename L::Pack* /*sums*/) const {
    if (stage_.adds && stage_.starts[slice_] == stage_.starts[slice_ + 1]) return;
    auto sum = stage_.adds ? this->load(stage_.out, slice_, place) : L::all(0);
    for (int source = stage_.starts[slice_]; source < stage_.starts[slice_ + 1]; ++source) {
      sum = sum + this->real(stage_.factor) * this->load(stage_.in, stage_.sources[source], place);
    }
    this->store(stage_.out, slice_, place, sum);
  }
};

template <class L>
class March<Extremes, L> : public MarchBase<Extremes, L> {
  using Base = MarchBase<Extremes, L>;
  using Base::load, Base::stage_, Base::store;
  using Pack = typename L::Pack;

 public:
  using Base::Base;
  struct Carry {
    Pack least;
    Pack greatest;
  };

  PDEID_POINT void start(const Place& place, Carry& carry) const {
    carry.least = carry.greatest = load(stage_.values, this->segment_.begin, place);
  }

  PDEID_POINT void step(const Place& place, Carry& carry, Pack* /*sums*/) const {
    const Pack value = load(stage_.values, this->slice_, place);
    carry = {L::each([](auto a, auto b) { return a < b ? a : b; }, value, carry.least),
             L::each([](auto a, auto b) { return a > b ? a : b; }, value, carry.greatest)};
  }

  PDEID_POINT void finish(const Place& place, const Carry& carry) const {
    store(stage_.out, Index{2} * this->segment_index_, place, carry.least);
    store(stage_.out, Index{2} * this->segment_index_ + 1, place, carry.greatest);
  }
};

/// SplitMix64's finaliser.
PDEID_POINT std::uint64_t scramble(std::uint64_t key) {
  key = (key ^ (key >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  key = (key ^ (key >> 27U)) * 0x94d049bb133111ebULL;
  return key ^ (key >> 31U);
}

template <class L>
class March<Sketch, L> : public TimeMarch<Sketch, L> {
  using Base = TimeMarch<Sketch, L>;
  using Base::level_, Base::load, Base::slice_, Base::stage_;
  using Pack = typename L::Pack;

 public:
  using Base::Base;
  struct Carry {
    Pack sum;
  };

  PDEID_POINT void start(const Place& /*place*/, Carry& carry) const { carry.sum = L::all(0); }

  PDEID_POINT void step(const Place& place, Carry& carry, Pack* /*sums*/) const {
    if (!stage_.weighted && level_.data_slice == kNone) return;
    const Pack value = load(stage_.values, slice_, place);
    const Pack square =
        value * (stage_.weighted
                     ? load(stage_.weighted, slice_, place)
                     : value * this->sample_weights(place, load(stage_.data, level_.data_slice, place)));
    // The signs depend on the point alone, whatever the width of a pack.
    const Index point = slice_ * this->points_ + place.offset;
    std::uint64_t signs = scramble(point / kRowAlignment + 1) >> (point % kRowAlignment);
    if constexpr (L::kWidth > kRowAlignment)
      signs = signs % (1U << kRowAlignment) | scramble(point / kRowAlignment + 2) << kRowAlignment;
    PDEID_UNROLL
    for (int lane = 0; lane < L::kWidth; ++lane) {
      const auto sign = static_cast<typename L::Real>(2 * static_cast<int>((signs >> lane) & 1U) - 1);
      carry.sum[lane] += std::copysign(std::sqrt(square[lane]), sign * value[lane]);
    }
  }

  PDEID_POINT void finish(const Place& place, const Carry& carry) const {
    this->store(stage_.out, this->segment_index_, place, carry.sum);
  }
};

}  // namespace pdeid::kernels
