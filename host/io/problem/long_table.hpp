#pragma once

#include <cstddef>
#include <vector>

#include "io/arrays.hpp"

namespace pdeid::io {

/// Places the rows of a table, one for each sample, on the grid that their coordinates span.
class LongTable {
 public:
  /// Takes the column of each coordinate, in the library's order of axes.
  explicit LongTable(const std::vector<Array>& coordinates);

  /// The distinct values of a coordinate, ascending.
  [[nodiscard]] const std::vector<double>& positions(std::size_t axis) const { return positions_[axis]; }

  /// Rows with the same coordinates become replicates, and points without a row are NaN.
  [[nodiscard]] std::vector<Array> on_grid(const Array& column) const;

 private:
  std::vector<std::vector<double>> positions_;
  Shape shape_;
  /// For each row, its index in the flattened grid.
  std::vector<std::size_t> points_;
};

}  // namespace pdeid::io
