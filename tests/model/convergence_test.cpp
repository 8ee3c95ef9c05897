// Orders of convergence on manufactured solutions, and whole fits on the GPU against the CPU.

#include <algorithm>
#include <numbers>

#include "model/law.hpp"
#include "model/operator.hpp"
#include "pdeid/pdeid.hpp"
#include "tests/kernels/support.hpp"
#include "tests/model/boxes.hpp"
#include "tests/model/rig.hpp"

namespace pdeid::test {
namespace {

using std::numbers::pi;

double reaction(double u) {
  return 1 + std::sin(u);
}

/// A cubic in each input, which a table holds exactly. `gradient` has its components, or its square.
double joint_reaction(double u, std::span<const double> gradient) {
  double f = 1 - u;
  for (std::size_t a = 0; a < gradient.size(); ++a)
    f += (u - 0.1 * gradient[a]) * gradient[a] / static_cast<double>(a + 2);
  return f;
}

/// Calls `visit(t, position)` for the samples of the first experiment, in the order of its data.
template <class Visit>
Array tabulate(const Problem& problem, const Visit& visit) {
  const Values& times = problem.experiments[0].times;
  Array array{.shape = {times.size()}};
  std::size_t frame = 1;
  for (const Axis& axis : problem.axes) frame *= array.shape.emplace_back(axis.size);
  for (std::size_t i = 0; i < times.size() * frame; ++i) {
    Position x{};
    std::size_t rest = i;
    for (auto a = std::ssize(problem.axes) - 1; a >= 0; rest /= problem.axes[a--].size) {
      const Axis& axis = problem.axes[a];
      x[a] = std::lerp(axis.first, axis.last,
                       static_cast<double>(rest % axis.size) / static_cast<double>(axis.size - 1));
    }
    array.values.push_back(visit(times[rest], x));
  }
  return array;
}

/// u = amplitude(t) Π profile(x) on the unit box, with the source and the boundary data that make it a
/// solution. Either factor can be made one that the differences get exactly, which leaves the error of the
/// other.
class Manufactured {
 public:
  enum Curved { in_space, in_time };
  struct Terms {
    GradientInput gradient;
    bool medium;
  };

  Manufactured(Box box, Curved curved, double diffusion, Terms terms = {})
      : box_(std::move(box)), curved_(curved), diffusion_(diffusion), terms_(terms) {}

  [[nodiscard]] double operator()(double t, const Position& x) const { return amplitude(t)[0] * shape(x); }

  /// It refers to this object.
  [[nodiscard]] Problem problem(int intervals, const Values& times) const {
    const auto source = [this](double t, const Position& x) {
      double bend = 0;
      for (int a = 0; a < box_.dimensions(); ++a) bend += shape(x, a, 2);
      if (const int m = static_cast<int>(box_.faces[0].symmetry); m > 0) {
        bend += m * (x[0] > 0 ? shape(x, 0, 1) / x[0] : shape(x, 0, 2));
      }
      if (terms_.medium) bend *= medium(x);
      Values gradient;
      for (int a = 0; a < box_.dimensions(); ++a) {
        if (terms_.medium) bend += medium(x, a, 1) * shape(x, a, 1);
        gradient.push_back(amplitude(t)[0] * shape(x, a, 1));
      }
      if (terms_.gradient == GradientInput::square) gradient = {dot(gradient, gradient)};
      const double u = (*this)(t, x);
      const double f = terms_.gradient == GradientInput::none ? reaction(u) : joint_reaction(u, gradient);
      return amplitude(t)[1] * shape(x) - diffusion_ * amplitude(t)[0] * bend + kPotential * u - f;
    };
    Problem problem{.model = {diffusion_, kPotential, function(source), function(std::cref(*this), false)},
                    .experiments = {{.times = times}}};
    problem.model.gradient = terms_.gradient;
    if (terms_.medium)
      problem.model.diffusion_field =
          function([this](double /*t*/, const Position& x) { return medium(x); }, false);
    for (int a = 0; a < box_.dimensions(); ++a) {
      const Faces& faces = box_.faces[a];
      const bool fence = faces.centering == Centering::node && faces.low != Side::periodic;
      problem.axes.push_back(box_.axis(a, intervals + (fence ? 1 : 0), 1, [&](int side) {
        const Side kind = side == 0 ? faces.low : faces.high;
        if (kind == Side::value) return function(std::cref(*this));
        const double transfer = kind == Side::robin ? kTransfers[side] : 0;
        return function([this, a, side, transfer](double t, const Position& x) {
          return amplitude(t)[0] * ((2 * side - 1) * shape(x, a, 1) + transfer * shape(x));
        });
      }));
    }
    problem.experiments[0].data = {tabulate(problem, *this)};
    return problem;
  }

 private:
  static constexpr double kPotential = 0.6;

