#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/problem/problem_file.hpp"
#include "pdeid/result.hpp"

namespace pdeid::io {

/// Runs the one experiment of a problem forward under this law. It may throw.
using Simulator = std::function<std::vector<Array>(const Problem&, const JointLaw& law)>;

/// With a fit's settings, but in single precision, which is finer than the page can show and takes far fewer
/// steps.
Simulator quick_simulator(Discretisation discretisation);

/// One self-contained page. Large grids are thinned, so that it stays below about 5 MB.
std::string render_report(const ProblemFile& file, const Result& result, const Simulator& simulate);

}  // namespace pdeid::io
