#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

namespace pdeid {

/// Functions are only ever called from the thread that called the library.
struct Function {
  std::function<double(double t, double x, double y, double z)> evaluate;
  bool depends_on_time = false;
};

/// `robin` is ∂u/∂n + transfer u = value.
enum class Boundary { dirichlet, neumann, periodic, robin };

/// With `node` the boundary lies on the outer samples, with `cell` half a spacing beyond them.
enum class Centering { node, cell };

/// With `radial` x is the distance from the axis of a disc or cylinder, and with `spherical` from a point.
enum class Symmetry { none, radial, spherical };

using FaceValue = std::variant<double, Function>;

struct Face {
  Boundary kind = Boundary::neumann;
  /// The value of u, or its outward derivative, or Robin's right-hand side. Left out: values of u are
  /// unknowns, and the others are zero.
  std::optional<FaceValue> value;
  /// Of a Robin face, in inverse units of length. Not negative.
  double transfer = 0;
  /// In a system, a value for each species in place of `value`.
  std::vector<FaceValue> species_values;

  /// Null where it is left out.
  [[nodiscard]] const FaceValue* value_of(std::size_t species) const {
    return species_values.empty() ? (value ? &*value : nullptr) : &species_values.at(species);
  }
};

/// Evenly spaced samples. A periodic axis does not repeat its end point.
struct Axis {
  std::size_t size = 0;
  double first = 0;
  double last = 1;
  Face low;
  Face high;
  Centering centering = Centering::node;
  /// For x alone.
  Symmetry symmetry = Symmetry::none;

  /// Where the low boundary lies, in spacings from zero.
  [[nodiscard]] double inner_radius() const {
    return first / (last - first) * static_cast<double>(size - 1) - (centering == Centering::cell ? 0.5 : 0);
  }
  /// Then there is no low face, and `low` must stay at zero flux. Positions may be rounded.
  [[nodiscard]] bool starts_at_centre() const {
    return symmetry != Symmetry::none && std::abs(inner_radius()) < 0.01;
  }
};

}  // namespace pdeid
