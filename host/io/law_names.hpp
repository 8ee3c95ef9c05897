#pragma once

#include "io/names.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::io {

/// What a law reads, and the species whose f it gives.
struct LawNames {
  Names inputs{"u"};
  Names outputs{"u"};

  [[nodiscard]] bool is_joint() const { return inputs.size() > 1; }
  bool operator==(const LawNames&) const = default;
};

/// Empty unless it is a system.
inline Names species_names(const Problem& problem) {
  Names names;
  for (const Species& species : problem.model.species) names.push_back(species.name);
  return names;
}

inline LawNames law_names(const Problem& problem) {
  return {law_inputs(problem), problem.model.species.empty() ? Names{"u"} : species_names(problem)};
}

inline std::size_t experiment_count(const Problem& problem) {
  return problem.experiments.size() / problem.species_count();
}

}  // namespace pdeid::io
