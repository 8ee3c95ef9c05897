#pragma once

#include "kernels/math/stencil.hpp"
#include "kernels/math/table.hpp"

namespace pdeid::kernels {

/// Reads the state once and writes the residual once; the neighbours come from cache.
template <class L>
class March<Residual, L> : public TimeMarch<Residual, L> {
  using Base = TimeMarch<Residual, L>;
  using Base::level_, Base::load, Base::load_again, Base::real, Base::run_, Base::slice_, Base::stage_,
      Base::store;
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  struct Carry {
    Pack value;
    Pack rate;
  };

  PDEID_POINT March(const Residual& stage, int segment)
      : Base(stage, segment),
        varied_(stage.direction ? stage.direction : stage.unknowns),
        diffusion_(static_cast<Real>(stage.diffusion[run_.diffusion_index])),
        diffusion_change_(static_cast<Real>(
            stage.diffusion_change != nullptr ? stage.diffusion_change[run_.diffusion_index] : 0)) {}

  PDEID_POINT void start(const Place& place, Carry& carry) const {
    const int before = this->segment_.begin - 1;
    carry = {L::all(0), L::all(0)};
    if (before >= run_.first_level) {
      const Terms terms =
          evaluate(before, stage_.timeline.levels[before], place, look_up(position_at(before, place)));
      carry = {terms.value, terms.rate};
    }
  }

  [[nodiscard]] PDEID_POINT TablePosition<L> position(const Place& place) const {
    return position_at(slice_, place);
  }

  /// The table's value, or in the linearisation its slope and the value of its change.
  [[nodiscard]] PDEID_POINT TableValue<L> look_up(const TablePosition<L>& position) const {
    if (!stage_.direction) return {gather<L>(stage_.knots, stage_.table, position).value, L::all(0)};
    return {gather<L>(stage_.knots, stage_.table_change, position).value,
            gather<L>(stage_.knots, stage_.table, position).slope};
  }

  PDEID_POINT void step(const Place& place, Carry& carry, Pack* sums) const {
    advance(place, carry, sums, look_up(position(place)));
  }

  PDEID_POINT void advance(const Place& place, Carry& carry, Pack* /*sums*/,
                           const TableValue<L>& table) const {
    const Terms terms = evaluate(slice_, level_, place, table);
    Pack out = terms.laplacian;
    if (!this->at_first()) {
      out = (terms.value - carry.value) * real(level_.inverse_step) + Real{0.5} * (terms.rate + carry.rate);
    } else if (run_.initial_slice != kNone) {
      out = terms.value - load(varied_, run_.initial_slice, place);
    }
    if (stage_.offset) out = out + load(stage_.offset, slice_, place);
    store(stage_.out, slice_, place, out);
    if (stage_.diffusion_term && !stage_.direction)
      store(stage_.diffusion_term, slice_, place, terms.laplacian);
    carry = {terms.value, terms.rate};
  }

 private:
  struct Terms {
    Pack value;
    Pack laplacian;
    Pack rate;
  };

  [[nodiscard]] PDEID_POINT TablePosition<L> position_at(int slice, const Place& place) const {
    return locate<L>(stage_.knots, load(stage_.unknowns, slice, place));
  }

  [[nodiscard]] PDEID_POINT Terms evaluate(int slice, const Level& level, const Place& place,
                                           const TableValue<L>& table) const {
    const Pack u = load_again(stage_.unknowns, slice, place);
    Terms terms{load_again(varied_, slice, place),
                apply_stencil<L>(stage_.laplacian, stage_.timeline.domain.shape, place,
                                 this->address(varied_, slice, place)),
                real(level.reaction_factor) * table.value};
    if (stage_.direction) {
      terms.rate =
          terms.rate + reaction_slope<L>(stage_, run_, level, slice, place, table.slope) * terms.value;
      if (stage_.diffusion_term) {
        terms.rate = terms.rate + diffusion_change_ * load(stage_.diffusion_term, slice, place);
      }
    } else {
      if (level.lift_slice != kNone) {
        terms.laplacian = terms.laplacian + load(stage_.lift, level.lift_slice, place);
      }
      if (level.forcing_slice != kNone) {
        terms.rate = terms.rate - load(stage_.forcing, level.forcing_slice, place);
      }
      if (stage_.law) terms.rate = terms.rate - load(stage_.law, slice, place);
    }
    if (stage_.extra_rate) terms.rate = terms.rate - load(stage_.extra_rate, slice, place);
    if (run_.potential_slice != kNone) {
      terms.rate = terms.rate + load_again(varied_, run_.potential_slice, place) * (u + this->shift());
    }
    if (run_.source_slice != kNone) terms.rate = terms.rate - load_again(varied_, run_.source_slice, place);
    terms.rate = terms.rate + diffusion_ * terms.laplacian;
    return terms;
  }

  Field varied_;
  Real diffusion_;
  Real diffusion_change_;
};

}  // namespace pdeid::kernels
