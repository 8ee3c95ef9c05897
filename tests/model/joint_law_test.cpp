// Systems of species and laws of the gradient, through the plane's table and through the direct network.

#include "model/joint_law.hpp"

#include "tests/model/rig.hpp"

namespace pdeid::test {
namespace {

using kernels::JointForm;

struct Inputs {
  int species = 1;
  GradientInput gradient = GradientInput::none;

  [[nodiscard]] std::string name() const {
    constexpr std::array kNames{"", " with components", " with squares"};
    return std::to_string(species) + " species" + kNames[static_cast<int>(gradient)];
  }
};

constexpr std::array<Inputs, 7> kInputs{{{2},
                                         {3},
                                         {8},
                                         {1, GradientInput::components},
                                         {1, GradientInput::square},
                                         {2, GradientInput::components},
                                         {3, GradientInput::square}}};

std::vector<Scaling> unequal_scalings() {
  std::vector<Scaling> scalings;
  for (int s = 0; s < kernels::kMostInputs; ++s) scalings.push_back({2, 0.3 * s - 0.7, 1.9 + 0.4 * s});
  return scalings;
}

/// The widths give no powers, squares or cubes, depending on the inputs.
RigSettings settings_for(const Box& box) {
  return {.order = box.order, .scalings = unequal_scalings(), .width = box.variant % 2 == 0 ? 22 : 35};
}

void add_alphas(Problem& problem) {
  for (std::size_t m = 0; m < problem.experiments.size(); ++m)
    problem.experiments[m].alpha = {m < problem.species_count() ? 1.0 : 2.0};
}

/// α, the species' own terms and the terms of transport take turns.
Problem joint_problem(const Box& box, const Inputs& inputs) {
  Problem problem = problem_in(box, inputs.species);
  Model& model = problem.model;
  model.gradient = inputs.gradient;
  if (box.variant % 2 == 1) add_alphas(problem);
  if (box.variant % 3 != 0) model.potential = Unknown{};
  if (box.variant % 3 != 0 && inputs.species > 1) {
    model.species[0].source = model.species[1].initial = Unknown{};
    model.species[1].potential = 0.4;
    problem.experiments.back().source = Unknown{};
  }
  if (box.variant % 7 < 3) {
    model.time_factor = Unknown{};
    model.timed = static_cast<Timed>(box.variant % 7);
  }
  if (box.variant % 5 < 2) model.diffusion_field = Unknown{};
  if (box.variant % 5 == 1 && inputs.gradient == GradientInput::none) {
    const Grid grid(problem, {});
    problem.domain = {grid.frame_shape(), Values(grid.frame_size(), 1.0)};
    problem.domain->values[3] = 0;
  } else if (box.variant % 4 == 0 && inputs.gradient != GradientInput::components) {
    model.velocity.assign(problem.axes.size(), Unknown{});
  }
  return problem;
}

/// Each kind of inputs meets every `stride`-th pair of boxes. Many species are slow in three dimensions, and
/// no different.
template <class Visit>
void for_some_cases(int stride, Visit visit) {
  for (const Box& box : some_boxes()) {
    for (int k = 0; k < std::ssize(kInputs); ++k) {
      const Inputs& inputs = kInputs[k];
      if ((box.variant / 2 + k) % stride == 0 && inputs.species + box.dimensions() <= 10)
        visit(joint_problem(box, inputs), settings_for(box), box.name() + ", " + inputs.name());
    }
  }
}

using JointLaws = OnBackend;
PDEID_TEST_ON(JointLaws, "cpu", "avx2", "cuda");

TEST_P(JointLaws, LinearisationAndAdjointAgreeWithDifferences) {
  const auto backend = open(Width::float64);
  for_some_cases(2, [&](const Problem& problem, const RigSettings& settings, const std::string& name) {
    Rig rig(*backend, problem, settings);
    expect_linearisation_and_adjoint(rig, name);
  });
}

TEST_P(JointLaws, LinearisationAndAdjointKeepToTheExperimentInFocus) {
  const auto backend = open(Width::float64);
  for_some_cases(7, [&](const Problem& problem, const RigSettings& settings, const std::string& name) {
    Rig rig(*backend, problem, settings);
    const Variables at = rig.random_point();
    Values wanted = rig.residual(at);
    std::fill_n(wanted.begin(), rig.op.level_bounds()[rig.equation.species()] * rig.op.points(), 0.0);
    rig.op.focus(1);
    EXPECT_EQ(relative_error(rig.residual(at), wanted), 0) << name;
    expect_linearisation_and_adjoint(rig, name);
  });
}

TEST_P(JointLaws, MatchTheCpuInFloat64) {
  for (const Width width : kWidths) {
    if (width == Width::float64 && !on_gpu()) continue;
    const auto backend = open(width);
    for_some_cases(5, [&](const Problem& problem, const RigSettings& settings, const std::string& name) {
      expect_like_the_cpu(*backend, problem, settings, 10 * rounding(width), name);
    });
  }
}

TEST_P(JointLaws, LinearisationAndAdjointSeeASumOfSpecies) {
  const Values weights{0.5, 2, -1};
  const std::vector<Scaling> scalings = unequal_scalings();
  const auto backend = open(Width::float64);
  for (const Box& box : some_boxes()) {
    if (box.variant % 6 != 1) continue;
    // The second species of the second experiment has the data.
    constexpr int kEntry = 4;
    Problem problem = problem_in(box, 3);
    problem.experiments[kEntry].sum = weights;
    problem.experiments[kEntry].data.emplace_back();
    Rig rig(*backend, problem, settings_for(box));
    const Grid& grid = rig.op.grid();
    const Variables at = rig.random_point();
    const Variables direction = rig.block_directions().at("state");

    // Data are given in the scaled unit of the entry's own species.
    const auto seen = [&](const Variables& state, int frame) {
      Values sum(grid.frame_size());
      for (int s = 0; s < 3; ++s) {
        const Index first = (rig.op.level_bounds()[3 + s] + frame) * grid.points();
        for (Index i = 0; i < grid.frame_size(); ++i)
          sum[i] += weights[s] *
                    (scalings[s].offset + scalings[s].range * state.fields[first + grid.sample_offset(i)]);
      }
      for (double& value : sum) value = (value / weights[1] - scalings[1].offset) / scalings[1].range;
      return sum;
    };
    double misfit = 0;
    double slope = 0;
    double curvature = 0;
    for (int frame = 0; frame < 2; ++frame) {
      const Values data = rig.random.values(grid.frame_size());
      rig.op.set_data(kEntry, frame, data);
      const Values error = add(seen(at, frame), -1, data);
      const Values change = add(seen(at.plus(1, direction), frame), -1, seen(at, frame));
      misfit += dot(error, error);
      slope += dot(error, change);
      curvature += dot(change, change);
    }

    rig.residual(at);
    rig.op.residuals().zero();
    EXPECT_NEAR(direction.dot(rig.gradient()) / slope, 1, 1e-11) << box.name();
    EXPECT_NEAR(rig.op.costs().misfit / misfit, 1, 1e-11) << box.name();
    EXPECT_NEAR(direction.dot(rig.gradient(Reals(*backend, direction.fields))) / curvature, 1, 1e-11)
        << box.name();
    EXPECT_NEAR(rig.op.costs().misfit / curvature, 1, 1e-11) << box.name();
  }
}

/// Species that are quadratics, which the differences get exactly, with all their terms in the user's units.
class Polynomials {
 public:
  Polynomials(int dimensions, const Inputs& inputs) : dimensions_(dimensions), inputs_(inputs) {}

