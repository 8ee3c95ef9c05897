#include "model/terms.hpp"

#include <algorithm>

#include "pdeid/pdeid.hpp"

namespace pdeid {

std::string entry_name(const Problem& problem, std::size_t entry) {
  const std::vector<Species>& species = problem.model.species;
  const std::string experiment = "experiment " + std::to_string(entry / problem.species_count());
  return species.empty() ? experiment : species[entry % species.size()].name + " in " + experiment;
}

bool has_zero_datum(const Face& face) {
  const auto is_zero = [](const FaceValue& value) {
    const auto* number = std::get_if<double>(&value);
    return number != nullptr && *number == 0;
  };
  return face.species_values.empty() ? is_zero(face.value.value_or(0.0))
                                     : std::ranges::all_of(face.species_values, is_zero);
}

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
