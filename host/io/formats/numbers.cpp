#include "io/formats/numbers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "io/errors.hpp"

namespace pdeid::io {
namespace {

/// Loose enough for what a spectral solver in single precision leaves behind.
constexpr double imaginary_tolerance = 1e-4;

struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    const double sign = bits >> 15 ? -1 : 1;
    if (exponent == 31) return fraction ? std::nan("") : sign * std::numeric_limits<double>::infinity();
    return sign * std::ldexp(exponent ? fraction + 1024 : 2 * fraction, exponent - 25);
  }
};

/// Converts with whichever of the types has the stored size, and says whether one has.
template <class Stored, class... Others>
bool decode_as(const char* stored, NumberType type, std::size_t count, double* values) {
  if (type.bytes != sizeof(Stored)) {
    if constexpr (sizeof...(Others) > 0) return decode_as<Others...>(stored, type, count, values);
    return false;
  }
  for (std::size_t i = 0; i < count; ++i) {
    std::array<char, sizeof(Stored)> bytes{};
    std::memcpy(bytes.data(), stored + i * sizeof(Stored), sizeof(Stored));
    if (type.swapped) std::ranges::reverse(bytes);
    values[i] = static_cast<double>(std::bit_cast<Stored>(bytes));
  }
  return true;
}

}  // namespace

void decode(const void* stored, NumberType type, std::size_t count, double* values) {
  constexpr std::array by_kind{decode_as<std::int8_t, std::int16_t, std::int32_t, std::int64_t>,
                               decode_as<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>,
                               decode_as<Half, float, double, long double>};
  if (!by_kind.at(static_cast<std::size_t>(type.kind))(static_cast<const char*>(stored), type, count, values))
    reject("numbers of {} bytes cannot be read", type.bytes);
}

std::vector<double> real_parts(const std::vector<double>& pairs) {
  std::vector<double> values(pairs.size() / 2);
  double real = 0;
  double imaginary = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = pairs[2 * i];
    real = std::fmax(real, std::abs(pairs[2 * i]));
    imaginary = std::fmax(imaginary, std::abs(pairs[2 * i + 1]));
  }
  if (imaginary > imaginary_tolerance * real)
    reject(
        "the array is complex, with imaginary parts up to {:.3g} beside real parts up to {:.3g}; "
        "save the part that you mean",
        imaginary, real);
  return values;
}

}  // namespace pdeid::io
