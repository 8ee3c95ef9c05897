#pragma once
// A result's arrays and curves, under the names and in the layouts that they have in a result folder.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "io/law_names.hpp"
#include "io/problem/problem_file.hpp"
#include "pdeid/result.hpp"

namespace pdeid::io {

struct EstimatedField {
  const char* name;
  std::optional<Array> Estimates::* array;
};

inline constexpr auto estimated_fields =
    std::to_array<EstimatedField>({{"potential", &Estimates::potential},
                                   {"source", &Estimates::source},
                                   {"initial", &Estimates::initial},
                                   {"diffusion_field", &Estimates::diffusion_field}});

/// Such as "_0", or "_0_u" in a system.
std::string entry_suffix(const Names& species, std::size_t entry);

/// The estimates that an entry shares with those of its species in other experiments.
const Estimates& shared_by(const Result& result, std::size_t entry);

struct ResultField {
  std::string name;
  const Array* array;
  const Layout* layout;
};

struct ResultCurve {
  std::string name;
  const Reaction* reaction;
  /// Of the inputs and the outputs.
  LawNames names;
};

/// These and the two below read none of the file's experiments.
std::vector<ResultField> result_fields(const ProblemFile& file, const Result& result);
std::vector<ResultCurve> result_curves(const ProblemFile& file, const Result& result);

std::vector<std::string> result_array_names(const ProblemFile& file, const Result& result);
Array result_array(const ProblemFile& file, const Result& result, const std::string& name);

/// A row for each point: the inputs, the outputs, and then the ends of any band.
Array table_of(const Reaction& reaction);

}  // namespace pdeid::io
