#pragma once

#include "io/problem/setting.hpp"
#include "pdeid/options.hpp"

namespace pdeid::io {

/// Reads the file's [solver]. The library judges the values.
Options read_options(const Setting& solver);

}  // namespace pdeid::io
