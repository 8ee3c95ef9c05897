#pragma once
// summary.json, written and read back.

#include <map>
#include <string>
#include <vector>

#include "io/problem/problem_file.hpp"
#include "pdeid/result.hpp"

namespace pdeid::io {

std::string summary_to_json(const ProblemFile& file, const Result& result);

struct StoredEntry {
  Layout layout;
  /// Its first frame is then not its initial state.
  bool starts_earlier = false;
};

struct StoredSummary {
  std::vector<StoredEntry> entries;
  std::map<std::string, double> constants;
};

/// Fills in the numbers of the result, of its species and of its entries. `species` is zero but for a system.
StoredSummary summary_from_json(const std::string& text, std::size_t species, Result& result);

}  // namespace pdeid::io
