#pragma once

#include <cstddef>
#include <vector>

namespace pdeid::io {

/// How a file stores a number.
struct NumberType {
  enum class Kind { signed_integer, unsigned_integer, floating };
  Kind kind = Kind::floating;
  std::size_t bytes = 8;
  bool swapped = false;
};

/// Converts `count` stored numbers. Refuses a type that it does not know.
void decode(const void* stored, NumberType type, std::size_t count, double* values);

/// Takes (real, imaginary) pairs. Refuses them if the imaginary parts are more than rounding.
std::vector<double> real_parts(const std::vector<double>& pairs);

}  // namespace pdeid::io
