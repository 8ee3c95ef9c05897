#include "io/starter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "io/errors.hpp"
#include "io/problem/layout.hpp"
#include "io/text.hpp"

namespace pdeid::io {
namespace {

/// For t, x, y and z, the array that is named like its coordinates, if any is.
using Coordinates = std::array<const Entry*, axis_letters.size()>;

std::string quoted(const std::string& text) {
  std::string escaped = "\"";
  for (const unsigned char letter : text)
    escaped += letter == '"' || letter == '\\' || std::iscntrl(letter)
                   ? fmt::format("\\u{:04x}", letter)
                   : std::string(1, static_cast<char>(letter));
  return escaped + '"';
}

std::string reference(const std::string& file, const Entry& entry) {
  return quoted(entry.name.empty() ? file : file + ":" + entry.name);
}

/// By its name, without any group in front or unit behind.
std::optional<std::size_t> axis_named(const std::string& name) {
  std::string word = lower_case(name.substr(0, name.find_first_of(" ([")));
  word = word.substr(word.find_last_of("/.") + 1);
  word = word.substr(0, word.find('_'));
  if (word == "time" || word == "times") return 0;
  if (word == "position" || word == "positions") return 1;
  for (std::size_t axis = 0; axis < axis_letters.size(); ++axis)
    if (word == std::string(1, axis_letters[axis]) || word == std::string(2, axis_letters[axis])) return axis;
  return std::nullopt;
}

/// The order of the data's axes, if only one agrees with the lengths of the coordinates.
std::optional<std::string> only_order(const Shape& shape, const Coordinates& coordinates) {
  std::string order(axis_letters.substr(0, shape.size()));
  std::vector<std::string> possible;
  do {
    const bool agrees = std::ranges::equal(order, shape, [&](char letter, std::size_t size) {
      const Entry* entry = coordinates.at(axis_letters.find(letter));
      return !entry || squeezed(entry->shape).size() != 1 || squeezed(entry->shape).front() == size;
    });
    if (agrees) possible.push_back(order);
  } while (std::ranges::next_permutation(order).found);
  return possible.size() == 1 ? std::optional(possible.front()) : std::nullopt;
}

struct Sections {
  std::string grid;
  std::string experiment;
};

Sections for_array(const std::string& file, const Entry& data, const Coordinates& coordinates) {
  const Shape shape = squeezed(data.shape);
  if (shape.size() > axis_letters.size())
    reject("the array of shape {} has more axes than t, x, y and z", describe(data.shape));
  Sections sections;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    sections.grid +=
        coordinates.at(axis)
            ? fmt::format("{} = {}\n", axis_letters[axis], reference(file, *coordinates.at(axis)))
            : fmt::format("# SET {} = [0, 1]   # the first and last sample, or an array's file\n",
                          axis_letters[axis]);
  const auto order = only_order(shape, coordinates);
  sections.experiment =
      fmt::format("data = {}\n{}axes = \"{}\"   # the order of the axes in the shape {}\n",
                  reference(file, data), order ? "" : "# SET ",
                  order.value_or(std::string(axis_letters.substr(0, shape.size()))), describe(shape));
  return sections;
}

Sections for_table(const std::string& file, const std::vector<const Entry*>& values,
                   const Coordinates& coordinates) {
  std::vector<std::string> columns;
  for (std::size_t axis = 0; axis < 2 || (axis < coordinates.size() && coordinates.at(axis)); ++axis)
    columns.push_back(fmt::format("{} = {}", axis_letters[axis],
                                  quoted(coordinates.at(axis) ? coordinates.at(axis)->name : "COLUMN")));
  return {"", fmt::format("{}data = {}   # a list of columns gives replicates\n"
                          "{}columns = {{ {} }}   # where each row lies\n",
                          values.size() == 1 ? "" : "# SET ",
                          values.size() == 1 ? reference(file, *values.front()) : quoted(file + ":COLUMN"),
                          coordinates[0] && coordinates[1] ? "" : "# SET ", fmt::join(columns, ", "))};
}

}  // namespace

std::string list_arrays(const std::vector<Entry>& entries) {
  std::string list;
  for (const Entry& entry : entries)
    list += fmt::format("  {:<20} {}\n", entry.name.empty() ? "(no name)" : entry.name,
                        entry.defect.empty() ? describe(entry.shape) : entry.defect);
  return list;
}

std::string starter_problem(const std::string& file, const std::vector<Entry>& entries) {
  Coordinates coordinates{};
  std::vector<const Entry*> values;
  for (const Entry& entry : entries) {
    if (!entry.defect.empty()) continue;
    const auto axis = axis_named(entry.name);
    if (axis && !coordinates.at(*axis))
      coordinates.at(*axis) = &entry;
    else
      values.push_back(&entry);
  }
  if (values.empty())
    reject("{}", entries.front().defect.empty() ? "the file holds only coordinates" : entries.front().defect);
  const Entry& largest =
      **std::ranges::max_element(values, {}, [](const Entry* entry) { return count_values(entry->shape); });
  const Sections sections = squeezed(largest.shape).size() < 2 ? for_table(file, values, coordinates)
                                                               : for_array(file, largest, coordinates);
  return fmt::format(R"(# The model is u_t - D Δu + c u + h(u) = f(u) + φ, and the fit learns f.
# Complete each line that is marked SET, by removing "# SET " and putting in your values.

[grid]
{}# SET boundary = "neumann"   # zero flux; or "dirichlet" or "periodic"
# centering = "cell"   # the boundary lies half a spacing beyond the outer samples, as with pixels
# boundary_value = 0   # left out, Dirichlet values are unknowns and fluxes are zero

[model]
diffusion = "unknown"   # D: or a number
# potential = 0   # c: a number, a formula in x, y and z, an array's file, or "unknown"
# source = 0   # φ: the same; a known one may depend on t
# known_sink = "0.5*u^3"   # h
# pins = [{{ u = 0, f = 0 }}]   # known values of f

[[experiment]]   # one table for each experiment
{}# noise = 0.01   # its standard deviation; left out, it is estimated
)",
                     sections.grid, sections.experiment);
}

}  // namespace pdeid::io
