// The operator under observations, counts, α and a known part, and for one experiment at a time.

#include <algorithm>

#include "solve/law_basis.hpp"
#include "tests/model/scene.hpp"

namespace pdeid::test {
namespace {

using Settings = OnBackend;
PDEID_TEST_ON(Settings, "cpu", "cuda");

constexpr Scaling kScaling{.duration = 2, .offset = -0.2, .range = 1.9};

/// Three experiments on a box of 6 by 4 samples.
Problem plain_problem() {
  Problem problem{
      .axes = {{.size = 6, .last = 1.5}, {.size = 4, .centering = Centering::cell}},
      .model = {.potential = Unknown{}, .source = Unknown{}, .initial = Unknown{}},
      .experiments = {
          {.times = {0, 0.5, 2}}, {.times = {1, 1.2, 2.5}, .diffusion = Unknown{}}, {.times = {0, 1}}}};
  // Only an experiment with data has an observer. The rig gives the operator their values.
  for (Experiment& experiment : problem.experiments) experiment.data.emplace_back();
  return problem;
}

Problem with_alpha(Problem problem) {
  problem.experiments[0].alpha = {1.0, 30.0};
  problem.experiments[1].alpha = {Unknown{.start = 1.3}, 50.0};
  problem.experiments[2].alpha = {2.0, Unknown{.start = 44}};
  return problem;
}

/// F_i = λ₀ u_i u_{i+1} + t sin(λ₁ u_i).
Problem with_known_part(Problem problem) {
  using Frame = KnownPart::Frame;
  problem.model.known_part = {
      .parameters = {Unknown{.start = 0.7}, Unknown{.start = 3}},
      .evaluate =
          [](double t, Frame lambda, Frame u, std::span<double> out) {
            for (std::size_t i = 0; i < u.size(); ++i)
              out[i] = lambda[0] * u[i] * u[(i + 1) % u.size()] + t * std::sin(lambda[1] * u[i]);
          },
      .transpose =
          [](double t, Frame lambda, Frame u, Frame w, std::span<double> out) {
            std::ranges::fill(out, 0);
            for (std::size_t i = 0; i < u.size(); ++i) {
              const std::size_t next = (i + 1) % u.size();
              out[i] += w[i] * (lambda[0] * u[next] + t * lambda[1] * std::cos(lambda[1] * u[i]));
              out[next] += w[i] * lambda[0] * u[i];
            }
          }};
  return problem;
}

std::vector<Schedule> with_midpoints(const Equation& equation) {
  std::vector<Schedule> schedules;
  for (const Trial& trial : equation.trials()) {
    Schedule& schedule = schedules.emplace_back();
    for (const double time : trial.times) {
      if (time > 0) schedule.times.push_back((schedule.times.back() + time) / 2);
      schedule.frame_levels.push_back(schedule.levels());
      schedule.times.push_back(time);
    }
  }
  return schedules;
}

/// An operator with weighted and missing data, at a random point. In its Variables, `diffusion` holds all
/// the constants and `knots` the law's coefficients.
class IterateRig {
 public:
  IterateRig(Backend& backend, Problem given, int refine = 1)
      : problem(std::move(given)),
        equation(problem, Grid(problem, {.order = 2, .refine = refine}), kScaling, true),
        op(backend, equation, with_midpoints(equation), 0.1),
        basis(equation, {{.width = 6}}, {{0, 1}}, Width::float32) {
    op.set_metrics(
        {{0.02, 2, 1.5, kMisfitWeight}, {0.05, 3, 0.5, kMisfitWeight}, {0.01, 5, 1, kMisfitWeight}});
    for (int m = 0; m < equation.trial_count(); ++m) {
      op.set_initial_weights(m, random.values(op.points(), 1, 2), Values(op.points(), 1.0));
      for (int frame = 0; frame < std::ssize(equation.trials()[m].times); ++frame) {
        const auto size = std::ssize(seen(m, Values(op.points())));
        Frame& one = frames_.emplace_back(Frame{m, op.level_bounds()[m] + 2 * frame,
                                                random.values(size, 0.2, 1), random.values(size, 0, 2)});
        one.data[frame % size] = kNan;
        one.data[(frame + 1) % size] = -equation.shift();
        op.set_data(m, frame, one.data);
        op.set_data_weights(m, frame, one.weights);
      }
    }
    start = {random_fields(0.15, 1), equation.first_constants(), random.values(basis.size())};
    std::fill_n(start.diffusion.begin(), equation.diffusions().size(), 0.03);
  }

