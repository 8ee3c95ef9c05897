#pragma once

// The stages of a law with several inputs: the species of a system, and what it reads of their gradients.
// They work on all species of an experiment at once, and hand Residual and Adjoint a rate for each.

#include "kernels/types.hpp"

namespace pdeid::kernels {

constexpr int kMostInputs = 8;

/// A law of two inputs is a table, and a law of more is its network.
enum class JointForm { table, network };

/// The shape of a joint law's table, which has the same entries for one species after another.
struct JointLayout {
  /// The entries are the cubics of Tabulate along the first input, at each knot of the second.
  Knots knots[2];
  /// Or else they are the output layer's weights, for a multiple of four units. `hidden` has a row of their
  /// weights for each input, and then one of their biases. The first `powers`, a multiple of four too, square
  /// or cube their sum, and the rest are tanh.
  int units = 0;
  int powers = 0;
  bool cubes = false;
  Field hidden;

  [[nodiscard]] PDEID_POINT JointForm form() const {
    return units > 0 ? JointForm::network : JointForm::table;
  }
  /// How many values define a species' entries: its knots or its weights.
  [[nodiscard]] PDEID_POINT int values() const {
    return units > 0 ? units : knots[0].count() * knots[1].count();
  }
};

struct JointTerms {
  /// The domain has the levels of each experiment's first species, and the runs are those of all.
  Timeline timeline;
  int species = 1;
  int inputs = 2;
  /// Whose levels each input lies at, in its vector. The species themselves come first.
  int species_of[kMostInputs] = {};
  Field values[kMostInputs];
  JointLayout layout;
  /// Of -f.
  Field table;
};

/// f of each species times the level's factor, or with `changes` of the inputs, and perhaps of the table, its
/// change.
template <JointForm kForm>
struct React {
  JointTerms terms;
  Field changes[kMostInputs];
  Field table_change;
  Field out;
  /// If asked, -f without the factor.
  Field net_sink;
};

/// The transpose of that linearisation's negative, applied to `mean`. It adds to the gradient in the species,
/// writes that in the other inputs, and spreads that in the table's values if asked.
template <JointForm kForm>
struct ReactAdjoint {
  JointTerms terms;
  Field mean;
  Field gradients[kMostInputs];
  double* knot_gradient = nullptr;

  [[nodiscard]] int spread_count() const { return terms.species * terms.layout.values(); }
};

}  // namespace pdeid::kernels