  template <class Formula>
  static Function function(Formula formula, bool depends_on_time = true) {
    return {[formula](double t, double x, double y, double z) { return formula(t, Position{x, y, z}); },
            depends_on_time};
  }

  /// With its derivative.
  [[nodiscard]] std::array<double, 2> amplitude(double t) const {
    if (curved_ == in_space) return {1 + t / 2, 0.5};
    return {1 + std::sin(3 * t) / 2, 1.5 * std::cos(3 * t)};
  }

  /// With two derivatives.
  [[nodiscard]] Position profile(int axis, double x) const {
    const Side side = box_.faces[axis].low;
    const bool even = side == Side::no_flux || side == Side::centre;
    const bool has_data = side != Side::periodic && !even;
    if (curved_ == in_time) return has_data ? Position{1 + 0.3 * x, 0.3, 0} : Position{1, 0, 0};
    const double wave = side == Side::periodic ? 2 * pi : (side == Side::no_flux ? pi : 2.3);
    const double angle = wave * x + (even ? 0 : 0.4);
    return {1 + 0.4 * std::cos(angle), -0.4 * wave * std::sin(angle), -0.4 * wave * wave * std::cos(angle)};
  }

  [[nodiscard]] double shape(const Position& x, int differentiated = 0, int times = 0) const {
    double product = 1;
    for (int a = 0; a < box_.dimensions(); ++a) product *= profile(a, x[a])[a == differentiated ? times : 0];
    return product;
  }

  /// Or its derivative along one axis. It has a slope at every face, but not at a centre.
  [[nodiscard]] double medium(const Position& x, int differentiated = 0, int times = 0) const {
    double product = 1;
    for (int a = 0; a < box_.dimensions(); ++a) {
      const Side side = box_.faces[a].low;
      const double wave = side == Side::periodic ? 2 * pi : 1.7;
      const double angle = wave * x[a] + (side == Side::centre ? 0 : 0.9);
      product *=
          a == differentiated && times == 1 ? -0.4 * wave * std::sin(angle) : 1 + 0.4 * std::cos(angle);
    }
    return product;
  }

  Box box_;
  Curved curved_;
  double diffusion_;
  Terms terms_;
};

/// The state at which the operator's residual vanishes, by Picard's iteration from the exact solution.
/// Returns its error at the last time.
double error_in_time(Backend& backend, const Manufactured& exact, int steps) {
  Values times;
  for (int n = 0; n <= steps; ++n) times.push_back(n * (1 + 0.5 * n / steps) / (1.5 * steps));
  const Problem problem = exact.problem(7, times);
  const Equation equation(problem, Grid(problem, {}), {}, false);
  Operator op(backend, equation, {{.times = times}}, 0.1);
  const KnotGrid knots({0, 5}, 256);
  const LawTable table(backend, knots.knots, Vector::Zero(knots.positions.size()));
  table.set(knots.positions.unaryExpr(&reaction));
  const Buffer diffusion(backend, Values{equation.diffusions()[0].value});

  const Index points = op.points();
  Values wanted(op.levels() * points);
  op.grid().for_each_node([&](const Node& node, Index offset) {
    for (int n = 0; n <= steps; ++n) wanted[n * points + offset] = exact(times[n], op.grid().position(node));
  });
  const Reals unknowns = op.make_vector();
  for (int f = 0; f < std::ssize(equation.fields()); ++f) {
    op.write_slice(unknowns, op.field_slice(f), equation.fields()[f].values);
  }
  Values state = wanted;
  for (int pass = 0; pass < 14; ++pass) {
    unknowns.write(state);
    op.residual(
        {.unknowns = unknowns, .diffusion = diffusion.data(), .knots = knots.knots, .table = table.table()});
    const Values residual = op.residuals().read();
    for (Index i = 0; i < points; ++i) {
      double drift = 0;
      for (int n = 1; n <= steps && op.space().quadrature[i] > 0; ++n) {
        drift += (times[n] - times[n - 1]) * residual[n * points + i];
        state[n * points + i] -= drift;
      }
    }
  }
  return relative_error({state.end() - points, state.end()}, {wanted.end() - points, wanted.end()});
}

class Convergence : public OnBackend {
 protected:
  static Discretisation on_device(int order) {
    return {.device = on_gpu() ? Device::cuda : Device::cpu, .order = order};
  }

