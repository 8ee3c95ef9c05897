#pragma once

#include "kernels/math/stencil.hpp"
#include "kernels/math/table.hpp"

namespace pdeid::kernels {

/// Reads the state, the data, the residual and the multiplier once, and writes the gradient once.
/// Level n takes part in the steps that end at n and at n + 1; the carry holds the first of them.
template <class L>
class March<Adjoint, L> : public TimeMarch<Adjoint, L> {
  using Base = TimeMarch<Adjoint, L>;
  using Base::level_, Base::load, Base::load_again, Base::real, Base::run_, Base::slice_, Base::stage_,
      Base::store;
  using Real = typename L::Real;
  using Pack = typename L::Pack;

  /// A step's multiplier p, p / τ, and Aᵀ p.
  struct Step {
    Pack multiplier;
    Pack quotient;
    Pack diffused;
  };

 public:
  struct Carry {
    Step before;
    Pack potential;
    Pack source;
  };

  PDEID_POINT March(const Adjoint& stage, int segment)
      : Base(stage, segment),
        varied_(stage.direction ? stage.direction : stage.unknowns),
        diffusion_(static_cast<Real>(stage.diffusion[run_.diffusion_index])),
        inverse_metric_diffusion_(1 / real(run_.metric_diffusion)) {}

  PDEID_POINT void start(const Place& place, Carry& carry) const {
    const int begin = this->segment_.begin;
    carry = {no_step(), L::all(0), L::all(0)};
    if (begin > run_.first_level) carry.before = read_step(begin, stage_.timeline.levels[begin], place);
  }

  PDEID_POINT void enter(int slice) {
    Base::enter(slice);
    next_level_ = this->at_last() ? Level{} : stage_.timeline.levels[slice + 1];
  }

  [[nodiscard]] PDEID_POINT TablePosition<L> position(const Place& place) const {
    return locate<L>(stage_.knots, load(stage_.unknowns, slice_, place));
  }

  [[nodiscard]] PDEID_POINT Pack look_up(const TablePosition<L>& position) const {
    return gather<L>(stage_.knots, stage_.table, position).slope;
  }

  template <class Spread>
  PDEID_POINT void step(const Place& place, Carry& carry, Pack* sums, Spread& spread) const {
    const TablePosition<L> at = position(place);
    share_out(advance(place, carry, sums, look_up(at)), at, spread);
  }

  /// `spread(interval, shares)` adds four shares for each lane to the knots from `interval` on.
  template <class Spread>
  PDEID_POINT void share_out(const Pack& mean, const TablePosition<L>& position, Spread& spread) const {
    if (stage_.knot_gradient == nullptr) return;
    Pack shares[4];
    knot_shares<L>(position.t, real(level_.reaction_factor) * mean, shares);
    spread(position.interval, shares);
  }

  /// Returns the mean of the multipliers.
  PDEID_POINT Pack advance(const Place& place, Carry& carry, Pack* sums, const Pack& table_slope) const {
    const Step after = this->at_last() ? no_step() : read_step(slice_ + 1, next_level_, place);
    const Pack mean = Real{0.5} * (carry.before.multiplier + after.multiplier);
    const Pack u = load_again(stage_.unknowns, slice_, place);

    Pack gradient = carry.before.quotient - after.quotient +
                    reaction_slope<L>(stage_, run_, level_, slice_, place, table_slope) * mean +
                    (Real{0.5} * diffusion_) * (carry.before.diffused + after.diffused);
    if (this->at_first()) gradient = gradient + initial_term(place);
    if (level_.data_slice != kNone) gradient = gradient + misfit_term(place, sums[Adjoint::kMisfit]);
    if (stage_.face_stiffness) gradient = gradient + face_term(place, sums[Adjoint::kFaceRoughness]);
    store(stage_.out, slice_, place, gradient);

    if (stage_.diffusion_term) {
      sums[Adjoint::kDiffusion] =
          sums[Adjoint::kDiffusion] + mean * load(stage_.diffusion_term, slice_, place);
    }
    if (stage_.point_gradient) store(stage_.point_gradient, slice_, place, mean);
    carry = {after, carry.potential + mean * u, carry.source - mean};
    return mean;
  }

  /// No share exceeds the largest multiplier of the steps that these slices take part in, times the factor.
  [[nodiscard]] PDEID_POINT Real largest_share(const Place& place, int begin, int end) const {
    return this->largest_factor(stage_.timeline, begin, end) *
           this->largest_in(stage_.multiplier, place, begin == run_.first_level ? begin + 1 : begin,
                            end == run_.end_level ? end : end + 1, 0);
  }

  PDEID_POINT void finish(const Place& place, const Carry& carry) const {
    if (!stage_.partials) return;
    store(stage_.partials, partial(Adjoint::kPotential), place,
          carry.potential - this->shift() * carry.source);
    store(stage_.partials, partial(Adjoint::kSource), place, carry.source);
  }

 private:
  [[nodiscard]] PDEID_POINT static Step no_step() { return {L::all(0), L::all(0), L::all(0)}; }

  [[nodiscard]] PDEID_POINT Index partial(int which) const {
    return Index{this->segment_index_} * Adjoint::kPartials + which;
  }

  [[nodiscard]] PDEID_POINT Step read_step(int slice, const Level& level, const Place& place) const {
    const Pack multiplier = load(stage_.multiplier, slice, place);
    const Pack weighted = (real(run_.equation_weight) * real(level.step)) *
                          load_again(stage_.quadrature, 0, place) * load(stage_.residual, slice, place);
    const Pack faces = apply_stencil<L, false>(stage_.face_terms, stage_.timeline.domain.shape, place,
                                               this->known_address(stage_.multiplier, slice, place));
    return {multiplier, multiplier * real(level.inverse_step),
            (weighted - real(run_.kappa) * multiplier) * inverse_metric_diffusion_ + faces};
  }

  [[nodiscard]] PDEID_POINT Pack initial_term(const Place& place) const {
    const Real* multiplier = this->address(stage_.multiplier, slice_, place);
    if (run_.initial_slice == kNone) {
      return apply_stencil<L>(stage_.transposed, stage_.timeline.domain.shape, place, multiplier);
    }
    if (stage_.partials) {
      store(stage_.partials, partial(Adjoint::kInitial), place, Real{0} - L::load(multiplier));
    }
    return L::load(multiplier);
  }

  [[nodiscard]] PDEID_POINT Pack misfit_term(const Place& place, Pack& sum) const {
    const Pack data = load(stage_.data, level_.data_slice, place);
    Pack error = load(varied_, slice_, place);
    if (!stage_.direction) error = L::zero_if_nan(data, error - data);
    const Pack weighted = this->sample_weights(place, data) * error;
    sum = sum + weighted * error;
    return weighted;
  }

  [[nodiscard]] PDEID_POINT Pack face_term(const Place& place, Pack& sum) const {
    const Pack stiffness = load(stage_.face_stiffness, 0, place);
    const Pack value = load(varied_, slice_, place);
    Pack pull = L::all(0);
    if (!this->at_first()) {
      const Pack change = value - load(varied_, slice_ - 1, place);
      pull = change * real(level_.inverse_step);
      sum = sum + stiffness * pull * change;
    }
    if (!this->at_last()) {
      pull = pull - (load(varied_, slice_ + 1, place) - value) * real(next_level_.inverse_step);
    }
    return stiffness * pull;
  }

  Field varied_;
  Real diffusion_;
  Real inverse_metric_diffusion_;
  Level next_level_;
};

}  // namespace pdeid::kernels
