#include "io/problem/terms.hpp"

#include <algorithm>
#include <cmath>

#include "io/formula.hpp"

namespace pdeid::io {
namespace {

using Type = Setting::Type;

Unknown read_limits(const Setting& setting, const std::vector<std::string>& keys) {
  setting.allow_keys(keys);
  Unknown unknown;
  setting.read("lower", unknown.lower);
  setting.read("upper", unknown.upper);
  setting.read("start", unknown.start);
  if (unknown.lower >= unknown.upper) setting.reject("the lower bound must lie below the upper");
  return unknown;
}

Constant read_constant(const Setting& setting, const std::vector<std::string>& keys) {
  if (setting.is("unknown")) return Unknown{};
  if (setting.is(Type::table)) return read_limits(setting, keys);
  if (!setting.is(Type::number)) setting.reject("expected a number or \"unknown\"");
  return setting.number();
}

std::string formula_text(const Setting& setting) {
  return setting.is(Type::number) ? fmt::format("{}", setting.number()) : setting.text();
}

LawFormula read_formula(const Setting& setting, const Names& inputs, const Names& constants,
                        const std::vector<double>& alpha = {}) {
  const std::string text = formula_text(setting);
  return setting.blame([&] { return parse_law(text, inputs, constants, alpha); });
}

KnownFactor read_function_of_t(const Setting& setting) {
  return [g = read_formula(setting, {"t"}, {}).evaluate](double t) { return g({&t, 1}, {}); };
}

/// A species that is left out has an empty formula.
void set_formulas(KnownLaw& law, std::vector<LawFormula> formulas, bool joint) {
  using Values = std::span<const double>;
  if (!joint) {
    law.evaluate = [f = formulas.front().evaluate](double u, Values constants) {
      return f({&u, 1}, constants);
    };
    return;
  }
  law.evaluate_joint = [formulas = std::move(formulas)](Values inputs, Values constants,
                                                        std::span<double> f) {
    for (std::size_t s = 0; s < formulas.size(); ++s)
      f[s] = formulas[s].evaluate ? formulas[s].evaluate(inputs, constants) : 0;
  };
}

}  // namespace

Unknown read_bounds(const Setting& setting) {
  return read_limits(setting, {"lower", "upper"});
}

Diffusion read_diffusion(const Setting& setting) {
  if (setting.is(Type::number) && setting.number() < 0) setting.reject("the diffusion must not be negative");
  return read_constant(setting, {"lower", "upper"});
}

Coefficient read_coefficient(const Setting& setting, bool may_vary_in_time, const FieldSource& source) {
  if (setting.is("unknown")) return Unknown{};
  if (setting.is(Type::table)) return read_bounds(setting);
  if (setting.is(Type::number)) return setting.number();
  if (!setting.is(Type::text)) setting.reject("expected a number, a formula, an array's file or \"unknown\"");
  const std::string& text = setting.text();
  return setting.blame([&]() -> Coefficient {
    const auto& [layout, domain, arrays] = source;
    if (!arrays.is_reference(text))
      return parse_field_formula(text, layout.letters().substr(may_vary_in_time ? 0 : 1));
    Array stored = arrays.read(text);
    const bool with_time = may_vary_in_time && squeezed(stored.shape).size() == layout.axes.size();
    Array array = fill_outside(layout.to_library(std::move(stored), with_time), domain);
    if (!std::ranges::all_of(array.values, [](double value) { return std::isfinite(value); }))
      reject("{} has missing or infinite values", text);
    return array;
  });
}

std::vector<Constant> read_constants(const Setting& setting) {
  std::vector<Constant> alpha;
  for (const Setting& entry : setting.entries())
    alpha.push_back(read_constant(entry, {"start", "lower", "upper"}));
  return alpha;
}

std::function<double(double u)> read_function_of_u(const Setting& setting) {
  const std::string text = formula_text(setting);
  return setting.blame([&] { return parse_law_formula(text); });
}

JointLaw read_laws(const Setting& setting, const SpeciesNames& species, const Names& inputs,
                   const std::vector<double>& alpha) {
  std::vector<LawFormula> formulas;
  for (std::size_t s = 0; s < species.count(); ++s) {
    const Setting* own = species.pick(&setting, s);
    if (!own) setting.reject("the formula of {} is missing", species.names()[s]);
    formulas.push_back(read_formula(*own, inputs, {}, alpha));
  }
  return joined(std::move(formulas));
}

void read_transport(const Setting& table, const FieldSource& fields, Model& model) {
  const std::size_t dimensions = fields.layout.axes.size() - 1;
  if (const Setting* field = table.find("diffusion_field"))
    model.diffusion_field = read_coefficient(*field, false, fields);
  if (const Setting* factor = table.find("diffusion_factor"))
    model.diffusion_factor = factor->is("unknown") ? Factor(Unknown{}) : read_function_of_u(*factor);
  if (const Setting* factor = table.find("time_factor"))
    model.time_factor = factor->is("unknown") ? Factor(Unknown{}) : read_function_of_t(*factor);
  if (const Setting* velocity = table.find("velocity"))
    model.velocity =
        velocity->is("unknown") ? std::vector<Constant>(dimensions, Unknown{}) : read_constants(*velocity);
}

std::optional<KnownLaw> read_known_law(const Setting& table, const SpeciesNames& species,
                                       const Problem& problem) {
  const Setting* reaction = table.find("reaction");
  const auto known = [&](std::size_t s) {
    const Setting* own = species.pick(reaction, s);
    return own && !own->is("unknown") ? own : nullptr;
  };
  KnownLaw law;
  for (std::size_t s = 0; s < species.count(); ++s)
    if (!known(s)) law.left_out.push_back(s);
  if (law.left_out.size() == species.count()) {
    for (const char* key : {"constants", "correction"})
      if (const Setting* stray = table.find(key)) stray->reject("this needs a formula in \"reaction\"");
    return {};
  }
  if (const Setting* constants = table.find("constants")) {
    law.names = constants->keys();
    for (const std::string& name : law.names)
      law.constants.push_back(read_constant(*constants->find(name), {"start", "lower", "upper"}));
  }
  table.read("correction", law.corrected);
  std::vector<LawFormula> formulas(species.count());
  for (std::size_t s = 0; s < species.count(); ++s)
    if (const Setting* own = known(s)) formulas[s] = read_formula(*own, law_inputs(problem), law.names);
  for (const std::string& name : law.names)
    if (std::ranges::none_of(formulas,
                             [&](const LawFormula& formula) { return formula.uses && formula.uses(name); }))
      reaction->reject("the law does not use the constant {}", name);
  set_formulas(law, std::move(formulas), problem.has_joint_law());
  return law;
}

}  // namespace pdeid::io
