#pragma once

#include "kernels/math/joint_point.hpp"

namespace pdeid::kernels {

/// Reads and writes the species of one experiment.
template <class Stage, JointForm kForm, class L>
class JointMarch : public MarchBase<Stage, L> {
 public:
  PDEID_POINT JointMarch(const Stage& stage, int segment) : MarchBase<Stage, L>(stage, segment) {
    const Run& run = stage.terms.timeline.runs[this->segment_.group * stage.terms.species];
    levels_ = run.end_level - run.first_level;
  }

 protected:
  using Point = JointPoint<kForm, L>;
  using Packs = typename Point::Packs;

  [[nodiscard]] PDEID_POINT Index slice_of(int species) const {
    return this->slice_ + Index{species} * levels_;
  }

  [[nodiscard]] PDEID_POINT typename L::Real factor_at(int slice) const {
    return this->real(this->stage_.terms.timeline.levels[slice].reaction_factor);
  }

  PDEID_POINT void read(const Field (&fields)[kMostInputs], const Place& place, Packs& values) const {
    const JointTerms& terms = this->stage_.terms;
    for_each_below<Point::kMost>(terms.inputs, [&](int i) {
      values[i] = this->load(fields[i], slice_of(terms.species_of[i]), place);
    });
  }

  int levels_;
};

template <JointForm kForm, class L>
class March<React<kForm>, L> : public JointMarch<React<kForm>, kForm, L> {
  using Base = JointMarch<React<kForm>, kForm, L>;
  using Base::stage_;

 public:
  using Base::Base;

  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/,
                        typename L::Pack* /*sums*/) const {
    typename Base::Packs inputs{};
    typename Base::Packs out{};
    this->read(stage_.terms.values, place, inputs);
    const typename Base::Point point(stage_.terms, inputs);
    if (stage_.changes[0]) {
      typename Base::Packs changes{};
      this->read(stage_.changes, place, changes);
      point.add_change(stage_.table_change, changes, out);
    } else {
      point.add_value(stage_.terms.table, out);
    }
    for_each_below<Base::Point::kMost>(stage_.terms.species, [&](int s) {
      this->store(stage_.out, this->slice_of(s), place, -this->factor_at(this->slice_) * out[s]);
      if (stage_.net_sink) this->store(stage_.net_sink, this->slice_of(s), place, out[s]);
    });
  }
};

template <JointForm kForm, class L>
class March<ReactAdjoint<kForm>, L> : public JointMarch<ReactAdjoint<kForm>, kForm, L> {
  using Base = JointMarch<ReactAdjoint<kForm>, kForm, L>;
  using Base::load, Base::slice_of, Base::stage_;
  using Real = typename L::Real;

 public:
  using Base::Base;

  template <class Spread>
  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/, typename L::Pack* /*sums*/,
                        Spread& spread) const {
    const JointTerms& terms = stage_.terms;
    typename Base::Packs inputs{};
    typename Base::Packs pulls{};
    typename Base::Packs gradient{};
    this->read(terms.values, place, inputs);
    for_each_below<Base::Point::kMost>(terms.species, [&](int s) {
      pulls[s] = this->factor_at(this->slice_) * load(stage_.mean, slice_of(s), place);
      gradient[s] = load(stage_.gradients[s], slice_of(s), place);
    });
    typename Base::Point(terms, inputs).pull_back(pulls, gradient, spread, stage_.knot_gradient != nullptr);
    for_each_below<Base::Point::kMost>(terms.inputs, [&](int i) {
      this->store(stage_.gradients[i], slice_of(terms.species_of[i]), place, gradient[i]);
    });
  }

  [[nodiscard]] PDEID_POINT Real largest_share(const Place& place, int begin, int end) const {
    Real largest = 0;
    for (int s = 0; s < stage_.terms.species; ++s) {
      largest =
          this->largest_in(stage_.mean, place, begin + s * this->levels_, end + s * this->levels_, largest);
    }
    return largest * this->largest_factor(stage_.terms.timeline, begin, end);
  }
};

}  // namespace pdeid::kernels
