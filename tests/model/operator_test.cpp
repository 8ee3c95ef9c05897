// The residual, its linearisation and its adjoint against each other, and across precisions and back ends.

#include <map>
#include <utility>

#include "tests/model/scene.hpp"

namespace pdeid::test {
namespace {

using AllAtOnce = OnBackend;
PDEID_TEST_ON(AllAtOnce, "cpu", "avx2", "portable", "cuda");

TEST_P(AllAtOnce, AdjointPassesTheDotProductTestInEveryBlock) {
  const auto backend = open(Width::float64);
  std::vector<Box> boxes = all_boxes();
  for (Box box : all_boxes()) {
    if (std::exchange(box.order, 6) == 4) boxes.push_back(box);
  }
  for (const Box& box : boxes) {
    Scene scene(*backend, box);
    scene.op.residuals().write(scene.random_vector());
    scene.op.weigh();
    const Values multipliers = scene.op.multipliers().read();
    // A direction of zero leaves the misfit out.
    const Variables pulled_back = scene.adjoint(scene.op.make_vector());
    for (const auto& [block, direction] : scene.block_directions()) {
      const double forward = dot(scene.linearised(direction), multipliers);
      EXPECT_NEAR(direction.dot(pulled_back) / forward, 1, 1e-11) << box.name() << ": " << block;
    }
  }
}

TEST_P(AllAtOnce, GradientMatchesDifferencesOfTheCostInEveryBlock) {
  constexpr double kStep = 1e-5;
  const auto backend = open(Width::float64);
  for (const Box& box : all_boxes()) {
    Scene scene(*backend, box);
    const auto evaluate = [&](const Variables& at) {
      scene.move_to(at);
      scene.op.weigh();
      Variables gradient = scene.adjoint();
      return std::pair(scene.op.costs().total() / 2, std::move(gradient));
    };
    const auto [cost, gradient] = evaluate(scene.start);
    for (const auto& [block, direction] : scene.block_directions()) {
      const double rise = evaluate(scene.start.plus(kStep, direction)).first -
                          evaluate(scene.start.plus(-kStep, direction)).first;
      EXPECT_NEAR(2 * kStep * gradient.dot(direction), rise, 1e-6 * std::abs(rise) + 1e-14 * cost)
          << box.name() << ": " << block;
    }
  }
}

TEST_P(AllAtOnce, TableMatchesTheDirectNetwork) {
  for (const Width width : kWidths) {
    const auto backend = open(width);
    for (const Box& box : all_boxes()) {
      if (box.variant != box.dimensions() + box.order) continue;
      Scene scene(*backend, box, {}, 1024);
      Operator& op = scene.op;
      LawNetwork network({{.width = 9}, {.width = 6, .activation = Activation::softplus}}, scene.knots.range);
      network.set_output(to_vector(scene.random.values(network.output_size())));
      const StoredLayout layout(*backend, network);
      const Buffer parameters(*backend, to_values(network.parameters));
      const Buffer<double> weight_gradient(*backend, parameters.size());
      const Reals gradient = op.make_vector();

      // Runs the network, the residual, the adjoint and the network's gradient, at the knots or at the
      // points.
      const auto differentiate = [&](kernels::EvaluateNetwork stage, const Point& point,
                                     const Gradient& where, const LawTable& table) {
        stage.layout = layout;
        stage.parameters = parameters.data();
        backend->run(stage);
        table.refresh();
        op.residual(point);
        op.weigh();
        op.adjoint(point, where);
        stage.gradient = weight_gradient.data();
        backend->run(stage);
        return std::array{op.residuals().read(), gradient.read(), weight_gradient.read()};
      };

      const LawTable table(*backend, scene.knots.knots, to_vector(scene.start.knots));
      Point point = scene.point();
      point.table = table.table();
      const Reals values = op.make_vector();
      const Reals slopes = op.make_vector();
      const Reals pull = op.make_vector();
      Point direct_point = point;
      direct_point.law = values;
      direct_point.law_slope = slopes;
      const auto direct = differentiate({.count = op.levels() * op.points(),
                                         .inputs = point.unknowns,
                                         .cotangent = pull,
                                         .values = values,
                                         .slopes = slopes},
                                        direct_point, {.fields = gradient, .points = pull}, table);

      const Buffer knots(*backend, to_values(scene.knots.positions));
      const Buffer<double> knot_pull(*backend, knots.size());
      const auto tabulated = differentiate({.wide = true,
                                            .count = scene.knots.knots.count(),
                                            .inputs = {knots.data()},
                                            .cotangent = {knot_pull.data()},
                                            .values = {table.law().data()}},
                                           point, {.fields = gradient, .knots = knot_pull.data()}, table);
      EXPECT_LT(relative_error(tabulated[0], direct[0]), rounding(width) + 1e-9) << box.name();
      EXPECT_LT(relative_error(tabulated[1], direct[1]), 10 * rounding(width) + 1e-7) << box.name();
      EXPECT_LT(relative_error(tabulated[2], direct[2]), 10 * rounding(width) + 1e-7) << box.name();
    }
  }
}

/// Lagrange's four cubics, point by point.
Values naive_spread(const KnotGrid& grid, const Values& state, const Values& amounts, Index count) {
  const Vector& x = grid.positions;
  Values sums(x.size());
  for (Index i = 0; i < count; ++i) {
    const auto first = static_cast<Index>((state[i] - x(0)) / (x(1) - x(0))) - 1;
    for (Index k = first; k < first + 4; ++k) {
      double share = amounts[i];
      for (Index j = first; j < first + 4; ++j) share *= j == k ? 1 : (state[i] - x(j)) / (x(k) - x(j));
      sums[k] += share;
    }
  }
  return sums;
}

/// One experiment with more levels than a GPU spreads between flushes, on a grid of several blocks.
class LongRun {
 public:
  explicit LongRun(Backend& backend) : op_(backend, equation_, {even_schedule()}, 0.1) {}