  /// Or a derivative along one axis.
  [[nodiscard]] double state(int species, double t, const Position& x, int axis = 0, int times = 0) const {
    double product = (1 + t / 4) * (0.5 + 0.2 * species);
    for (int a = 0; a < dimensions_; ++a) {
      const double bend = 0.15 + 0.02 * species - 0.1 * a;
      product *= Position{1 - 0.4 * x[a] + bend * x[a] * x[a], 2 * bend * x[a] - 0.4,
                          2 * bend}[a == axis ? times : 0];
    }
    return product;
  }

  /// It refers to this object.
  [[nodiscard]] Problem problem() const {
    Box box{{kFaces[3], kOtherFaces[1], kFaces[8]}};
    box.faces.resize(dimensions_);
    Problem problem{.model = {.gradient = inputs_.gradient}};
    for (int a = 0; a < dimensions_; ++a) {
      Axis& axis =
          problem.axes.emplace_back(box.axis(a, 9 - a, 2 - 0.5 * a, [](int /*side*/) { return 0.0; }));
      for (const int side : {0, 1}) {
        Face& face = side == 0 ? axis.low : axis.high;
        const double of_slope = face.kind == Boundary::dirichlet ? 0 : 2 * side - 1;
        const double of_value = face.kind == Boundary::dirichlet ? 1 : face.transfer;
        for (int s = 0; s < inputs_.species; ++s) {
          const auto datum = [=, this](double t, double x, double y, double z) {
            return of_value * state(s, t, {x, y, z}) + of_slope * state(s, t, {x, y, z}, a, 1);
          };
          face.species_values.emplace_back(Function{datum, true});
        }
      }
    }
    for (int s = 0; s < inputs_.species; ++s)
      problem.model.species.push_back({"u" + std::to_string(s), diffusion(s), potential(s), source(s)});
    problem.experiments.resize(Index{2} * inputs_.species, {.times = {0, 1}});
    add_alphas(problem);
    return problem;
  }

