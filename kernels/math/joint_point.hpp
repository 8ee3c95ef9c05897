#pragma once

#include "kernels/math/activation.hpp"
#include "kernels/math/table.hpp"

namespace pdeid::kernels {

/// Calls visit(i) for i below `count`, in a loop that unrolls, so that arrays indexed by i stay in registers.
template <int kMost, class Visit>
PDEID_POINT void for_each_below(int count, Visit visit) {
  PDEID_UNROLL
  for (int i = 0; i < kMost; ++i) {
    if (i < count) visit(i);
  }
}

/// A joint law at one pack of inputs. `add_value` adds a table's outputs, `add_change` those of a table of
/// changes and of a change of the inputs, and `pull_back` is the transpose of that.
template <JointForm kForm, class L>
class JointPoint;

/// Cubic Lagrange interpolation in both inputs.
template <class L>
class JointPoint<JointForm::table, L> {
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  static constexpr int kMost = 2;
  using Packs = Pack[kMost];

  PDEID_POINT JointPoint(const JointTerms& terms, const Packs& inputs)
      : terms_(terms),
        row_(terms.layout.knots[0].count()),
        along_(locate<L>(terms.layout.knots[0], inputs[0])),
        across_(locate<L>(terms.layout.knots[1], inputs[1])),
        corner_(Real{0} -
                ((L::all(0) - along_.interval) + static_cast<Real>(row_) * (L::all(0) - across_.interval))) {
    along_.interval = L::floor(corner_);
    knot_shares<L>(across_.t, L::all(1), rows_);
  }

  PDEID_POINT void add_value(Field table, Packs& out) const {
    for_each_below<kMost>(terms_.species, [&](int s) {
      for_each_below<4>(4, [&](int j) { out[s] = out[s] + rows_[j] * in_row(table, s, j).value; });
    });
  }

  PDEID_POINT void add_change(Field table_change, const Packs& changes, Packs& out) const {
    if (table_change) add_value(table_change, out);
    for_each_below<kMost>(terms_.species, [&](int s) {
      Packs slopes;
      take_slopes(s, slopes);
      out[s] = out[s] + slopes[0] * changes[0] + slopes[1] * changes[1];
    });
  }

  template <class Spread>
  PDEID_POINT void pull_back(const Packs& pulls, Packs& gradient, Spread& spread, bool spreads) const {
    for_each_below<kMost>(terms_.species, [&](int s) {
      Packs slopes;
      take_slopes(s, slopes);
      for_each_below<kMost>(kMost, [&](int i) { gradient[i] = gradient[i] + slopes[i] * pulls[s]; });
      if (!spreads) return;
      Pack along[4];
      knot_shares<L>(along_.t, pulls[s], along);
      for_each_below<4>(4, [&](int j) {
        Pack shares[4] = {along[0] * rows_[j], along[1] * rows_[j], along[2] * rows_[j], along[3] * rows_[j]};
        spread(L::floor(corner_ + static_cast<Real>(first_of(s, j))), shares);
      });
    });
  }

 private:
  [[nodiscard]] PDEID_POINT int first_of(int species, int row) const {
    return species * terms_.layout.values() + row * row_;
  }

  [[nodiscard]] PDEID_POINT TableValue<L> in_row(Field table, int species, int row) const {
    return gather<L>(terms_.layout.knots[0], {table.as<Real>(4 * first_of(species, row))}, along_);
  }

  PDEID_POINT void take_slopes(int species, Packs& slopes) const {
    Pack values[4];
    slopes[0] = L::all(0);
    for_each_below<4>(4, [&](int j) {
      const TableValue<L> row = in_row(terms_.table, species, j);
      values[j] = row.value;
      slopes[0] = slopes[0] + rows_[j] * row.slope;
    });
    Pack cubic[4];
    cubic_through<Real>(values, cubic);
    slopes[1] = cubic_at<L>(cubic, terms_.layout.knots[1], across_.t).slope;
  }

  const JointTerms& terms_;
  int row_;
  TablePosition<L> along_;
  TablePosition<L> across_;
  /// The first of the sixteen knots, and the weight of each row of them.
  Pack corner_;
  Pack rows_[4];
};

/// One hidden layer, whose activations never leave the registers.
template <class L>
class JointPoint<JointForm::network, L> {
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  static constexpr int kMost = kMostInputs;
  using Packs = Pack[kMost];

