#pragma once

#include "solve/iterate.hpp"

namespace pdeid {

/// The penalties and bounds on the state and the fields, in units of the cost.
struct FieldPenalties {
  /// For each mode of each field, a slice for each: the penalty's weight, and the whole cost's curvature.
  /// An infinite curvature holds a mode still.
  Values fields;
  Values curvatures;
  /// The same weights for each experiment's own initial state.
  std::vector<Values> initial_states;
  /// For each slice of a vector, or empty. The `step` of a box is about the data's curvature there.
  std::vector<kernels::VariationRule> variations;
  std::vector<kernels::StepRule> boxes;
  /// Of the state's norm in L²(H¹) ∩ H¹(H¹*), as a sum over the nodes.
  double state_weight = 0;
  /// Of Σ τ u̇² on the nodes of free faces.
  double face_stiffness = 0;

  void persist(Archive& archive) {
    archive(fields, curvatures, initial_states, variations, boxes, state_weight, face_stiffness);
  }
};

/// Adds them to the Tikhonov functional. A total variation enters the Gauss-Newton matrix by the parabola
/// that touches it from above, and bounds by the method of multipliers.
class Regulariser {
 public:
  explicit Regulariser(const Iterate& iterate);

  void set(const FieldPenalties& penalties);
  /// After `set`.
  void persist(Archive& archive);

  /// Adds half the gradient at the iterate to `out`, and returns the cost. With a direction, they are those
  /// of the quadratic model about the iterate of the last call without one. It overwrites the operator's
  /// multipliers.
  double differentiate(Field direction, Field out) { return add_gradient(direction, out, true); }
  /// The same without the cost, for which the host would have to wait.
  void multiply(Field direction, Field out) { add_gradient(direction, out, false); }

  /// Fits `precondition` to the total variations' present weights. Of the equation's curvature in each mode,
  /// only the share in `softening` counts, unless that is empty.
  void refresh(const Values& softening);
  /// Writes the fields' part of `out`, which may be `in`.
  void precondition(Field in, Field out);

  /// Values whose squares add up to the spectral penalties of a direction.
  [[nodiscard]] Values whitened(Field direction) const;

  [[nodiscard]] bool confines() const { return !boxes_.empty(); }
  /// While they are released, the quadratic model leaves the bounds out.
  void release_bounds(bool released) { released_ = released; }
  /// Updates the bounds' multipliers, and stiffens them.
  void tighten();
  /// Moves the iterate into its bounds.
  void clip() const;

 private:
  [[nodiscard]] Field fields_of(Field vector) const;
  void filter_fields(Field in, const Reals& weights) const;
  [[nodiscard]] kernels::Lattice lattice() const;
  [[nodiscard]] kernels::Confine confinement(kernels::Confine::Task task, Field out) const;
  void store_boxes() const;
  double add_gradient(Field direction, Field out, bool summed);
  void add_state_norm(Field varied, Field out);

  const Iterate& iterate_;
  const Operator& op_;
  Backend& backend_;
  int field_count_;
  Buffer<double> sums_;

  Values weights_;
  Values curvatures_;
  Reals penalties_;
  Reals inverses_;
  Reals scratch_;
  Reals filtered_;

  double state_weight_ = 0;
  Reals eigenvalues_;
  Reals modes_;

  std::vector<kernels::VariationRule> variations_;
  Buffer<kernels::VariationRule> stored_variations_;
  Reals variation_weights_;

  std::vector<kernels::StepRule> boxes_;
  Buffer<kernels::StepRule> stored_boxes_;
  bool released_ = false;
  double firmness_ = 10;
  Reals nodes_;
  Reals multipliers_;
};

}  // namespace pdeid
