#pragma once

// An operator for any problem, under a law in the form that the problem needs, and the checks that every term
// of the equation must pass.

#include <map>
#include <numeric>

#include "model/plane.hpp"
#include "tests/model/scene.hpp"

namespace pdeid::test {

using Position = std::array<double, 3>;

struct RigSettings {
  int order = 6;
  /// Of each species.
  std::vector<Scaling> scalings{{}};
  /// Of a joint law's network.
  int width = 22;
  /// The law covers scaled gradients up to this size.
  double steepest = 150;
};

class Rig {
 public:
  Rig(Backend& backend, Problem given, const RigSettings& settings = {})
      : problem(std::move(given)),
        equation(problem, Grid(problem, {.order = settings.order}), settings.scalings[0], false,
                 {settings.scalings.begin() + 1,
                  settings.scalings.begin() + std::min(settings.scalings.size(), problem.species_count())}),
        op(backend, equation, schedules(), 0.1),
        constants_(backend, equation.constants().size()),
        unknowns_(op.make_vector()),
        diffusion_term_(op.make_vector()) {
    const bool squared = problem.model.gradient == GradientInput::square;
    const double reach = squared ? settings.steepest * settings.steepest : settings.steepest;
    Ranges ranges(equation.species(), {-1, 2});
    ranges.resize(equation.input_count(), {-reach, reach});
    if (ranges.size() > 2) {
      network = {settings.width, ranges};
      table_ = {backend, network, equation.table_count()};
      change_table_ = {backend, network, equation.table_count()};
    } else if (ranges.size() == 2) {
      const std::array grids{KnotGrid(ranges[0], 40), KnotGrid(ranges[1], 24)};
      knots = plane_points(grids);
      table_ = {backend, grids, equation.table_count()};
      change_table_ = {backend, grids, equation.table_count()};
    } else {
      const KnotGrid grid(ranges[0], 1024);
      knots = grid.positions;
      table_ = {backend, grid.knots, Vector::Zero(knots.rows()), equation.table_count()};
      change_table_ = {backend, grid.knots, Vector::Zero(knots.rows()), equation.table_count()};
    }
    // Without an initial field the first residual is A u, which is far larger.
    for (int m = 0; m < equation.trial_count(); ++m) {
      const Values weights(op.points(), equation.trials()[m].initial == kernels::kNone ? 1e-6 : 1);
      op.set_initial_weights(m, weights, weights);
    }
  }

  /// The scaled state value(trial, t, position), with the problem's own fields and constants, and no law.
  template <class Value>
  [[nodiscard]] Variables at_state(Value value) const {
    Variables at{Values(op.slices() * op.points()), equation.first_constants(), Values(table_.law().size())};
    for (int m = 0, slice = 0; m < equation.trial_count(); ++m) {
      for (const double t : problem.experiments[m].times) {
        op.grid().for_each_node([&](const Node& node, Index offset) {
          at.fields[slice * op.points() + offset] = value(m, t, op.grid().position(node));
        });
        ++slice;
      }
    }
    for (int f = 0; f < std::ssize(equation.fields()); ++f)
      std::ranges::copy(equation.fields()[f].values, at.fields.begin() + op.field_slice(f) * op.points());
    return at;
  }

  /// Every unknown is rough, but for a table, whose slope would then jump at the knots.
  [[nodiscard]] Variables random_point() {
    Variables at = at_state([&](auto...) { return random(0.1, 0.9); });
    for (int f = 0; f < std::ssize(equation.fields()); ++f) {
      if (equation.fields()[f].unknown) randomise(at.fields, op.field_slice(f), 0.1, 0.9);
    }
    at.diffusion = random.values(std::ssize(at.diffusion), 0.02, 0.12);
    at.knots = random.values(std::ssize(at.knots));
    for (Index k = 0; k < std::ssize(at.knots) && knots.size() > 0; ++k) {
      const Index table = k / knots.rows();
      const double first = knots(k % knots.rows(), 0);
      const double last = knots(k % knots.rows(), knots.cols() - 1) / knots(0, knots.cols() - 1);
      at.knots[k] = first * (first + last) + static_cast<double>(table + 1) * last * last * last;
    }
    return at;
  }

