#include "io/problem/samples.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>

#include "io/problem/coordinates.hpp"
#include "io/problem/long_table.hpp"
#include "io/problem/observe_table.hpp"
#include "io/text.hpp"
#include "pdeid/kernels.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::io {
namespace {

/// Whether the first and last samples along an axis are far closer to each other than to their neighbours.
bool plainly_repeats_end(const Array& data, std::size_t axis, void* stream) {
  const std::size_t size = data.shape[axis];
  if (size < 4) return false;
  const auto at = [&](std::size_t index) { return values_of(section(data, axis, index), stream); };
  const std::array samples{at(0), at(1), at(size - 2), at(size - 1)};
  double across = 0;
  std::array<double, 2> beside{};
  for (std::size_t i = 0; i < samples.front().size(); ++i) {
    const auto gap = [&](std::size_t a, std::size_t b) { return std::abs(samples[a][i] - samples[b][i]); };
    if (std::isnan(gap(0, 1) + gap(2, 3))) continue;
    across += gap(0, 3);
    beside[0] += gap(0, 1);
    beside[1] += gap(2, 3);
  }
  return across < 0.02 * std::min(beside[0], beside[1]);
}

/// Multiplies weights, of which either may be given for one frame only.
Array product(Array a, Array b) {
  if (a.values.size() < b.values.size()) std::swap(a, b);
  for (std::size_t i = 0; i < a.values.size(); ++i) a.values[i] *= b.values[i % b.values.size()];
  return a;
}

std::vector<std::size_t> unit_axes_of(const Shape& shape) {
  std::vector<std::size_t> axes = all_indices(shape.size());
  std::erase_if(axes, [&](std::size_t axis) { return shape[axis] != 1; });
  return axes;
}

class SampleReader {
 public:
  SampleReader(const Setting& experiment, const GridTable& grid, ArraySource& arrays, Domain& domain)
      : experiment_(experiment), grid_(grid), arrays_(arrays), domain_(domain) {}

  Samples read() && {
    const std::vector<Setting> sources = data_sources();
    std::vector<Array> stored;
    for (const Setting& source : sources) stored.push_back(read_data(source));
    Layout& layout = samples_.layout;
    Layout& data_layout = samples_.data_layout;
    layout.order = data_layout.order = grid_.letters();
    layout.axes.resize(layout.order.size());
    data_layout.axes.resize(layout.order.size());
    samples_.positions.resize(layout.order.size());
    if (const Setting* observe = experiment_.find("observe")) {
      read_space();
      read_frame(*observe);
      read_order(sources, stored);
      read_axis(0);
      data_layout.axes.front() = layout.axes.front();
      layout.unit_axes = unit_axes_of(layout.stored_shape(true));
    } else {
      read_order(sources, stored);
      read_axis(0);
      read_space();
      data_layout.axes = layout.axes;
    }
    data_layout.unit_axes =
        unit_axes_of(stored.empty() || table_ ? data_layout.stored_shape(true) : stored.front().shape);
    if (!samples_.observation) layout = data_layout;
    experiment_.blame([&] { return checked_count(layout.stored_shape(true)); });
    if (const Setting* domain = grid_.table().find("domain"); domain && !domain_)
      domain_ = read_domain(*domain, layout, samples_.positions, arrays_);
    for (std::size_t i = 0; i < sources.size(); ++i) add_replicates(sources[i], std::move(stored[i]));
    if (!sources.empty() && !samples_.observation) check_periodic_ends(sources.front());
    read_weights();
    return std::move(samples_);
  }

 private:
  [[nodiscard]] std::vector<Setting> data_sources() const {
    const Setting* data = experiment_.find("data");
    if (!data) return {};
    if (data->entries().empty()) data->reject("the list of replicates is empty");
    return {data->entries().begin(), data->entries().end()};
  }

  /// The caller's memory stays where it is, unless its values must change.
  Array read_data(const Setting& source) {
    if (experiment_.find("scale") || experiment_.find("nan_means") || experiment_.find("columns"))
      return read_array(source);
    const std::string& reference = source.text();
    return source.blame([&] { return arrays_.borrow(reference); });
  }

  Array read_array(const Setting& source) {
    const std::string& reference = source.text();
    return source.blame([&] { return arrays_.read(reference); });
  }

  /// Gives the data's layout the axes of an observed frame.
  void read_frame(const Setting& observe) {
    const std::vector<Axis> axes = grid_.axes(samples_.positions);
    experiment_.blame([&] { return checked_count(samples_.layout.stored_shape(false)); });
    const Observation& observation = samples_.observation.emplace(read_observation(observe, axes, arrays_));
    const Shape frame = observe.blame([&] { return observed_shape(axes, observation); });
    const bool on_grid =
        std::holds_alternative<Subdomain>(observation) || std::holds_alternative<Blur>(observation);
    // Sensors go by position, and the rest by the grid's nodes.
    for (std::size_t a = 1; a <= axes.size() && !std::holds_alternative<Sensors>(observation); ++a) {
      const AxisLayout& axis = samples_.layout.axes[a];
      if (axis.size != axis.stored) observe.reject("this needs a grid without crop or repeats_end in space");
      if (axis.descending && !on_grid)
        observe.reject("this needs rising positions along {}", axis_letters[a]);
    }
    Layout& layout = samples_.data_layout;
    if (!on_grid) layout.order = list_letters;
    layout.axes.resize(frame.size() + 1);
    for (std::size_t a = 0; a < frame.size(); ++a)
      layout.axes[a + 1] = {.stored = frame[a],
                            .size = frame[a],
                            .descending = on_grid && samples_.layout.axes[a + 1].descending};
  }

