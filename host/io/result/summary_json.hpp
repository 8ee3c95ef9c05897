#pragma once
// summary.json, written and read back.

#include <string>
#include <vector>

#include "io/problem/problem_file.hpp"
#include "pdeid/result.hpp"

namespace pdeid::io {

std::string summary_to_json(const ProblemFile& file, const Result& result);

struct StoredExperiment {
  Layout layout;
  /// Its first frame is then not its initial state.
  bool starts_earlier = false;
};

/// Fills in the numbers of the result, of its species and of its entries. `species` is zero but for a system.
std::vector<StoredExperiment> summary_from_json(const std::string& text, std::size_t species, Result& result);

}  // namespace pdeid::io