  PDEID_POINT JointPoint(const JointTerms& terms, const Packs& inputs) : terms_(terms), inputs_(inputs) {}

  PDEID_POINT void add_value(Field table, Packs& out) const {
    for (int first = 0; first < terms_.layout.units; first += 4)
      add_outputs(table, first, units(first).values, out);
  }

  PDEID_POINT void add_change(Field table_change, const Packs& changes, Packs& out) const {
    for (int first = 0; first < terms_.layout.units; first += 4) {
      const Units four = units(first);
      Four moves = {L::all(0), L::all(0), L::all(0), L::all(0)};
      add_inputs(first, changes, moves);
      for_each_below<4>(4, [&](int k) { moves[k] = moves[k] * four.slopes[k]; });
      if (table_change) add_outputs(table_change, first, four.values, out);
      add_outputs(terms_.table, first, moves, out);
    }
  }

  template <class Spread>
  PDEID_POINT void pull_back(const Packs& pulls, Packs& gradient, Spread& spread, bool spreads) const {
    for (int first = 0; first < terms_.layout.units; first += 4) {
      const Units four = units(first);
      Four back = {L::all(0), L::all(0), L::all(0), L::all(0)};
      for_each_below<kMost>(terms_.species, [&](int s) {
        const Real* weights = row(terms_.table, s, first);
        for_each_below<4>(4, [&](int k) { back[k] = back[k] + weights[k] * pulls[s]; });
        if (!spreads) return;
        for_each_below<4>(
            4, [&](int k) { spread.add_to(s * terms_.layout.units + first + k, pulls[s] * four.values[k]); });
      });
      for_each_below<4>(4, [&](int k) { back[k] = back[k] * four.slopes[k]; });
      for_each_below<kMost>(terms_.inputs, [&](int i) {
        gradient[i] = gradient[i] + dot(row(terms_.layout.hidden, i, first), back);
      });
    }
  }

 private:
  /// Units go four at a time, which overlaps their long chains of arithmetic.
  using Four = Pack[4];
  struct Units {
    Four values;
    Four slopes;
  };

  [[nodiscard]] PDEID_POINT const Real* row(Field matrix, int index, int first) const {
    return static_cast<const Real*>(matrix.data) + index * terms_.layout.units + first;
  }

  [[nodiscard]] PDEID_POINT static Pack dot(const Real* weights, const Four& four) {
    return (weights[0] * four[0] + weights[1] * four[1]) + (weights[2] * four[2] + weights[3] * four[3]);
  }

  PDEID_POINT void add_inputs(int first, const Packs& values, Four& sums) const {
    for_each_below<kMost>(terms_.inputs, [&](int i) {
      const Real* weights = row(terms_.layout.hidden, i, first);
      for_each_below<4>(4, [&](int k) { sums[k] = sums[k] + weights[k] * values[i]; });
    });
  }

  PDEID_POINT void add_outputs(Field table, int first, const Four& four, Packs& out) const {
    for_each_below<kMost>(terms_.species, [&](int s) { out[s] = out[s] + dot(row(table, s, first), four); });
  }

  /// The layer keeps the sums of its powers within one. The clamp holds a state that has strayed to that too,
  /// since the spread counts on activations of at most one.
  [[nodiscard]] PDEID_POINT Units units(int first) const {
    Four sums;
    for_each_below<4>(4,
                      [&](int k) { sums[k] = L::all(row(terms_.layout.hidden, terms_.inputs, first)[k]); });
    add_inputs(first, inputs_, sums);
    Units four;
    if (first >= terms_.layout.powers) {
      for_each_below<4>(4, [&](int k) {
        four.values[k] = quick_tanh(sums[k]);
        four.slopes[k] = Real{1} - four.values[k] * four.values[k];
      });
      return four;
    }
    for_each_below<4>(4, [&](int k) {
      const Pack z = L::clamp(sums[k], -1, 1);
      const Pack lower = terms_.layout.cubes ? z * z : z;
      four.values[k] = lower * z;
      four.slopes[k] = (terms_.layout.cubes ? Real{3} : Real{2}) * lower;
    });
    return four;
  }

  /// Its error is that of rounding a one, which is all that a sum of units can use.
  [[nodiscard]] PDEID_POINT static Pack quick_tanh(const Pack& z) {
    return Real{2} * activated<L>(Unit::sigmoid, Real{2} * z) - Real{1};
  }

  const JointTerms& terms_;
  const Packs& inputs_;
};

}  // namespace pdeid::kernels
