#pragma once

#include "kernels/math/medium.hpp"
#include "kernels/math/slope.hpp"
#include "kernels/math/table.hpp"

namespace pdeid::kernels {

template <class L>
class March<Kirchhoff, L> : public MarchBase<Kirchhoff, L> {
  using Base = MarchBase<Kirchhoff, L>;
  using Base::load, Base::slice_, Base::stage_;

 public:
  using Base::Base;

  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/,
                        typename L::Pack* /*sums*/) const {
    const TablePosition<L> position = locate<L>(stage_.knots, load(stage_.unknowns, slice_, place));
    const TableValue<L> potential = gather<L>(stage_.knots, stage_.table, position);
    this->store(stage_.out, slice_, place,
                stage_.direction ? potential.slope * load(stage_.direction, slice_, place) +
                                       gather<L>(stage_.knots, stage_.table_change, position).value
                                 : potential.value);
  }
};

/// What the transport and its adjoint both read at a level.
template <class Stage, class L>
class TransportMarch : public MarchBase<Stage, L> {
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  PDEID_POINT TransportMarch(const Stage& stage, int segment)
      : MarchBase<Stage, L>(stage, segment),
        terms_(stage.terms),
        diffusion_(
            static_cast<Real>(terms_.diffusion[terms_.timeline.runs[this->segment_.group].diffusion_index])) {
  }

 protected:
  [[nodiscard]] PDEID_POINT const Shape& shape() const { return terms_.timeline.domain.shape; }
  [[nodiscard]] PDEID_POINT const TimedLevel& timed() const { return terms_.timed[this->slice_]; }
  [[nodiscard]] PDEID_POINT Real diffusion_factor() const {
    return terms_.times_diffusion ? this->real(timed().factor) : 1;
  }
  [[nodiscard]] PDEID_POINT TablePosition<L> state_position(const Place& place) const {
    return locate<L>(terms_.knots, this->load(terms_.unknowns, this->slice_, place));
  }

  [[nodiscard]] PDEID_POINT Medium<L> medium(const Place& place) const {
    return {shape(), place, this->address(terms_.medium, 0, place)};
  }
  [[nodiscard]] PDEID_POINT const Real* potential(const Place& place) const {
    return this->address(terms_.potential, this->slice_, place);
  }
  [[nodiscard]] PDEID_POINT Pack lift(const Place& place) const {
    const int slice = terms_.timeline.levels[this->slice_].lift_slice;
    return slice != kNone ? this->load(terms_.lift, slice, place) : L::all(0);
  }

  /// The terms that g multiplies.
  [[nodiscard]] PDEID_POINT Pack timed_terms(const Place& place) const {
    Pack sum = L::all(0);
    if (terms_.times_diffusion)
      sum = (diffusion_ / diffusion_factor()) * this->load(terms_.diffusion_term, this->slice_, place);
    if (!terms_.times_reaction) return sum;
    return sum + (terms_.net_sink ? this->load(terms_.net_sink, this->slice_, place)
                                  : gather<L>(terms_.knots, terms_.table, state_position(place)).value);
  }

  const TransportTerms& terms_;
  Real diffusion_;
};

template <class L>
class March<Transport, L> : public TransportMarch<Transport, L> {
  using Base = TransportMarch<Transport, L>;
  using Base::address, Base::load, Base::real, Base::shape, Base::slice_, Base::stage_, Base::terms_;
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  using Base::Base;

  PDEID_POINT void step(const Place& place, typename Base::Carry& /*carry*/, Pack* /*sums*/) const {
    Pack rate = stage_.base ? load(stage_.base, slice_, place) : L::all(0);
    if (terms_.diffuses) {
      const Pack term = diffused(place);
      if (!stage_.direction) this->store(terms_.diffusion_term, slice_, place, term);
      rate = rate - this->diffusion_ * term;
    }
    if (stage_.direction) rate = rate - real(this->timed().change) * this->timed_terms(place);
    PDEID_UNROLL
    for (int a = 0; a < 3; ++a) {
      if (terms_.advects && a < shape().dimensions) {
        const auto slope = [&](Field field) {
          return apply_slope<L>(stage_.slopes[a], a, shape(), place, address(field, slice_, place));
        };
        rate = rate - real(stage_.direction ? stage_.velocity_change[a] : terms_.velocity[a]) *
                          slope(terms_.unknowns);
        if (stage_.direction) rate = rate - real(terms_.velocity[a]) * slope(stage_.direction);
      }
    }
    this->store(stage_.out, slice_, place, rate);
  }

