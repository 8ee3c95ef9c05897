#pragma once

#include <vector>

#include "kernels/cpu/march.hpp"
#include "kernels/math/network.hpp"

namespace pdeid::kernels::cpu {

template <class Real>
void evaluate_network(Crew& crew, const VectorCode<Real>& code, const EvaluateNetwork& stage) {
  const Index tile_points = Index{kNetworkPacks} * code.lanes;
  const Index parameters = stage.layout.parameters;
  const Index lines = scratch_rows(stage.layout) * tile_points * sizeof(Real) / sizeof(CacheLine);
  const int threads = crew.slots_for(stage.count * stage.layout.units);
  const std::vector<Real> weights(stage.parameters, stage.parameters + parameters);
  std::vector<CacheLine> scratch(threads * lines);
  std::vector<double> gradients(stage.gradient != nullptr ? threads * parameters : 0);

  crew.run(threads, (stage.count + tile_points - 1) / tile_points, [&](int thread, Index tile) {
    code.network(stage, {.weights = weights.data(),
                         .scratch = scratch.data() + thread * lines,
                         .gradient = gradients.empty() ? nullptr : gradients.data() + thread * parameters,
                         .first = tile * tile_points});
  });
  if (stage.gradient != nullptr) add_rows(gradients, parameters, stage.gradient);
}

}  // namespace pdeid::kernels::cpu
