#include "io/result/forward_law.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/errors.hpp"
#include "io/formula.hpp"
#include "model/terms.hpp"

namespace pdeid::io {

JointLaw law_at(const Network& network, const std::vector<double>& alpha) {
  if (alpha.size() != network.alpha_offset.size())
    reject("the experiment's alpha has {} entries, but the law was learnt with {}", alpha.size(),
           network.alpha_offset.size());
  return [law = alpha.empty() ? network : network.at(alpha)](std::span<const double> inputs,
                                                             std::span<double> f) {
    std::ranges::copy(law.joint({inputs.begin(), inputs.end()}), f.begin());
  };
}

void evaluate_rows(const JointLaw& law, const LawNames& names, std::size_t count, const double* inputs,
                   double* values) {
  const std::size_t width = names.inputs.size();
  const std::size_t species = names.outputs.size();
  for (std::size_t i = 0; i < count; ++i) law({inputs + i * width, width}, {values + i * species, species});
}

JointLaw law_of_formulas(const Problem& problem, const Names& formulas, const std::vector<double>& alpha) {
  if (formulas.size() != problem.species_count())
    reject("expected one formula for each of {}, but found {}", fmt::join(law_names(problem).outputs, ", "),
           formulas.size());
  std::vector<LawFormula> parsed;
  for (const std::string& text : formulas) parsed.push_back(parse_law(text, law_inputs(problem), {}, alpha));
  return joined(std::move(parsed));
}

JointLaw known_law_of(const Problem& problem, const std::map<std::string, double>& learnt) {
  const KnownLaw& law = problem.model.known_law.value();
  std::vector<double> constants;
  for (const std::string& name : law.names) {
    const Constant& given = law.constants[constants.size()];
    if (is_unknown(given) && !learnt.contains(name))
      reject(
          "the constant {} is unknown; give it in the problem file, or take it --from a result that has it",
          name);
    constants.push_back(is_unknown(given) ? learnt.at(name) : std::get<double>(given));
  }
  return [law, constants](std::span<const double> inputs, std::span<double> f) {
    if (law.evaluate_joint)
      law.evaluate_joint(inputs, constants, f);
    else
      f[0] = law.evaluate(inputs[0], constants);
  };
}

void require_same_species(const Problem& problem, const LawNames& learnt) {
  if (const Names species = law_names(problem).outputs; species != learnt.outputs)
    reject("the result is of the species {}, but the problem has {}", fmt::join(learnt.outputs, ", "),
           fmt::join(species, ", "));
}

void require_same_inputs(const Problem& problem, const LawNames& learnt) {
  require_same_species(problem, learnt);
  if (const Names inputs = law_inputs(problem); inputs != learnt.inputs)
    reject(R"(the law was learnt of {}, but the problem gives it {}; check "gradient")",
           fmt::join(learnt.inputs, ", "), fmt::join(inputs, ", "));
}

}  // namespace pdeid::io
