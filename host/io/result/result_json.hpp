#pragma once
// summary.json and network.json, written and read back.

#include <string>
#include <vector>

#include "io/problem/problem_file.hpp"
#include "pdeid/result.hpp"

namespace pdeid::io {

std::string summary_to_json(const ProblemFile& file, const Result& result);

/// Fills in the diffusion of the result and of each of its experiments, and returns their layouts.
std::vector<Layout> summary_from_json(const std::string& text, Result& result);

std::string network_to_json(const Network& network);
Network network_from_json(const std::string& text);

}  // namespace pdeid::io
