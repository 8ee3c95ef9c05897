#include "io/problem/long_table.hpp"

#include <algorithm>
#include <cmath>

#include "io/errors.hpp"
#include "io/problem/layout.hpp"

namespace pdeid::io {
namespace {

/// Values closer than this share of their range are one position, written with different rounding.
constexpr double same_position = 1e-9;

std::vector<double> distinct(std::vector<double> values) {
  std::ranges::sort(values);
  const double tolerance = same_position * (values.back() - values.front());
  const auto repeats =
      std::ranges::unique(values, [&](double a, double b) { return std::abs(b - a) <= tolerance; });
  values.erase(repeats.begin(), repeats.end());
  return values;
}

void require_column(const Array& column, std::size_t rows) {
  if (squeezed(column.shape) != squeezed({rows}))
    reject("expected a column of {} rows, but found shape {}", rows, describe(column.shape));
}

}  // namespace

LongTable::LongTable(const std::vector<Array>& coordinates) : points_(coordinates.front().values.size()) {
  for (const Array& column : coordinates) {
    const char letter = axis_letters[positions_.size()];
    require_column(column, points_.size());
    const auto gap = std::ranges::find_if_not(column.values, [](double x) { return std::isfinite(x); });
    if (gap != column.values.end())
      reject("row {} of the data has no {}", gap - column.values.begin() + 1, letter);
    const auto& known = positions_.emplace_back(distinct(column.values));
    if (known.size() < 2) reject("every row has the same {}", letter);
    shape_.push_back(known.size());
    for (std::size_t row = 0; row < points_.size(); ++row) {
      const auto index = std::ranges::upper_bound(known, column.values[row]) - known.begin() - 1;
      points_[row] = points_[row] * known.size() + static_cast<std::size_t>(index);
    }
  }
}

std::vector<Array> LongTable::on_grid(const Array& column) const {
  require_column(column, points_.size());
  std::vector<std::size_t> rows_at(checked_count(shape_));
  std::size_t count = 0;
  for (const std::size_t point : points_) count = std::max(count, ++rows_at[point]);
  checked_count({count, rows_at.size()});
  std::vector<Array> replicates(count, {shape_, std::vector(rows_at.size(), std::nan(""))});
  for (std::size_t row = points_.size(); row-- > 0;)
    replicates[--rows_at[points_[row]]].values[points_[row]] = column.values[row];
  return replicates;
}

}  // namespace pdeid::io
