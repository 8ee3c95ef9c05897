#include "solve/resources.hpp"

#include <fmt/core.h>

#include <cmath>

#include "kernels/cpu/memory.hpp"
#include "model/equation.hpp"
#include "model/view.hpp"
#include "solve/time_steps.hpp"

namespace pdeid {
namespace {

void require_within(double needed, Index available, const char* where) {
  if (needed <= static_cast<double>(available)) return;
  throw InputError(
      fmt::format("the problem needs about {:.0f} bytes ({:.1f} GiB) of {} memory, but there are only {}",
                  needed, needed / std::exp2(30), where, available));
}

/// The points of a slice, and the entries of one basis.
std::pair<double, double> grid_sizes(const Problem& problem, const Discretisation& discretisation) {
  double points = 1;
  double matrices = 0;
  for (const Axis& axis : problem.axes) {
    const auto size = static_cast<int>(refined_size(axis, discretisation.refine));
    points *= &axis == &problem.axes.back() ? kernels::aligned(size) : size;
    matrices += basis_entries(size);
  }
  return {points, matrices};
}

/// The solver's, and those of the terms that have stages to themselves.
std::size_t vectors_held(const Problem& problem, Method method) {
  const Model& model = problem.model;
  const bool diffuses =
      model.diffusion_factor || model.time_factor || model.diffusion_field || problem.domain;
  const bool transports = diffuses || !model.velocity.empty();
  std::size_t count = method == Method::tikhonov ? 9 : 5;
  for (const bool holds :
       {diffuses, transports, model.diffusion_factor.has_value(), problem.has_joint_law(),
        transports || problem.has_joint_law(), model.time_factor && problem.has_joint_law()})
    count += holds ? 1 : 0;
  return count + (model.gradient == GradientInput::none ? 0 : 2 * problem.axes.size() + 1);
}

/// The caller's data where they lie on the host, their scaled copy, the start or later the result's state,
/// and the weights that are given or may be learnt.
double host_bytes(const Experiment& experiment, double samples, const Options& options) {
  const bool given = experiment.weights || experiment.data.size() > 1;
  const bool weighted = given || options.noise_model != NoiseModel::constant;
  Index bytes = Index{sizeof(double)} * (2 + (given ? 1 : 0) + (weighted ? 1 : 0));
  for (const Array& replicate : experiment.data) {
    const View view = replicate.view.value_or(View{});
    bytes += view.memory == Memory::host ? element_bytes(view.element) : 0;
  }
  return static_cast<double>(bytes) * samples;
}

}  // namespace

std::unique_ptr<Backend> open_backend(Discretisation& discretisation, Precision automatic) {
  if (discretisation.device != Device::cpu) {
    const std::string obstacle = kernels::cuda_obstacle();
    if (discretisation.device == Device::cuda && !obstacle.empty()) {
      throw InputError("the device is cuda, but " + obstacle);
    }
    discretisation.device = obstacle.empty() ? Device::cuda : Device::cpu;
  }
  if (discretisation.precision == Precision::automatic) discretisation.precision = automatic;
  const auto width =
      discretisation.precision == Precision::float32 ? kernels::Width::float32 : kernels::Width::float64;
  return discretisation.device == Device::cuda ? kernels::make_cuda_backend(width, discretisation.stream)
                                               : kernels::make_cpu_backend(width);
}

Footprint footprint(const Problem& problem, const Options& options, std::size_t real_bytes) {
  constexpr double kWorkingSlices = 12;
  constexpr double kExcerpts = 12;
  const auto [points, matrices] = grid_sizes(problem, options.discretisation);
  double samples = 0;
  const double duration = longest_duration(problem);
  double levels = 0;
  double frames = 0;
  double host = 0;
  for (const Experiment& experiment : problem.experiments) {
    Values times = experiment.times;
    for (double& time : times) time = (time - experiment.times.front()) / duration;
    levels += first_schedule(times, options.discretisation).levels();
    frames += static_cast<double>(times.size());
    const double own = experiment.data.empty()
                           ? points * static_cast<double>(times.size())
                           : static_cast<double>(element_count(experiment.data.front().shape));
    host += host_bytes(experiment, own, options);
    samples += own;
  }
  // A line search may park two vectors there.
  const double parked = options.method == Method::tikhonov ? 2 : 0;
  return {
      .device = static_cast<double>(real_bytes) *
                (points * (static_cast<double>(vectors_held(problem, options.method)) * levels + frames) +
                 3 * matrices),
      .host = host + parked * static_cast<double>(real_bytes) * points * levels +
              sizeof(double) * (kWorkingSlices * points +
                                kExcerpts * std::min<double>(samples / 2, kEnoughSamples) + 3 * matrices)};
}

Footprint simulation_footprint(const Problem& problem, const Discretisation& discretisation,
                               std::size_t real_bytes) {
  constexpr double kSlices = 30;
  const auto [slice, matrices] = grid_sizes(problem, discretisation);
  const double points = slice * static_cast<double>(problem.species_count());
  const auto frames = static_cast<double>(problem.experiments.front().times.size());
  return {.device = static_cast<double>(real_bytes) * (kSlices * points + 2 * matrices),
          .host = sizeof(double) * ((kSlices + frames) * points + 3 * matrices)};
}

double bytes_for(const Operator& op, const std::vector<Schedule>& schedules, Method method) {
  double levels = 0;
  for (const Schedule& schedule : schedules) levels += schedule.levels();
  return static_cast<double>(vectors_held(op.equation().problem(), method) + 1) * levels *
         static_cast<double>(op.points() * op.backend().real_bytes());
}

Index spare_vectors(const Operator& op) {
  constexpr double kRealsAPoint = 16;
  constexpr double kFreeBytes = 1 << 25;
  constexpr double kTables = 8;
  const Equation& equation = op.equation();
  const auto points = static_cast<double>(op.points());
  const double nodes = static_cast<double>(op.grid().nodes()) / op.grid().share_inside();
  const auto real_bytes = static_cast<double>(op.backend().real_bytes());
  // A CPU's memory must hold the host's arrays too.
  const double allowed = std::min(std::max(kRealsAPoint * op.levels() * nodes, kFreeBytes / real_bytes),
                                  static_cast<double>(op.backend().free_bytes()) / 2 / real_bytes);
  const double vector = op.slices() * points;
  const std::size_t vectors =
      vectors_held(equation.problem(), Method::tikhonov) - (equation.has_unknown_diffusion() ? 0 : 1);
  double held = static_cast<double>(vectors) * vector;
  // The data may gain weights at any time.
  for (const Trial& trial : equation.trials())
    held += (2 * static_cast<double>(trial.times.size()) + kTables) * points;
  for (int a = 0; a < op.grid().dimensions(); ++a) held += 3 * basis_entries(op.grid().line(a).size);
  return static_cast<Index>((allowed - held) / vector);
}

void require_memory(const Backend& backend, double bytes) {
  require_within(bytes, backend.free_bytes(), "the device's");
}

void require_memory(const Backend& backend, Device device, const Footprint& needed) {
  if (device == Device::cuda) require_within(needed.device, backend.free_bytes(), "GPU");
  require_within(needed.host + (device == Device::cuda ? 0 : needed.device),
                 kernels::cpu::host_memory_limit(), "main");
}

}  // namespace pdeid