  [[nodiscard]] Values law_inputs(double t, const Position& x) const {
    Values all;
    for (int s = 0; s < inputs_.species; ++s) all.push_back(state(s, t, x));
    for (int s = 0; s < inputs_.species && inputs_.gradient != GradientInput::none; ++s) {
      Values gradient;
      for (int a = 0; a < dimensions_; ++a) gradient.push_back(state(s, t, x, a, 1));
      if (inputs_.gradient == GradientInput::square) gradient = {dot(gradient, gradient)};
      all.insert(all.end(), gradient.begin(), gradient.end());
    }
    return all;
  }

  /// The relative error of the rig's residual, whose law has these values and should be law(trial, inputs).
  template <class Law>
  [[nodiscard]] double error(Rig& rig, const Values& values, Law law) const {
    const std::vector<Scaling> scalings = unequal_scalings();
    Variables at = rig.at_state([&](int m, double t, const Position& x) {
      return scalings[m % inputs_.species].scaled(state(m % inputs_.species, t, x));
    });
    at.knots = add(at.knots, -1, values);
    const Values residual = rig.residual(at);
    Values got;
    Values wanted;
    for (int m = 0; m < rig.equation.trial_count(); ++m) {
      const int s = m % inputs_.species;
      rig.op.grid().for_each_node([&](const Node& node, Index offset) {
        if (rig.op.space().quadrature[offset] == 0) return;
        const Position x = rig.op.grid().position(node);
        double sum = state(s, 1, x) - state(s, 0, x);
        for (const double t : {0, 1}) {
          sum += (potential(s) * state(s, t, x) - source(s) - law(m, law_inputs(t, x))) / 2;
          for (int a = 0; a < dimensions_; ++a) sum -= diffusion(s) * state(s, t, x, a, 2) / 2;
        }
        wanted.push_back(sum);
        got.push_back(residual[(2 * m + 1) * rig.op.points() + offset] * scalings[s].range /
                      scalings[s].duration);
      });
    }
    return relative_error(got, wanted);
  }

 private:
  static double diffusion(int species) { return 0.05 + 0.01 * species; }
  static double potential(int species) { return 0.3 - 0.2 * species; }
  static double source(int species) { return 0.1 + 0.3 * species; }

