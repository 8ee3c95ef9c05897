#pragma once

#include <algorithm>
#include <vector>

#include "kernels/cpu/march.hpp"

namespace pdeid::kernels::cpu {

struct TeamOfOne {
  static constexpr int rank = 0;
  static constexpr int size = 1;
  void wait() const {}
};

/// One tile: as many whole groups of packs as fit, and then the rest.
template <class Real>
PDEID_VECTORISED void network_tile(const EvaluateNetwork& stage, const Real* weights,
                                   typename Lanes<Real>::Pack* scratch, double* gradient, Index first,
                                   int packs) {
  using L = Lanes<Real>;
  constexpr int kGroup = 4;
  const int grouped = packs / kGroup * kGroup;
  if (grouped > 0)
    NetworkTile<L, TeamOfOne, kGroup>(stage, {}, weights, scratch, gradient).run(first, grouped);
  if (grouped < packs) {
    NetworkTile<L, TeamOfOne>(stage, {}, weights, scratch, gradient)
        .run(first + grouped * L::kWidth, packs - grouped);
  }
}

template <class Real>
void evaluate_network(Crew& crew, const EvaluateNetwork& stage) {
  using L = Lanes<Real>;
  struct Slot {
    typename L::Pack pack;
  };
  constexpr Index kPacks = 16;
  const Index packs = stage.count / L::kWidth;
  const Index parameters = stage.layout.parameters;
  const Index slots = scratch_rows(stage.layout) * kPacks;
  const int threads = crew.slots_for(stage.count * stage.layout.units);
  const std::vector<Real> weights(stage.parameters, stage.parameters + parameters);
  std::vector<Slot> scratch(threads * slots);
  std::vector<double> gradients(stage.gradient != nullptr ? threads * parameters : 0);

  crew.run(threads, (packs + kPacks - 1) / kPacks, [&](int thread, Index tile) {
    const Index first = tile * kPacks;
    double* gradient = gradients.empty() ? nullptr : gradients.data() + thread * parameters;
    network_tile<Real>(stage, weights.data(), &scratch[thread * slots].pack, gradient, first * L::kWidth,
                       static_cast<int>(std::min(kPacks, packs - first)));
  });
  if (stage.gradient != nullptr) add_rows(gradients, parameters, stage.gradient);
}

}  // namespace pdeid::kernels::cpu
