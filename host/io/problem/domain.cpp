#include "io/problem/domain.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "io/formula.hpp"

namespace pdeid::io {
namespace {

Array sampled(const Function& formula, const std::vector<std::vector<double>>& positions) {
  Array array;
  for (std::size_t axis = 1; axis < positions.size(); ++axis) array.shape.push_back(positions[axis].size());
  array.values.resize(checked_count(array.shape));
  for (std::size_t node = 0; node < array.values.size(); ++node) {
    std::array<double, 4> at{};
    for (std::size_t axis = array.shape.size(), rest = node; axis > 0; rest /= positions[axis--].size())
      at.at(axis) = positions[axis][rest % positions[axis].size()];
    array.values[node] = formula.evaluate(0, at[1], at[2], at[3]);
  }
  return array;
}

}  // namespace

Array read_domain(const Setting& setting, const Layout& layout,
                  const std::vector<std::vector<double>>& positions, ArraySource& arrays) {
  const std::string& text = setting.text();
  Array domain = setting.blame([&] {
    return arrays.is_reference(text)
               ? layout.to_library(arrays.read(text), false)
               : sampled(parse_field_formula(text, layout.letters().substr(1)), positions);
  });
  for (double& value : domain.values) value = value == 0 || std::isnan(value) ? 0 : 1;
  if (std::ranges::max(domain.values) == 0) setting.reject("no node of the grid lies inside");
  return domain;
}

Array blank_outside(Array array, const Domain& domain) {
  for (std::size_t i = 0; domain && i < array.values.size(); ++i)
    if (!is_inside(domain, i)) array.values[i] = std::nan("");
  return array;
}

Array fill_outside(Array array, const Domain& domain) {
  if (!domain) return array;
  const std::size_t nodes = domain->values.size();
  for (std::size_t first = 0; first < array.values.size(); first += nodes) {
    double mean = 0;
    double count = 0;
    for (std::size_t i = first; i < first + nodes; ++i)
      if (is_inside(domain, i)) mean += (array.values[i] - mean) / ++count;
    for (std::size_t i = first; i < first + nodes; ++i)
      if (!is_inside(domain, i)) array.values[i] = mean;
  }
  return array;
}

std::vector<double> values_inside(const Array& array, const Domain& domain) {
  std::vector<double> values;
  for (std::size_t i = 0; i < array.values.size(); ++i)
    if (is_inside(domain, i)) values.push_back(array.values[i]);
  return values;
}

}  // namespace pdeid::io
