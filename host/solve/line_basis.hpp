#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/plane.hpp"
#include "model/turn.hpp"

namespace pdeid {

/// A Matérn process for f. `length` is a share of the basis's ranges.
struct Smoothness {
  static constexpr double kGaussian = std::numeric_limits<double>::infinity();
  double order = 2.5;
  double length = 1;

  auto operator<=>(const Smoothness&) const = default;
};

/// Two species' knots then fit in a GPU's bins, and the table is still some times finer than the network.
constexpr PlaneCounts kEvenPlane{40, 40};

/// Orthonormal coordinates for the functions that one output of a network can make over some ranges of its
/// scaled inputs. Such a function is a line. A step in them is a step in function space, and its result is
/// still the network. Points are the rows of a matrix.
class LineBasis {
 public:
  LineBasis() = default;
  /// Covers `needed` and the pins, with a margin. A table matches the network about as well as `width`
  /// allows.
  LineBasis(const Equation& equation, const std::vector<HiddenLayer>& hidden, const Ranges& needed,
            kernels::Width width, const PlaneCounts& counts, const std::optional<Turn>& turn);

  [[nodiscard]] const Equation& equation() const { return *equation_; }
  [[nodiscard]] Index inputs() const { return std::ssize(ranges_); }
  [[nodiscard]] bool joint() const { return inputs() > 1; }
  [[nodiscard]] Index line_size() const { return at_knots_.cols(); }
  [[nodiscard]] const Ranges& needed() const { return needed_; }
  [[nodiscard]] const Ranges& ranges() const { return ranges_; }
  /// Whether `ranges` keep clear of the ends.
  [[nodiscard]] bool covers(const Ranges& ranges) const;

  /// The knots of the first input, and h there, which a joint law does not have.
  [[nodiscard]] const KnotGrid& grid() const { return grids_[0]; }
  [[nodiscard]] const Vector& sink() const { return sink_; }
  /// For a law of two inputs.
  [[nodiscard]] const PlaneCounts& plane_counts() const { return plane_counts_; }
  /// Where a joint law has steep units, if it does.
  [[nodiscard]] const std::optional<Turn>& turn() const { return turn_; }
  /// A factor of the covariance of the laws that those units add, as far as they are this wide or wider.
  [[nodiscard]] Matrix turn_shapes(int narrowest = 0) const;
  /// Of h - f, or with `change` of a change of that.
  [[nodiscard]] LawTable make_table(Backend& backend, bool change) const;
  /// The basis functions as a table's values: at its knots, or beyond two inputs as output layers.
  [[nodiscard]] const Matrix& at_knots() const { return at_knots_; }
  [[nodiscard]] Matrix at(const Matrix& points) const {
    return product(network_.features(points), line_to_output_);
  }
  [[nodiscard]] const LawNetwork& hidden_layers() const { return network_; }
  [[nodiscard]] const Matrix& line_to_output() const { return line_to_output_; }

  /// The coefficients of the lines that have these values at `nodes()`.
  [[nodiscard]] const Matrix& nodes() const { return nodes_; }
  [[nodiscard]] Matrix project(const Matrix& values) const;
  /// The same for values at the nodes once they have been drawn into `ranges`. Beyond those the lines stay
  /// small.
  [[nodiscard]] Matrix nodes_within(const Ranges& ranges) const;
  [[nodiscard]] Matrix fit_within(const Ranges& ranges, const Matrix& values) const;

  /// Products of Legendre polynomials, by rising degree.
  [[nodiscard]] Matrix polynomials(int degree) const;
  /// The highest degree that is worth trying.
  [[nodiscard]] int highest_degree() const { return inputs() > 2 ? network_.degree() : 5; }
  /// A factor of the covariance of the process with variance one.
  [[nodiscard]] const Matrix& process(const Smoothness& smoothness) const;

  /// The same functions as these lines of the other basis, continued gently beyond its ranges.
  [[nodiscard]] Matrix continued(const LineBasis& other, const Matrix& lines) const;

 protected:
  [[nodiscard]] Ranges inner_ranges() const;
  [[nodiscard]] Matrix plane() const { return plane_points(grids_); }

 private:
  void whiten(double floor);
  void choose_knots(int width, double tolerance);

  const Equation* equation_ = nullptr;
  Ranges needed_;
  Ranges ranges_;
  LawNetwork network_;
  Matrix nodes_;
  Matrix at_nodes_;
  Matrix line_to_output_;
  PlaneCounts plane_counts_ = kEvenPlane;
  std::optional<Turn> turn_;
  Plane grids_;
  Matrix at_knots_;
  Vector sink_;
  mutable std::map<Smoothness, Matrix> processes_;
};

/// Slopes at the knots of the functions whose knot values are the columns.
Matrix knot_slopes(const KnotGrid& grid, const Matrix& values);

}  // namespace pdeid
