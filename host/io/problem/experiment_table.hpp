#pragma once

#include <vector>

#include "io/problem/problem_file.hpp"
#include "io/problem/samples.hpp"
#include "io/problem/species.hpp"

namespace pdeid::io {

/// One [[experiment]], which gives the problem an entry for each species.
class ExperimentTable {
 public:
  ExperimentTable(const Setting& table, const SpeciesNames& species, Purpose purpose);

  /// The table as it is for the first species that is observed.
  [[nodiscard]] const Setting& leading() const { return entries_[leading_]; }

  /// For each species. One that is not observed takes its times and its layout from the leading one.
  [[nodiscard]] std::vector<Samples> samples(const GridTable& grid, ArraySource& arrays,
                                             Domain& domain) const;

  /// Takes the data out of `samples`.
  [[nodiscard]] Experiment entry(std::size_t species, const Setting& model, Samples& samples,
                                 ArraySource& arrays, const Domain& domain) const;

 private:
  /// Where no species has data, as in a simulation, all count as observed.
  [[nodiscard]] bool is_observed(std::size_t species) const;

  const SpeciesNames* species_;
  std::vector<Setting> entries_;
  std::size_t leading_ = 0;
};

}  // namespace pdeid::io
