#include "model/terms.hpp"

#include "pdeid/pdeid.hpp"

namespace pdeid {

std::vector<std::string> law_inputs(const Problem& problem) {
  std::vector<std::string> names;
  for (const Species& species : problem.model.species) names.push_back(species.name);
  if (names.empty()) names = {"u"};
  for (std::size_t s = 0; s < problem.species_count(); ++s) {
    if (problem.model.gradient == GradientInput::square) names.push_back(names[s] + "_grad2");
    if (problem.model.gradient != GradientInput::components) continue;
    for (const char axis : std::string("xyz").substr(0, problem.axes.size()))
      names.push_back(names[s] + '_' + axis);
  }
  return names;
}

}  // namespace pdeid
