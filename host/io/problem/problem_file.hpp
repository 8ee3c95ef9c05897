#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "io/problem/array_source.hpp"
#include "io/problem/layout.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::io {

class Setting;

struct Truth {
  /// The file's problem, with nothing unknown.
  Problem problem;
  /// The law of each experiment, at its α.
  std::vector<JointLaw> laws;
};

struct ProblemFile {
  std::filesystem::path path;
  Problem problem;
  Options options;
  /// Of states and fields, one for each of the problem's entries. Shared fields follow the first experiment.
  std::vector<Layout> layouts;
  /// Of arrays shaped like a replicate of the data. They differ from `layouts` only under an observation.
  std::vector<Layout> data_layouts;
  /// Read for a study alone.
  std::optional<Truth> truth;
};

/// A fit needs data in every experiment, and the others do not. A study needs [truth].
enum class Purpose : std::uint8_t { fit, simulate, study };

/// An InputError names the line, the key and the cause.
ProblemFile read_problem(const Setting& root, ArraySource& arrays, Purpose purpose);

/// Reads the file and its arrays, and puts its name in front of an InputError.
ProblemFile read_problem_file(const std::filesystem::path& path, Purpose purpose = Purpose::fit);

}  // namespace pdeid::io
