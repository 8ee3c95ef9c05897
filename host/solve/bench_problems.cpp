#include "solve/bench_problems.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "model/dense.hpp"
#include "pdeid/pdeid.hpp"
#include "solve/resources.hpp"

namespace pdeid::bench {
namespace {

using std::numbers::pi;

/// With this transfer, the second mode of a unit axis is sin(3π x / 2 + π / 4).
constexpr double kTransfer = 1.5 * pi;

Values even_times(int steps, double end) {
  return to_values(Vector::LinSpaced(steps + 1, 0, end));
}

/// Takes each frame from `clean(frame)` and adds Gaussian noise, which does not depend on the threads.
Array noisy_frames(const Size& size, double noise, int seed, const std::function<Vector(int)>& clean) {
  Array data{.shape = {size.axes.begin(), size.axes.end()}};
  data.shape.insert(data.shape.begin(), size.steps + 1);
  const auto samples = std::make_shared<std::vector<float>>(static_cast<std::size_t>(size.samples()));
  data.view = {.data = samples->data(), .element = Element::float32, .owner = samples};
  const Index nodes = std::ssize(*samples) / (size.steps + 1);
#pragma omp parallel for if (size.samples() > 1e6)
  for (int frame = 0; frame <= size.steps; ++frame) {
    std::mt19937_64 random(Index{seed} * (size.steps + 1) + frame);
    std::normal_distribution<double> error(0, noise);
    const Vector values = clean(frame);
    for (Index i = 0; i < nodes; ++i)
      (*samples)[frame * nodes + i] = static_cast<float>(values(i) + error(random));
  }
  return data;
}

Axis unit_axis(int size, Faces faces) {
  const Face zero{.kind = Boundary::dirichlet, .value = 0.0};
  const Face unknown{.kind = Boundary::dirichlet};
  const Face closed{.kind = Boundary::neumann};
  const Face wrapped{.kind = Boundary::periodic};
  const Face leaking{.kind = Boundary::robin, .transfer = kTransfer};
  const auto count = static_cast<std::size_t>(size);
  const double half = 0.5 / size;
  switch (faces) {
    case Faces::nodes:
      return {count, 0, 1, zero, zero};
    case Faces::free:
      return {count, 0, 1, unknown, unknown};
    case Faces::periodic:
      return {count, 0, 1 - 2 * half, wrapped, wrapped};
    case Faces::neumann:
      return {count, half, 1 - half, closed, closed, Centering::cell};
    case Faces::mixed:
      return {count, half, 1 - half, zero, closed, Centering::cell};
    case Faces::robin:
      return {count, half, 1 - half, leaking, leaking, Centering::cell};
    default:
      return {count, half, 1 - half, zero, zero, Centering::cell};
  }
}

std::vector<Axis> unit_box(const std::vector<int>& sizes, Faces faces) {
  std::vector<Axis> axes;
  for (const int size : sizes) axes.push_back(unit_axis(size, faces));
  if (faces == Faces::radial) {
    axes[0].symmetry = Symmetry::radial;
    axes[0].low = {};
  }
  return axes;
}

/// A wave that meets the faces' conditions, in C order. Its harmonics do so between like faces but Robin's.
Vector standing_wave(const std::vector<Axis>& axes, int harmonic) {
  Vector wave = Vector::Ones(1);
  for (const Axis& axis : axes) {
    const bool robin = axis.low.kind == Boundary::robin;
    const double phase = robin ? pi / 4 : axis.low.kind == Boundary::neumann ? pi / 2 : 0;
    const double wavenumber = harmonic * (axis.low.kind == axis.high.kind && !robin ? 2 * pi : 1.5 * pi);
    const Vector x = Vector::LinSpaced(static_cast<Index>(axis.size), axis.first, axis.last);
    wave = Vector(Matrix((wavenumber * x.array() + phase).sin().matrix() * wave.transpose()).reshaped());
  }
  return wave;
}

/// One in a ball that nearly fills the unit box, and zero outside it.
Array ball(const std::vector<Axis>& axes) {
  Array inside;
  Vector squares = Vector::Zero(1);
  for (const Axis& axis : axes) {
    const Vector x = Vector::LinSpaced(static_cast<Index>(axis.size), axis.first - 0.5, axis.last - 0.5);
    squares =
        Vector(Matrix(x.cwiseAbs2().replicate(1, squares.size()).rowwise() + squares.transpose()).reshaped());
    inside.shape.push_back(axis.size);
  }
  inside.values = to_values((squares.array() < 0.45 * 0.45).cast<double>());
  return inside;
}

void add_term(const Wave& wave, Problem& problem) {
  Model& model = problem.model;
  switch (wave.term) {
    case Term::none:
      break;
    case Term::two_species:
    case Term::three_species:
      // Each species is a harmonic of the first, and diffuses at the same rate.
      for (int s = 0; s < wave.species(); ++s)
        model.species.push_back({.name = {"uvw"[s]}, .diffusion = 1.0 / ((s + 1) * (s + 1))});
      break;
    case Term::gradient_square:
      model.gradient = GradientInput::square;
      break;
    case Term::gradient:
      model.gradient = GradientInput::components;
      break;
    case Term::diffusion_factor:
      model.diffusion = Unknown{};
      model.diffusion_factor = Unknown{};
      break;
    case Term::time_factor:
      model.diffusion = Unknown{};
      model.time_factor = Unknown{};
      break;
    case Term::advection:
      model.velocity.assign(problem.axes.size(), Unknown{});
      break;
    case Term::known_field:
      model.diffusion_field = Function{[](double, double x, double, double) { return 0.5 + x; }};
      break;
    case Term::unknown_field:
      model.diffusion = Unknown{};
      model.diffusion_field = Unknown{};
      break;
    case Term::domain:
      problem.domain = ball(problem.axes);
      break;
    case Term::known_law:
      model.known_law = {
          .constants = {Unknown{.start = 1}, Unknown{.start = 2}},
          .evaluate = [](double u, std::span<const double> k) { return k[0] * u * (1 - u / k[1]); }};
      break;
  }
}

double bistable_law(double u) {
  return 3 * (u - u * u * u);
}

double bistable_start(double /*t*/, double x, double y, double z) {
  return 0.8 * std::sin(2 * pi * x) * std::cos(2 * pi * z) + 0.4 * std::cos(2 * pi * (y + z) + 1) +
         0.3 * std::sin(2 * pi * (2 * x - y));
}

/// From an odd number of samples of a periodic function to another number, through its Fourier series.
Matrix resampling(int from, int to) {
  return Matrix::NullaryExpr(to, from, [&](Index i, Index j) {
    const double angle = pi * (static_cast<double>(i) / to - static_cast<double>(j) / from);
    return std::abs(angle) < 1e-12 ? 1 : std::sin(from * angle) / (from * std::sin(angle));
  });
}

/// Each product resamples the slowest axis and makes it the fastest, so the last restores C order.
Vector resampled(Vector frame, const std::vector<Matrix>& maps) {
  for (const Matrix& map : maps) {
    const Eigen::Map<const Matrix> lines(frame.data(), frame.size() / map.cols(), map.cols());
    Vector next(lines.rows() * map.rows());
    Eigen::Map<Matrix>(next.data(), map.rows(), lines.rows()).noalias() = map * lines.transpose();
    frame = std::move(next);
  }
  return frame;
}

}  // namespace

void require_room(const Size& size, int entries, Device device) {
  constexpr double kArrays = 7;
  Discretisation discretisation{.device = device};
  const std::unique_ptr<Backend> backend = open_backend(discretisation, Precision::float32);
  const double array = sizeof(float) * size.samples() * entries;
  require_memory(*backend, discretisation.device, {.device = kArrays * array, .host = array});
}

std::span<const float> samples_of(const Problem& problem, const Size& size) {
  const View& view = *problem.experiments.front().data.front().view;
  return {static_cast<const float*>(view.data), static_cast<std::size_t>(size.samples())};
}

Problem wave_problem(const Size& size, const Wave& wave) {
  constexpr double kNoise = 0.01;
  constexpr double kEndTime = 0.1;
  Problem problem{.axes = unit_box(size.axes, wave.faces),
                  .model = {.diffusion = 1.0, .potential = Unknown{0, 10}, .source = Unknown{}}};
  add_term(wave, problem);
  for (int m = 0; m < wave.experiments * wave.species(); ++m) {
    Vector shape = standing_wave(problem.axes, 1 + m % wave.species());
    if (wave.plateaus) shape = (100 * shape).array().tanh();
    Experiment& experiment = problem.experiments.emplace_back();
    experiment.times = even_times(size.steps, kEndTime);
    experiment.noise = kNoise;
    experiment.data.push_back(noisy_frames(size, kNoise, m, [&](int frame) -> Vector {
      return (1.5 - static_cast<double>(frame) / size.steps) * shape;
    }));
  }
  return problem;
}

/// The state stays smooth, so a coarse grid resolves it and only the resampling grows with the size.
BistableProblem::BistableProblem(const Size& size) {
  constexpr double kNoise = 0.05;
  const int coarse = size.axes.size() == 3 ? 23 : 39;
  problem_ = {.axes = unit_box(std::vector(size.axes.size(), coarse), Faces::periodic),
              .model = {.diffusion = 0.01, .initial = Function{bistable_start}},
              .experiments = {{.times = even_times(size.steps, 1)}}};
  Values state = simulate(problem_, 0, bistable_law, {.device = Device::cpu}).values;

  std::vector<Matrix> maps;
  for (const int nodes : size.axes) maps.push_back(resampling(coarse, nodes));
  const Eigen::Map<const Matrix> frames(state.data(), std::ssize(state) / (size.steps + 1), size.steps + 1);
  const double deviation = std::sqrt((frames.array() - frames.mean()).square().mean());
  problem_.axes = unit_box(size.axes, Faces::periodic);
  problem_.model.initial.reset();
  problem_.experiments[0].data.push_back(noisy_frames(
      size, kNoise * deviation, 0, [&](int frame) { return resampled(frames.col(frame), maps); }));

  std::ranges::sort(state);
  scored_ = {state[state.size() / 100], state[state.size() * 99 / 100]};
}

double BistableProblem::law_error(const Network& law) const {
  const Vector u = Vector::LinSpaced(400, scored_.lower, scored_.upper);
  const Vector truth = u.unaryExpr(&bistable_law);
  return (u.unaryExpr([&](double value) { return law(value); }) - truth).norm() / truth.norm();
}

}  // namespace pdeid::bench
