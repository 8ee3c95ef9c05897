#include "io/problem/coordinates.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "io/arrays.hpp"

namespace pdeid::io {
namespace {

using enum Setting::Type;

// Shares of a spacing: the error that always passes, and the most that is put down to rounding.
constexpr double harmless_error = 0.01;
constexpr double largest_rounding = 0.15;

/// A row, a column, or a mesh grid: an array that varies along one of its axes.
std::vector<double> varying_line(const Array& array) {
  if (!std::ranges::all_of(array.values, [](double value) { return std::isfinite(value); }))
    reject("some coordinates are missing or infinite");
  std::size_t stride = array.values.size();
  for (const std::size_t size : array.shape) {
    stride /= size;
    const auto along = [&](std::size_t i) { return array.values[i / stride % size * stride]; };
    std::size_t i = 0;
    while (i < array.values.size() && array.values[i] == along(i)) ++i;
    if (i < array.values.size()) continue;
    std::vector<double> line(size);
    for (i = 0; i < size; ++i) line[i] = along(i * stride);
    return line;
  }
  reject("the array of shape {} is neither a list of coordinates nor a mesh grid", describe(array.shape));
}

std::vector<double> listed_positions(const Setting& setting, std::optional<std::size_t> size,
                                     ArraySource& arrays) {
  if (setting.is(text)) return setting.blame([&] { return varying_line(arrays.read(setting.text())); });
  if (setting.is(table)) {
    setting.allow_keys({"first", "last", "size"});
    const auto part = [&](const char* key) -> auto& {
      return setting.require(key, "give first, last and size");
    };
    const auto count = static_cast<std::size_t>(part("size").integer());
    setting.blame([&] { return checked_count({count}); });
    return evenly_spaced(part("first").number(), part("last").number(), count);
  }
  if (!setting.is(list) && !setting.is(number))
    setting.reject("expected an array's file, [first, last], or a list of every position");
  std::vector<double> positions;
  for (const Setting& item : setting.entries()) positions.push_back(item.number());
  if (positions.size() == 2 && size > 1) return evenly_spaced(positions[0], positions[1], *size);
  return positions;
}

/// The coarsest rounding, to decimals or to single precision, that the positions may have been through.
double rounding_error(const std::vector<double>& positions, double spacing) {
  const auto all = [&](const auto& holds) { return std::ranges::all_of(positions, holds); };
  const double limit = largest_rounding * spacing;
  const double unit = std::pow(10.0, std::floor(std::log10(limit)));
  if (all([&](double x) { return std::abs(std::remainder(x, unit)) < 1e-6 * unit; })) return unit;
  const double largest = std::max(std::abs(positions.front()), std::abs(positions.back()));
  if (all([](double x) { return x == static_cast<float>(x); }))
    return std::min(limit, 2 * std::numeric_limits<float>::epsilon() * largest);
  return 0;
}

}  // namespace

std::vector<double> read_coordinates(const Setting& setting, std::optional<std::size_t> size,
                                     ArraySource& arrays) {
  auto positions = listed_positions(setting, size, arrays);
  if (size && positions.size() != *size)
    setting.reject("there are {} coordinates, but the data have {} samples on this axis; check \"axes\"",
                   positions.size(), *size);
  if (positions.empty()) setting.reject("there are no samples");
  const bool descending = positions.back() < positions.front();
  const auto fault =
      std::ranges::adjacent_find(positions, [&](double a, double b) { return descending ? b >= a : b <= a; });
  if (fault != positions.end())
    setting.reject("coordinates must rise or fall throughout, but {} follows {}", fault[1], fault[0]);
  return positions;
}

void require_even(const std::vector<double>& positions) {
  const auto even = evenly_spaced(positions.front(), positions.back(), positions.size());
  const double spacing = even[1] - even[0];
  const double tolerance = harmless_error * spacing + rounding_error(positions, spacing);
  for (std::size_t i = 0; i < positions.size(); ++i)
    if (std::abs(positions[i] - even[i]) > tolerance)
      reject(
          "the spacing is uneven: a sample lies at {:.7g}, where an even grid has {:.7g}; "
          "put the data on an even grid, with NaN where there is no sample",
          positions[i], even[i]);
}

}  // namespace pdeid::io
