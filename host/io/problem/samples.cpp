#include "io/problem/samples.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "io/problem/coordinates.hpp"
#include "io/problem/long_table.hpp"

namespace pdeid::io {
namespace {

/// Whether the first and last samples along an axis are far closer to each other than to their neighbours.
bool plainly_repeats_end(const Array& data, std::size_t axis) {
  const std::size_t size = data.shape[axis];
  if (size < 4) return false;
  std::size_t stride = 1;
  for (std::size_t inner = axis + 1; inner < data.shape.size(); ++inner) stride *= data.shape[inner];
  double across = 0;
  std::array<double, 2> beside{};
  for (std::size_t block = 0; block < data.values.size(); block += size * stride) {
    for (std::size_t i = block; i < block + stride; ++i) {
      const auto gap = [&](std::size_t a, std::size_t b) {
        return std::abs(data.values[i + a * stride] - data.values[i + b * stride]);
      };
      if (std::isnan(gap(0, 1) + gap(size - 2, size - 1))) continue;
      across += gap(0, size - 1);
      beside[0] += gap(0, 1);
      beside[1] += gap(size - 2, size - 1);
    }
  }
  return across < 0.02 * std::min(beside[0], beside[1]);
}

/// Multiplies weights, of which either may be given for one frame only.
Array product(Array a, Array b) {
  if (a.values.size() < b.values.size()) std::swap(a, b);
  for (std::size_t i = 0; i < a.values.size(); ++i) a.values[i] *= b.values[i % b.values.size()];
  return a;
}

class SampleReader {
 public:
  SampleReader(const Setting& experiment, const GridTable& grid, ArrayFiles& files)
      : experiment_(experiment), grid_(grid), files_(files) {}

  Samples read() && {
    const std::vector<Setting> sources = data_sources();
    std::vector<Array> stored;
    for (const Setting& source : sources) stored.push_back(read_array(source));
    read_order(sources, stored);
    for (std::size_t axis = 0; axis < grid_.letters().size(); ++axis) read_axis(axis);
    experiment_.blame([&] { return checked_count(samples_.layout.stored_shape(true)); });
    for (std::size_t i = 0; i < sources.size(); ++i) add_replicates(sources[i], std::move(stored[i]));
    if (!sources.empty()) check_periodic_ends(sources.front());
    read_weights();
    return std::move(samples_);
  }

 private:
  [[nodiscard]] std::vector<Setting> data_sources() const {
    const Setting* data = experiment_.find("data");
    if (!data) return {};
    if (!data->is(Setting::Type::list)) return {*data};
    if (data->list().empty()) data->reject("the list of replicates is empty");
    return data->list();
  }

  Array read_array(const Setting& source) {
    const std::string& reference = source.text();
    return source.blame([&] { return files_.read(reference); });
  }

  void read_order(const std::vector<Setting>& sources, const std::vector<Array>& stored) {
    Layout& layout = samples_.layout;
    layout.order = grid_.letters();
    const Setting* axes = experiment_.find("axes");
    if (const Setting* columns = experiment_.find("columns")) {
      if (axes) axes->reject(R"(a table with "columns" has no order of axes, so leave this out)");
      if (sources.empty()) columns->reject("there are no data");
      read_table(*columns, sources.front());
      return;
    }
    if (!sources.empty())
      axes = &experiment_.require("axes", R"(give the order of the data's axes, such as "tx", or "columns")");
    if (!axes) return;
    if (!std::ranges::is_permutation(axes->text(), grid_.letters()))
      axes->reject("expected each of the letters \"{}\" once, in the data's order", grid_.letters());
    layout.order = axes->text();
    if (sources.empty()) return;
    const Shape& shape = stored.front().shape;
    data_shape_ = squeezed(shape);
    if (data_shape_.size() != layout.order.size())
      axes->reject("\"{}\" names {} axes, but {} has shape {}", layout.order, layout.order.size(),
                   sources.front().text(), describe(shape));
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      if (shape[axis] == 1) layout.unit_axes.push_back(axis);
  }

  void read_table(const Setting& columns, const Setting& source) {
    std::vector<std::string> keys;
    for (const char letter : grid_.letters()) keys.emplace_back(1, letter);
    columns.allow_keys(keys);
    const std::string file = parse_reference(source.text()).value_or(Reference{}).file;
    std::vector<Array> coordinates;
    for (const auto& key : keys) {
      const Setting& column = columns.require(key, "name the column that holds it");
      const std::string reference = file + ":" + column.text();
      coordinates.push_back(column.blame([&] { return files_.read(reference); }));
    }
    table_ = columns.blame([&] { return LongTable(coordinates); });
  }

