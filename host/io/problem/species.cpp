#include "io/problem/species.hpp"

#include <algorithm>
#include <array>

#include "io/formula.hpp"
#include "io/problem/keys.hpp"
#include "io/text.hpp"

namespace pdeid::io {
namespace {

constexpr std::size_t most_species = 8;
constexpr std::size_t longest_name = 32;

constexpr std::array keys_by_species{
    "diffusion", "potential", "source",    "initial", "state",   "data", "noise", "weights",
    "mask",      "scale",     "nan_means", "misfit",  "observe", "axes", "sum",   "boundary_value"};

/// In formulas, in place of one, among ParaView's fields, and in a study's column diffusion_field.
constexpr std::array taken_names{"t", "pi", "e", "alpha", "unknown", "domain", "field"};

bool is_among(const auto& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

/// Whether it is a key of a table that one species' value may be.
bool is_inner_key(const std::string& word) {
  return is_among(std::array{"lower", "upper", "start", "x", "y", "z"}, word) ||
         is_among(face_keys("xyz"), word) || is_among(keys_of("observe"), word);
}

bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

}  // namespace

bool is_species_name(const std::string& name) {
  return !name.empty() && name.size() <= longest_name && is_letter(name.front()) &&
         std::ranges::all_of(name, [](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
}

SpeciesNames::SpeciesNames(const Setting& model) {
  const Setting* species = model.find("species");
  if (!species) return;
  if (species->list().size() < 2 || species->list().size() > most_species)
    species->reject("a system has from 2 to {} species; leave this out for one", most_species);
  for (const Setting& entry : species->list()) {
    const std::string& name = entry.text();
    if (!is_species_name(name))
      entry.reject("a name is a letter and then letters and digits, {} at most in all", longest_name);
    if (is_inner_key(name) || is_among(taken_names, name) || names_a_function(name))
      entry.reject("\"{}\" already has a meaning as a key, in formulas or in results; choose another name",
                   name);
    if (is_among(names_, name)) entry.reject("\"{}\" is listed twice", name);
    if (const auto twin = std::ranges::find(names_, lower_case(name), lower_case); twin != names_.end())
      entry.reject(R"("{}" and "{}" differ only in case, so some disks would take their files for one)",
                   *twin, name);
    names_.push_back(name);
  }
}

bool SpeciesNames::splits(const Setting* value) const {
  if (names_.empty() || !value || !value->is(Setting::Type::table)) return false;
  const Names keys = value->keys();
  const auto is_species = [&](const std::string& key) { return is_among(names_, key); };
  if (keys.empty() || (std::ranges::any_of(keys, is_inner_key) && std::ranges::none_of(keys, is_species)))
    return false;
  value->allow_keys(names_);
  return true;
}

const Setting* SpeciesNames::pick(const Setting* value, std::size_t species) const {
  return splits(value) ? value->find(names_[species]) : value;
}

Setting SpeciesNames::project(const Setting& table, std::size_t species) const {
  Setting projected = table;
  for (const char* key : keys_by_species) projected.replace(key, pick(table.find(key), species));
  return projected;
}

}  // namespace pdeid::io
