#pragma once

#include <vector>

#include "model/law.hpp"

namespace pdeid {

/// A stationary Gaussian process for f. `length` is a share of the basis's range.
struct Smoothness {
  enum class Family { matern_3_2, matern_5_2, gaussian };
  Family family = Family::matern_5_2;
  double length = 1;
};

/// A Gaussian on the coefficients: mean + factor ξ, with ξ standard normal.
struct LawPrior {
  Vector mean;
  Matrix factor;
};

/// Orthonormal coordinates for the functions that a network's output layer can make over a range of the
/// scaled state. A step in them is a step in function space, and its result is still the network.
class LawBasis {
 public:
  LawBasis() = default;
  /// Covers `needed` and the pins, with a margin. The table matches the network to about `tolerance`.
  LawBasis(const Equation& equation, const std::vector<HiddenLayer>& hidden, const Interval& needed,
           double tolerance);

  [[nodiscard]] Index size() const { return to_output_.cols(); }
  [[nodiscard]] const KnotGrid& grid() const { return grid_; }
  [[nodiscard]] const Vector& sink() const { return sink_; }
  [[nodiscard]] const Matrix& at_knots() const { return at_knots_; }
  [[nodiscard]] const Matrix& to_output() const { return to_output_; }
  [[nodiscard]] Matrix at(const Vector& points) const { return network_.features(points) * to_output_; }
  [[nodiscard]] LawNetwork network(const Vector& coefficients) const;
  /// Whether `range` keeps clear of the ends.
  [[nodiscard]] bool covers(const Interval& range) const;

  /// The coefficients of the functions that have these values at `nodes()`.
  [[nodiscard]] const Vector& nodes() const { return nodes_; }
  [[nodiscard]] Matrix project(const Matrix& values) const;
  /// Legendre polynomials over the range.
  [[nodiscard]] Matrix polynomials(int degree) const;
  /// A factor of the covariance of the process with variance one.
  [[nodiscard]] Matrix process(const Smoothness& smoothness) const;
  /// The Gaussian of mean zero and this factor, conditioned on the pins.
  [[nodiscard]] LawPrior pinned(const Matrix& factor) const;

 private:
  LawNetwork network_;
  Vector nodes_;
  Matrix at_nodes_;
  Matrix to_output_;
  KnotGrid grid_;
  Matrix at_knots_;
  Vector sink_;
  Matrix at_pins_;
  Vector pin_values_;
};

/// Slopes at the knots of the functions whose knot values are the columns.
Matrix knot_slopes(const KnotGrid& grid, const Matrix& values);

}  // namespace pdeid
