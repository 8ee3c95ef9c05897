#pragma once

#include "solve/iterate.hpp"

namespace pdeid {

/// The network on a back end, as Landweber trains it: from its parameters to what the operator reads, and
/// from the adjoint's output to a descent direction. Smooth networks go through the table; kinked ones are
/// evaluated at every point.
class TrainedLaw {
 public:
  /// With `all_weights` the direction is the Euclidean gradient. Otherwise it is the Sobolev gradient of f,
  /// projected on the output layer.
  TrainedLaw(const Iterate& iterate, bool all_weights);

  [[nodiscard]] Index size() const { return network_.parameters.size(); }
  [[nodiscard]] const LawNetwork& first_network() const { return network_; }
  /// f at the knots, as of the last `evaluate`.
  [[nodiscard]] const Buffer<double>& at_knots() const { return table_.law(); }

  void evaluate(const double* parameters) const;
  [[nodiscard]] Point point(const double* diffusion, Field diffusion_term) const;
  [[nodiscard]] Gradient gradient(Field fields) const;
  /// After the adjoint. Since that differentiates in h - f, the result points downhill.
  void descend(const double* parameters, double* direction) const;

  /// The table of a change of the first network's parameters.
  [[nodiscard]] Field tabulate_change(const Vector& change) const;

 private:
  [[nodiscard]] kernels::EvaluateNetwork on_knots(const double* parameters) const;
  [[nodiscard]] kernels::EvaluateNetwork on_state(const double* parameters) const;
  [[nodiscard]] Index output_start() const { return size() - network_.output_size(); }

  const Iterate& iterate_;
  Backend& backend_;
  LawNetwork network_;
  bool all_weights_;
  bool direct_;
  StoredLayout layout_;
  LawTable table_;
  LawTable sink_table_;
  LawTable change_table_;
  Buffer<double> knots_;
  Buffer<double> knot_gradient_;
  Buffer<double> weight_gradient_;
  /// The last hidden layer at the knots, and the map from a gradient to the output layer's direction.
  Buffer<double> features_;
  Buffer<double> riesz_;
  Reals values_;
  Reals slopes_;
};

}  // namespace pdeid
