#pragma once

#include <array>
#include <vector>

#include "model/operator.hpp"

namespace pdeid {

/// A node with an equation, and a neighbour along each axis, as places among the values that are read.
struct Probe {
  Index at = 0;
  std::array<Index, 3> neighbour{};
};

/// The values of a vector's slices at the probes.
struct Readings {
  Index size = 0;
  Values values;

  [[nodiscard]] const double* slice(int index) const { return &values[index * size]; }
};

/// Some nodes of the domain, or all of a small one, whose values the back end picks out.
class Probes {
 public:
  explicit Probes(const Operator& op);

  [[nodiscard]] const std::vector<Probe>& all() const { return probes_; }
  /// Of the first slices. It overwrites the operator's scratch vector.
  [[nodiscard]] Readings read(Field vector, int slices) const;

 private:
  const Operator& op_;
  std::vector<Probe> probes_;
  std::optional<StoredMap> picker_;
};

}  // namespace pdeid
