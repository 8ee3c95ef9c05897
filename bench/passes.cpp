#include "bench/passes.hpp"

#include "bench/pass_bench.hpp"

namespace pdeid::bench {
namespace {

/// The residual at the probe, from the host's network.
double probed_residual(const Bench& b, bool linearised) {
  const Values& times = b.op.schedules()[0].times;
  double result = (b.at(b.levels) - b.at(b.levels, -b.op.points())) / (times[2] - times[1]);
  for (const Index level : {-b.op.points(), Index{0}}) {
    const double u = b.at(b.levels, level);
    result += (Bench::kDiffusion * b.curvature(level) - b.law(u) - (linearised ? b.law_slope(u) * u : 0)) / 2;
  }
  return result;
}

Pass copy(const Owner& b) {
  const Pass pass{[b] { b->backend.copy(Field(b->spare).data, Field(b->levels).data, b->bytes()); }, 2};
  pass.run();
  expect("the copy", b->at(b->spare), b->at(b->levels), 0);
  return pass;
}

Pass residual(const Owner& b) {
  Pass pass = recorded(b, 2, b->op.residual_stage(b->point()));
  expect("the residual", b->at(b->op.residuals()), probed_residual(*b, false), 10 * kRounding);
  return pass;
}

Pass linearised(const Owner& b) {
  b->spare.copy_from(b->levels);
  Pass pass =
      recorded(b, 3, [b] { b->op.linearised(b->point(), {.fields = b->spare, .table = b->table.table()}); });
  expect("the linearisation", b->at(b->op.residuals()), probed_residual(*b, true), 10 * kRounding);
  return pass;
}

/// To the modes and back.
Pass transforms(const Owner& b) {
  Pass pass = recorded(b, 4 * b->op.grid().dimensions(), [b] {
    b->op.space().residual_basis.to_modes(b->op.levels(), b->levels, b->op.scratch(), b->spare);
    b->op.space().state_basis.from_modes(b->op.levels(), b->op.scratch(), b->spare);
  });
  expect("the round trip", b->at(b->spare), b->at(b->levels), kTransformRounding);
  return pass;
}

Pass weigh(const Owner& b) {
  Pass pass = recorded(b, 2, b->op.weigh_stage(b->levels, b->spare));
  expect("the norm", b->op.costs().equation + b->op.costs().initial, b->dot(b->levels, b->spare), kRounding);
  return pass;
}

/// With the spread and the collection of the fields' gradients. The check is the dot-product test.
Pass adjoint(const Owner& b) {
  b->op.linearised(b->point(), {.fields = b->levels, .table = b->table.table()});
  b->op.weigh();
  const Buffer<double> knots(b->backend, b->table.law().size());
  Pass pass = recorded(b, 5, [b, knots] {
    b->op.adjoint(b->point(), {.fields = b->spare, .knots = knots.data()}, b->levels);
  });
  const double through_law = -to_vector(knots.read()).dot(to_vector(b->table.law().read()));
  expect("the inner product", b->dot(b->levels, b->spare) + through_law, b->op.costs().total(),
         kTransformRounding);
  return pass;
}

/// Solving in place again and again would end in subnormal numbers, so each run starts with a copy.
Pass copy_and_time_solve(const Owner& b) {
  Pass pass = recorded(b, 2 + 6, b->op.time_solve_stage(b->spare, b->op.scratch()));
  pass.run = [fill = copy(b).run, solve = pass.run] {
    fill();
    solve();
  };
  pass.run();
  expect("the energy", b->op.riesz_energy(), b->dot(b->levels, b->spare), kRounding);
  return pass;
}

kernels::EvaluateNetwork on_state(const Bench& b) {
  return {.layout = b.layout, .parameters = b.parameters.data(), .count = b.size(), .inputs = b.levels};
}

Pass network_slopes(const Owner& b) {
  kernels::EvaluateNetwork stage = on_state(*b);
  stage.values = b->spare;
  stage.slopes = b->op.scratch();
  Pass pass = recorded(b, 3, stage);
  expect("the value", b->at(b->spare), b->law(b->at(b->levels)), 10 * kRounding);
  expect("the slope", b->at(b->op.scratch()), b->law_slope(b->at(b->levels)), 100 * kRounding);
  return pass;
}

/// The network is linear in its output layer, so that layer's gradient gives back Σ cotangent * value.
template <bool kSlopes>
Pass network_gradient(const Owner& b) {
  kernels::EvaluateNetwork stage = on_state(*b);
  if (kSlopes) stage.slopes = b->op.scratch();
  stage.values = b->spare;
  stage.cotangent = b->state;
  stage.gradient = b->gradient.data();
  Pass pass = recorded(b, kSlopes ? 4 : 3, stage);
  if (kSlopes) expect("the slope", b->at(b->op.scratch()), b->law_slope(b->at(b->levels)), 100 * kRounding);
  expect("the gradient",
         to_vector(b->gradient.read()).tail(b->network.output_size()).dot(b->network.output()),
         b->dot(b->state, b->spare), 10 * kRounding);
  return pass;
}

/// From the output layer to the table, as each iteration does it.
Pass tabulate(const Owner& b) {
  const Matrix by_rows = b->network.features(b->knots.positions).transpose();
  const Buffer features(b->backend, Values(by_rows.data(), by_rows.data() + by_rows.size()));
  const Buffer output(b->backend, to_values(b->network.output()));
  b->table.set(0 * b->knots.positions);
  Pass pass = recorded(b, 0, [b, features, output] {
    b->backend.run(kernels::MatrixVector{b->knots.knots.count(), static_cast<int>(output.size()),
                                         features.data(), output.data(), b->table.law().data()});
    b->table.refresh();
  });
  b->op.residual(b->point());
  expect("the residual", b->at(b->op.residuals()), probed_residual(*b, false), 10 * kRounding);
  return pass;
}

std::vector<StagePass> operator_passes() {
  return {{"copy", copy},
          {"residual", residual},
          {"linearised", linearised},
          {"transforms", transforms},
          {"weigh", weigh},
          {"adjoint", adjoint},
          {"copy_and_time_solve", copy_and_time_solve}};
}

std::vector<StagePass> network_passes() {
  return {{"network_slopes", network_slopes},
          {"network_gradient", network_gradient<false>},
          {"network_all", network_gradient<true>},
          {"tabulate", tabulate}};
}

}  // namespace

std::vector<NamedPass> passes(const Configuration& configuration) {
  std::vector<NamedPass> all;
  const Wave& wave = configuration.wave;
  if (wave.faces == Faces::dirichlet && wave.experiments == 1 && wave.term == Term::none &&
      configuration.discretisation.order >= 4) {
    for (const auto& group : {operator_passes(), vector_passes(), network_passes(), term_passes()}) {
      for (const StagePass& pass : group)
        all.push_back({pass.name, [pass](Workload& workload) {
                         return pass.prepare(std::make_shared<Bench>(workload));
                       }});
    }
  }
  all.push_back({"plain_iteration", [](Workload& workload) { return workload.iteration(true); }});
  all.push_back({"iteration", [](Workload& workload) { return workload.iteration(false); }});
  return all;
}

}  // namespace pdeid::bench
