#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "pdeid/error.hpp"
#include "pdeid/network.hpp"
#include "pdeid/options.hpp"
#include "pdeid/problem.hpp"
#include "pdeid/result.hpp"

namespace pdeid {

/// Learns the law and the other unknowns. Failing to converge is a result, not an exception.
/// Throws InputError for a problem that is malformed, too large, or plainly determines no law.
PDEID_API Result fit(const Problem& problem, const Options& options = {});

/// Makes the checks that `fit` starts with, and returns about how many bytes the fit will need.
PDEID_API std::int64_t check(const Problem& problem, const Options& options = {});

/// The law's inputs in order: the species, or "u", and then for each of them what the law reads of its
/// gradient, as "u_x", "u_y" and "u_z", or as "u_grad2". There are at most eight.
PDEID_API std::vector<std::string> law_inputs(const Problem& problem);

/// The shape of a frame of the data under this observation.
PDEID_API std::vector<std::size_t> observed_shape(const std::vector<Axis>& axes,
                                                  const Observation& observation);

/// What the observation gives for states shaped (t, x, y, z).
PDEID_API Array observe(const std::vector<Axis>& axes, const Observation& observation, const Array& states);

/// Runs one experiment forward from its initial state, and returns the state at its times, shaped
/// (t, x, y, z). Nothing in it may be unknown. A Dirichlet face without a value follows the experiment's
/// first replicate if it has data, and otherwise keeps its initial values.
PDEID_API Array simulate(const Problem& problem, std::size_t experiment,
                         const std::function<double(double u)>& reaction,
                         const Discretisation& discretisation = {});

using JointLaw = std::function<void(std::span<const double> inputs, std::span<double> f)>;

/// The same under a joint law, for the species of the experiment whose entries start at
/// `experiment * problem.species_count()`.
PDEID_API std::vector<Array> simulate_joint(const Problem& problem, std::size_t experiment,
                                            const JointLaw& law, const Discretisation& discretisation = {});

}  // namespace pdeid