  [[nodiscard]] Index size() const { return op_.levels() * op_.points(); }

  /// The adjoint's sums at the knots, and the amounts that it spread.
  [[nodiscard]] std::pair<Values, Values> spread(const KnotGrid& grid, const Values& state,
                                                 const Values& multipliers) {
    Backend& backend = op_.backend();
    const Reals unknowns(backend, state);
    const Reals amounts = op_.make_vector();
    const Buffer<double> diffusion(backend, 1);
    const LawTable table(backend, grid.knots, Vector::Zero(grid.positions.size()));
    op_.multipliers().write(multipliers);
    op_.adjoint(
        {.unknowns = unknowns, .diffusion = diffusion.data(), .knots = grid.knots, .table = table.table()},
        {.fields = op_.scratch(), .knots = table.law().data(), .points = amounts});
    return {table.law().read(), amounts.read()};
  }

 private:
  static Schedule even_schedule() {
    Schedule schedule;
    for (int n = 0; n <= 50; ++n) schedule.times.push_back(n / 50.0);
    return schedule;
  }

  Problem problem_{.axes = {{.size = 59}, {.size = 56}}, .experiments = {{.times = {0, 1}}}};
  Equation equation_{problem_, Grid(problem_, {}), {}, false};
  Operator op_;
};

TEST_P(AllAtOnce, SpreadHoldsOnPlateausAtAnyScaleAndKnotCount) {
  for (const Width width : kWidths) {
    const auto backend = open(width);
    LongRun run(*backend);
    for (const auto& [count, scale] : {std::pair(256, 1e-20), std::pair(4096, 1e20)}) {
      // The spacing is a power of two, so that float32 places a point as exactly as the reference does.
      const KnotGrid grid({0, (count - 3.0) / count}, count);
      Random random;
      // Equal multipliers on one knot are the most that a bin can be asked to hold.
      const std::pair<Values, Values> cases[] = {
          {Values(run.size(), 0.5), Values(run.size(), scale)},
          {random.values(run.size(), 0.05, 0.95), random.values(run.size(), -scale, scale)}};
      for (const auto& [state, multipliers] : cases) {
        const auto [sums, amounts] = run.spread(grid, state, multipliers);
        EXPECT_LT(relative_error(sums, naive_spread(grid, state, amounts, run.size())), 10 * rounding(width))
            << count;
      }
    }
  }
}

TEST_P(AllAtOnce, SpreadSurvivesWhatIsNotFinite) {
  const KnotGrid grid({0, 1}, 256);
  for (const Width width : kWidths) {
    const auto backend = open(width);
    LongRun run(*backend);
    const Values ones(run.size(), 1.0);
    Values wild = ones;
    wild[run.size() / 2] = kNan;
    wild[run.size() / 3] = std::numeric_limits<double>::infinity();
    wild[run.size() / 4] = -1e30;

    const auto [sums, amounts] = run.spread(grid, wild, ones);
    EXPECT_NEAR(to_vector(sums).sum() / to_vector(amounts).sum(), 1, rounding(width));
    EXPECT_TRUE(std::isnan(to_vector(run.spread(grid, ones, wild).first).sum()));
    EXPECT_EQ(run.spread(grid, ones, Values(run.size(), 0.0)).first, Values(256, 0.0));
  }
}

/// Every output of the operator, by name.
std::map<std::string, Values> outputs(Backend& backend, const Box& box, const std::vector<int>& sizes = {}) {
  Scene scene(backend, box, sizes);
  Operator& op = scene.op;
  std::map<std::string, Values> all{{"residual", op.residuals().read()}};
  op.weigh(Weighing::fast);
  all["fast multipliers"] = op.multipliers().read(0, op.levels() * op.points());
  op.weigh();
  all["multipliers"] = op.multipliers().read(0, op.levels() * op.points());
  const Variables gradient = scene.adjoint();
  const Costs costs = op.costs();
  all["gradient"] = gradient.fields;
  all["knot gradient"] = gradient.knots;
  all["diffusion gradient"] = gradient.diffusion;
  all["costs"] = {costs.equation, costs.initial, costs.misfit, costs.face_roughness};

  const Variables direction{scene.random_vector(), {0.01, -0.02}, scene.start.knots};
  all["linearised"] = scene.linearised(direction);
  const Reals fields(backend, direction.fields);
  all["sketch"] = op.sketch(fields);
  op.riesz(fields, fields);
  all["riesz"] = fields.read();
  all["riesz energy"] = {op.riesz_energy()};
  return all;
}

void expect_alike(Backend& tested, Backend& reference, double tolerance, double fast_tolerance) {
  const auto compare = [&](const Box& box, const std::vector<int>& sizes) {
    const auto wanted = outputs(reference, box, sizes);
    for (const auto& [name, got] : outputs(tested, box, sizes)) {
      const bool fast = name == "fast multipliers" || name == "sketch" || name.starts_with("riesz");
      EXPECT_LT(relative_error(got, wanted.at(name)), fast ? fast_tolerance : tolerance)
          << box.name() << ": " << name;
    }
  };
  const std::vector<int> primes[] = {{257}, {67, 43}, {13, 17, 23}};
  for (const Box& box : all_boxes()) {
    compare(box, {});
    if (box.order == 4 && box.variant == 3) compare(box, primes[box.dimensions() - 1]);
  }
}

TEST_P(AllAtOnce, Float32MatchesTheCpuInFloat64) {
  // A random state's residual lies in the high modes. In TF32 its rounding reaches the low ones, which B⁻¹
  // favours, and costs up to 2% on the finest of these grids.
  expect_alike(*open(Width::float32), *kernels::make_cpu_backend(Width::float64), 1e-4,
               on_gpu() ? 0.05 : 1e-4);
}

TEST_P(AllAtOnce, FieldsKeepFullPrecisionThroughTheirModes) {
  const auto backend = open(Width::float32);
  Scene scene(*backend, {.faces = {kFaces[0], kFaces[3]}});
  const FieldSpace space(*backend, scene.op.grid());
  const Reals fields(*backend, scene.start.fields);
  space.basis.to_modes(scene.op.slices(), fields, scene.op.scratch(), fields);
  space.basis.from_modes(scene.op.slices(), scene.op.scratch(), fields);
  EXPECT_LT(relative_error(fields.read(), scene.start.fields), rounding(Width::float32));
}

TEST_P(AllAtOnce, RepeatsBitForBit) {
  const Box box{.faces = {kFaces[3], kFaces[5]}};
  for (const Width width : kWidths) {
    EXPECT_TRUE(outputs(*open(width), box, {67, 43}) == outputs(*open(width), box, {67, 43}));
  }
}

using GpuOperator = OnBackend;
PDEID_TEST_ON(GpuOperator, "cuda");

TEST_P(GpuOperator, Float64MatchesTheCpu) {
  expect_alike(*open(Width::float64), *kernels::make_cpu_backend(Width::float64), 1e-11, 1e-11);
}

}  // namespace
}  // namespace pdeid::test
