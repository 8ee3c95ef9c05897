#pragma once
// How the problem file, the command line and the result folder spell each enumeration, in its order.

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "io/errors.hpp"
#include "pdeid/result.hpp"

namespace pdeid::io {

using Names = std::vector<std::string>;

/// The library has `Experiment::count_unit` in its place.
enum class Misfit { least_squares, kullback_leibler };

inline Names names(Activation) {
  return {"identity", "tanh", "relu", "leaky_relu", "softplus", "softsign", "sigmoid"};
}
inline Names names(Boundary) {
  return {"dirichlet", "neumann", "periodic", "robin"};
}
inline Names names(Centering) {
  return {"node", "cell"};
}
inline Names names(Device) {
  return {"auto", "cuda", "cpu"};
}
inline Names names(FieldNorm) {
  return {"auto", "l2", "h1", "h2", "dual", "total_variation"};
}
inline Names names(GradientInput) {
  return {"none", "components", "square"};
}
inline Names names(LawNorm) {
  return {"auto", "sobolev", "lipschitz", "l2", "l1"};
}
inline Names names(Method) {
  return {"tikhonov", "landweber"};
}
inline Names names(Misfit) {
  return {"least_squares", "kullback_leibler"};
}
inline Names names(NoiseModel) {
  return {"auto", "constant", "growing", "robust"};
}
inline Names names(Precision) {
  return {"auto", "single", "double"};
}
inline Names names(Symmetry) {
  return {"none", "radial", "spherical"};
}
inline Names names(StateNorm) {
  return {"none", "bochner", "total_variation"};
}
inline Names names(Stopping) {
  return {"settled", "discrepancy", "count", "a_priori"};
}
inline Names names(StopReason) {
  return {"converged", "discrepancy", "count", "iteration_limit", "stalled", "undetermined", "cancelled"};
}
inline Names names(Timed) {
  return {"both", "reaction", "diffusion"};
}
inline Names names(Verdict) {
  return {"sound", "model_mismatch", "undetermined", "unchecked"};
}

template <class Enum>
std::string name_of(Enum value) {
  return names(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
Enum named(std::string_view name) {
  const Names choices = names(Enum{});
  const auto found = std::ranges::find(choices, name);
  if (found == choices.end()) reject("\"{}\" is not a choice; {}", name, suggest(name, choices));
  return static_cast<Enum>(found - choices.begin());
}

}  // namespace pdeid::io
