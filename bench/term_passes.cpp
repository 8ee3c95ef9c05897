#include "bench/pass_bench.hpp"
#include "model/slope.hpp"

namespace pdeid::bench {
namespace {

using kernels::JointForm;

/// At the probe, from the textbook differences.
double probed_slope(const Bench& b, int axis) {
  return (45 * b.pair(axis, 1, -1) - 9 * b.pair(axis, 2, -1) + b.pair(axis, 3, -1)) /
         (60 * b.op.grid().line(axis).spacing);
}

Pass differentiate(const Owner& b) {
  Pass pass = recorded(b, 2, [b, slope = StoredSlope(b->backend, b->op.grid().line(0), false)] {
    b->backend.run(kernels::Differentiate{
        .domain = b->op.level_domain(), .slope = slope, .in = b->levels, .out = b->spare});
  });
  expect("the slope", b->at(b->spare), probed_slope(*b, 0), 10 * kRounding);
  return pass;
}

/// The table holds the negative of the bench's law.
Pass kirchhoff(const Owner& b) {
  Pass pass = recorded(b, 2,
                       kernels::Kirchhoff{.domain = b->op.level_domain(),
                                          .knots = b->knots.knots,
                                          .table = b->table.table(),
                                          .unknowns = b->levels,
                                          .out = b->spare});
  expect("the potential", b->at(b->spare), -b->law(b->at(b->levels)), 10 * kRounding);
  return pass;
}

/// Advection along every axis, and diffusion with or without a uniform medium.
struct Flow {
  Flow(const Bench& b, bool through_medium)
      : root(b.backend, Values(b.op.points(), through_medium ? 2.0 : 1.0)),
        zeros(b.op.make_vector()),
        timed(b.backend, std::vector<kernels::TimedLevel>(b.op.levels())),
        sums(b.backend, kernels::TransportAdjoint::kSums) {
    const kernels::TransportTerms terms{.timeline = b.op.timeline(b.op.level_domain()),
                                        .timed = timed.data(),
                                        .diffuses = true,
                                        .advects = true,
                                        .diffusion = b.diffusion.data(),
                                        .velocity = {kVelocity, kVelocity, kVelocity},
                                        .unknowns = b.levels,
                                        .potential = b.levels,
                                        .laplacian = b.op.space().laplacian,
                                        .lift = zeros,
                                        .medium = through_medium ? Field(root) : Field{},
                                        .diffusion_term = b.op.scratch()};
    forward = {.terms = terms, .out = b.spare};
    adjoint = {.terms = terms,
               .transposed = b.op.space().transposed,
               .mean = b.state,
               .gradient = b.spare,
               .sums = sums.data()};
    for (int a = 0; a < b.op.grid().dimensions(); ++a) {
      forward.slopes[a] = slopes.emplace_back(b.backend, b.op.grid().line(a), false);
      adjoint.slopes[a] = slopes.emplace_back(b.backend, b.op.grid().line(a), true);
    }
  }

