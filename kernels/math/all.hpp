#pragma once

#include "kernels/math/adjoint.hpp"
#include "kernels/math/compare.hpp"
#include "kernels/math/joint_law.hpp"
#include "kernels/math/network.hpp"
#include "kernels/math/penalties.hpp"
#include "kernels/math/residual.hpp"
#include "kernels/math/riesz.hpp"
#include "kernels/math/steer.hpp"
#include "kernels/math/transport.hpp"
#include "kernels/math/update.hpp"
#include "kernels/math/vector.hpp"

namespace pdeid::kernels {

/// A stage that is a small number of independent items, each done by `run_item`.
template <class Stage>
concept Itemised = requires(const Stage& stage) { item_count(stage); };

}  // namespace pdeid::kernels
