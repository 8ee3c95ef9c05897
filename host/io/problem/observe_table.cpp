#include "io/problem/observe_table.hpp"

#include <algorithm>
#include <cmath>

#include "io/problem/keys.hpp"
#include "io/problem/layout.hpp"
#include "io/text.hpp"

namespace pdeid::io {
namespace {

using Type = Setting::Type;

Names axis_names(std::size_t dimensions) {
  return each_letter(axis_letters.substr(1, dimensions));
}

Array read_array(const Setting& setting, ArraySource& arrays) {
  const std::string& reference = setting.text();
  return setting.blame([&] { return arrays.read(reference); });
}

Subdomain read_subdomain(const Setting& table, const std::vector<Axis>& axes) {
  const Names names = axis_names(axes.size());
  table.allow_keys(names);
  Subdomain block;
  for (std::size_t a = 0; a < axes.size(); ++a) {
    const Setting* range = table.find(names[a]);
    if (range && range->list().size() != 2) range->reject("expected [lowest, highest]");
    block.lower.push_back(range ? range->list()[0].number() : axes[a].first);
    block.upper.push_back(range ? range->list()[1].number() : axes[a].last);
  }
  return block;
}

std::vector<Side> read_faces(const Setting& setting, std::size_t dimensions) {
  if (setting.is("all")) return {};
  if (setting.entries().empty()) setting.reject("name at least one face, or \"all\"");
  const Names choices = face_keys(axis_letters.substr(1, dimensions));
  std::vector<Side> faces;
  for (const Setting& face : setting.entries()) {
    const auto index = std::ranges::find(choices, face.text()) - choices.begin();
    if (index == std::ssize(choices))
      face.reject("\"{}\" is not a face; {}", face.text(), suggest(face.text(), choices));
    faces.push_back({.axis = static_cast<int>(index / 2), .high = index % 2 == 1});
  }
  return faces;
}

Sensors read_sensors(const Setting& setting, std::size_t dimensions, ArraySource& arrays) {
  std::vector<double> coordinates;
  if (setting.is(Type::text)) {
    Array array = read_array(setting, arrays);
    const Shape shape = squeezed(array.shape);
    if (shape != squeezed({array.values.size() / dimensions, dimensions}))
      setting.reject("expected a row of {} coordinates for each sensor, but the array has shape {}",
                     dimensions, describe(array.shape));
    coordinates = std::move(array.values);
  } else {
    for (const Setting& point : setting.list()) {
      if (point.entries().size() != dimensions) point.reject("expected {} coordinates", dimensions);
      for (const Setting& coordinate : point.entries()) coordinates.push_back(coordinate.number());
    }
  }
  Sensors sensors;
  sensors.positions.resize(coordinates.size() / dimensions);
  for (std::size_t i = 0; i < coordinates.size(); ++i)
    sensors.positions[i / dimensions][i % dimensions] = coordinates[i];
  return sensors;
}

/// One value for all axes, or a table by axis.
template <class T>
void read_by_axis(const Setting& table, const char* key, std::size_t dimensions, std::array<T, 3>& values) {
  const Setting* setting = table.find(key);
  if (!setting) return;
  const Names names = axis_names(dimensions);
  if (setting->is(Type::table)) setting->allow_keys(names);
  for (std::size_t a = 0; a < dimensions; ++a) {
    if (setting->is(Type::table))
      setting->read(names[a], values[a]);
    else
      table.read(key, values[a]);
  }
}

std::vector<std::size_t> read_indices(const Setting& setting, ArraySource& arrays) {
  std::vector<std::size_t> indices;
  for (const double value : read_array(setting, arrays).values) {
    if (value != std::floor(value) || value < 0 || value > 0x1p53)
      setting.reject("expected whole numbers that count from 0, but found {}", value);
    indices.push_back(static_cast<std::size_t>(value));
  }
  return indices;
}

SparseMatrix read_triplets(const Setting& table, ArraySource& arrays) {
  table.allow_keys({"rows", "columns", "values", "row_count"});
  const char* advice = "give the arrays rows, columns and values";
  SparseMatrix matrix{.rows = read_indices(table.require("rows", advice), arrays),
                      .columns = read_indices(table.require("columns", advice), arrays),
                      .values = read_array(table.require("values", advice), arrays).values};
  const Setting* count = table.find("row_count");
  matrix.row_count = count ? static_cast<std::size_t>(count->integer()) : std::ranges::max(matrix.rows) + 1;
  return matrix;
}

SparseMatrix read_dense(const Setting& setting, const std::vector<Axis>& axes, ArraySource& arrays) {
  const Array dense = read_array(setting, arrays);
  Shape grid = grid_shape(axes);
  const auto nodes = static_cast<std::size_t>(count_values(grid));
  SparseMatrix matrix{.row_count = dense.values.size() / nodes};
  grid.insert(grid.begin(), matrix.row_count);
  if (squeezed(dense.shape) != squeezed({matrix.row_count, nodes}) && squeezed(dense.shape) != squeezed(grid))
    setting.reject("expected a column for each of the grid's {} nodes, but the array has shape {}", nodes,
                   describe(dense.shape));
  for (std::size_t i = 0; i < dense.values.size(); ++i) {
    if (dense.values[i] == 0) continue;
    matrix.rows.push_back(i / nodes);
    matrix.columns.push_back(i % nodes);
    matrix.values.push_back(dense.values[i]);
  }
  return matrix;
}

}  // namespace

Observation read_observation(const Setting& table, const std::vector<Axis>& axes, ArraySource& arrays) {
  const Names& keys = keys_of("observe");
  table.allow_keys(keys);
  const auto given = std::ranges::count_if(keys, [&](const auto& key) { return table.find(key) != nullptr; });
  if (given != (table.find("blur") && table.find("pixel") ? 2 : 1))
    table.reject("give one of subdomain, trace, flux, sensors, blur with pixel, and matrix");
  if (const Setting* block = table.find("subdomain")) return read_subdomain(*block, axes);
  if (const Setting* faces = table.find("trace")) return Trace{read_faces(*faces, axes.size()), false};
  if (const Setting* faces = table.find("flux")) return Trace{read_faces(*faces, axes.size()), true};
  if (const Setting* points = table.find("sensors")) return read_sensors(*points, axes.size(), arrays);
  if (const Setting* matrix = table.find("matrix"))
    return matrix->is(Type::table) ? read_triplets(*matrix, arrays) : read_dense(*matrix, axes, arrays);
  Blur blur;
  read_by_axis(table, "blur", axes.size(), blur.width);
  read_by_axis(table, "pixel", axes.size(), blur.pixel);
  return blur;
}

}  // namespace pdeid::io
