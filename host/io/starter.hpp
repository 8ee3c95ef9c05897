#pragma once

#include <string>
#include <vector>

#include "io/formats/formats.hpp"

namespace pdeid::io {

/// One line for each array, with its name and shape.
std::string list_arrays(const std::vector<Entry>& entries);

/// A commented problem file for the arrays in a data file, which it refers to as `file`.
/// What the names and shapes do not settle is left as a comment, so that the file is refused until it is set.
std::string starter_problem(const std::string& file, const std::vector<Entry>& entries);

}  // namespace pdeid::io