  /// A random change in each block of unknowns alone, by its name.
  [[nodiscard]] std::map<std::string, Variables> block_directions() {
    constexpr std::array kRoles{"potential", "source", "initial", "medium"};
    constexpr std::array kKinds{"diffusion", "", "", "", "velocity", "diffusion factor", "time factor"};
    std::map<std::string, Variables> blocks;
    const auto block = [&](const char* name) -> Variables& {
      const Variables none{Values(unknowns_.size()), Values(constants_.size()), Values(table_.law().size())};
      return blocks.try_emplace(name, none).first->second;
    };
    Values& state = block("state").fields;
    for (int slice = 0; slice < op.levels(); ++slice) randomise(state, slice, -1, 1);
    block("law").knots = random.values(std::ssize(table_.law()));
    for (int f = 0; f < std::ssize(equation.fields()); ++f) {
      const CoefficientField& field = equation.fields()[f];
      if (field.unknown)
        randomise(block(kRoles[static_cast<int>(field.role)]).fields, op.field_slice(f), -1, 1);
    }
    for (std::size_t k = 0; k < constants_.size(); ++k) {
      // α acts through the tables alone.
      const ConstantKind kind = equation.constants()[k].kind;
      if (kind != ConstantKind::alpha) block(kKinds[static_cast<int>(kind)]).diffusion[k] = random(0.5, 1);
    }
    return blocks;
  }

  /// Moves the point. This and `linearised` are zero where there is no equation, or no focus.
  Values residual(const Variables& at) {
    unknowns_.write(at.fields);
    constants_.write(at.diffusion);
    table_.set(-to_vector(at.knots));
    op.residuals().zero();
    op.residual(point());
    return masked_residuals();
  }

  Values linearised(const Variables& direction) {
    const Reals fields(op.backend(), direction.fields);
    const Buffer changes(op.backend(), direction.diffusion);
    change_table_.set(-to_vector(direction.knots));
    op.residuals().zero();
    op.linearised(point(), {.fields = fields, .diffusion = changes.data(), .table = change_table_.table()});
    return masked_residuals();
  }

  /// Of half the cost of the last residual or linearisation.
  Variables gradient(Field direction = {}) {
    const Reals fields = op.make_vector();
    const Buffer<double> in_law(op.backend(), table_.law().size());
    op.weigh();
    op.adjoint(point(), {.fields = fields, .knots = in_law.data()}, direction);
    return {fields.read(), op.costs().diffusion_gradient, in_law.read()};
  }

  Random random;
  Problem problem;
  Equation equation;
  Operator op;
  /// The law is a table with a row here for each knot, or else this network.
  Matrix knots;
  LawNetwork network;

 private:
  [[nodiscard]] std::vector<Schedule> schedules() const {
    std::vector<Schedule> all;
    for (int m = 0; m < equation.trial_count(); ++m) {
      Schedule& schedule = all.emplace_back(Schedule{.times = equation.trials()[m].times});
      if (!problem.experiments[m].data.empty()) schedule.frame_levels.resize(schedule.levels());
      std::iota(schedule.frame_levels.begin(), schedule.frame_levels.end(), 0);
    }
    return all;
  }

  void randomise(Values& vector, int slice, double lower, double upper) {
    op.grid().for_each_node([&](const Node& /*node*/, Index offset) {
      vector[slice * op.points() + offset] = random(lower, upper);
    });
  }

  [[nodiscard]] Point point() const {
    return {.unknowns = unknowns_,
            .diffusion = constants_.data(),
            .knots = table_.layout().knots[0],
            .table = table_.table(),
            .diffusion_term = diffusion_term_,
            .joint = table_.layout()};
  }

  [[nodiscard]] Values masked_residuals() const {
    Values values = op.residuals().read();
    for (Index i = 0; i < op.points(); ++i) {
      for (int slice = 0; op.space().quadrature[i] == 0 && slice < op.slices(); ++slice)
        values[slice * op.points() + i] = 0;
    }
    return values;
  }

