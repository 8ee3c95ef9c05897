#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace pdeid::io {

/// The keys of [grid], [model], [[experiment]], its `observe`, or [solver].
inline const std::vector<std::string>& keys_of(const std::string& table) {
  static const std::map<std::string, std::vector<std::string>> keys{
      {"grid",
       {"t", "x", "y", "z", "boundary", "boundary_value", "boundary_transfer", "symmetry", "centering",
        "repeats_end", "crop", "domain"}},
      {"model",
       {"diffusion",      "potential", "source",          "initial",    "known_sink",       "pins",
        "state",          "reaction",  "constants",       "correction", "diffusion_factor", "time_factor",
        "time_factor_on", "velocity",  "diffusion_field", "species",    "gradient",         "stoichiometry",
        "conserved",      "positive"}},
      {"experiment",
       {"data", "axes", "columns", "t", "scale", "nan_means", "weights", "mask", "noise", "diffusion",
        "potential", "source", "initial", "alpha", "start", "misfit", "observe", "sum"}},
      {"observe", {"subdomain", "trace", "flux", "sensors", "blur", "pixel", "matrix"}},
      {"solver",
       {"method", "device", "precision", "order", "refine", "time_steps", "max_iterations", "network",
        "noise_model", "kappa", "beta", "gamma", "landweber", "norm", "weights", "a_priori", "tolerance"}}};
  return keys.at(table);
}

/// "x_low", "x_high", and so on for each of these axes.
inline std::vector<std::string> face_keys(std::string_view letters) {
  std::vector<std::string> keys;
  for (const char letter : letters)
    for (const std::string side : {"_low", "_high"}) keys.push_back(letter + side);
  return keys;
}

}  // namespace pdeid::io