  /// The order of a simulation's error, from this many intervals to twice as many.
  static double order_in_space(const Box& box, Manufactured::Terms terms, int coarse) {
    const Manufactured exact(box, Manufactured::in_space, 0.2, terms);
    const auto error = [&](int intervals) {
      const Problem problem = exact.problem(intervals, {0, 0.1});
      // Only on the finest lines does the error of a few long steps show.
      Discretisation settings = on_device(box.order);
      if (intervals < kMostExplicitRows / 2) settings.time_steps = 2;
      const auto law = [](auto inputs, auto f) { f[0] = joint_reaction(inputs[0], inputs.subspan(1)); };
      const Array state = problem.has_joint_law() ? simulate_joint(problem, 0, law, settings)[0]
                                                  : simulate(problem, 0, reaction, settings);
      return relative_error(state.values, problem.experiments[0].data[0].values);
    };
    return std::log2(error(coarse) / error(2 * coarse));
  }
};
PDEID_TEST_ON(Convergence, "cpu", "cuda");

TEST_P(Convergence, HasOrderTwoInTimeOnUnevenSteps) {
  const auto backend = open(Width::float64);
  for (const Box& box : all_boxes()) {
    if (box.order == 2) continue;
    const Manufactured exact(box, Manufactured::in_time, 0.005);
    EXPECT_NEAR(std::log2(error_in_time(*backend, exact, 8) / error_in_time(*backend, exact, 16)), 2, 0.1)
        << box.name();
  }
}

TEST_P(Convergence, HasItsOrderInSpaceWithDataAndReactionAtTheFaces) {
  for (const Box& box : all_boxes()) {
    EXPECT_GT(order_in_space(box, {}, box.dimensions() == 3 ? 8 : 12), box.order - 0.35) << box.name();
    if (box.dimensions() > 1) continue;
    // The finer line has more rows than are built.
    EXPECT_GT(order_in_space(box, {}, kMostExplicitRows / 2 + 4), box.order - 0.35) << box.name();
  }
}

TEST_P(Convergence, HasItsOrderInSpaceUnderALawOfTheGradient) {
  const Box boxes[] = {{{kFaces[0]}, 6}, {{kFaces[3]}, 2},   {{kFaces[3]}},
                       {{kFaces[7]}},    {{kOtherFaces[7]}}, {{kFaces[0], kFaces[3]}}};
  for (const Box& box : boxes) {
    for (const GradientInput gradient : {GradientInput::components, GradientInput::square}) {
      EXPECT_GT(order_in_space(box, {gradient}, 12), box.order - 0.35) << box.name();
    }
  }
}

/// Only values on a face's nodes keep the order. A flux half a spacing beyond the nodes is weighed by the
/// medium at the outer ones.
int order_in_a_medium(const Box& box) {
  int order = box.order;
  for (const Faces& faces : box.faces) {
    const bool cell = faces.centering == Centering::cell;
    for (const Side side : {faces.low, faces.high}) {
      const bool flux = side == Side::flux || side == Side::robin;
      if (flux || side == Side::no_flux || (cell && side == Side::value))
        order = std::min(order, flux && cell ? 1 : 2);
    }
  }
  return order;
}

TEST_P(Convergence, HasItsOrderInSpaceInASmoothMedium) {
  std::vector<Box> boxes{{{kFaces[0]}, 6}, {{kFaces[0], kFaces[1]}}, {{kFaces[3], kFaces[4]}}};
  std::ranges::copy_if(all_boxes(), std::back_inserter(boxes),
                       [](const Box& box) { return box.dimensions() == 1 && box.order == 4; });
  for (const Box& box : boxes) {
    EXPECT_GT(order_in_space(box, {GradientInput::none, true}, 12), order_in_a_medium(box) - 0.35)
        << box.name();
  }
}

// Uniform coefficients leave no room for a manufactured source, so the law is linear here.
TEST_P(Convergence, HasItsOrderInSpaceAtMirroredFaces) {
  const auto exact = [](double t, const Position& x) {
    return 1 + std::exp(-(0.1 * 4 * pi * pi + 1) * t) * std::cos(2 * pi * x[0]);
  };
  for (const Box& box : all_boxes()) {
    if (box.dimensions() > 1 || box.faces[0].low != Side::no_flux) continue;
    const auto error = [&](int intervals, int order) {
      const int size = intervals + (box.faces[0].centering == Centering::node ? 1 : 0);
      const Function start{[&](double t, double x, double /*y*/, double /*z*/) { return exact(t, {x}); }};
      const Problem problem{.axes = {box.axis(0, size, 1, [](int /*side*/) { return 0.0; })},
                            .model = {.diffusion = 0.1, .initial = start},
                            .experiments = {{.times = {0, 0.2}}}};
      const Array state = simulate(problem, 0, [](double u) { return 1 - u; }, on_device(order));
      return relative_error(state.values, tabulate(problem, exact).values);
    };
    EXPECT_NEAR(std::log2(error(8, box.order) / error(16, box.order)), box.order, 0.2) << box.name();
    // On finer grids the steps in time would hide so small an error.
    if (box.order == 4 && box.faces[0].high == Side::no_flux) {
      EXPECT_GT(std::log2(error(7, 6) / error(10, 6)) / std::log2(10.0 / 7), 5.5) << box.name();
    }
  }
}

// The walls lie halfway between samples, and the inside is a box without flux. Wide stencils keep the error
// of order 2 to the nodes next to a wall, which gains half an order in the mean square.
TEST_P(Convergence, HasOrderTwoAtTheStraightWallsOfADomain) {
  for (const int dimensions : {1, 2}) {
    const auto inside = [&](double /*t*/, const Position& x) {
      return x[0] > 0.25 && x[0] < 0.75 && (dimensions == 1 || x[1] < 0.5) ? 1.0 : 0.0;
    };
    const auto exact = [&](double t, const Position& x) {
      return 1 + std::exp(-(0.1 * 4 * pi * pi * dimensions + 1) * t) * std::sin(2 * pi * x[0]) *
                     std::cos(2 * pi * x[1]);
    };
    for (const int order : {2, 4, 6}) {
      const auto error = [&](int size) {
        const Function start{[&](double t, double x, double y, double /*z*/) { return exact(t, {x, y}); }};
        const Axis axis = Box{{kFaces[9]}}.axis(0, size, 1, [](int /*side*/) { return 0.0; });
        Problem problem{.axes = std::vector(dimensions, axis),
                        .model = {.diffusion = 0.1, .initial = start},
                        .experiments = {{.times = {0}}}};
        problem.domain = tabulate(problem, inside);
        problem.domain->shape.erase(problem.domain->shape.begin());
        problem.experiments[0].times = {0, 0.2};
        Values state = simulate(problem, 0, [](double u) { return 1 - u; }, on_device(order)).values;
        std::ranges::replace_if(state, [](double u) { return std::isnan(u); }, 0.0);
        const auto within = [&](double t, const Position& x) { return inside(t, x) * exact(t, x); };
        return relative_error(state, tabulate(problem, within).values);
      };
      EXPECT_NEAR(std::log2(error(16) / error(32)), order == 2 ? 2 : 2.5, 0.2)
          << dimensions << " dimensions, order " << order;
    }
  }
}

using GpuFit = OnBackend;
PDEID_TEST_ON(GpuFit, "cuda");

TEST_P(GpuFit, LandweberInAGraphMatchesTheCpu) {
  const Manufactured exact({.faces = {kFaces[3], kFaces[0]}}, Manufactured::in_space, 0.05);
  Problem problem = exact.problem(10, {0, 0.1, 0.25, 0.5, 0.6, 0.8, 1});
  Values& data = problem.experiments[0].data[0].values;
  data = add(data, 0.01, Random().values(std::ssize(data)));
  problem.model.potential = Unknown{0, 1};
  for (const bool plain : {false, true}) {
    for (const Activation activation : {Activation::tanh, Activation::softsign}) {
      const auto fit_on = [&](Device device) {
        return fit(problem,
                   {.method = Method::landweber,
                    .discretisation = {.device = device, .precision = Precision::float64, .time_steps = 10},
                    .max_iterations = 12,
                    .network = {{.width = 8, .activation = activation}},
                    .landweber = {.plain = plain, .stopping = Stopping::count}});
      };
      const Result got = fit_on(Device::cuda);
      const Result wanted = fit_on(Device::cpu);
      EXPECT_EQ(got.summary.iterations, 12);
      EXPECT_LT(relative_error(got.reaction.f, wanted.reaction.f), 1e-5);
      EXPECT_LT(relative_error(got.experiments[0].state.values, wanted.experiments[0].state.values), 1e-6);
    }
  }
}

TEST_P(GpuFit, TikhonovInSinglePrecisionMatchesTheCpuWithinItsBand) {
  const Manufactured exact({.faces = {kFaces[3]}}, Manufactured::in_space, 0.05);
  Problem problem = exact.problem(16, {0, 0.1, 0.25, 0.5, 0.6, 0.8, 1});
  Values& data = problem.experiments[0].data[0].values;
  data = add(data, 0.01, Random().values(std::ssize(data)));
  const auto fit_on = [&](Device device) {
    return fit(problem,
               {.discretisation = {.device = device, .precision = Precision::float32, .time_steps = 10}});
  };
  const Result got = fit_on(Device::cuda);
  const Result wanted = fit_on(Device::cpu);
  EXPECT_TRUE(got.summary.converged);
  const Values band = add(wanted.reaction.upper, -1, wanted.reaction.f);
  EXPECT_LT(relative_error(add(got.reaction.upper, -1, got.reaction.f), band), 0.1);
  for (std::size_t row = 0; row < band.size(); ++row) {
    EXPECT_NEAR(got.network(wanted.reaction.u[row]), wanted.reaction.f[row], 0.2 * band[row]);
  }
}

}  // namespace
}  // namespace pdeid::test
