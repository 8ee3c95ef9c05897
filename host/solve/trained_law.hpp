#pragma once

#include <memory>

#include "solve/survey.hpp"

namespace pdeid {

/// The law as Landweber trains it: from its parameters to what the operator reads, and from the adjoint's
/// output to a direction. On the back end the parameters are followed by the equation's constants.
class TrainedLaw {
 public:
  TrainedLaw(const TrainedLaw&) = delete;
  TrainedLaw& operator=(const TrainedLaw&) = delete;
  virtual ~TrainedLaw() = default;

  [[nodiscard]] const Vector& first_parameters() const { return first_parameters_; }
  [[nodiscard]] Index size() const { return first_parameters_.size(); }
  /// The output layers are the last parameters.
  [[nodiscard]] Index output_start() const { return size() - iterate_.basis().to_output().rows(); }
  /// Values whose squares, under these weights, add up to the mean square of f as of the last `evaluate`.
  [[nodiscard]] const Buffer<double>& watched() const { return watched_; }
  [[nodiscard]] Vector watch_weights(const Survey& survey) const;
  [[nodiscard]] virtual bool needs_host() const = 0;

  /// It may first move the parameters to the nearest that the law's structure allows.
  virtual void evaluate(double* scalars) = 0;
  [[nodiscard]] virtual Point point(const double* constants, Field diffusion_term) const;
  [[nodiscard]] virtual Gradient gradient(Field fields) const;
  /// After the adjoint. Since that differentiates in h - f, the result points downhill. Returns what the
  /// table adds to the gradient in the constants, or nothing.
  virtual Vector descend(const double* scalars, double* direction) const = 0;
  /// The table of a change of the first parameters and constants.
  [[nodiscard]] virtual Field tabulate_change(const Vector& change) const = 0;

  /// The network with these parameters. For a law of α only its hidden layers count.
  [[nodiscard]] LawNetwork network(const Vector& parameters) const;
  /// Their coefficients in the iterate's basis, which only approximates them if the hidden layers have moved.
  [[nodiscard]] Vector coefficients(const Vector& parameters) const;

 protected:
  TrainedLaw(const Iterate& iterate, const Options& options, const Survey& survey);

  const Iterate& iterate_;
  Backend& backend_;
  LawNetwork network_;
  Vector first_parameters_;
  /// The Riesz map of the output layers is this times its transpose.
  Matrix half_riesz_;
  LawTable table_;
  LawTable change_table_;
  Buffer<double> knot_gradient_;
  Buffer<double> watched_;
};

std::unique_ptr<TrainedLaw> train_law(const Iterate& iterate, const Options& options, const Survey& survey);

}  // namespace pdeid
