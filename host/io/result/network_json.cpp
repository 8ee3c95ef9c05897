#include "io/result/network_json.hpp"

#include <algorithm>

#include "io/arrays.hpp"
#include "io/problem/species.hpp"
#include "io/result/json_file.hpp"

namespace pdeid::io {
namespace {

constexpr int format_of_u = 1;
constexpr int format_with_alpha = 2;
constexpr int joint_format = 3;

Json layers_json(const std::vector<Layer>& layers) {
  Json list = Json::array();
  for (const Layer& layer : layers) {
    require_finite(layer.weights, "network.json");
    require_finite(layer.biases, "network.json");
    const auto inputs = std::ssize(layer.weights) / std::ssize(layer.biases);
    Json rows = Json::array();
    for (auto row = layer.weights.begin(); row != layer.weights.end(); row += inputs)
      rows.push_back(std::vector(row, row + inputs));
    list.push_back({{"activation", name_of(layer.activation)}, {"weights", rows}, {"biases", layer.biases}});
  }
  return list;
}

std::vector<Layer> layers_from_json(const Json& list, std::size_t inputs) {
  std::vector<Layer> layers;
  for (const Json& stored : list) {
    Layer layer{.activation = named<Activation>(stored.at("activation").get<std::string>()),
                .biases = stored.at("biases").get<std::vector<double>>()};
    const auto rows = stored.at("weights").get<std::vector<std::vector<double>>>();
    if (rows.empty() || rows.size() != layer.biases.size() ||
        std::ranges::any_of(rows, [&](const auto& row) { return row.size() != inputs; }))
      reject("layer {} needs a row of {} weights for each bias", layers.size(), inputs);
    for (const auto& row : rows) layer.weights.insert(layer.weights.end(), row.begin(), row.end());
    inputs = rows.size();
    layers.push_back(std::move(layer));
  }
  if (layers.empty()) reject("the network has no layers");
  return layers;
}

LawNames names_from_json(const Json& document) {
  LawNames names{document.at("inputs").get<Names>(), document.at("outputs").get<Names>()};
  // The species name files.
  if (!names.is_joint() || names.outputs.empty() || names.outputs.size() > names.inputs.size() ||
      !std::ranges::all_of(names.outputs, is_species_name))
    reject("a joint law needs the names of its inputs, and of its species as outputs");
  return names;
}

}  // namespace

std::string network_to_json(const Network& network, const LawNames& names) {
  require_finite({network.input_offset, network.input_scale, network.output_scale}, "network.json");
  const bool with_alpha = !network.alpha_layers.empty();
  Json document{{"format", with_alpha ? format_with_alpha : format_of_u}};
  if (names.is_joint())
    document = {{"format", joint_format}, {"inputs", names.inputs}, {"outputs", names.outputs}};
  document["input_offset"] = network.input_offset;
  document["input_scale"] = network.input_scale;
  document["output_scale"] = network.output_scale;
  document["layers"] = layers_json(network.layers);
  if (with_alpha) {
    require_finite(network.alpha_offset, "network.json");
    require_finite(network.alpha_scale, "network.json");
    document["alpha_offset"] = network.alpha_offset;
    document["alpha_scale"] = network.alpha_scale;
    document["alpha_layers"] = layers_json(network.alpha_layers);
  }
  return to_text(document);
}

NamedNetwork network_from_json(const std::string& text) {
  return from_text(text, joint_format, [](const Json& document) {
    const bool joint = document.at("format") == joint_format;
    const LawNames names = joint ? names_from_json(document) : LawNames{};
    Network network{.input_offset = document.at("input_offset").get<double>(),
                    .input_scale = document.at("input_scale").get<double>(),
                    .output_scale = document.at("output_scale").get<double>(),
                    .layers = layers_from_json(document.at("layers"), names.inputs.size())};
    std::size_t terms = 1;
    if (document.at("format") == format_with_alpha || (joint && document.contains("alpha_layers"))) {
      document.at("alpha_offset").get_to(network.alpha_offset);
      document.at("alpha_scale").get_to(network.alpha_scale);
      if (network.alpha_scale.size() != network.alpha_offset.size() ||
          std::ranges::count(network.alpha_scale, 0) > 0)
        reject("alpha_scale needs an entry other than zero for each of alpha_offset");
      network.alpha_layers = within("alpha_layers", [&] {
        return layers_from_json(document.at("alpha_layers"), network.alpha_offset.size());
      });
      terms = network.alpha_layers.back().biases.size();
    }
    if (network.layers.back().biases.size() != terms * names.outputs.size() || network.input_scale == 0)
      reject("the network does not map {}", joint ? "its inputs to its outputs" : "one number to one number");
    return NamedNetwork{std::move(network), names};
  });
}

}  // namespace pdeid::io
