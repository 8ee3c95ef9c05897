#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "io/problem/array_source.hpp"
#include "io/problem/domain.hpp"
#include "io/problem/grid_table.hpp"

namespace pdeid::io {

/// What one [[experiment]] measured, and where, in the library's order of axes.
struct Samples {
  Layout layout;
  Layout data_layout;
  std::optional<Observation> observation;
  /// Ascending, for t and each axis of space.
  std::vector<std::vector<double>> positions;
  /// Empty for an experiment that is only to be simulated.
  std::vector<Array> replicates;
  std::optional<Array> weights;
};

/// The number of axes of space that an experiment has.
std::size_t count_dimensions(const Setting& experiment, const Setting& grid);

/// The first experiment fills in the grid's domain, whose array has its layout. Data outside become NaN.
Samples read_samples(const Setting& experiment, const GridTable& grid, ArraySource& arrays, Domain& domain);

/// Whether two lists of evenly spaced positions are the same up to rounding.
bool same_positions(const std::vector<double>& a, const std::vector<double>& b);

}  // namespace pdeid::io
