#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "io/problem/result_arrays.hpp"
#include "io/result/output_folder.hpp"
#include "pdeid/result.hpp"

namespace pdeid::io {

/// Matches what these species add to a file's name, and no more, since source_measured.npy may be the user's.
std::string species_pattern(const Names& species);

/// To be opened before the fit, so that no work is lost to a folder that cannot be written.
OutputFolder open_result_folder(const std::filesystem::path& path, const Names& species = {});

/// Writes everything but the report, and does not commit.
void write_result(OutputFolder& folder, const ProblemFile& file, const Result& result);

struct StoredResult {
  Result result;
  LawNames names;
  /// Those of a known form of f.
  std::map<std::string, double> constants;
};

/// Reads what a simulation needs: the network, the estimates and the states.
StoredResult read_result(const std::filesystem::path& path);

}  // namespace pdeid::io