  void read_axis(std::size_t axis) {
    const std::string_view letter = grid_.letters().substr(axis, 1);
    const Setting* source = experiment_.find(letter);
    std::vector<double> positions;
    if (table_) {
      positions = table_->positions(axis);
      if (source) source->reject("the times come from the table's column, so leave this out");
      if (const Setting* shared = axis > 0 ? grid_.table().find(letter) : nullptr) {
        auto listed = read_coordinates(*shared, positions.size(), files_);
        std::ranges::sort(listed);
        if (!same_positions(listed, positions))
          shared->reject("the table's column runs from {} to {} instead", positions.front(),
                         positions.back());
      }
      source = experiment_.find("columns")->find(letter);
    } else {
      if (!source) source = &grid_.table().require(letter, "give an array's file, or [first, last]");
      std::optional<std::size_t> size;
      if (!data_shape_.empty()) size = data_shape_[samples_.layout.order.find(letter)];
      positions = read_coordinates(*source, size, files_);
      if (!size && axis > 0 && positions.size() == 2)
        source->reject("without data, give the number of samples: {{ first = {}, last = {}, size = 100 }}",
                       positions[0], positions[1]);
    }
    samples_.layout.axes.push_back(grid_.select(axis, positions));
    if (axis > 0) source->blame([&] { require_even(positions); });
    samples_.positions.push_back(std::move(positions));
  }

  void add_replicates(const Setting& source, Array stored) {
    double scale = 1;
    double nan_means = std::nan("");
    experiment_.read("scale", scale);
    experiment_.read("nan_means", nan_means);
    if (scale == 0) experiment_.find("scale")->reject("the scale must not be zero");
    for (Array& replicate : to_library(source, std::move(stored), true)) {
      for (double& value : replicate.values) {
        value = scale * (std::isnan(value) ? nan_means : value);
        if (std::isinf(value))
          source.reject("{} has infinite values; mark missing samples with NaN", source.text());
      }
      samples_.replicates.push_back(std::move(replicate));
    }
  }

  std::vector<Array> to_library(const Setting& source, Array stored, bool with_time) const {
    return source.blame([&] {
      std::vector<Array> arrays;
      if (table_ && with_time)
        arrays = table_->on_grid(stored);
      else
        arrays.push_back(std::move(stored));
      for (Array& array : arrays) array = samples_.layout.to_library(std::move(array), with_time);
      return arrays;
    });
  }

  void check_periodic_ends(const Setting& source) const {
    for (std::size_t axis = 1; axis < grid_.letters().size(); ++axis)
      if (grid_.boundaries(axis).low.kind == Boundary::periodic && !grid_.repeats_end(axis).has_value() &&
          plainly_repeats_end(samples_.replicates.front(), axis))
        source.reject(
            "the last sample on the periodic axis {0} repeats the first. If both are the same end point, "
            "set repeats_end = {{ {0} = true }} in [grid]; if not, set it to false",
            grid_.letters()[axis]);
  }

  /// NaN counts as zero.
  Array read_factor(const Setting& source) {
    Array stored = read_array(source);
    const bool with_time = !samples_.layout.matches(stored.shape, false);
    auto arrays = to_library(source, std::move(stored), with_time);
    if (arrays.size() > 1)
      source.reject("rows with the same coordinates cannot be weighted or masked singly");
    for (double& value : arrays.front().values)
      if (std::isnan(value)) value = 0;
    return std::move(arrays.front());
  }

  void read_weights() {
    if (const Setting* weights = experiment_.find("weights")) {
      samples_.weights = read_factor(*weights);
      if (std::ranges::any_of(samples_.weights->values, [](double w) { return w < 0 || std::isinf(w); }))
        weights->reject("weights must be finite and not negative");
    }
    if (const Setting* source = experiment_.find("mask")) {
      Array mask = read_factor(*source);
      for (double& value : mask.values) value = value == 0 ? 0 : 1;
      samples_.weights = samples_.weights ? product(std::move(*samples_.weights), std::move(mask)) : mask;
    }
  }

  const Setting& experiment_;
  const GridTable& grid_;
  ArrayFiles& files_;
  std::optional<LongTable> table_;
  /// Of data that are stored as a grid, without axes of length one.
  Shape data_shape_;
  Samples samples_;
};

}  // namespace

std::size_t count_dimensions(const Setting& experiment, const Setting& grid) {
  const Setting* columns = experiment.find("columns");
  const Setting& coordinates = columns ? *columns : grid;
  const Setting* axes = experiment.find("axes");
  std::size_t dimensions = 3;
  for (; dimensions > 1; --dimensions) {
    const std::string_view letter = axis_letters.substr(dimensions, 1);
    if (coordinates.find(letter) || (axes && axes->text().find(letter) != std::string::npos)) break;
  }
  return dimensions;
}

Samples read_samples(const Setting& experiment, const GridTable& grid, ArrayFiles& files) {
  return SampleReader(experiment, grid, files).read();
}

bool same_positions(const std::vector<double>& a, const std::vector<double>& b) {
  const double tolerance = 0.01 * (a[1] - a[0]);
  return a.size() == b.size() && std::abs(a.front() - b.front()) <= tolerance &&
         std::abs(a.back() - b.back()) <= tolerance;
}

}  // namespace pdeid::io
