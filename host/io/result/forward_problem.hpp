#pragma once
// Runs an experiment forward, with what a result found for its unknowns.

#include <cstddef>
#include <span>
#include <vector>

#include "io/law_names.hpp"
#include "io/problem/problem_file.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::io {

/// A problem of one experiment without data, in which each unknown has the value that `result` found for the
/// experiment of that number. Refuses an unknown that the result does not have, or has on another grid.
Problem forward_problem(const Problem& problem, std::size_t experiment, const Result& result);

/// Whether a Dirichlet face has no values of its own.
bool has_free_faces(const std::vector<Axis>& axes);

/// Lets such faces of `forward` follow the data of the problem's experiment, where those are of the state.
void follow_data(Problem& forward, const Problem& problem, std::size_t experiment);

/// Refuses the number of an experiment that the problem does not have.
void require_experiment(const Problem& problem, std::size_t experiment);

/// Simulates the forward problem with the file's settings, and gives each state the layout of its arrays.
std::vector<Array> simulate_in_layout(const ProblemFile& file, std::size_t experiment, const JointLaw& law,
                                      const Result& result);

/// Whether an entry's data are of something other than its state.
inline bool is_indirect(const Experiment& entry) {
  return entry.observation || !entry.sum.empty();
}

/// What an entry's data would be without noise, given the states of its experiment.
Array measure(const Problem& problem, std::size_t entry, std::span<const Array> states);

/// The experiment's α, with its unknown entries likewise from `result`.
std::vector<double> alpha_of(const Problem& problem, std::size_t experiment, const Result& result);

}  // namespace pdeid::io