  int dimensions_;
  Inputs inputs_;
};

/// The rig's network, whose units are powers or tanh, at inputs in the user's units.
double plain_network(const Rig& rig, const Matrix& units, const Vector& output, const Values& inputs) {
  const std::vector<Scaling> scalings = input_scalings(rig.equation);
  double f = output(units.rows());
  for (Index unit = 0; unit < units.rows(); ++unit) {
    double sum = units(unit, std::ssize(inputs));
    for (Index i = 0; i < std::ssize(inputs); ++i) sum += units(unit, i) * scalings[i].scaled(inputs[i]);
    f += output(unit) * (unit < rig.network.powers() ? std::pow(sum, rig.network.degree()) : std::tanh(sum));
  }
  return f;
}

TEST_P(JointLaws, TableIsExactOnCubics) {
  const auto law = [](int trial, std::span<const double> in) {
    return (1 + trial) * in[0] * in[1] * (1 - in[0] * in[0]) - std::pow(in[1] - 0.2 * trial, 3);
  };
  for (const Width width : kWidths) {
    const auto backend = open(width);
    for (const auto& [dimensions, inputs] :
         {std::pair{1, kInputs[0]}, {3, kInputs[0]}, {1, kInputs[3]}, {1, kInputs[4]}, {3, kInputs[4]}}) {
      const Polynomials exact(dimensions, inputs);
      Rig rig(*backend, exact.problem(), {.scalings = unequal_scalings(), .steepest = 1});
      Values values;
      for (const int first : {0, inputs.species}) {
        const auto all = [&](auto in, auto f) {
          for (int s = 0; s < std::ssize(f); ++s) f[s] = law(first + s, in);
        };
        const Matrix table = joint_values(rig.equation, all, rig.knots, Vector::Zero(2), "the law");
        values.insert(values.end(), table.data(), table.data() + table.size());
      }
      EXPECT_LT(exact.error(rig, values, law), rounding(width)) << inputs.name() << " in " << dimensions;
    }
  }
}

TEST_P(JointLaws, NetworkMatchesItsFormulaAndItsStoredForm) {
  struct Case {
    int dimensions;
    Inputs inputs;
    int width;
    Index powers;
  };
  const Case cases[] = {{1, kInputs[1], 35, 20}, {1, kInputs[2], 75, 44}, {1, kInputs[2], 8, 0},
                        {2, kInputs[3], 22, 12}, {2, kInputs[5], 9, 0},   {1, kInputs[6], 50, 28},
                        {3, kInputs[3], 6, 0}};
  for (const Width width : kWidths) {
    const auto backend = open(width);
    for (const Case& one : cases) {
      const Polynomials exact(one.dimensions, one.inputs);
      Rig rig(*backend, exact.problem(), {.scalings = unequal_scalings(), .width = one.width, .steepest = 1});
      const std::string name = one.inputs.name() + ", width " + std::to_string(one.width);
      EXPECT_EQ(rig.network.powers(), one.powers) << name;
      Matrix outputs = Matrix::Zero(LawTable::network_values(rig.network), rig.equation.trial_count());
      for (double& weight : outputs.topRows(one.width + 1).reshaped()) weight = rig.random();
      const Values values(outputs.data(), outputs.data() + outputs.size());

      const Matrix units = rig.network.hidden_units();
      const auto formula = [&](int m, const Values& in) {
        return rig.equation.scaling(m).rate() * plain_network(rig, units, outputs.col(m), in);
      };
      EXPECT_LT(exact.error(rig, values, formula), rounding(width)) << name;
      if (width == Width::float32) continue;
      const Network stored = rig.network.joint_in_user_units(rig.equation, outputs.topRows(one.width + 1));
      const auto from_stored = [&](int m, const Values& in) { return stored.joint(in)[m]; };
      // It has tanh units in place of the powers.
      EXPECT_LT(exact.error(rig, values, from_stored), 1e-7) << name;
    }
  }
}

/// ReactAdjoint's sums for one segment of more levels than a GPU spreads between flushes.
template <JointForm kForm>
Values spread(Backend& backend, int species, int levels, const Values& state, const Values& pulls) {
  const Ranges ranges(species, {0, 1});
  LawTable table;
  if (kForm == JointForm::network) table = {backend, LawNetwork(500, ranges), species};
  if (kForm == JointForm::table)
    table = {backend, {KnotGrid(ranges[0], 40), KnotGrid(ranges[1], 40)}, species};
  const kernels::Shape shape{.extent = {static_cast<int>(state.size()) / species / levels, 1, 1}};
  const kernels::Partition partition(backend, shape, {0, levels}, levels);
  const Buffer runs(backend, std::vector{kernels::Run{.end_level = levels}});
  const Buffer steps(backend, std::vector<kernels::Level>(levels));
  const Reals values(backend, state);
  const Reals mean(backend, pulls);
  const Reals gradient(backend, mean.size());
  kernels::ReactAdjoint<kForm> stage{
      .terms = {.timeline = {.domain = partition, .levels = steps.data(), .runs = runs.data()},
                .species = species,
                .inputs = species,
                .layout = table.layout(),
                .table = table.table()},
      .mean = mean,
      .knot_gradient = table.law().data()};
  for (int s = 0; s < species; ++s) {
    stage.terms.species_of[s] = s;
    stage.terms.values[s] = values;
    stage.gradients[s] = gradient;
  }
  backend.run(stage);
  return table.law().read();
}

using GpuJointLaws = OnBackend;
PDEID_TEST_ON(GpuJointLaws, "cuda");

TEST_P(GpuJointLaws, SpreadHoldsAtTheLargestSizes) {
  constexpr int kLevels = 34;
  const auto cpu = kernels::make_cpu_backend(Width::float64);
  const auto check = [&](auto run, int species, Index points) {
    const Index size = species * points * kLevels;
    Random random;
    // Equal pulls on one knot, or on a saturated unit, are the most that a bin can be asked to hold. The last
    // species' are the largest, and the second state lies far outside the range of the network's powers.
    Values plateau(size, 1e19);
    std::fill_n(plateau.rbegin(), points * kLevels, 1e20);
    const std::pair<Values, Values> cases[] = {
        {Values(size, 0.0), plateau},
        {Values(size, 50.0), plateau},
        {random.values(size, 0, 1), random.values(size, -1e-20, 1e-20)}};
    for (const auto& [state, pulls] : cases) {
      const Values wanted = run(*cpu, species, kLevels, state, pulls);
      for (const Width width : kWidths) {
        EXPECT_LT(relative_error(run(*open(width), species, kLevels, state, pulls), wanted),
                  10 * rounding(width))
            << species << " species at " << state[0];
      }
    }
  };
  check(spread<JointForm::table>, 2, 4096);
  check(spread<JointForm::network>, 8, 128);
}

}  // namespace
}  // namespace pdeid::test
