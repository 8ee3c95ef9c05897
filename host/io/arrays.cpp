#include "io/arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <stdexcept>
#include <utility>

#include "io/errors.hpp"
#include "io/text.hpp"
#include "kernels/cpu/memory.hpp"

namespace pdeid::io {
namespace {

double* copy_selected(const double* from, double* to, std::span<const Selection> selections,
                      const std::vector<std::ptrdiff_t>& strides) {
  const auto& [axis, indices] = selections.front();
  for (const std::size_t index : indices) {
    const double* source = from + static_cast<std::ptrdiff_t>(index) * strides[axis];
    if (selections.size() == 1)
      *to++ = *source;
    else
      to = copy_selected(source, to, selections.subspan(1), strides);
  }
  return to;
}

/// With its strides spelt out.
View view_of(const Array& array) {
  View view = array.view.value_or(View{.data = array.values.data()});
  if (!view.strides.empty()) return view;
  view.strides.resize(array.shape.size());
  std::exclusive_scan(array.shape.rbegin(), array.shape.rend(), view.strides.rbegin(), std::size_t{1},
                      std::multiplies{});
  return view;
}

void advance(View& view, std::ptrdiff_t elements) {
  view.data = static_cast<const char*>(view.data) + elements * (view.element == Element::float32 ? 4 : 8);
}

Array selected_view(const Array& array, const std::vector<Selection>& selections) {
  Array result{.view = view_of(array)};
  const auto strides = std::exchange(result.view->strides, {});
  for (const auto& [axis, indices] : selections) {
    const auto step = static_cast<std::ptrdiff_t>(indices.size() > 1 ? indices[1] - indices[0] : 0);
    advance(*result.view, static_cast<std::ptrdiff_t>(indices.front()) * strides[axis]);
    result.view->strides.push_back(step * strides[axis]);
    result.shape.push_back(indices.size());
  }
  return result;
}

}  // namespace

std::string describe(const Shape& shape) {
  return fmt::format("({})", fmt::join(shape, ", "));
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Shape grid_shape(const std::vector<Axis>& axes) {
  Shape shape;
  for (const Axis& axis : axes) shape.push_back(axis.size);
  return shape;
}

Shape frame_shape(const Array& array) {
  return {array.shape.begin() + 1, array.shape.end()};
}

void require_memory(double bytes, std::string_view what) {
  const auto limit = static_cast<double>(kernels::cpu::host_memory_limit());
  if (bytes > limit)
    reject("{} is too large: it needs {}, and there is {} of memory", what, describe_bytes(bytes),
           describe_bytes(limit));
}

double count_values(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<double>{});
}

std::size_t checked_count(const Shape& shape) {
  const double count = count_values(shape);
  if (count == 0) reject("the array of shape {} is empty", describe(shape));
  // Putting the axes in order takes a second copy.
  require_memory(2 * count * sizeof(double), "the array of shape " + describe(shape));
  return static_cast<std::size_t>(count);
}

std::vector<std::size_t> all_indices(std::size_t size) {
  std::vector<std::size_t> indices(size);
  std::iota(indices.begin(), indices.end(), std::size_t{0});
  return indices;
}

std::vector<double> evenly_spaced(double first, double last, std::size_t size) {
  std::vector<double> positions(size);
  for (std::size_t i = 0; i < size; ++i)
    positions[i] =
        std::lerp(first, last, static_cast<double>(i) / std::max(1.0, static_cast<double>(size) - 1));
  return positions;
}

Array rearranged(const Array& array, const std::vector<Selection>& selections) {
  if (array.view) return selected_view(array, selections);
  Array result;
  std::size_t count = 1;
  for (const auto& selection : selections) count *= result.shape.emplace_back(selection.indices.size());
  result.values.resize(count);
  copy_selected(array.values.data(), result.values.data(), selections, view_of(array).strides);
  return result;
}

Array rearranged(Array&& array, const std::vector<Selection>& selections) {
  bool unchanged = selections.size() == array.shape.size();
  for (std::size_t axis = 0; unchanged && axis < selections.size(); ++axis)
    unchanged = selections[axis].axis == axis && selections[axis].indices == all_indices(array.shape[axis]);
  return unchanged ? std::move(array) : rearranged(array, selections);
}

Array reshaped(Array array, const Shape& shape) {
  if (array.view) {
    const auto strides = view_of(array).strides;
    array.view->strides.clear();
    std::size_t from = 0;
    for (const std::size_t size : shape) {
      while (size > 1 && array.shape[from] == 1) ++from;
      array.view->strides.push_back(size > 1 ? strides[from++] : 0);
    }
  }
  array.shape = shape;
  return array;
}

Array section(const Array& array, std::size_t axis, std::size_t index) {
  Array result{.shape = array.shape, .view = view_of(array)};
  advance(*result.view, static_cast<std::ptrdiff_t>(index) * result.view->strides[axis]);
  result.shape[axis] = 1;
  return result;
}

Array from_column_major(Array array) {
  if (squeezed(array.shape).size() < 2) return array;
  std::ranges::reverse(array.shape);
  std::vector<Selection> selections;
  for (std::size_t axis = array.shape.size(); axis-- > 0;)
    selections.push_back({axis, all_indices(array.shape[axis])});
  return rearranged(array, selections);
}

Array first_frame(const Array& array) {
  const auto frame = std::span(array.values).first(array.values.size() / array.shape.front());
  return {frame_shape(array), {frame.begin(), frame.end()}};
}

Array mean_of_replicates(const Experiment& experiment) {
  Array mean = experiment.data.front();
  for (std::size_t i = 0; i < mean.values.size(); ++i) {
    double sum = 0;
    int count = 0;
    for (const Array& replicate : experiment.data) {
      if (!is_seen(experiment, replicate, i)) continue;
      sum += replicate.values[i];
      ++count;
    }
    mean.values[i] = count > 0 ? sum / count : std::nan("");
  }
  return mean;
}

bool is_seen(const Experiment& experiment, const Array& replicate, std::size_t index) {
  const auto& weights = experiment.weights;
  return !std::isnan(replicate.values[index]) &&
         (!weights || weights->values[index % weights->values.size()] > 0);
}

void require_finite(const std::vector<double>& values, std::string_view what) {
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    throw std::runtime_error(fmt::format("{} would hold NaN or infinity, so nothing was written", what));
}

}  // namespace pdeid::io