  Values random_fields(double lower, double upper) {
    Values vector;
    for (int slice = 0; slice < op.slices(); ++slice) {
      vector.resize(vector.size() + op.points());
      op.grid().for_each_node([&](const Node& /*node*/, Index offset) {
        vector[slice * op.points() + offset] = random(lower, upper);
      });
    }
    return vector;
  }

  /// A change of the fields, one of the law, and one of each unknown constant.
  std::vector<Variables> directions() {
    const Variables none = start.plus(-1, start);
    std::vector<Variables> all{{random_fields(-1, 1), none.diffusion, none.knots},
                               {none.fields, none.diffusion, random.values(basis.size())}};
    for (const Index constant : equation.unknown_constants())
      all.emplace_back(none).diffusion[constant] = 0.1;
    return all;
  }

  /// The gradient of half the cost, or with `change` that cost's Gauss-Newton matrix times it.
  Variables gradient(const Variables& at, const Variables* change = nullptr) {
    Backend& backend = op.backend();
    const Vector law = to_vector(at.knots);
    const auto tabulated = [&](const Vector& values) {
      LawTable table(backend, basis.grid().knots, 0 * basis.sink(), equation.table_count());
      table.set(values);
      return table;
    };
    const LawTable table = tabulated(basis.tables(law, at.diffusion));
    const Reals unknowns(backend, at.fields);
    const Buffer constants(backend, at.diffusion);
    const Reals store = op.make_vector();
    const Point point{.unknowns = unknowns,
                      .diffusion = constants.data(),
                      .knots = basis.grid().knots,
                      .table = table.table(),
                      .diffusion_term = store};
    const Reals fields(backend, Values(at.fields.size()));
    const Buffer knots(backend, Values(table.law().size()));
    op.residual(point);
    op.weigh();
    op.adjoint(point, {.fields = fields, .knots = knots.data()});
    if (change != nullptr) {
      const Reals direction(backend, change->fields);
      const Buffer constant_changes(backend, change->diffusion);
      Values scalars = change->knots;
      scalars.insert(scalars.end(), change->diffusion.begin(), change->diffusion.end());
      const LawTable moved = tabulated(basis.table_change(law, at.diffusion, to_vector(scalars)));
      op.linearised(point,
                    {.fields = direction, .diffusion = constant_changes.data(), .table = moved.table()});
      op.weigh();
      op.adjoint(point, {.fields = fields, .knots = knots.data()}, direction);
    }
    const Values pull = to_values(Vector(-basis.pull_back(law, at.diffusion, to_vector(knots.read()))));
    return {fields.read(),
            add(op.costs().diffusion_gradient, 1, {pull.begin() + basis.size(), pull.end()}),
            {pull.begin(), pull.begin() + basis.size()}};
  }

  double cost(const Variables& at) {
    gradient(at);
    return op.costs().total();
  }

  /// Sums the weighted `term` of each prediction and sample of one experiment, both with u = 0 at zero.
  [[nodiscard]] double sum_over(int m, const std::function<double(double, double)>& term,
                                bool weighted = true) const {
    double sum = 0;
    for (const Frame& frame : frames_) {
      if (frame.experiment != m) continue;
      const Values predicted =
          seen(m, std::span(start.fields).subspan(frame.slice * op.points(), op.points()));
      for (std::size_t i = 0; i < predicted.size(); ++i) {
        if (std::isnan(frame.data[i])) continue;
        sum += (weighted ? kMisfitWeight * frame.weights[i] : 1) *
               term(predicted[i], frame.data[i] + equation.shift());
      }
    }
    return sum;
  }

  Random random;
  Problem problem;
  Equation equation;
  Operator op;
  LawBasis basis;
  Variables start;

 private:
  static constexpr double kMisfitWeight = 0.7;
  struct Frame {
    int experiment;
    int slice;
    Values data;
    Values weights;
  };

