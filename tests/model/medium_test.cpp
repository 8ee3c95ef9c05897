// Diffusion through a medium b(x), and within an irregular domain.

#include "tests/model/rig.hpp"

namespace pdeid::test {
namespace {

/// value(x, y, z) at the samples, in the order of the data.
template <class Value>
Array on_samples(const Problem& problem, Value value) {
  const Grid grid(problem, {});
  Array array{.shape = grid.frame_shape()};
  grid.for_each_node(
      [&](const Node& node, Index /*offset*/) { array.values.push_back(value(grid.position(node))); });
  return array;
}

enum class Kind { known, unknown, domain, unknown_in_domain };
constexpr std::array kKinds{Kind::known, Kind::unknown, Kind::domain, Kind::unknown_in_domain};

/// The terms that go with it take turns.
Problem with_medium(const Box& box, Kind kind) {
  Problem problem = problem_in(box);
  Model& model = problem.model;
  if (kind == Kind::known)
    model.diffusion_field =
        on_samples(problem, [](const Position& x) { return 2 + std::sin(3 * x[0] + x[1] - x[2]); });
  if (kind == Kind::unknown || kind == Kind::unknown_in_domain) model.diffusion_field = Unknown{};
  if (kind == Kind::domain || kind == Kind::unknown_in_domain) {
    problem.domain = on_samples(problem, [&](const Position& x) {
      return std::hypot(x[0] - problem.axes[0].first - 0.5, x[1] / 2, x[2] / 2) > 0.2 ? 1 : 0;
    });
  } else if (box.variant % 2 == 0) {
    model.velocity.assign(problem.axes.size(), Unknown{});
  }
  if (box.variant % 4 == 1) model.diffusion_factor = [](double u) { return 1 + u * u; };
  if (box.variant % 4 == 2) model.diffusion_factor = Unknown{};
  if (box.variant % 5 < 3) model.time_factor = Unknown{};
  model.timed = static_cast<Timed>(box.variant % 5 % 3);
  if (box.variant % 3 == 1) model.potential = *(model.initial = Unknown{});
  return problem;
}

using Media = OnBackend;
PDEID_TEST_ON(Media, "cpu", "avx2", "cuda");

TEST_P(Media, LinearisationAndAdjointAgreeWithDifferences) {
  const auto backend = open(Width::float64);
  for (const Box& box : some_boxes()) {
    const Kind other =
        box.variant % 3 == 0 ? Kind::known : (box.variant % 3 == 1 ? Kind::domain : Kind::unknown_in_domain);
    for (const Kind kind : {Kind::unknown, other}) {
      Rig rig(*backend, with_medium(box, kind), {.order = box.order, .scalings = {{2, -0.7, 1.9}}});
      expect_linearisation_and_adjoint(rig, box.name() + ", kind " + std::to_string(static_cast<int>(kind)));
    }
  }
}

TEST_P(Media, MatchTheCpuInFloat64) {
  for (const Width width : kWidths) {
    const auto backend = open(width);
    for (const Box& box : some_boxes()) {
      if (box.variant % 3 != 0 || (width == Width::float64 && !on_gpu())) continue;
      expect_like_the_cpu(*backend, with_medium(box, kKinds[box.variant / 3 % 4]), {.order = box.order},
                          10 * rounding(width), box.name());
    }
  }
}

Problem plane(const Faces& faces) {
  const Box box{{faces, faces}};
  const auto none = [](int /*side*/) { return 0.0; };
  return {.axes = {box.axis(0, 11, 1, none), box.axis(1, 8, 0.8, none)},
          .model = {.diffusion = 1.0},
          .experiments = {{.times = {0, 1}}}};
}

/// The rate at which a state that is one at a node, the column, adds mass to each node.
Matrix exchanges(Rig& rig) {
  std::vector<Index> offsets;
  rig.op.grid().for_each_node([&](const Node& /*node*/, Index offset) { offsets.push_back(offset); });
  const Index points = rig.op.points();
  const Variables empty = rig.at_state([](auto...) { return 0; });
  Matrix matrix(offsets.size(), offsets.size());
  for (Index column = 0; column < matrix.cols(); ++column) {
    Variables at = empty;
    at.fields[offsets[column]] = at.fields[points + offsets[column]] = 1;
    const Values residual = rig.residual(at);
    for (Index row = 0; row < matrix.rows(); ++row)
      matrix(row, column) = -rig.op.space().quadrature[offsets[row]] * residual[points + offsets[row]];
  }
  return matrix;
}

/// `rooms` counts the closed parts of the domain. With none, mass leaves through the faces.
void expect_conservative(Backend& backend, const Problem& problem, int order, int rooms,
                         const std::string& name) {
  Rig rig(backend, problem);
  EXPECT_EQ(rig.op.grid().line(0).order, order) << name;
  const Matrix matrix = exchanges(rig);
  const double rounding = 1e-12 * matrix.norm();
  EXPECT_EQ(matrix.colwise().sum().norm() < rounding, rooms > 0) << name;
  EXPECT_LT((matrix - matrix.transpose()).norm(), rounding) << name;
  const Vector rates = symmetric_spectrum(matrix).values;
  EXPECT_LT(rates(0), rounding) << name;
  // Only a state that is level in each room stays as it is.
  EXPECT_EQ((rates.array() < -1e3 * rounding).count(), rig.op.grid().nodes() - rooms) << name;
}

TEST_P(Media, ConserveMassAndOnlyEverSmooth) {
  const auto backend = open(Width::float64);
  Random random;
  // The roughest medium that wide stencils take.
  for (const auto& [faces, order, rooms] : {std::tuple{kFaces[0], 6, 1},
                                            {kFaces[4], 6, 1},
                                            {kFaces[9], 6, 1},
                                            {kFaces[6], 2, 0},
                                            {kOtherFaces[0], 2, 0}}) {
    Problem rough = plane(faces);
    rough.model.diffusion_field = on_samples(rough, [&](auto /*x*/) { return random() > 0 ? 1 : 8.9; });
    expect_conservative(*backend, rough, order, rooms, faces.name);
  }
  for (const Faces& faces : {kFaces[0], kFaces[4], kFaces[9]}) {
    Problem disc = plane(faces);
    disc.domain =
        on_samples(disc, [](const Position& x) { return std::hypot(x[0] - 0.2, x[1] - 0.3) < 0.62; });
    if (faces.low != Side::periodic) expect_conservative(*backend, disc, 6, 1, faces.name);
    disc.model.diffusion_field = on_samples(disc, [&](auto /*x*/) { return std::pow(10, random(-2, 2)); });
    expect_conservative(*backend, disc, 2, 1, faces.name);
  }
}

TEST_P(Media, FallBackToOrderTwoAtALargeJump) {
  const auto backend = open(Width::float64);
  for (const auto& [jump, order] : {std::pair{8.9, 6}, {9.1, 2}, {1e3, 2}}) {
    for (const double layer : {jump, 1 / jump}) {
      Problem problem = plane(kFaces[0]);
      problem.model.diffusion_field =
          on_samples(problem, [&](const Position& x) { return std::abs(x[0] - 0.45) < 0.04 ? layer : 1; });
      expect_conservative(*backend, problem, order, 1, "a thin layer of " + std::to_string(layer));
    }
  }
}

TEST_P(Media, LeakNothingThroughAThinWall) {
  const auto backend = open(Width::float64);
  // Only a wall of three nodes is beyond the reach of order 6. One along a diagonal has no thickness at all.
  for (const auto& [thickness, tilt, order] : {std::array{1, 0, 2}, {2, 0, 2}, {3, 0, 6}, {1, 1, 2}}) {
    Problem problem = plane(kFaces[9]);
    const auto depth = [&](const Position& x) {
      return std::floor(11 * x[0]) - tilt * std::floor(10 * x[1]) - 2;
    };
    problem.domain =
        on_samples(problem, [&](const Position& x) { return depth(x) < 0 || depth(x) >= thickness; });
    const std::string name = "thickness " + std::to_string(thickness) + ", tilt " + std::to_string(tilt);
    expect_conservative(*backend, problem, order, 2, name);

    Rig rig(*backend, problem);
    const Values residual = rig.residual(rig.at_state([&](int /*trial*/, double /*t*/, const Position& x) {
      return depth(x) < 0 ? 0 : (depth(x) < thickness ? 100 : 1);
    }));
    EXPECT_EQ(to_vector(residual).segment(rig.op.points(), rig.op.points()).norm(), 0) << name;
  }
}

}  // namespace
}  // namespace pdeid::test
