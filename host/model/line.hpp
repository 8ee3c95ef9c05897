#pragma once

// The operator A = -d²/dx² along one axis: its rows, and the eigenvectors of its homogeneous part.

#include <array>
#include <map>
#include <vector>

#include "kernels/types.hpp"

namespace pdeid {

using kernels::Index;

/// How a line ends. At `fixed` and `free` ends the outer node holds a boundary value and has no equation.
enum class End { periodic, fixed, free, value_beyond, flux_at_node, flux_beyond };

struct Line {
  int size = 0;
  double spacing = 1;
  int order = 4;
  std::array<End, 2> ends{};
  /// Whether the solution is even about a flux end, so that mirroring it keeps the order.
  std::array<bool, 2> even{};

  [[nodiscard]] bool periodic() const { return ends[0] == End::periodic; }
  [[nodiscard]] bool holds_value(int side) const {
    return ends[side] == End::fixed || ends[side] == End::free;
  }
  /// The node `depth` steps in from an end.
  [[nodiscard]] int node(int side, int depth) const { return side == 0 ? depth : size - 1 - depth; }
  /// The weights that make A symmetric. Zero at a node without an equation.
  [[nodiscard]] double quadrature(int i) const;
};

using SparseRows = std::vector<std::map<int, double>>;

struct LineOperator {
  /// The model's A. Row i also gains lift[side][i] times the value or outward derivative at that end.
  SparseRows rows;
  std::array<std::map<int, double>, 2> lift;
  /// A with zero boundary data and mirrored ghosts, which `eigenbasis` diagonalises.
  SparseRows homogeneous;
  /// The weights of the first, second and third neighbours, away from the ends.
  std::array<double, 3> bulk{};
};

LineOperator line_operator(const Line& line);

/// Modes in columns, orthonormal under the quadrature, in a square matrix of `pitch` rows.
/// Columns past `modes` are zero, and have the eigenvalue one so that dividing by them is harmless.
/// With like ends, the even columns are exactly symmetric about the middle and the odd ones antisymmetric.
struct Eigenbasis {
  int modes = 0;
  std::vector<double> vectors;
  std::vector<double> eigenvalues;
};

Eigenbasis eigenbasis(const Line& line, int pitch);

}  // namespace pdeid
