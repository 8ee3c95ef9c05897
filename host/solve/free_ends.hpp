#pragma once

#include <vector>

#include "solve/regulariser.hpp"

namespace pdeid {

/// A change of a free end's value reaches the less far the quicker it is, so on a long line no profile of one
/// width stands for it. This eliminates the modes instead, in the problem that the state's norm stands for,
/// which leaves a dense system in the ends' values at all times.
class FreeEnds {
 public:
  /// Whether the grid is such a line, and that system is cheap beside its modes.
  [[nodiscard]] static bool suit(const Operator& op);

  explicit FreeEnds(const Operator& op);

  void fit(const std::vector<kernels::NormLevel>& norm, const FieldPenalties& penalties);

  /// `modes` hold the solution for `gradient` with the ends held still. This solves for the ends, and lets
  /// the modes follow them. `spare` is overwritten.
  void release(Field gradient, Field modes, Field spare) const;
  /// Adds the ends' values to the state that those modes make. It overwrites the operator's residuals.
  void add_to(Field state) const;

 private:
  /// The ends pull on a mode through the sum of this many matrices in time, each with a factor for the mode.
  static constexpr int kTerms = 3;

  struct System {
    std::array<SparseMap, kTerms> terms;
    /// The factors, in a row for each pattern and term, and the transpose.
    StoredMap gather;
    StoredMap scatter;
    /// For each pattern.
    std::vector<Matrix> inverses;
  };

  [[nodiscard]] System system_for(int m, const std::vector<kernels::NormLevel>& norm,
                                  const FieldPenalties& penalties) const;
  void add(Field x, Field to) const;

  const Operator& op_;
  Backend& backend_;
  /// One end's node, or the sum and the difference of two, which share no mode.
  SparseMap patterns_;
  StoredMap read_ends_;
  StoredMap write_ends_;
  /// For each pattern, the modes of the straight line with its values at the ends.
  Matrix lifts_;
  Reals live_modes_;
  std::vector<System> systems_;
  /// For each level, the patterns' amounts, and after all those the terms'.
  Reals amounts_;
  Reals followed_;
};

}  // namespace pdeid