  void read_order(const std::vector<Setting>& sources, const std::vector<Array>& stored) {
    Layout& layout = samples_.data_layout;
    const Setting* axes = experiment_.find("axes");
    if (const Setting* columns = experiment_.find("columns")) {
      if (axes) axes->reject(R"(a table with "columns" has no order of axes, so leave this out)");
      if (sources.empty()) columns->reject("there are no data");
      if (samples_.observation) columns->reject(R"(data under "observe" must be an array, with "axes")");
      read_table(*columns, sources.front());
      return;
    }
    if (!sources.empty())
      axes = &experiment_.require("axes", R"(give the order of the data's axes, such as "tx", or "columns")");
    if (!axes) return;
    const bool single_time = read_coordinates(positions_of("t"), std::nullopt, arrays_).size() == 1;
    const bool implied_time = single_time && axes->text().find('t') == std::string::npos;
    const std::string order = (implied_time ? "t" : "") + axes->text();
    if (!std::ranges::is_permutation(order, layout.order))
      axes->reject("expected each of the letters \"{}\" once, in the data's order", layout.order);
    layout.order = order;
    if (sources.empty()) return;
    std::string longer = order;
    std::erase_if(longer, [&](char letter) {
      return letter == 't' ? single_time : layout.axes[layout.letters().find(letter)].stored == 1;
    });
    const Shape shape = squeezed(stored.front().shape);
    if (shape.size() != longer.size())
      axes->reject("\"{}\" names {} axes, but {} has shape {}", longer, longer.size(), sources.front().text(),
                   describe(stored.front().shape));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) data_sizes_[longer[axis]] = shape[axis];
  }

  [[nodiscard]] const Setting& positions_of(std::string_view letter) const {
    const Setting* own = experiment_.find(letter);
    return own ? *own : grid_.table().require(letter, "give an array's file, or [first, last]");
  }

  void read_space() {
    for (std::size_t axis = 1; axis < grid_.letters().size(); ++axis) read_axis(axis);
  }

  void read_table(const Setting& columns, const Setting& source) {
    const Names keys = each_letter(grid_.letters());
    columns.allow_keys(keys);
    std::vector<Array> coordinates;
    for (const auto& key : keys) {
      const Setting& column = columns.require(key, "name the column that holds it");
      const std::string& name = column.text();
      coordinates.push_back(column.blame([&] { return arrays_.read_column(source.text(), name); }));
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
        auto listed = read_coordinates(*shared, positions.size(), arrays_);
        std::ranges::sort(listed);
        if (!same_positions(listed, positions))
          shared->reject("the table's column runs from {} to {} instead", positions.front(),
                         positions.back());
      }
      source = experiment_.find("columns")->find(letter);
    } else {
      source = &positions_of(letter);
      std::optional<std::size_t> size;
      if (data_sizes_.contains(letter.front())) size = data_sizes_.at(letter.front());
      positions = read_coordinates(*source, size, arrays_);
      if (!size && axis > 0 && positions.size() == 2)
        source->reject(
            "no data cover this axis, so give the number of samples: {{ first = {}, last = {}, size = 100 }}",
            positions[0], positions[1]);
    }
    samples_.layout.axes[axis] = grid_.select(axis, positions);
    if (axis > 0) source->blame([&] { require_even(positions); });
    samples_.positions[axis] = std::move(positions);
  }

  void add_replicates(const Setting& source, Array stored) {
    double scale = 1;
    double nan_means = std::nan("");
    experiment_.read("scale", scale);
    experiment_.read("nan_means", nan_means);
    if (scale == 0) experiment_.find("scale")->reject("the scale must not be zero");
    for (Array& replicate : to_library(source, std::move(stored), true)) {
      for (double& value : replicate.values) value = scale * (std::isnan(value) ? nan_means : value);
      if (!samples_.observation) replicate = blank_outside(std::move(replicate), domain_);
      if (std::ranges::any_of(replicate.values, [](double value) { return std::isinf(value); }))
        source.reject("{} has infinite values; mark missing samples with NaN", source.text());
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
      for (Array& array : arrays) array = samples_.data_layout.to_library(std::move(array), with_time);
      return arrays;
    });
  }

  void check_periodic_ends(const Setting& source) const {
    for (std::size_t axis = 1; axis < grid_.letters().size(); ++axis)
      if (grid_.periodic(axis) && !grid_.repeats_end(axis).has_value() &&
          plainly_repeats_end(samples_.replicates.front(), axis, arrays_.stream))
        source.reject(
            "the last sample on the periodic axis {0} repeats the first. If both are the same end point, "
            "set repeats_end = {{ {0} = true }} in [grid]; if not, set it to false",
            grid_.letters()[axis]);
  }

  /// NaN counts as zero.
  Array read_factor(const Setting& source) {
    Array stored = read_array(source);
    const bool with_time = !samples_.data_layout.matches(stored.shape, false);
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
  ArraySource& arrays_;
  Domain& domain_;
  std::optional<LongTable> table_;
  /// By letter, the lengths above one of data that are stored as an array.
  std::map<char, std::size_t> data_sizes_;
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

Samples read_samples(const Setting& experiment, const GridTable& grid, ArraySource& arrays, Domain& domain) {
  return SampleReader(experiment, grid, arrays, domain).read();
}

bool same_positions(const std::vector<double>& a, const std::vector<double>& b) {
  const double tolerance = 0.01 * (a[1] - a[0]);
  return a.size() == b.size() && std::abs(a.front() - b.front()) <= tolerance &&
         std::abs(a.back() - b.back()) <= tolerance;
}

}  // namespace pdeid::io
