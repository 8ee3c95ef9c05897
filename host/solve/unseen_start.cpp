#include "solve/unseen_start.hpp"

namespace pdeid {
namespace {

constexpr int kFewestLocalSteps = 64;
/// In the logarithm.
constexpr double kMostGrowth = 10;

std::vector<int> unseen_species(const Equation& raw, int first) {
  const Problem& problem = raw.problem();
  std::vector<int> unseen;
  for (int s = 0; s < raw.species(); ++s) {
    bool seen = !has_known_form(problem.model, s);
    for (int m = first; m < first + raw.species(); ++m)
      seen = seen || (!problem.experiments[m].data.empty() && raw.trials()[m].seen[s] != 0);
    if (!seen) unseen.push_back(s);
  }
  return unseen;
}

/// One node's inputs under the exponential Euler method, which is stable however fast a species decays.
class NodeStepper {
 public:
  explicit NodeStepper(const Equation& raw)
      : inputs(raw.input_count(), 0.0),
        law_(*raw.problem().model.known_law),
        constants_(raw.law_constants(raw.first_constants())),
        rates_(raw.species()) {}

  /// Returns by how much small changes of the species have grown, in the logarithm.
  double advance(int species, double step) {
    const double value = inputs[species];
    const double move = step * rate(species);
    if (move == 0) return 0;
    constexpr double kNudge = 1e-3;
    inputs[species] = value + kNudge * move;
    const double growth = (step * rate(species) / move - 1) / kNudge;
    inputs[species] = value + move * (growth != 0 ? std::expm1(growth) / growth : 1);
    return growth;
  }

  Values inputs;

 private:
  double rate(int species) {
    law_.evaluate_joint(inputs, constants_, rates_);
    return rates_[species];
  }

  const KnownLaw& law_;
  Values constants_;
  Values rates_;
};

}  // namespace

void follow_known_law(const Equation& raw, int first, std::span<Movie> starts) {
  if (!raw.problem().model.known_law) return;
  const std::vector<int> unseen = unseen_species(raw, first);
  if (unseen.empty()) return;
  const Values& times = raw.trials()[first].times;
  const Index nodes = starts[0].frame_size();
  const int steps = kFewestLocalSteps / starts[0].frames() + 1;
  std::vector<Movie> moved;
  for (const int s : unseen) moved.push_back(starts[s]);
  NodeStepper node(raw);
  for (Index i = 0; i < nodes; ++i) {
    double growth = 0;
    for (const int s : unseen) node.inputs[s] = starts[s].values[i];
    for (Index k = 0; k < steps * (std::ssize(times) - 1); ++k) {
      const Index frame = k / steps;
      const Index at = frame * nodes + i;
      for (int s = 0; s < raw.species(); ++s) {
        if (std::ranges::count(unseen, s) > 0) continue;
        node.inputs[s] = std::lerp(starts[s].values[at], starts[s].values[at + nodes],
                                   (static_cast<double>(k % steps) + 0.5) / steps);
      }
      for (std::size_t j = 0; j < unseen.size(); ++j) {
        growth = std::max(growth + node.advance(unseen[j], (times[frame + 1] - times[frame]) / steps), 0.0);
        if (!(growth < kMostGrowth) || !std::isfinite(node.inputs[unseen[j]])) return;
        moved[j].values[at + nodes] = node.inputs[unseen[j]];
      }
    }
  }
  for (std::size_t j = 0; j < unseen.size(); ++j) starts[unseen[j]] = std::move(moved[j]);
}

}  // namespace pdeid