  static constexpr double kVelocity = 0.01;
  Reals root;
  Reals zeros;
  Buffer<kernels::TimedLevel> timed;
  Buffer<double> sums;
  std::vector<StoredSlope> slopes;
  kernels::Transport forward;
  kernels::TransportAdjoint adjoint;
};

template <bool kMedium>
Pass transport(const Owner& b) {
  const auto flow = std::make_shared<Flow>(*b, kMedium);
  Pass pass = recorded(b, 3, [b, flow] { b->backend.run(flow->forward); });
  double wanted = -Bench::kDiffusion * (kMedium ? 4 : 1) * b->curvature();
  for (int a = 0; a < b->op.grid().dimensions(); ++a) wanted -= Flow::kVelocity * probed_slope(*b, a);
  expect("the rate", b->at(b->spare), wanted, 100 * kRounding);
  return pass;
}

/// The check is the dot-product test.
template <bool kMedium>
Pass transport_adjoint(const Owner& b) {
  const auto flow = std::make_shared<Flow>(*b, kMedium);
  b->backend.run(flow->forward);
  const double wanted = -b->dot(b->levels, b->spare);
  b->spare.zero();
  Pass pass = recorded(b, 4, [b, flow] { b->backend.run(flow->adjoint); });
  expect("the inner product", b->dot(b->levels, b->spare), wanted, 10 * kRounding);
  return pass;
}

/// A law with one output, of the state and of copies that are shifted along the fastest axis.
template <JointForm kForm>
struct Joint {
  explicit Joint(const Bench& b) : network(96, Ranges(kInputs, b.knots.range)) {
    network.set_output(0.1 * scattered_points(network.output_size(), 1));
    if (kForm == JointForm::table) {
      const std::array grids{KnotGrid(b.knots.range, 40), KnotGrid(b.knots.range, 40)};
      table = {b.backend, grids, 1};
      values = network.features(plane_points(grids)) * network.output();
    } else {
      table = {b.backend, network, 1};
      values = Vector::Zero(LawTable::network_values(network));
      values.head(network.output_size()) = network.output();
    }
    table.set(values);
    terms = {.timeline = b.op.timeline(b.op.level_domain()),
             .inputs = kInputs,
             .layout = table.layout(),
             .table = table.table()};
    for (int i = 0; i < kInputs; ++i) {
      inputs[i] = b.op.make_vector();
      const Field shifted = b.backend.advance(b.levels, i * b.op.grid().line(0).size / 5);
      b.backend.copy(Field(inputs[i]).data, shifted.data, b.bytes());
      terms.values[i] = inputs[i];
      at_probe(i) = b.at(inputs[i]);
    }
  }

  /// With the first input moved by `change`.
  [[nodiscard]] double probed(double change = 0) const {
    return (network.features(at_probe + change * Vector::Unit(kInputs, 0).transpose()) * network.output())(0);
  }

  static constexpr int kInputs = kForm == JointForm::table ? 2 : 3;
  LawNetwork network;
  LawTable table;
  Vector values;
  std::array<Reals, kInputs> inputs;
  Matrix at_probe{1, kInputs};
  kernels::JointTerms terms;
};

template <JointForm kForm>
Pass react(const Owner& b) {
  const auto law = std::make_shared<Joint<kForm>>(*b);
  Pass pass = recorded(b, Joint<kForm>::kInputs + 1, [b, law] {
    b->backend.run(kernels::React<kForm>{.terms = law->terms, .out = b->spare});
  });
  expect("the law", b->at(b->spare), law->probed(), 10 * kRounding);
  return pass;
}

/// The law is linear in the table's values, so their gradient gives back Σ mean * f.
template <JointForm kForm>
Pass react_adjoint(const Owner& b) {
  const auto law = std::make_shared<Joint<kForm>>(*b);
  b->backend.run(kernels::React<kForm>{.terms = law->terms, .out = b->spare});
  const double wanted = b->dot(b->levels, b->spare);
  b->spare.zero();
  const Buffer<double> in_table(b->backend, law->table.law().size());
  const kernels::ReactAdjoint<kForm> stage{.terms = law->terms,
                                           .mean = b->levels,
                                           .gradients = {b->spare, b->op.scratch(), b->op.residuals()},
                                           .knot_gradient = in_table.data()};
  Pass pass =
      recorded(b, 2 * Joint<kForm>::kInputs + 2, [b, law, in_table, stage] { b->backend.run(stage); });
  expect("the inner product", to_vector(in_table.read()).dot(law->values), wanted, 10 * kRounding);
  expect("the gradient", b->at(b->spare), b->at(b->levels) * (law->probed(-1e-4) - law->probed(1e-4)) / 2e-4,
         100 * kRounding);
  return pass;
}

}  // namespace

std::vector<StagePass> term_passes() {
  return {{"differentiate", differentiate},
          {"kirchhoff", kirchhoff},
          {"transport", transport<false>},
          {"transport_adjoint", transport_adjoint<false>},
          {"medium", transport<true>},
          {"medium_adjoint", transport_adjoint<true>},
          {"react_table", react<JointForm::table>},
          {"react_table_adjoint", react_adjoint<JointForm::table>},
          {"react_network", react<JointForm::network>},
          {"react_network_adjoint", react_adjoint<JointForm::network>}};
}

}  // namespace pdeid::bench
