// A diffusion that depends on u, a factor in time and advection.

#include <numbers>

#include "tests/model/rig.hpp"

namespace pdeid::test {
namespace {

using std::numbers::pi;

Problem with_everything(const Box& box) {
  Problem problem = problem_in(box);
  problem.model.velocity.assign(problem.axes.size(), Unknown{});
  if (box.variant % 4 != 3) problem.model.time_factor = Unknown{};
  if (box.variant % 5 != 4) problem.model.diffusion_factor = Unknown{};
  problem.model.timed = static_cast<Timed>(box.variant % 3);
  return problem;
}

/// Under the law h - f = u².
template <class State>
Values residual_of(Rig& rig, State state) {
  Variables at = rig.at_state([&](int /*trial*/, double t, const Position& x) { return state(t, x[0]); });
  at.knots = to_values(rig.knots.cwiseAbs2());
  return rig.residual(at);
}

using TransportTerms = OnBackend;
PDEID_TEST_ON(TransportTerms, "cpu", "avx2", "cuda");

TEST_P(TransportTerms, LinearisationAndAdjointAgreeWithDifferences) {
  const auto backend = open(Width::float64);
  for (const Box& box : some_boxes()) {
    Rig rig(*backend, with_everything(box), {.order = box.order});
    expect_linearisation_and_adjoint(rig, box.name());
  }
}

/// u = 1/2 + (1 + t) cos(2πx) / 5, with the diffusion 0.3 g (1 + u²), the velocity 0.7 and g = 1 + t.
double largest_error(Backend& backend, Boundary boundary, int size) {
  const bool periodic = boundary == Boundary::periodic;
  const Face face = boundary == Boundary::dirichlet ? Face{boundary, 0.0} : Face{boundary};
  Rig rig(backend, {.axes = {{static_cast<std::size_t>(size), 0, periodic ? 1 - 1.0 / size : 1, face, face}},
                    .model = {.diffusion = 0.3,
                              .diffusion_factor = [](double u) { return 1 + u * u; },
                              .time_factor = [](double t) { return 1 + t; },
                              .velocity = {0.7}},
                    .experiments = {{.times = {0, 1}}}});
  const auto state = [](double t, double x) { return 0.5 + (1 + t) * std::cos(2 * pi * x) / 5; };
  const auto rate = [&](double t, double x) {
    const double u = state(t, x);
    const double slope = -2 * pi * (1 + t) * std::sin(2 * pi * x) / 5;
    const double diffusion = 0.3 * (2 * u * slope * slope - (1 + u * u) * 4 * pi * pi * (u - 0.5));
    return (1 + t) * (u * u - diffusion) + 0.7 * slope;
  };
  const Values got = residual_of(rig, state);
  double largest = 0;
  rig.op.grid().for_each_node([&](const Node& node, Index offset) {
    const double x = rig.op.grid().position(node)[0];
    const double wanted = state(1, x) - state(0, x) + (rate(0, x) + rate(1, x)) / 2;
    // The closures are one order lower at the nodes next to a face, which costs the solution nothing.
    if (periodic || (x > 0.2 && x < 0.8))
      largest = std::max(largest, std::abs(got[rig.op.points() + offset] - wanted));
  });
  return largest;
}

TEST_P(TransportTerms, KeepTheOrderInSpace) {
  const auto backend = open(Width::float64);
  for (const auto& [boundary, order] :
       {std::pair{Boundary::periodic, 6}, {Boundary::neumann, 4}, {Boundary::dirichlet, 4}}) {
    const int extra = boundary == Boundary::periodic ? 0 : 1;
    const double ratio =
        largest_error(*backend, boundary, 24 + extra) / largest_error(*backend, boundary, 48 + extra);
    EXPECT_NEAR(std::log2(ratio), order, 0.35);
  }
}

TEST_P(TransportTerms, OneSidedSlopesAreExactOnQuartics) {
  const auto backend = open(Width::float64);
  Rig rig(*backend, {.axes = {{.size = 31}},
                     .model = {.diffusion = 0.0, .velocity = {1.0}},
                     .experiments = {{.times = {0, 1}}}});
  const Values got = residual_of(rig, [](double /*t*/, double x) { return std::pow(x, 4); });
  for (int i = 0; i < 31; ++i)
    EXPECT_NEAR(got[rig.op.points() + i], 4 * std::pow(i / 30.0, 3) + std::pow(i / 30.0, 8), 1e-10) << i;
}

}  // namespace
}  // namespace pdeid::test
