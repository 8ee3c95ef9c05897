#pragma once

// The law as a network of the scaled state, and the table that stands in for it at the grid's points.

#include <functional>
#include <vector>

#include "model/dense.hpp"
#include "model/equation.hpp"
#include "model/space.hpp"
#include "pdeid/network.hpp"
#include "pdeid/result.hpp"

namespace pdeid {

/// Of each scaled input of a law.
using Ranges = std::vector<Interval>;
Vector centre_of(const Ranges& ranges);
Vector half_widths(const Ranges& ranges);

/// Pseudo-random rows, with entries from -1 to 1.
Matrix scattered_points(Index count, Index dimensions);

Layer layer_of(Activation activation, const Matrix& weights, const Vector& biases);

/// Knots over a range of the scaled state. Their count is a multiple of the row alignment.
struct KnotGrid {
  KnotGrid() = default;
  KnotGrid(const Interval& covered, int count);

  Interval range;
  kernels::Knots knots;
  Vector positions;
};

class LawNetwork {
 public:
  LawNetwork() = default;
  /// Each hidden layer's units switch at even distances over `range`, so that the output layer alone can
  /// fit any smooth function there. That layer starts at zero.
  LawNetwork(const std::vector<HiddenLayer>& hidden, const Interval& range);
  /// For a joint law, one hidden layer. Its first units are powers, which span the cubics or, with many
  /// inputs, the quadratics. The rows of `further` are the weights and biases of more tanh units. It is
  /// constant along the orthonormal columns of `blind`.
  LawNetwork(int width, const Ranges& ranges, const Matrix& blind = {}, const Matrix& further = {});

  [[nodiscard]] const std::vector<kernels::NetworkLayer>& layers() const { return layers_; }
  [[nodiscard]] bool has_kinks() const;

  /// A row for each point: the last hidden layer's activations, and a one for the output's bias.
  [[nodiscard]] Matrix features(const Matrix& points) const;
  [[nodiscard]] Vector operator()(const Vector& points) const { return features(points) * output(); }
  /// The output layers that fit the columns of `values` best.
  [[nodiscard]] Matrix fit_output(const Matrix& points, const Matrix& values) const;

  /// The output layer's weights and bias are the last parameters.
  [[nodiscard]] Index output_size() const { return layers_.back().inputs + 1; }
  [[nodiscard]] Vector output() const { return parameters.tail(output_size()); }
  void set_output(const Vector& weights) { parameters.tail(output_size()) = weights; }

  /// With a column of `outputs` for each output in place of the network's own layer. Units of the last hidden
  /// layer that no output reads are left out.
  [[nodiscard]] Network in_user_units(const Scaling& scaling, const Matrix& outputs) const;

  /// For a joint law: a row of weights and a bias for each hidden unit, and what those give at some points.
  [[nodiscard]] Matrix hidden_units() const;
  [[nodiscard]] Index powers() const { return powers_; }
  [[nodiscard]] int degree() const { return degree_; }
  struct Activations {
    Matrix values;
    Matrix slopes;
  };
  [[nodiscard]] Activations activations(const Matrix& points) const;
  /// The columns of `outputs` take the species in turn.
  [[nodiscard]] Network joint_in_user_units(const Equation& equation, const Matrix& outputs) const;

  Vector parameters;

 private:
  void add_layer(Activation activation, const Matrix& weights, const Vector& biases);
  [[nodiscard]] Matrix features_after(std::size_t depth, const Matrix& points) const;

  std::vector<kernels::NetworkLayer> layers_;
  Index powers_ = 0;
  int degree_ = 0;
};

/// A network's layout on a back end.
class StoredLayout {
 public:
  StoredLayout() = default;
  StoredLayout(Backend& backend, const LawNetwork& network);
  operator const kernels::NetworkLayout&() const { return layout_; }

 private:
  Buffer<kernels::NetworkLayer> layers_;
  kernels::NetworkLayout layout_;
};

/// The middle of each interval, and what a table gives there for each column of values at its knots.
Vector midpoints(const KnotGrid& grid);
Matrix cubics_at_midpoints(const Matrix& at);

/// Doubles the knots until cubics through them match `function` to `tolerance` of its size, or up to a limit.
KnotGrid knots_for(const Interval& range, const std::function<Vector(const Vector&)>& function,
                   double tolerance);

/// A function's values at increasing points. Towards the ends, where it may be undefined because the points
/// overhang the range `needed`, the nearest finite value stands in. Throws InputError, naming it, otherwise.
Vector finite_values(const std::function<double(double)>& function, const Vector& points,
                     const Interval& needed, const char* name, const Scaling& scaling);

/// Knot values of f on a back end, and the table of h - f.
class LawTable {
 public:
  LawTable() = default;
  /// `sink` is h at the knots. Several tables follow each other, as do their values.
  LawTable(Backend& backend, const kernels::Knots& knots, const Vector& sink, int tables = 1);
  /// For a joint law of two inputs. The knots of the first count fastest.
  LawTable(Backend& backend, const std::array<KnotGrid, 2>& grids, int tables);
  /// For one of more, the values are the output layers, each padded to `network_values`.
  LawTable(Backend& backend, const LawNetwork& network, int tables);
  static Index network_values(const LawNetwork& network) { return (network.output_size() + 3) / 4 * 4; }

  [[nodiscard]] const Buffer<double>& law() const { return law_; }
  [[nodiscard]] Field table() const { return table_; }
  /// A scalar law has only its first knots.
  [[nodiscard]] const kernels::JointLayout& layout() const { return layout_; }
  /// Makes the table from `law()` as it stands.
  void refresh() const;
  void set(const Vector& values) const;

 private:
  Backend* backend_ = nullptr;
  int intervals_ = 0;
  Buffer<double> sink_;
  Buffer<double> law_;
  Reals table_;
  kernels::JointLayout layout_;
  Reals hidden_;
};

}  // namespace pdeid
