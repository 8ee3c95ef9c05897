#include "tests/model/scene.hpp"

#include <algorithm>

namespace pdeid::test {
namespace {

int refinement(const Box& box) {
  return box.variant % 3 == 2 ? 3 : 1;
}

std::vector<int> small_sizes(const Box& box) {
  const bool refined = refinement(box) > 1;
  if (box.dimensions() == 1) return {box.variant % 2 == 0 ? 13 : 37};
  if (box.dimensions() == 2) return refined ? std::vector{3, 5} : std::vector{7, 19};
  if (refined) return {3, 3, 3};
  std::vector sizes{7, 5, 11};
  std::rotate(sizes.begin(), sizes.begin() + box.variant % 3, sizes.end());
  return sizes;
}

Problem make_problem(const Box& box, const std::vector<int>& sizes) {
  const Function wave{[](double t, double x, double y, double z) { return std::sin(1 + t + 2 * x - y + z); },
                      true};
  Problem problem{
      .model = {.potential = Unknown{}, .source = Unknown{}, .initial = Unknown{}},
      .experiments = {
          {.times = {0, 0.3, 0.5, 2}},
          {.times = {1, 1.2, 2.5}, .diffusion = Unknown{}, .source = Unknown{}, .initial = Unknown{}},
          {.times = {0, 1}, .source = wave}}};
  // Only under uniform coefficients is a face without flux mirrored.
  if (box.faces[0].low == Side::no_flux) {
    problem.model.potential = 0.4;
    for (Experiment& experiment : problem.experiments) experiment.source = 0.3;
  }
  for (int a = 0; a < box.dimensions(); ++a) {
    problem.axes.push_back(
        box.axis(a, sizes[a], 1.5 - 0.3 * a, [&](int /*side*/) { return Function(wave); }));
  }
  return problem;
}

/// A level without data splits each experiment's last interval unevenly.
std::vector<Schedule> make_schedules(const Equation& equation) {
  std::vector<Schedule> schedules;
  for (const Trial& trial : equation.trials()) {
    Schedule& schedule = schedules.emplace_back(Schedule{.times = trial.times});
    const int frames = schedule.levels();
    schedule.times.insert(schedule.times.end() - 1,
                          0.7 * trial.times[frames - 2] + 0.3 * trial.times[frames - 1]);
    for (int frame = 0; frame < frames; ++frame)
      schedule.frame_levels.push_back(frame + 1 < frames ? frame : frames);
  }
  return schedules;
}

}  // namespace

Scene::Scene(Backend& backend, const Box& box, const std::vector<int>& sizes, int knot_count)
    : problem(make_problem(box, sizes.empty() ? small_sizes(box) : sizes)),
      equation(problem, Grid(problem, {.order = box.order, .refine = refinement(box)}),
               {.duration = 2, .offset = -0.7, .range = 1.9}, false),
      op(backend, equation, make_schedules(equation), 0.1),
      knots({-0.25, 1.25}, knot_count),
      unknowns_(op.make_vector()),
      diffusion_term_(op.make_vector()),
      diffusion_(backend, equation.diffusions().size()) {
  observe();
  op.set_metrics({{0.02, 2, 1.5, 0.7}, {0.05, 3, 0.5, 1.2}, {0.01, 5, 1, 1}});
  op.set_face_stiffness(0.03);
  for (int m = 0; m < equation.trial_count(); ++m) {
    // Without an initial field the first residual is A u, which is far larger.
    const double scale = equation.trials()[m].initial == kernels::kNone ? 1e-6 : 1;
    op.set_initial_weights(m, random.values(op.points(), scale, 2 * scale), Values(op.points(), 1.0));
  }
  op.set_state_norm(std::vector<kernels::NormLevel>(op.levels(), {1.5, 0.3, 0.2}), false);
  start = {random_vector(0, 1), {0.03, 0.04}};
  for (const double u : knots.positions) start.knots.push_back(std::sin(4 * u) + u * u);
  move_to(start);
}

void Scene::observe() {
  const Index size = op.grid().frame_size();
  for (int m = 0; m < equation.trial_count(); ++m) {
    for (int frame = 0; frame < std::ssize(equation.trials()[m].times); ++frame) {
      Values samples = random.values(size, 0, 1);
      for (Index i = frame; i < size; i += 5) samples[i] = kNan;
      op.set_data(m, frame, samples);
      if (m == 1) op.set_data_weights(m, frame, random.values(size, 0, 2));
    }
  }
}

Values Scene::random_vector(double lower, double upper) {
  Values vector(op.slices() * op.points());
  for (int slice = 0; slice < op.slices(); ++slice) {
    op.grid().for_each_node([&](const Node& /*node*/, Index offset) {
      vector[slice * op.points() + offset] = random(lower, upper);
    });
  }
  return vector;
}

std::vector<std::pair<std::string, Variables>> Scene::block_directions() {
  const Variables none{Values(start.fields.size()), Values(start.diffusion.size()),
                       Values(start.knots.size())};
  const Values noise = random_vector();
  const auto in_slices = [&](int begin, int end) {
    Variables change = none;
    std::copy(noise.begin() + begin * op.points(), noise.begin() + end * op.points(),
              change.fields.begin() + begin * op.points());
    return change;
  };
  std::vector<std::pair<std::string, Variables>> blocks{
      {"state", in_slices(0, op.levels())},
      {"diffusion", {none.fields, random.values(std::ssize(none.diffusion), 0.005, 0.01), none.knots}},
      {"law", {none.fields, none.diffusion, random.values(std::ssize(none.knots))}}};
  constexpr std::array kRoles{"potential", "source", "initial"};
  for (int f = 0; f < std::ssize(equation.fields()); ++f) {
    const CoefficientField& field = equation.fields()[f];
    if (!field.unknown) continue;
    blocks.emplace_back(
        kRoles[static_cast<int>(field.role)] + std::string(field.shared ? "" : " of one experiment"),
        in_slices(op.field_slice(f), op.field_slice(f) + 1));
  }
  return blocks;
}

LawTable Scene::tabulate(const Values& values) const {
  LawTable table(op.backend(), knots.knots, to_vector(values));
  table.refresh();
  return table;
}

void Scene::move_to(const Variables& variables) {
  unknowns_.write(variables.fields);
  diffusion_.write(variables.diffusion);
  table_ = tabulate(variables.knots);
  op.residual(point());
}

Point Scene::point() const {
  return {.unknowns = unknowns_,
          .diffusion = diffusion_.data(),
          .knots = knots.knots,
          .table = table_.table(),
          .diffusion_term = diffusion_term_};
}

Values Scene::linearised(const Variables& direction) {
  const Reals fields(op.backend(), direction.fields);
  const Buffer diffusion(op.backend(), direction.diffusion);
  const LawTable table = tabulate(direction.knots);
  op.linearised(point(), {.fields = fields, .diffusion = diffusion.data(), .table = table.table()});
  return op.residuals().read();
}

Variables Scene::adjoint(Field direction) {
  const Reals fields = op.make_vector();
  const Buffer at_knots(op.backend(), Values(start.knots.size(), kNan));
  op.adjoint(point(), {.fields = fields, .knots = at_knots.data()}, direction);
  return {fields.read(), op.costs().diffusion_gradient, at_knots.read()};
}

}  // namespace pdeid::test
