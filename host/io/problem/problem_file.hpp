#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "io/problem/layout.hpp"
#include "pdeid/options.hpp"
#include "pdeid/problem.hpp"

namespace pdeid::io {

struct ProblemFile {
  std::filesystem::path path;
  Problem problem;
  Options options;
  /// One for each experiment. Shared fields follow the first.
  std::vector<Layout> layouts;
};

/// A fit needs data in every experiment, and a simulation does not.
enum class Purpose : std::uint8_t { fit, simulate };

/// Reads the file and its arrays. An InputError names the file, the line, the key and the cause.
ProblemFile read_problem_file(const std::filesystem::path& path, Purpose purpose = Purpose::fit);

}  // namespace pdeid::io
