#include "io/formula.hpp"

#include <fmt/format.h>
#include <muParser.h>

#include <algorithm>
#include <array>
#include <memory>
#include <numbers>

#include "io/errors.hpp"
#include "io/text.hpp"

namespace pdeid::io {
namespace {

/// muparser would take "x = 0" as an assignment, where the user meant a comparison.
bool assigns(std::string text) {
  for (const auto* comparison : {"==", "<=", ">=", "!="}) text = replace_all(text, comparison, "");
  return text.find('=') != std::string::npos;
}

/// Held by pointer, since the parser keeps the addresses of its arguments.
class ParsedFormula {
 public:
  ParsedFormula(const std::string& text, const std::vector<std::string>& variables,
                const std::vector<double>& alpha = {}, const std::vector<std::string>& constants = {})
      : arguments_(variables.size()) {
    if (assigns(text))
      reject(R"("{}" is not a formula: give only its right side, and compare with ==)", text);
    arguments_.resize(variables.size() + constants.size(), 1.0);
    std::string allowed = fmt::format("{}", fmt::join(variables, ", "));
    try {
      for (std::size_t i = 0; i < alpha.size(); ++i) {
        parser_.DefineConst(fmt::format("alpha_{}", i), alpha[i]);
        allowed += fmt::format(", alpha_{}", i);
      }
      if (alpha.size() == 1) parser_.DefineConst("alpha", alpha.front());
      parser_.DefineConst("pi", std::numbers::pi);
      parser_.DefineConst("e", std::numbers::e);
      double* argument = arguments_.data();
      for (const std::string& name : variables) parser_.DefineVar(name, argument++);
      for (const std::string& name : constants) {
        if (parser_.GetVar().contains(name) || parser_.GetConst().contains(name))
          reject("a constant cannot be named {}", name);
        allowed += ", " + name;
        parser_.DefineVar(name, argument++);
      }
      parser_.SetExpr(replace_all(text, "**", "^"));
      used_ = parser_.GetUsedVar();
      parser_.Eval();
    } catch (const mu::ParserError& error) {
      reject("\"{}\" is not a formula in {}: {}", text, allowed, error.GetMsg());
    }
    if (parser_.GetNumResults() != 1) reject("\"{}\" has a stray comma; write decimals with a point", text);
  }

  [[nodiscard]] bool uses(const std::string& name) const { return used_.contains(name); }

  double at(std::span<const double> variables, std::span<const double> constants = {}) {
    std::ranges::copy(constants, std::ranges::copy(variables, arguments_.begin()).out);
    return parser_.Eval();
  }

 private:
  /// The variables, and then the constants.
  std::vector<double> arguments_;
  mu::Parser parser_;
  mu::varmap_type used_;
};

}  // namespace

Function parse_field_formula(const std::string& text, std::string_view variables) {
  const auto formula = std::make_shared<ParsedFormula>(text, each_letter(variables));
  const std::size_t first = variables.starts_with('t') ? 0 : 1;
  return {[formula, first, count = variables.size()](double t, double x, double y, double z) {
            const std::array point{t, x, y, z};
            return formula->at(std::span(point).subspan(first, count));
          },
          formula->uses("t")};
}

std::function<double(double u)> parse_law_formula(const std::string& text) {
  return [law = parse_law(text, {"u"}, {}).evaluate](double u) { return law({&u, 1}, {}); };
}

LawFormula parse_law(const std::string& text, const std::vector<std::string>& inputs,
                     const std::vector<std::string>& constants, const std::vector<double>& alpha) {
  const auto formula = std::make_shared<ParsedFormula>(text, inputs, alpha, constants);
  return {[formula](std::span<const double> at, std::span<const double> values) {
            return formula->at(at, values);
          },
          [formula](const std::string& name) { return formula->uses(name); }};
}

JointLaw joined(std::vector<LawFormula> formulas) {
  return [formulas = std::move(formulas)](std::span<const double> inputs, std::span<double> f) {
    for (std::size_t s = 0; s < formulas.size(); ++s) f[s] = formulas[s].evaluate(inputs, {});
  };
}

bool names_a_function(const std::string& name) {
  return mu::Parser().GetFunDef().contains(name);
}

}  // namespace pdeid::io
