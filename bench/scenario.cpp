#include "bench/scenario.hpp"

#include <fmt/core.h>

#include <charconv>
#include <map>
#include <sstream>

namespace pdeid::bench {
namespace {

/// The positive number in a word of the form `key`=N.
std::optional<int> count_in(const std::string& word, const std::string& key) {
  if (!word.starts_with(key + '=')) return std::nullopt;
  int count = 0;
  const char* end = word.data() + word.size();
  if (std::from_chars(word.data() + key.size() + 1, end, count).ptr != end || count <= 0)
    throw InputError(fmt::format("{} needs a positive whole number", word));
  return count;
}

void take_word(const std::string& word, Scenario& scenario) {
  static const std::map<std::string, Faces> faces{
      {"dirichlet", Faces::dirichlet}, {"nodes", Faces::nodes},       {"free", Faces::free},
      {"neumann", Faces::neumann},     {"periodic", Faces::periodic}, {"mixed", Faces::mixed},
      {"robin", Faces::robin},         {"radial", Faces::radial}};
  static const std::map<std::string, Term> terms{{"two_species", Term::two_species},
                                                 {"three_species", Term::three_species},
                                                 {"gradient_square", Term::gradient_square},
                                                 {"gradient", Term::gradient},
                                                 {"diffusion_factor", Term::diffusion_factor},
                                                 {"time_factor", Term::time_factor},
                                                 {"advection", Term::advection},
                                                 {"known_field", Term::known_field},
                                                 {"unknown_field", Term::unknown_field},
                                                 {"domain", Term::domain},
                                                 {"known_law", Term::known_law}};
  Configuration& configuration = scenario.configuration;
  if (faces.contains(word)) {
    configuration.wave.faces = faces.at(word);
  } else if (terms.contains(word)) {
    configuration.wave.term = terms.at(word);
  } else if (word == "plateaus") {
    configuration.wave.plateaus = true;
  } else if (word == "deep") {
    configuration.network.assign(4, {.width = 128});
  } else if (word == "landweber") {
    scenario.method = Method::landweber;
  } else if (word == "cpu" || word == "cuda") {
    configuration.discretisation.device = word == "cpu" ? Device::cpu : Device::cuda;
  } else if (const auto experiments = count_in(word, "experiments")) {
    configuration.wave.experiments = *experiments;
  } else if (const auto order = count_in(word, "order")) {
    configuration.discretisation.order = *order;
  } else if (const auto iterations = count_in(word, "iterations")) {
    scenario.iterations = iterations;
  } else {
    throw InputError(fmt::format("\"{}\" in {} means nothing", word, scenario.text));
  }
}

}  // namespace

Scenario::Scenario(std::string words) : text(std::move(words)) {
  std::istringstream parts(text);
  std::string word;
  std::getline(parts, word, ',');
  configuration.size = Size::parse(word);
  while (std::getline(parts, word, ',')) take_word(word, *this);
}

}  // namespace pdeid::bench