  LawTable table_;
  LawTable change_table_;
  Buffer<double> constants_;
  Reals unknowns_;
  Reals diffusion_term_;
};

/// Every pair of faces on a line, and a few in each other dimension. Their variants count them, and the
/// orders take turns.
inline std::vector<Box> some_boxes() {
  std::vector<Box> boxes;
  for (const Box& box : all_boxes()) {
    const int count = static_cast<int>(boxes.size());
    if (box.order == 4 && (box.dimensions() == 1 || box.variant % 4 == 0))
      boxes.push_back({box.faces, count % 7 == 6 ? 2 : 6 - count % 2 * 2, count});
  }
  return boxes;
}

/// Two experiments on uneven times. Each species has its own boundary data, which in every third variant
/// change in time. The axis that is long enough for the slopes' bulk takes turns.
inline Problem problem_in(const Box& box, int species = 1) {
  // A system in three dimensions would be slow with it.
  const std::array sizes{species > 1 && box.dimensions() == 3 ? 3 : 25, 7, 5};
  Problem problem;
  problem.experiments.resize(species, {.times = {0, 0.3, 0.5, 1}});
  problem.experiments.resize(Index{2} * species, {.times = {0, 0.7}, .diffusion = Unknown{}});
  for (int s = 0; s < species && species > 1; ++s) problem.model.species.push_back({"u" + std::to_string(s)});
  for (int a = 0; a < box.dimensions(); ++a) {
    const int size = sizes[(a + box.variant) % std::max(box.dimensions(), 2)];
    Axis& axis = problem.axes.emplace_back(box.axis(a, size, 1, [](int side) { return 0.3 + side; }));
    for (Face* face : {&axis.low, &axis.high}) {
      for (int s = 0; s < species && face->value; ++s) {
        const auto datum = [s](double t, double x, double y, double z) {
          return std::sin(s + 1 + t + x - y + z);
        };
        face->species_values.emplace_back(Function{datum, box.variant % 3 == 0});
      }
    }
  }
  return problem;
}

/// In each block, the linearisation against differences of the residual, and the adjoint against that.
inline void expect_linearisation_and_adjoint(Rig& rig, const std::string& name) {
  constexpr double kStep = 1e-6;
  const Variables at = rig.random_point();
  rig.residual(at);
  const Variables pulled_back = rig.gradient();
  const Values multipliers = rig.op.multipliers().read();
  const auto blocks = rig.block_directions();
  std::map<std::string, Values> linear;
  for (const auto& [block, direction] : blocks) linear[block] = rig.linearised(direction);
  for (const auto& [block, direction] : blocks) {
    const Values ahead = rig.residual(at.plus(kStep, direction));
    const Values rise = add(ahead, -1, rig.residual(at.plus(-kStep, direction)));
    EXPECT_LT(relative_error(add(Values(rise.size()), 2 * kStep, linear[block]), rise), 1e-6)
        << name << ": " << block;
    EXPECT_NEAR(direction.dot(pulled_back) / dot(linear[block], multipliers), 1, 1e-9)
        << name << ": " << block;
  }
}

/// The residual, the gradient and the linearisation at one random point, against the CPU's in float64.
inline void expect_like_the_cpu(Backend& tested, const Problem& problem, const RigSettings& settings,
                                double tolerance, const std::string& name) {
  const auto outputs = [&](Backend& backend) {
    Rig rig(backend, problem, settings);
    const Variables at = rig.random_point();
    std::map<std::string, Values> all{{"residual", rig.residual(at)}};
    const Variables gradient = rig.gradient();
    all.insert(
        {{"gradient", gradient.fields}, {"law gradient", gradient.knots}, {"constants", gradient.diffusion}});
    for (const auto& [block, direction] : rig.block_directions()) all[block] = rig.linearised(direction);
    return all;
  };
  const auto wanted = outputs(*kernels::make_cpu_backend(Width::float64));
  for (const auto& [output, got] : outputs(tested))
    EXPECT_LT(relative_error(got, wanted.at(output)), tolerance) << name << ": " << output;
}

}  // namespace pdeid::test
