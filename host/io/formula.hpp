#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "pdeid/problem.hpp"

namespace pdeid::io {

/// A formula in those of t, x, y and z that `variables` lists, such as "tx".
Function parse_field_formula(const std::string& text, std::string_view variables);

/// A formula in u.
std::function<double(double u)> parse_law_formula(const std::string& text);

}  // namespace pdeid::io
