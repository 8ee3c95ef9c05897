#pragma once

#include <vector>

#include "solve/iterate.hpp"

namespace pdeid {

/// How the state follows unknown sources and potentials, mode by mode, in the problem that the state's norm
/// stands for. A preconditioner that moves it with them sees the floor of their valleys instead of the walls.
class FieldResponse {
 public:
  /// How many vectors it would hold. None if there is no such field.
  [[nodiscard]] static Index vectors_for(const Equation& equation);

  explicit FieldResponse(const Iterate& iterate);

  /// After the operator has been given this norm. Returns, for each mode of each field, the share of the
  /// equation's curvature that is left once the state has followed. It overwrites the operator's vectors.
  Values fit(const std::vector<kernels::NormLevel>& norm);

  /// Adds to `fields` what a gradient with these modes of the state pulls on them. `spare` is overwritten.
  void pull(Field modes, Field spare, Field fields) const;
  /// The transpose: adds to `modes` the change of the state that follows a change of `fields`.
  void push(Field fields, Field spare, Field modes) const;

 private:
  /// Adds up slices: each pair names one of the result, and one that it gains `factor` times.
  class Sums {
   public:
    using Pairs = std::vector<std::pair<int, int>>;
    Sums(const Operator& op, int slices, Pairs pairs, double factor);
    [[nodiscard]] kernels::Collect operator()(Field in, Field out, bool adds) const;

   private:
    kernels::Partition partition_;
    Buffer<int> starts_;
    Buffer<int> sources_;
    double factor_;
  };

  /// Such a map, and its transpose.
  struct Links {
    Sums forward;
    Sums backward;
  };

  [[nodiscard]] Links link(int targets, int origins, Sums::Pairs pairs, double factor) const;
  void write_coupling(const std::vector<kernels::NormLevel>& norm, const Reals& out) const;
  [[nodiscard]] Values softening(const Values& relief) const;
  void multiply(Field x, Field y, Field out) const;
  void add(Field x, Field to) const;

  const Iterate& iterate_;
  const Operator& op_;
  Backend& backend_;
  /// Each mode of the state under a steady source of one in that mode.
  Reals response_;
  /// From the trials to their levels.
  Links levels_;
  /// From the fields to the steady source that they amount to in each trial.
  std::vector<Links> steady_;
  /// From the potentials to the levels, where the state multiplies them in `varying_`.
  std::optional<Links> potentials_;
  Reals varying_;
  /// A slice for each trial.
  Reals sources_;
  Reals scratch_;
};

}  // namespace pdeid
