#pragma once
// An irregular domain, and arrays whose last axes are its grid.

#include <optional>
#include <vector>

#include "io/problem/array_source.hpp"
#include "io/problem/layout.hpp"
#include "io/problem/setting.hpp"

namespace pdeid::io {

/// Left out, it is the whole box.
using Domain = std::optional<Array>;

/// One inside and zero outside. `positions` are those of t and of each axis of space.
Array read_domain(const Setting& setting, const Layout& layout,
                  const std::vector<std::vector<double>>& positions, ArraySource& arrays);

inline bool is_inside(const Domain& domain, std::size_t index) {
  return !domain || domain->values[index % domain->values.size()] != 0;
}

/// With NaN outside. A view stays as it is.
Array blank_outside(Array array, const Domain& domain);

/// With the mean of each frame's inside outside, which passes any check that the inside does.
Array fill_outside(Array array, const Domain& domain);

/// The values inside, in order.
std::vector<double> values_inside(const Array& array, const Domain& domain);

}  // namespace pdeid::io
