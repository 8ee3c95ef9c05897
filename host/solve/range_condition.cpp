#include "solve/range_condition.hpp"

#include <fmt/format.h>

namespace pdeid {
namespace {

Interval observed_range(const Iterate& iterate, int m, const Array& states) {
  const Movie& data = iterate.samples[m].data;
  if (!iterate.equation().is_observed(m) && iterate.samples[m].count == data.size())
    return span_of(states.values);
  const Index nodes = iterate.op().grid().frame_size();
  Interval range = kEmptySpan;
  for (int n = 0; n < data.frames(); ++n) {
    Vector seen(data.frame_size());
    std::ranges::transform(data.frame(n), seen.begin(),
                           [](double value) { return std::isnan(value) ? 0 : 1; });
    if (iterate.equation().is_observed(m))
      seen = iterate.equation().trials()[m].observer->transposed(seen).cwiseAbs();
    const double enough = 0.1 * seen.maxCoeff();
    for (Index i = 0; i < nodes; ++i) {
      if (seen(i) > enough) include(range, states.values[n * nodes + i]);
    }
  }
  return range;
}

}  // namespace

void check_range_condition(const Iterate& iterate, const Interval& all, Result& result) {
  constexpr double kSlack = 0.05;
  Interval& seen = result.summary.observed_range = kEmptySpan;
  for (int m = 0; m < iterate.equation().trial_count(); m += iterate.equation().species())
    include(seen, observed_range(iterate, m, result.experiments[m].state));
  if (seen.lower > seen.upper) {
    seen = {all.lower, all.lower};
    // The first species of a system need not be observed at all.
    if (iterate.equation().species() > 1) return;
  }
  if (std::max(seen.lower - all.lower, all.upper - seen.upper) <= kSlack * (all.upper - all.lower)) return;
  result.summary.warnings.push_back(
      fmt::format("The range condition fails: the state runs from {:.4g} to {:.4g}, but is observed only "
                  "from {:.4g} to {:.4g}. "
                  "Beyond that, the data bear on the law only through the equation.",
                  all.lower, all.upper, seen.lower, seen.upper));
}

}  // namespace pdeid
