#include "io/result/result_folder.hpp"

#include <fmt/format.h>

#include "io/arrays.hpp"
#include "io/errors.hpp"
#include "io/formats/array_files.hpp"
#include "io/result/network_json.hpp"
#include "io/result/summary_json.hpp"
#include "io/text.hpp"

namespace pdeid::io {
namespace {

/// Where the network of a learnt factor is stored.
struct FactorFile {
  std::optional<LearntFactor> Result::* factor;
  const char* name;
};
constexpr std::array factor_files{FactorFile{&Result::diffusion_factor, "diffusion_factor.json"},
                                  FactorFile{&Result::time_factor, "time_factor.json"}};

std::string to_csv(const ResultCurve& curve) {
  const Array table = table_of(*curve.reaction);
  require_finite(table.values, curve.name + ".csv");
  auto [columns, outputs] = curve.names;
  const bool several = outputs.size() > 1;
  for (const std::string& output : outputs) columns.push_back(several ? "f_" + output : output);
  for (std::size_t s = 0; s < outputs.size() && !curve.reaction->lower.empty(); ++s)
    for (const char* end : {"lower", "upper"}) columns.push_back(end + (several ? "_" + outputs[s] : ""));
  std::string text = fmt::format("{}\n", fmt::join(columns, ","));
  for (std::size_t i = 0; i < table.values.size(); ++i)
    text += fmt::format("{}{}", table.values[i], (i + 1) % table.shape.back() == 0 ? '\n' : ',');
  return text;
}

Array read_array(const std::filesystem::path& path, const Layout& layout, bool with_time) {
  Array stored = ArrayFiles(std::filesystem::path()).read(path);
  return within(path.string(), [&] { return layout.to_library(std::move(stored), with_time); });
}

void read_fields(const std::filesystem::path& folder, Estimates& estimates, const Layout& layout,
                 const std::string& suffix) {
  for (const auto& field : estimated_fields)
    if (const auto path = folder / (field.name + suffix + ".npy"); std::filesystem::exists(path))
      estimates.*field.array = read_array(path, layout, false);
}

NamedNetwork read_network(const std::filesystem::path& path) {
  return within(path.string(), [&] { return network_from_json(read_text(path)); });
}

}  // namespace

std::string species_pattern(const Names& species) {
  return species.empty() ? "" : fmt::format("(_({}))?", fmt::join(species, "|"));
}

OutputFolder open_result_folder(const std::filesystem::path& path, const Names& species) {
  return {path, "fit",
          R"(reaction(_\d+)?\.csv|summary\.json|network\.json|report\.html|fields_\d+\.(h5|xdmf)|)"
          R"((diffusion|time_factor)\.csv|(diffusion|time)_factor\.json|diffusion_field\.npy|)"
          R"(((state|predicted)_\d+|(potential|source|initial)(_\d+)?))" +
              species_pattern(species) + R"(\.npy)"};
}

void write_result(OutputFolder& folder, const ProblemFile& file, const Result& result) {
  for (const ResultCurve& curve : result_curves(file, result))
    folder.write(curve.name + ".csv", to_csv(curve));
  folder.write("network.json", network_to_json(result.network, law_names(file.problem)));
  folder.write("summary.json", summary_to_json(file, result));
  for (const auto& [factor, name] : factor_files)
    if (const auto& learnt = result.*factor) folder.write(name, network_to_json(learnt->network));
  for (const auto& [name, array, layout] : result_fields(file, result))
    folder.write(name + ".npy", *array, *layout);
}

StoredResult read_result(const std::filesystem::path& path) {
  auto [network, names] = read_network(path / "network.json");
  Result result{.network = std::move(network)};
  const auto summary = path / "summary.json";
  const Names species = names.outputs.size() > 1 ? names.outputs : Names();
  auto [stored, constants] =
      within(summary.string(), [&] { return summary_from_json(read_text(summary), species.size(), result); });
  for (const auto& [factor, name] : factor_files)
    if (std::filesystem::exists(path / name)) result.*factor = {read_network(path / name).network};
  read_fields(path, result.shared, stored.front().layout, "");
  for (std::size_t s = 0; s < species.size(); ++s)
    read_fields(path, result.species[s], stored[s].layout, "_" + species[s]);
  for (std::size_t entry = 0; entry < stored.size(); ++entry) {
    ExperimentResult& found = result.experiments[entry];
    const std::string suffix = entry_suffix(species, entry);
    found.state = read_array(path / ("state" + suffix + ".npy"), stored[entry].layout, true);
    read_fields(path, found.own, stored[entry].layout, suffix);
    if (!stored[entry].starts_earlier) found.own.initial = first_frame(found.state);
  }
  return {std::move(result), std::move(names), std::move(constants)};
}

}  // namespace pdeid::io
