#pragma once

#include <vector>

#include "solve/noise.hpp"
#include "solve/normal_equations.hpp"

namespace pdeid {

/// The cost as |matrix δ + residual|² for a change δ of the law's coefficients and then of the constants.
/// Exact data give it a range that its square would lose.
struct LinearModel {
  Matrix matrix;
  Vector residual;
};

/// What the data say of the law and the unknown constants once the state and the fields have followed them:
/// the Schur complement of the Gauss-Newton matrix. Only the changes of the law that the data can decide are
/// measured, each by one solve. The rest are estimated, on the high side.
class Information {
 public:
  /// The changes are those that diagonalise `curvature` and the covariance of `prior` together. Each is
  /// measured as closely as matters under that prior or under `wider`.
  Information(const Iterate& iterate, const LawPrior& prior, const LawPrior& wider, const Matrix& curvature);

  /// To be read from an archive.
  explicit Information(const Iterate& iterate);
  void persist(Archive& archive);

  /// Measures the next changes, up to `count` in all. Returns whether there were any.
  /// `equations` must have been evaluated.
  bool measure(NormalEquations& equations, const NoiseReport& noise, Index count, double variance);

  /// Forgets the measurements, for a cost that now has this `curvature`. The same changes are then measured
  /// again, starting from the fields that followed them before. If they no longer diagonalise it, this
  /// does nothing and returns false.
  [[nodiscard]] bool forget(const Matrix& curvature);

  /// From the reduced gradient. For correlated noise the model is scaled so that `inflation()` times the
  /// noise's variance serves for all changes.
  [[nodiscard]] LinearModel model(const Vector& gradient) const;
  [[nodiscard]] double inflation() const;
  /// Empty if memory was short.
  [[nodiscard]] Valleys valleys() const;
  [[nodiscard]] Index measured() const { return std::ssize(sketches_) - unknown_count(); }

 private:
  [[nodiscard]] Index unknown_count() const { return std::ssize(unknown_); }
  [[nodiscard]] Index most_fields(const NormalEquations& equations, Index bytes_each) const;
  [[nodiscard]] double softening() const;
  [[nodiscard]] Matrix all_amounts() const;
  [[nodiscard]] Matrix gram(Index count, double unmeasured) const;
  [[nodiscard]] Vector follow(NormalEquations& equations, Index j, double variance, double share);
  void add(NormalEquations& equations, const NoiseReport& noise, double variance);
  void sharpen(NormalEquations& equations, Index first, double variance);
  void update_products(Index j);
  void measure_trades(NormalEquations& equations, double variance);
  [[nodiscard]] double prior_of(Index j, double variance) const;

  const Iterate& iterate_;
  std::vector<Index> unknown_;
  /// Columns of unit curvature, and the rows that take coefficients to their amounts.
  Matrix changes_;
  Matrix amounts_;
  /// The prior's variance of each amount.
  Vector spreads_;
  /// The constants' first, then the law's.
  std::vector<Vector> sketches_;
  /// Their inner products.
  Matrix products_;
  Values inflations_;
  /// Any beyond the sketches are from before `forget`.
  std::vector<Reals> fields_;
  bool keeps_fields_ = true;
};

}  // namespace pdeid