  [[nodiscard]] Values seen(int m, std::span<const double> slice) const {
    const Vector frame = to_vector(op.grid().sample(slice)).array() + equation.shift();
    const auto& observer = equation.trials()[m].observer;
    return to_values(observer ? (*observer)(frame) : frame);
  }

  std::vector<Frame> frames_;
};

/// The gradient against differences of the cost, and the dot-product test on the Gauss-Newton matrix.
void expect_derivatives(IterateRig& rig, double symmetry = 1e-11) {
  constexpr double kStep = 1e-6;
  const Variables gradient = rig.gradient(rig.start);
  const double cost = rig.op.costs().total();
  const std::vector<Variables> directions = rig.directions();
  const Variables first = rig.gradient(rig.start, directions.data());
  const double first_norm = rig.op.costs().total();
  for (std::size_t k = 0; k < directions.size(); ++k) {
    const Variables& direction = directions[k];
    const double rise =
        rig.cost(rig.start.plus(kStep, direction)) - rig.cost(rig.start.plus(-kStep, direction));
    EXPECT_NEAR(4 * kStep * gradient.dot(direction), rise, 1e-5 * std::abs(rise) + 1e-14 * cost) << k;
    const Variables curved = rig.gradient(rig.start, &direction);
    const double norm = rig.op.costs().total();
    EXPECT_NEAR(curved.dot(direction) / norm, 1, symmetry) << k;
    EXPECT_NEAR(curved.dot(directions[0]), first.dot(direction), symmetry * std::sqrt(norm * first_norm))
        << k;
  }
}

double squared_error(double predicted, double sample) {
  return std::pow(predicted - sample, 2);
}

TEST_P(Settings, EveryObservationHasItsMisfitAndDerivatives) {
  const Observation observations[] = {Subdomain{{0.2, 0}, {1, 0.7}},
                                      Trace{},
                                      Trace{.faces = {{1, true}, {0, false}}, .flux = true},
                                      Sensors{{{0.1, 0.2}, {1.4, 1.1}, {0.77, 0.5}}},
                                      Blur{{0.3, 0.2}, {2, 2, 1}},
                                      SparseMatrix{3, {0, 0, 2, 2}, {3, 23, 3, 10}, {2, -30, 1, 4}}};
  for (const Width width : kWidths) {
    const auto backend = open(width);
    for (const Observation& observation : observations) {
      for (const int refine : {1, 3}) {
        SCOPED_TRACE(testing::Message() << "kind " << observation.index() << ", refine " << refine);
        Problem problem = plain_problem();
        problem.experiments[0].observation = problem.experiments[2].observation = observation;
        IterateRig rig(*backend, problem, refine);
        ASSERT_TRUE(rig.equation.trials()[0].observer);
        rig.gradient(rig.start);
        double wanted = 0;
        for (int m = 0; m < 3; ++m) wanted += rig.sum_over(m, squared_error);
        EXPECT_NEAR(rig.op.costs().misfit / wanted, 1, rounding(width));
        if (width == Width::float64) expect_derivatives(rig);
      }
    }
  }
}

TEST_P(Settings, CountsHaveTheKullbackLeiblerMisfitAndAParabolaBelowItsFloor) {
  for (const Width width : kWidths) {
    const auto backend = open(width);
    for (const double lowest : {0.15, -0.1}) {
      Problem problem = plain_problem();
      for (Experiment& experiment : problem.experiments) experiment.count_unit = 0.1;
      problem.experiments[1].observation = Blur{{0.1, 0.1}, {2, 1, 1}};
      IterateRig rig(*backend, problem);
      rig.start.fields = rig.random_fields(lowest, 0.6);
      double wanted = 0;
      int below = 0;
      for (int m = 0; m < 3; ++m) {
        const double typical = rig.sum_over(
                                   m, [](double, double count) { return count; }, false) /
                               rig.sum_over(m, [](double, double) { return 1; }, false);
        wanted += typical * rig.sum_over(m, [&](double predicted, double count) {
          const double mean = std::max(predicted, kCountFloor * typical);
          below += static_cast<int>(predicted < mean);
          return 2 * (mean - count + (count > 0 ? count * std::log(count / mean) : 0)) +
                 (squared_error(predicted, count) - squared_error(mean, count)) / mean;
        });
      }
      EXPECT_EQ(below > 0, lowest < 0);
      rig.gradient(rig.start);
      EXPECT_NEAR(rig.op.costs().misfit / wanted, 1, rounding(width)) << lowest;
      if (width == Width::float64) expect_derivatives(rig);
    }
  }
}

TEST_P(Settings, AlphaHasItsDerivatives) {
  const auto backend = open(Width::float64);
  IterateRig rig(*backend, with_alpha(plain_problem()));
  expect_derivatives(rig, 1e-9);
}

TEST_P(Settings, EachExperimentReadsItsOwnTable) {
  const auto backend = open(Width::float64);
  IterateRig rig(*backend, with_alpha(plain_problem()));
  IterateRig shared(*backend, plain_problem());
  rig.gradient(rig.start);
  const Values residuals = rig.op.residuals().read();
  const Matrix lines = to_vector(rig.start.knots).reshaped(rig.basis.line_size(), rig.basis.alphas().size()) *
                       rig.basis.alphas().mixing(rig.start.diffusion);
  for (int m = 0; m < 3; ++m) {
    shared.gradient({rig.start.fields, shared.start.diffusion, to_values(lines.col(m))});
    const Index begin = rig.op.level_bounds()[m] * rig.op.points();
    const Index end = rig.op.level_bounds()[m + 1] * rig.op.points();
    EXPECT_LT(relative_error({residuals.begin() + begin, residuals.begin() + end},
                             shared.op.residuals().read(begin, end - begin)),
              1e-12);
  }
}

TEST_P(Settings, AKnownPartHasItsDerivatives) {
  const auto backend = open(Width::float64);
  for (const Problem& problem : {plain_problem(), with_alpha(plain_problem())}) {
    IterateRig rig(*backend, with_known_part(problem));
    // Its linearisation is a central difference.
    expect_derivatives(rig, 1e-7);
  }
}

TEST_P(Settings, TheExperimentsInFocusAddUpToTheWhole) {
  const auto backend = open(Width::float64);
  Problem observed = plain_problem();
  observed.experiments[1].observation = Trace{};
  for (const Problem& problem : {plain_problem(), observed, with_known_part(with_alpha(observed))}) {
    IterateRig rig(*backend, problem);
    const Variables whole = rig.gradient(rig.start);
    const double cost = rig.op.costs().total();
    Variables left = whole;
    double cost_left = cost;
    for (int m = 0; m < 3; ++m) {
      rig.op.focus(m);
      left = left.plus(-1, rig.gradient(rig.start));
      cost_left -= rig.op.costs().total();
    }
    EXPECT_LT(std::sqrt(left.dot(left) / whole.dot(whole)), 1e-11);
    EXPECT_NEAR(cost_left / cost, 0, 1e-12);
    rig.op.focus(kernels::kNone);
    EXPECT_EQ(rig.gradient(rig.start).fields, whole.fields);
  }
}

TEST(Growth, AWiderNetworkKeepsItsFunction) {
  for (const Problem& problem : {plain_problem(), with_alpha(plain_problem())}) {
    const Equation equation(problem, Grid(problem, {}), kScaling, true);
    const Vector u = Vector::LinSpaced(50, 0, 1);
    for (const int width : {16, 32, 64}) {
      const LawBasis narrow(equation, {{.width = width}}, {{0, 1}}, Width::float32);
      const LawBasis wide(equation, {{.width = 2 * width}}, {{0, 1}}, Width::float32);
      const Vector frequencies = Vector::LinSpaced(narrow.alphas().size(), 3, 7);
      const Matrix lines = narrow.project((narrow.nodes() * frequencies.transpose()).array().sin().matrix());
      const Matrix grown = wide.continued(narrow, lines);
      EXPECT_LT(relative_error(to_values(Matrix(wide.at(u) * grown).reshaped()),
                               to_values(Matrix(narrow.at(u) * lines).reshaped())),
                1e-4)
          << width;
    }
  }
}

}  // namespace
}  // namespace pdeid::test