 private:
  /// g (A K(u) + lift), or its change but for that through g.
  [[nodiscard]] PDEID_POINT Pack diffused(const Place& place) const {
    const Real* values =
        stage_.direction ? address(stage_.potential_change, slice_, place) : this->potential(place);
    const Pack lift = stage_.direction ? L::all(0) : this->lift(place);
    const Real factor = this->diffusion_factor();
    if (!terms_.medium) return factor * (apply_stencil<L>(terms_.laplacian, shape(), place, values) + lift);
    const Pack term = factor * this->medium(place).apply(terms_.laplacian, values, lift);
    if (!stage_.direction || terms_.medium_slice == kNone) return term;
    const Real* change = address(stage_.direction, terms_.medium_slice, place);
    return term + Real{0.5} * L::load(change) * load(terms_.diffusion_term, slice_, place) +
           factor * this->medium(place).change(terms_.laplacian, this->potential(place), this->lift(place),
                                               change);
  }
};

template <class L>
class March<TransportAdjoint, L> : public TransportMarch<TransportAdjoint, L> {
  using Base = TransportMarch<TransportAdjoint, L>;
  using Base::load, Base::real, Base::shape, Base::slice_, Base::stage_, Base::terms_;
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  using Base::Base;

  struct Carry {
    typename Medium<L>::RowSums row_sums;
    Pack in_medium;
  };

  PDEID_POINT void start(const Place& place, Carry& carry) const {
    carry = {{L::all(0), L::all(0)}, L::all(0)};
    if (terms_.medium) carry.row_sums = this->medium(place).row_sums(terms_.laplacian);
  }

  PDEID_POINT void step(const Place& place, Carry& carry, Pack* sums) const {
    const Real* mean = this->address(stage_.mean, slice_, place);
    Pack gradient = load(stage_.gradient, slice_, place);
    if (terms_.diffuses) {
      Pack pull = (this->diffusion_ * this->diffusion_factor()) *
                  (terms_.medium ? this->medium(place).transpose(stage_.transposed, carry.row_sums, mean)
                                 : apply_stencil<L>(stage_.transposed, shape(), place, mean));
      if (terms_.medium_slice != kNone) carry.in_medium = carry.in_medium + in_medium(place, carry, mean);
      // The padding must stay out of the sums.
      pull = first_lanes<L>(pull, terms_.laplacian.axes[0].size - place.at[0]);
      if (terms_.potential_table) pull = through_potential(place, pull, sums + TransportAdjoint::kShape);
      gradient = gradient + pull;
    }
    if (terms_.times_diffusion || terms_.times_reaction) {
      const Pack pull = L::load(mean) * this->timed_terms(place);
      PDEID_UNROLL
      for (int j = 0; j < kFactorTerms; ++j) {
        sums[TransportAdjoint::kTime + j] =
            sums[TransportAdjoint::kTime + j] + real(this->timed().slopes[j]) * pull;
      }
    }
    PDEID_UNROLL
    for (int a = 0; a < 3; ++a) {
      if (terms_.advects && a < shape().dimensions) {
        const Pack pull = apply_slope<L>(stage_.slopes[a], a, shape(), place, mean);
        gradient = gradient + real(terms_.velocity[a]) * pull;
        sums[TransportAdjoint::kVelocity + a] =
            sums[TransportAdjoint::kVelocity + a] + pull * load(terms_.unknowns, slice_, place);
      }
    }
    this->store(stage_.gradient, slice_, place, gradient);
  }

  PDEID_POINT void finish(const Place& place, const Carry& carry) const {
    if (terms_.medium_slice == kNone) return;
    this->store(stage_.partials, Index{this->segment_index_} * Adjoint::kPartials + Adjoint::kMedium, place,
                carry.in_medium);
  }

 private:
  [[nodiscard]] PDEID_POINT Pack in_medium(const Place& place, const Carry& carry, const Real* mean) const {
    return this->diffusion_ *
           (Real{0.5} * L::load(mean) * load(terms_.diffusion_term, slice_, place) +
            this->diffusion_factor() * this->medium(place).change_transpose(stage_.transposed, carry.row_sums,
                                                                            this->potential(place),
                                                                            this->lift(place), mean));
  }

  /// From a gradient in K(u) to that in u, and in K's coefficients.
  [[nodiscard]] PDEID_POINT Pack through_potential(const Place& place, const Pack& pull, Pack* sums) const {
    const TablePosition<L> position = this->state_position(place);
    PDEID_UNROLL
    for (int j = 0; j < kFactorTerms; ++j) {
      const Field table{stage_.shape_tables.template as<Real>(Index{4} * j * terms_.knots.count())};
      if (table) sums[j] = sums[j] + pull * gather<L>(terms_.knots, table, position).value;
    }
    return pull * gather<L>(terms_.knots, terms_.potential_table, position).slope;
  }
};

}  // namespace pdeid::kernels
