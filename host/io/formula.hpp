#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "pdeid/pdeid.hpp"

namespace pdeid::io {

/// A formula in a run of t, x, y and z, such as "tx" or "xy".
Function parse_field_formula(const std::string& text, std::string_view variables);

/// A formula in u.
std::function<double(double u)> parse_law_formula(const std::string& text);

/// The f of one species.
struct LawFormula {
  std::function<double(std::span<const double> inputs, std::span<const double> constants)> evaluate;
  std::function<bool(const std::string& name)> uses;
};

/// A formula in inputs and constants of these names, whose values come with each call. It may name the
/// entries of `alpha` as alpha_0, alpha_1, ..., and an only one as alpha.
LawFormula parse_law(const std::string& text, const std::vector<std::string>& inputs,
                     const std::vector<std::string>& constants, const std::vector<double>& alpha = {});

/// From a formula without constants for each species.
JointLaw joined(std::vector<LawFormula> formulas);

/// Such as "sin".
bool names_a_function(const std::string& name);

}  // namespace pdeid::io
