#include "io/problem/model_table.hpp"

#include "io/problem/terms.hpp"

namespace pdeid::io {
namespace {

template <class Scope>
void read_own_terms(const Setting& table, const FieldSource& fields, Scope& scope) {
  read_terms(table, fields, scope);
  if (const Setting* state = table.find("state")) scope.state = read_bounds(*state);
}

/// A list of rows with a number for each species, or one such row.
std::vector<std::vector<double>> read_rows(const Setting* setting, const SpeciesNames& species) {
  if (!setting) return {};
  if (species.names().empty()) setting->reject(R"(this needs a system: list its "species")");
  const bool nested = !setting->list().empty() && setting->list().front().is(Setting::Type::list);
  std::vector<std::vector<double>> rows;
  for (const Setting& row : nested ? setting->entries() : std::span(setting, 1)) {
    if (row.list().size() != species.count())
      row.reject("expected a number for each of the {} species", species.count());
    rows.emplace_back();
    for (const Setting& entry : row.list()) rows.back().push_back(entry.number());
  }
  return rows;
}

std::vector<Pin> read_pins(const Setting& list) {
  std::vector<Pin> pins;
  for (const Setting& pin : list.list()) {
    pin.allow_keys({"u", "f"});
    const char* advice = "write a pin as { u = 0, f = 0 }";
    pins.push_back({pin.require("u", advice).number(), pin.require("f", advice).number()});
  }
  return pins;
}

}  // namespace

void read_model(const Setting& table, const SpeciesNames& species, ArraySource& arrays, ProblemFile& file) {
  Model& model = file.problem.model;
  const auto fields = [&](std::size_t s) {
    return FieldSource{file.layouts[s], file.problem.domain, arrays};
  };
  if (species.names().empty()) read_own_terms(table, fields(0), model);
  for (std::size_t s = 0; s < species.names().size(); ++s)
    read_own_terms(species.project(table, s), fields(s),
                   model.species.emplace_back(Species{.name = species.names()[s]}));
  table.read("gradient", model.gradient);
  table.read("positive", model.positive);
  model.stoichiometry = read_rows(table.find("stoichiometry"), species);
  model.conserved = read_rows(table.find("conserved"), species);
  if (const Setting* sink = table.find("known_sink")) model.known_sink = read_function_of_u(*sink);
  model.known_law = read_known_law(table, species, file.problem);
  read_transport(table, fields(0), model);
  table.read("time_factor_on", model.timed);
  if (const Setting* on = table.find("time_factor_on"); on && !model.time_factor)
    on->reject("there is no \"time_factor\"");
  if (const Setting* pins = table.find("pins")) model.pins = read_pins(*pins);
}

}  // namespace pdeid::io
