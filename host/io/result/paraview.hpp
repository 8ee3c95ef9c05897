#pragma once

#include <cstddef>

#include "io/result/output_folder.hpp"
#include "pdeid/result.hpp"

namespace pdeid::io {

/// Whether a state has more than one dimension, and is more than the report can show.
bool is_large_field(const Array& state);

/// Writes an experiment's states, recovered fields and domain as fields_M.h5, and fields_M.xdmf to describe
/// it.
void write_paraview(OutputFolder& folder, const Problem& problem, const Result& result,
                    std::size_t experiment);

}  // namespace pdeid::io
