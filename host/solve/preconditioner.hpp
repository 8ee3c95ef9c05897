#pragma once

#include <optional>

#include "solve/field_response.hpp"
#include "solve/free_ends.hpp"
#include "solve/survey.hpp"

namespace pdeid {

/// The inverse of the Gauss-Newton matrix in the state and the fields, for a problem whose rates and weights
/// are their means over space.
class Preconditioner {
 public:
  Preconditioner(const Iterate& iterate, Regulariser& regulariser);

  /// It overwrites the operator's vectors.
  void fit(const Survey& survey, const FieldPenalties& penalties);
  /// It overwrites the operator's residuals.
  void apply(Field in, Field out) const;
  /// Whether the diffusions are as near to those of the operator's metrics as it needs them.
  [[nodiscard]] bool holds() const;
  /// How many of the vectors that are spare it holds.
  [[nodiscard]] Index vectors() const;

 private:
  const Iterate& iterate_;
  Operator& op_;
  Regulariser& regulariser_;
  std::optional<FieldResponse> response_;
  std::optional<FreeEnds> ends_;
};

}  // namespace pdeid
