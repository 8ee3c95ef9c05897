#include <algorithm>

#include "truth.hpp"

namespace pdeid::test {
namespace {

class Uncertainty : public OnDevice {
 protected:
  /// The noise of each sample keeps this share of its neighbour's, `stride` samples back.
  static void expect_coverage(double memory, std::size_t stride) {
    constexpr int kDraws = 60;
    const Truth truth({.law = [](double u) { return std::sin(4 * u); }});
    double band = 0;
    double interval = 0;
    for (int seed = 0; seed < kDraws; ++seed) {
      Problem problem = truth.observed(0);
      std::vector<double>& values = problem.experiments[0].data[0].values;
      std::vector<double> noise;
      Noise draw(seed);
      for (std::size_t i = 0; i < values.size(); ++i) {
        noise.push_back(i < stride ? draw()
                                   : memory * noise[i - stride] + std::sqrt(1 - memory * memory) * draw());
        values[i] += 0.01 * noise[i];
      }
      const Result result = fit(problem, defaults());
      const Reaction& table = result.reaction;
      for (const double u : truth.probes()) {
        const auto row = std::ranges::lower_bound(table.u, u) - table.u.begin();
        const double law = truth.recipe.law(table.u.at(row));
        band += table.lower.at(row) <= law && law <= table.upper.at(row) ? 0.01 / kDraws : 0;
      }
      const Interval found = result.shared.diffusion_interval.value();
      interval +=
          found.lower <= truth.recipe.diffusion && truth.recipe.diffusion <= found.upper ? 1.0 / kDraws : 0;
      // Intervals that cover by being wide would be no use.
      EXPECT_LT(found.upper - found.lower, 0.5 * truth.recipe.diffusion);
    }
    EXPECT_GE(band, 0.88);
    EXPECT_LE(band, 0.99);
    EXPECT_GE(interval, 0.88);
  }
};
PDEID_ON_EACH_DEVICE(Uncertainty);

TEST_P(Uncertainty, CoversTheTruthUnderWhiteNoise) {
  expect_coverage(0, 1);
}

TEST_P(Uncertainty, CoversTheTruthUnderNoiseCorrelatedInSpace) {
  expect_coverage(0.7, 1);
}

TEST_P(Uncertainty, CoversTheTruthUnderNoiseCorrelatedInTime) {
  expect_coverage(0.5, 96);
}

}  // namespace
}  // namespace pdeid::test
