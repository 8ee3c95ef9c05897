#pragma once

#include "io/problem/problem_file.hpp"
#include "io/problem/species.hpp"

namespace pdeid::io {

/// Reads [model] into a file whose axes, domain and layouts have been read.
void read_model(const Setting& table, const SpeciesNames& species, ArraySource& arrays, ProblemFile& file);

}  // namespace pdeid::io
