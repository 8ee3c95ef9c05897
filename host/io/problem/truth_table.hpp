#pragma once

#include "io/problem/problem_file.hpp"
#include "io/problem/species.hpp"

namespace pdeid::io {

/// Reads [truth], for a file whose problem and layouts have been read.
Truth read_truth(const Setting& table, const SpeciesNames& species, const ProblemFile& file,
                 ArraySource& arrays);

}  // namespace pdeid::io
