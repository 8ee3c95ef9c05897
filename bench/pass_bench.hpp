#pragma once

// What the passes of single stages share.

#include <fmt/core.h>

#include <cmath>
#include <stdexcept>
#include <string_view>

#include "model/law.hpp"
#include "solve/bench_workload.hpp"

namespace pdeid::bench {

constexpr double kRounding = 1e-4;
/// For answers that pass through the transforms, which may run in TF32.
constexpr double kTransformRounding = 1e-2;

inline void expect(const char* what, double got, double wanted, double tolerance) {
  if (std::abs(got - wanted) <= tolerance * std::abs(wanted) && wanted != 0) return;
  throw std::runtime_error(fmt::format("{} is {}, but should be {}", what, got, wanted));
}

/// What the passes work on: the workload's state, a network with a law in it, and two spare vectors.
struct Bench {
  explicit Bench(Workload& workload)
      : backend(workload.iterate().backend()),
        op(workload.iterate().op()),
        state(workload.iterate().unknowns()) {
    const Vector& u = knots.positions;
    network.set_output(network.fit_output(u, 1 + u.array().cube()));
    parameters = {backend, to_values(network.parameters)};
    table.set(network(u));
    for (int a = 0; a < op.grid().dimensions(); ++a)
      probe += op.grid().line(a).size / 5 * op.grid().shape().stride(a);
    op.set_metrics({{.diffusion = kDiffusion}});
    op.set_state_norm(std::vector<kernels::NormLevel>(op.levels(), {.rate = 2.0, .mass = 1.0}), false);
    op.set_initial_weights(0, Values(op.points(), 1.0), Values(op.points(), 1.0));
    // The fields stay zero, so that sums over a vector are sums over its levels.
    backend.copy(Field(levels).data, Field(state).data, bytes());
  }

  [[nodiscard]] Index size() const { return op.levels() * op.points(); }
  [[nodiscard]] std::size_t bytes() const { return size() * backend.real_bytes(); }
  [[nodiscard]] Point point() const {
    return {.unknowns = levels, .diffusion = diffusion.data(), .knots = knots.knots, .table = table.table()};
  }
  [[nodiscard]] double at(const Reals& vector, Index shift = 0) const {
    return vector.read(probe + shift, 1)[0];
  }
  [[nodiscard]] double law(double u) const { return network(Vector::Constant(1, u))(0); }
  [[nodiscard]] double law_slope(double u) const { return (law(u + 1e-4) - law(u - 1e-4)) / 2e-4; }
  [[nodiscard]] double dot(Field x, Field y) const {
    backend.run(kernels::Product{.domain = op.vector_domain(), .x = x, .y = y, .sums = sum.data()});
    return sum.read()[0];
  }

  /// The sum of the values k nodes to either side of the probe along an axis, or with -1 their difference.
  [[nodiscard]] double pair(int axis, int k, double sign = 1, Index shift = 0) const {
    const Index step = k * op.grid().shape().stride(axis);
    return at(levels, shift + step) + sign * at(levels, shift - step);
  }
  /// Minus the Laplacian near the probe, from the textbook differences.
  [[nodiscard]] double curvature(Index shift = 0) const {
    double result = 0;
    for (int a = 0; a < op.grid().dimensions(); ++a) {
      result += (30 * at(levels, shift) - 16 * pair(a, 1, 1, shift) + pair(a, 2, 1, shift)) /
                (12 * std::pow(op.grid().line(a).spacing, 2));
    }
    return result;
  }

  static constexpr double kDiffusion = 1e-3;
  Backend& backend;
  Operator& op;
  const Reals& state;
  Reals levels = op.make_vector();
  Reals spare = op.make_vector();
  KnotGrid knots{{-0.5, 1.5}, 256};
  LawNetwork network{{{.width = 32}, {.width = 32}}, knots.range};
  StoredLayout layout{backend, network};
  LawTable table{backend, knots.knots, Vector::Zero(knots.positions.size())};
  Buffer<double> parameters;
  Buffer<double> gradient{backend, static_cast<std::size_t>(network.parameters.size())};
  Buffer<double> diffusion{backend, Values{kDiffusion}};
  Buffer<double> sum{backend, 1};
  /// An inner point of the third level, near a crest of the wave.
  Index probe = 2 * op.points();
};

using Owner = std::shared_ptr<Bench>;

/// Runs `body` once and records it. The pass keeps `bench` and all that `body` holds alive.
inline Pass recorded(const Owner& bench, int trips, const std::function<void()>& body) {
  body();
  return {[bench, body, replay = bench->backend.record(body)] { replay(); }, trips};
}

inline Pass recorded(const Owner& bench, int trips, const kernels::Stage& stage) {
  return recorded(bench, trips, [bench, stage] { bench->backend.run(stage); });
}

struct StagePass {
  std::string_view name;
  Pass (*prepare)(const Owner& bench);
};

/// Updates, vector algebra, misfits and penalties.
std::vector<StagePass> vector_passes();
/// Transport and joint laws.
std::vector<StagePass> term_passes();

}  // namespace pdeid::bench
