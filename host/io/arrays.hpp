#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "pdeid/problem.hpp"

namespace pdeid::io {

using Shape = std::vector<std::size_t>;

/// Such as "(512, 201)".
std::string describe(const Shape& shape);

/// Drops the axes of length one.
Shape squeezed(Shape shape);

/// The shape of a field on this grid.
Shape grid_shape(const std::vector<Axis>& axes);

/// The shape of the values at one time.
Shape frame_shape(const Array& array);

/// Refuses `what` if it needs more memory than this process can have.
void require_memory(double bytes, std::string_view what);

/// In floating point, since a damaged file's shape may overflow an integer.
double count_values(const Shape& shape);

/// The number of values in a shape that comes from a file. Refuses one that is empty or too large to hold.
std::size_t checked_count(const Shape& shape);

/// One axis of a rearranged array: the axis of the original that it runs along, and the indices it takes.
struct Selection {
  std::size_t axis = 0;
  std::vector<std::size_t> indices;
};

/// 0, 1, ..., size - 1.
std::vector<std::size_t> all_indices(std::size_t size);

std::vector<double> evenly_spaced(double first, double last, std::size_t size);

/// Transposes, flips, crops and thins in one pass. An axis that is not selected is taken at index 0.
Array rearranged(const Array& array, const std::vector<Selection>& selections);
/// Makes no copy if nothing moves, or if it is a view. A view's indices must be evenly spaced.
Array rearranged(Array&& array, const std::vector<Selection>& selections);

/// The same array under a shape that differs only in axes of length one. It may be a view.
Array reshaped(Array array, const Shape& shape);

/// A view of the entries at one index of an axis, which it keeps with length one. The array must outlive it.
Array section(const Array& array, std::size_t axis, std::size_t index);

/// Turns values that are stored with the first index fastest into C order.
Array from_column_major(Array array);

/// The values at the first time.
Array first_frame(const Array& array);

/// NaN where every replicate is missing, or the weight is zero.
Array mean_of_replicates(const Experiment& experiment);

/// Whether a sample of a replicate is neither missing nor masked.
bool is_seen(const Experiment& experiment, const Array& replicate, std::size_t index);

/// Throws std::runtime_error, naming `what`, unless every value is finite.
void require_finite(const std::vector<double>& values, std::string_view what);

}  // namespace pdeid::io
