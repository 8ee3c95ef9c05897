#pragma once

// The fitted law as the result shows it.

#include "solve/outcome.hpp"

namespace pdeid {

/// The whole law, known form and gauge included: the outcome's hidden layers, and an output layer for each
/// species of one term of α after another.
class WholeLaw {
 public:
  /// `gain` has a line for each species. The iterate and the outcome must outlive it.
  WholeLaw(const Iterate& iterate, const Outcome& outcome, const Matrix& gain);

  [[nodiscard]] Network network() const;
  /// A column for each table.
  [[nodiscard]] Matrix at(const Matrix& points) const;
  /// The law of the experiment whose tables start at `first_table`, with its band. Where α is unknown, the
  /// band counts the error of α too.
  [[nodiscard]] Reaction tabulate(const Survey& survey, int first_table) const;
  /// How far the network is from a joint known form where the state lies, as a share of that form's size.
  [[nodiscard]] double error_of_known(const Survey& survey) const;

 private:
  const Iterate& iterate_;
  const Outcome& outcome_;
  Matrix outputs_;
};

/// Where the band is narrow against the rates in the data. Without a band, or for a joint law, where the
/// state spends its time.
Interval constrained_range(const Reaction& reaction, const Iterate& iterate, const Survey& survey);

}  // namespace pdeid
