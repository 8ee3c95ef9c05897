#pragma once

#include <vector>

#include "model/alpha_basis.hpp"
#include "solve/archive.hpp"
#include "solve/line_basis.hpp"

namespace pdeid {

/// A Gaussian on the coefficients: mean + factor ξ, with ξ standard normal.
struct LawPrior {
  Vector mean;
  Matrix factor;

  void persist(Archive& archive) { archive(mean, factor); }
};

/// The Gaussian, given that rows * coefficients = values.
LawPrior conditioned(LawPrior prior, const Matrix& rows, const Vector& values);

/// Weights of the output layer below this share of the largest count as zero under the ℓ¹ penalty.
constexpr double kLeastWeight = 1e-4;

/// A law is a line for each of the network's reactions, for one term of `alphas()` after another. Each table
/// is a mixture of those lines, plus the known law.
class LawBasis : public LineBasis {
 public:
  LawBasis() = default;
  LawBasis(const Equation& equation, const std::vector<HiddenLayer>& hidden, const Ranges& needed,
           kernels::Width width, const PlaneCounts& counts = kEvenPlane,
           const std::optional<Turn>& turn = {});

  [[nodiscard]] const AlphaBasis& alphas() const { return alphas_; }
  [[nodiscard]] Index lines() const { return alphas_.size() * reactions_.rows(); }
  [[nodiscard]] Index size() const { return line_size() * lines(); }
  [[nodiscard]] Matrix lines_of(const Vector& law) const { return law.reshaped(line_size(), lines()); }
  /// A row for each line. The columns are the tables, or the species of one term of α after another.
  [[nodiscard]] Matrix mixing(const Values& constants) const;
  [[nodiscard]] Matrix to_species() const;

  /// The factor for a law whose lines are independent, each with `factor` times the scale of its term of α.
  [[nodiscard]] Matrix lift(const Matrix& factor, const Vector& scales) const;
  /// The Gaussian of mean zero and this factor, conditioned on the pins.
  [[nodiscard]] LawPrior pinned(const Matrix& factor) const;
  /// The share of a law's size that the network is expected to have.
  [[nodiscard]] double share() const { return share_; }

  /// The equation's known law, with a column for each species, and its derivatives: a column for each of its
  /// constants, with one species after another.
  [[nodiscard]] Matrix known(const Matrix& points, const Values& constants) const;
  [[nodiscard]] Matrix known_slopes(const Matrix& points, const Values& constants) const;
  /// The share of the known law that a plane of these knots misses, or zero where there is no such table.
  [[nodiscard]] double plane_error(const PlaneCounts& counts, const Values& constants) const;
  /// Its own knots, unless the known law needs more of them along one input and fewer along the other.
  [[nodiscard]] PlaneCounts plane_for(const Values& constants) const;
  /// Values of the known law at `known_nodes()`, as lines.
  [[nodiscard]] const Matrix& known_nodes() const { return known_nodes_; }
  [[nodiscard]] Matrix known_lines(const Matrix& values) const;
  /// Those derivatives as laws, as far as the network can follow them.
  [[nodiscard]] Matrix known_slopes_as_laws(const Values& constants) const;

  /// From a law to the values of one table, given those of a line's basis functions.
  [[nodiscard]] Matrix in_table(const Matrix& line_values, const Values& constants, int table) const;
  /// The line of each table, and the values of all tables at the knots, one after another. Both include the
  /// known law.
  [[nodiscard]] Matrix table_lines(const Vector& law, const Values& constants) const;
  [[nodiscard]] Vector tables(const Vector& law, const Values& constants) const;
  /// For each table, the line that is the law's derivative in one entry of its α.
  [[nodiscard]] Matrix alpha_slopes(const Vector& law, const Values& constants, int entry) const;
  /// The tables' change under a change of the law and then of the constants, and the transpose of that map.
  [[nodiscard]] Vector table_change(const Vector& law, const Values& constants, const Vector& change) const;
  [[nodiscard]] Vector pull_back(const Vector& law, const Values& constants, const Vector& at_knots) const;
  /// From a law to its values and slopes at some points of each table.
  [[nodiscard]] Matrix values_and_slopes(const Values& constants) const;

  /// Between a law and the output layers of its lines, one after another. The last entry of each is a bias.
  [[nodiscard]] const Matrix& to_output() const { return to_output_; }
  [[nodiscard]] const Matrix& from_output() const { return from_output_; }
  [[nodiscard]] std::vector<Index> weight_indices() const;
  /// Of the first line.
  [[nodiscard]] LawNetwork network(const Vector& law) const;

 private:
  /// The known law as the values of each species' table, its lines, and the derivatives of those values.
  struct Known {
    Values constants;
    Matrix values;
    Matrix lines;
    std::optional<Matrix> slopes;
  };

  [[nodiscard]] Matrix for_each_line(const Matrix& matrix) const {
    return lift(matrix, Vector::Ones(alphas_.size()));
  }
  [[nodiscard]] Matrix known_table(const Values& constants) const;
  /// The last one is kept, since a linear solve asks for it at every step.
  [[nodiscard]] Known& known_at(const Values& constants) const;
  [[nodiscard]] const Matrix& known_table_slopes(const Values& constants) const;
  [[nodiscard]] Index alpha_index(Index table, int entry) const {
    return size() + equation().trials()[table].alpha + entry;
  }

  AlphaBasis alphas_;
  Matrix reactions_;
  double share_ = 1;
  Matrix to_output_;
  Matrix from_output_;
  Matrix at_pins_;
  Vector pin_values_;
  Matrix known_nodes_;
  Matrix known_fit_;
  mutable std::optional<Known> known_;
};

}  // namespace pdeid
