#pragma once

#include <array>
#include <filesystem>
#include <optional>

#include "io/problem/problem_file.hpp"
#include "io/result/output_folder.hpp"
#include "pdeid/result.hpp"

namespace pdeid::io {

struct EstimatedField {
  const char* name;
  std::optional<Array> Estimates::* array;
};

inline constexpr auto estimated_fields = std::to_array<EstimatedField>(
    {{"potential", &Estimates::potential}, {"source", &Estimates::source}, {"initial", &Estimates::initial}});

/// To be opened before the fit, so that no work is lost to a folder that cannot be written.
OutputFolder open_result_folder(const std::filesystem::path& path);

/// Writes everything but the report, and does not commit.
void write_result(OutputFolder& folder, const ProblemFile& file, const Result& result);

/// Reads what a simulation needs: the network, the estimates and the states.
Result read_result(const std::filesystem::path& path);

}  // namespace pdeid::io
