#include "io/problem/result_arrays.hpp"

#include <fmt/format.h>

#include <functional>
#include <map>

#include "io/errors.hpp"
#include "pdeid/kernels.hpp"

namespace pdeid::io {
namespace {

using Makers = std::map<std::string, std::function<Array()>>;

Array weights_of(const Network& network, const std::vector<Estimate>& alpha) {
  std::vector<double> values;
  for (const Estimate& entry : alpha) values.push_back(entry.value);
  FlatNetwork flat(network.at(values));
  return {{flat.weights.size()}, std::move(flat.weights)};
}

Makers makers(const ProblemFile& file, const Result& result) {
  Makers found;
  for (const ResultField& field : result_fields(file, result))
    found[field.name] = [field] { return field.layout->to_file(*field.array); };
  for (const ResultCurve& curve : result_curves(file, result))
    found[curve.name] = [curve] { return table_of(*curve.reaction); };
  // The plans take laws of u alone.
  if (file.problem.has_joint_law()) return found;
  found["weights"] = [&] { return weights_of(result.network, result.experiments.front().alpha); };
  for (std::size_t m = 0; m < result.experiments.size(); ++m)
    if (result.experiments[m].reaction)
      found[fmt::format("weights_{}", m)] = [&, m] {
        return weights_of(result.network, result.experiments[m].alpha);
      };
  return found;
}

}  // namespace

std::string entry_suffix(const Names& species, std::size_t entry) {
  if (species.empty()) return fmt::format("_{}", entry);
  return fmt::format("_{}_{}", entry / species.size(), species[entry % species.size()]);
}

const Estimates& shared_by(const Result& result, std::size_t entry) {
  return result.species.empty() ? result.shared : result.species[entry % result.species.size()];
}

std::vector<ResultField> result_fields(const ProblemFile& file, const Result& result) {
  std::vector<ResultField> fields;
  const auto add = [&](const Estimates& estimates, const Layout& layout, const std::string& suffix) {
    for (const auto& field : estimated_fields)
      if (const auto& array = estimates.*field.array)
        fields.push_back({field.name + suffix, &*array, &layout});
  };
  const Names species = species_names(file.problem);
  add(result.shared, file.layouts.front(), "");
  for (std::size_t s = 0; s < result.species.size(); ++s)
    add(result.species[s], file.layouts[s], "_" + species[s]);
  for (std::size_t entry = 0; entry < result.experiments.size(); ++entry) {
    const ExperimentResult& found = result.experiments[entry];
    const std::string suffix = entry_suffix(species, entry);
    fields.push_back({"state" + suffix, &found.state, &file.layouts[entry]});
    add(found.own, file.layouts[entry], suffix);
    if (found.predicted)
      fields.push_back({"predicted" + suffix, &*found.predicted, &file.data_layouts[entry]});
  }
  return fields;
}

std::vector<ResultCurve> result_curves(const ProblemFile& file, const Result& result) {
  LawNames law = law_names(file.problem);
  const std::size_t species = law.outputs.size();
  if (species == 1) law.outputs = {"f"};
  std::vector<ResultCurve> curves{{"reaction", &result.reaction, law}};
  for (std::size_t m = 0; m < result.experiments.size() / species; ++m)
    if (const auto& own = result.experiments[m * species].reaction)
      curves.push_back({fmt::format("reaction_{}", m), &*own, law});
  if (result.diffusion_factor)
    curves.push_back({"diffusion", &result.diffusion_factor->curve, {{"u"}, {"D"}}});
  if (result.time_factor) curves.push_back({"time_factor", &result.time_factor->curve, {{"t"}, {"g"}}});
  return curves;
}

Array table_of(const Reaction& reaction) {
  const std::size_t rows = reaction.u.size() / reaction.inputs;
  Array table{.shape = {rows, reaction.inputs + reaction.outputs * (reaction.lower.empty() ? 1 : 3)}};
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < reaction.inputs; ++i)
      table.values.push_back(reaction.u[row * reaction.inputs + i]);
    const std::size_t first = row * reaction.outputs;
    for (std::size_t i = first; i < first + reaction.outputs; ++i) table.values.push_back(reaction.f[i]);
    for (std::size_t i = first; i < first + reaction.outputs && !reaction.lower.empty(); ++i)
      table.values.insert(table.values.end(), {reaction.lower[i], reaction.upper[i]});
  }
  return table;
}

std::vector<std::string> result_array_names(const ProblemFile& file, const Result& result) {
  std::vector<std::string> names;
  for (const auto& maker : makers(file, result)) names.push_back(maker.first);
  return names;
}

Array result_array(const ProblemFile& file, const Result& result, const std::string& name) {
  const Makers all = makers(file, result);
  if (!all.contains(name))
    reject("the result has no \"{}\"; {}", name, suggest(name, result_array_names(file, result)));
  return all.at(name)();
}

}  // namespace pdeid::io
