#include "solve/counts.hpp"

namespace pdeid {

void weigh_counts(Iterate& iterate) {
  const Equation& equation = iterate.equation();
  for (int m = 0; m < equation.trial_count(); ++m) {
    Samples& samples = iterate.samples[m];
    if (!samples.exposures) continue;
    double typical = 0;
    for (const double value : samples.data.values)
      typical += std::isnan(value) ? 0 : value + equation.shift(m);
    typical /= static_cast<double>(samples.count);

    samples.given_weights = iterate.frames(iterate.unknowns(), m).values;
    for (std::size_t i = 0; i < samples.given_weights.size(); ++i) {
      const double mean = std::max(samples.given_weights[i] + equation.shift(m), kCountFloor * typical);
      samples.given_weights[i] = (samples.exposures->empty() ? 1 : (*samples.exposures)[i]) * typical / mean;
    }
    samples.weights = samples.given_weights;
    samples.sum_weights();
    if (samples.given_noise) continue;
    const double unit = *equation.problem().experiments[m].count_unit / equation.trials()[m].data_unit;
    samples.given_noise = samples.noise = std::sqrt(typical * unit / equation.scaling(m).range);
  }
}

}  // namespace pdeid
