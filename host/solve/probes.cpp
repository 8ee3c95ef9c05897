#include "solve/probes.hpp"

#include "kernels/math/vector.hpp"
#include "model/require.hpp"

namespace pdeid {

Probes::Probes(const Operator& op) : op_(op) {
  constexpr Index kEnough = 2048;
  const Grid& grid = op.grid();
  const auto rarity = static_cast<std::uint64_t>(grid.nodes() / kEnough + 1);
  std::vector<Index> offsets;
  grid.for_each_node([&](const Node& node, Index offset) {
    if (kernels::scramble(offset) % rarity != 0 || op.space().quadrature[offset] == 0 ||
        !grid.is_inside(offset))
      return;
    Probe& probe = probes_.emplace_back(Probe{.at = offsets.emplace_back(offset)});
    for (int a = 0; a < grid.dimensions(); ++a) {
      const Index next = offset + grid.shape().stride(a) * (node[a] > 0 ? -1 : 1);
      probe.neighbour[a] = offsets.emplace_back(grid.is_inside(next) ? next : offset);
    }
  });
  require(!probes_.empty(), "the domain has no node off the Dirichlet faces, so there is no equation to fit");
  std::ranges::sort(offsets);
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  const auto locate = [&](Index& offset) {
    offset = std::ranges::lower_bound(offsets, offset) - offsets.begin();
  };
  for (Probe& probe : probes_) {
    locate(probe.at);
    std::ranges::for_each(probe.neighbour, locate);
  }
  picker_.emplace(op.backend(), selection(offsets, op.points()));
}

Readings Probes::read(Field vector, int slices) const {
  op_.backend().run(picker_->product(slices, vector, op_.scratch()));
  return {picker_->rows(), op_.scratch().read(0, Index{slices} * picker_->rows())};
}

}  // namespace pdeid
