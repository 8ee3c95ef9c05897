#include "solve/bench_workload.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>

namespace pdeid::bench {
namespace {

Problem problem_for(const Configuration& configuration) {
  const Wave& wave = configuration.wave;
  require_room(configuration.size, wave.experiments * wave.species(), configuration.discretisation.device);
  return wave_problem(configuration.size, wave);
}

Options endless_landweber(const Configuration& configuration, const Problem& problem) {
  Options options{.method = Method::landweber,
                  .discretisation = configuration.discretisation,
                  .max_iterations = 1'000'000'000,
                  .noise_model = NoiseModel::constant,
                  .landweber = {.stopping = Stopping::count}};
  options.discretisation.time_steps = configuration.size.steps;
  if (!problem.has_joint_law()) options.network = configuration.network;
  return options;
}

}  // namespace

Workload::Workload(const Configuration& configuration)
    : problem_(problem_for(configuration)),
      setup_(problem_, endless_landweber(configuration, problem_)),
      iterate_(setup_.start()),
      plain_options_(setup_.options()) {
  plain_options_.landweber.plain = true;
  const Operator& op = iterate_.op();
  const std::size_t length = op.levels() * op.points() * op.backend().real_bytes();
  const Pass copy{
      [&] { op.backend().copy(Field(op.scratch()).data, Field(iterate_.unknowns()).data, length); }, 2};
  copy_bandwidth_ = bytes(copy) / median_seconds(copy, 0.05);
}

std::shared_ptr<LandweberIteration> Workload::landweber(bool plain) {
  return std::make_shared<LandweberIteration>(iterate_, plain ? plain_options_ : setup_.options(),
                                              survey(iterate_, iterate_.law_at_knots()));
}

Pass Workload::iteration(bool plain) {
  const std::shared_ptr<LandweberIteration> iteration = landweber(plain);
  const auto cost_after = [&](int steps) {
    for (int step = 0; step < steps; ++step) iteration->step();
    const kernels::IterationState state = iteration->state();
    if (state.halt != kernels::Halt::running) throw std::runtime_error("the iteration has stopped");
    return state.equation + state.misfit;
  };
  const double first = cost_after(1);
  if (!(cost_after(4) < first)) throw std::runtime_error("the cost does not fall");
  // The residual, the weights, the adjoint, the time solve, the update, and four transforms. What a term
  // adds is not counted.
  return {[iteration] { iteration->step(); }, 2 + 2 + 5 + 6 + 5 + 8 * iterate_.op().grid().dimensions()};
}

double Workload::points() const {
  return static_cast<double>(iterate_.op().grid().nodes()) * iterate_.op().levels() /
         static_cast<double>(problem_.species_count());
}

double Workload::bytes(const Pass& pass) const {
  return points() * pass.trips *
         static_cast<double>(problem_.species_count() * iterate_.backend().real_bytes());
}

int Workload::batch() const {
  const double wanted_points = device() == Device::cuda ? 1e9 : 1e5;
  return static_cast<int>(std::clamp(wanted_points / points(), 1.0, 100.0));
}

double Workload::seconds_for_batch(const Pass& pass) const {
  const auto began = std::chrono::steady_clock::now();
  for (int run = batch(); run > 0; --run) pass.run();
  // A read waits for all the work before it.
  static_cast<void>(iterate_.unknowns().read(0, 1));
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

double Workload::median_seconds(const Pass& pass, double least_total) const {
  Values batches;
  double total = 0;
  while (total < least_total || batches.size() < 3) total += batches.emplace_back(seconds_for_batch(pass));
  std::ranges::sort(batches);
  return batches[batches.size() / 2] / batch();
}

}  // namespace pdeid::bench
