#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "model/law.hpp"
#include "model/operator.hpp"
#include "model/require.hpp"
#include "model/validate.hpp"
#include "model/view.hpp"
#include "pdeid/kernels.hpp"
#include "solve/resources.hpp"

namespace pdeid {
namespace {

std::unique_ptr<Backend> open_named_backend(Discretisation discretisation) {
  require(discretisation.device != Device::automatic && discretisation.precision != Precision::automatic,
          "a plan works on the caller's memory, so its options must name the device and the precision");
  require(discretisation.device == Device::cpu || discretisation.stream != nullptr,
          "a plan on a GPU needs the caller's stream; cudaStreamLegacy is the default one");
  return open_backend(discretisation, discretisation.precision);
}

StoredLayout layout_for(Backend& backend, const std::vector<HiddenLayer>& hidden) {
  require(!hidden.empty(), "a plan's options must give a network");
  check_network(hidden);
  return {backend, LawNetwork(hidden, {0, 1})};
}

std::size_t count_weights(const kernels::NetworkLayout& layout) {
  return static_cast<std::size_t>(layout.parameters);
}

void require_arrays(std::initializer_list<const void*> arrays) {
  require(std::ranges::count(arrays, nullptr) == 0, "an array that the kernel needs is null");
}

/// The problem without its data, which a plan does not read.
Problem equation_of(const Problem& problem, const Discretisation& discretisation) {
  validate(problem, discretisation);
  const Model& model = problem.model;
  require(!problem.has_joint_law() && !problem.domain && !model.diffusion_field && !model.diffusion_factor &&
              !model.time_factor && model.velocity.empty(),
          "a plan takes no species, law of the gradient, domain, diffusion_field, factor or velocity");
  require(problem.experiments.size() == 1, "a plan takes one experiment, but the problem has {}",
          problem.experiments.size());
  const Experiment& given = problem.experiments.front();
  require(discretisation.refine == 1 && !problem.model.known_part && !given.start,
          "a plan takes no refine, start or known part");
  return {.axes = problem.axes,
          .model = {.diffusion = given.diffusion.value_or(problem.model.diffusion),
                    .potential = given.potential.value_or(problem.model.potential),
                    .source = given.source.value_or(problem.model.source),
                    .initial = given.initial.value_or(problem.model.initial.value_or(0.0)),
                    .known_sink = problem.model.known_sink},
          .experiments = {{.times = given.times}}};
}

Schedule levels_of_known(const Equation& equation) {
  require(!equation.has_unknown_diffusion() && equation.diffusions()[0].value > 0,
          "a plan needs a diffusion that is known and positive");
  require(
      std::ranges::none_of(equation.fields(), [](const auto& field) { return field.unknown.has_value(); }),
      "a plan needs a known potential, source and initial state");
  require(!equation.grid().has_free_faces(), "a plan needs the boundary_value of each Dirichlet face");
  return {.times = equation.trials()[0].times};
}

Grid grid_that_fits(const Backend& backend, const Problem& problem, const Discretisation& discretisation) {
  // The operator's three vectors, the plan's two, and the forcing.
  constexpr double kVectors = 6;
  Footprint needed = simulation_footprint(problem, discretisation, backend.real_bytes());
  double reals = kVectors * static_cast<double>(problem.experiments.front().times.size());
  for (const Axis& axis : problem.axes) reals *= static_cast<double>(axis.size);
  needed.device += reals * static_cast<double>(backend.real_bytes());
  require_memory(backend, discretisation.device, needed);
  return {problem, discretisation};
}

}  // namespace

std::vector<double> values_of(const Array& array, void* stream) {
  if (!array.view) return array.values;
  require(array.shape.size() <= 4, "a view has {} axes; the limit is 4", array.shape.size());
  check_view(array, "an array", stream);
  Values values(element_count(array.shape));
  read_array(array, stream, values);
  return values;
}

FlatNetwork::FlatNetwork(const Network& network) {
  // Evaluating checks that the layers fit together.
  static_cast<void>(network(0));
  std::vector<Layer> layers = network.layers;
  require(layers.size() > 1 && layers.back().activation == Activation::identity &&
              layers.back().biases.size() == 1,
          "a plan's network has hidden layers, and then one linear output");
  for (std::size_t unit = 0; unit < layers.front().biases.size(); ++unit) {
    layers.front().weights[unit] /= network.input_scale;
    layers.front().biases[unit] -= layers.front().weights[unit] * network.input_offset;
  }
  for (Values* part : {&layers.back().weights, &layers.back().biases})
    for (double& value : *part) value *= network.output_scale;
  for (const Layer& layer : layers) {
    hidden.push_back({static_cast<int>(layer.biases.size()), layer.activation});
    weights.insert(weights.end(), layer.weights.begin(), layer.weights.end());
    weights.insert(weights.end(), layer.biases.begin(), layer.biases.end());
  }
  hidden.pop_back();
}

struct NetworkPlan::State {
  std::unique_ptr<Backend> backend;
  StoredLayout layout;
  std::array<Reals, 4> copies;

  /// Fills in the stage's layout and count. Its kernel takes aligned runs of kRowAlignment points.
  void run(kernels::EvaluateNetwork stage, std::size_t count) {
    constexpr std::size_t kPackBytes = 32;
    constexpr Index kRow = kernels::kRowAlignment;
    require(count > 0 && count < std::size_t{1} << 48U, "the count of points is {}", count);
    const auto given = static_cast<Index>(count);
    const std::size_t bytes = count * backend->real_bytes();
    stage.layout = layout;
    stage.count = (given + kRow - 1) / kRow * kRow;
    const std::array fields{&stage.inputs, &stage.cotangent, &stage.values, &stage.slopes};
    std::array<void*, 4> outputs{};
    for (std::size_t i = 0; i < fields.size(); ++i) {
      void* own = fields[i]->data;
      if (own == nullptr || (stage.count == given && reinterpret_cast<std::uintptr_t>(own) % kPackBytes == 0))
        continue;
      if (copies[i].size() < stage.count) copies[i] = {*backend, stage.count};
      *fields[i] = copies[i];
      if (fields[i] == &stage.values || fields[i] == &stage.slopes) {
        outputs[i] = own;
      } else {
        backend->copy(fields[i]->data, own, bytes);
        copies[i].zero(given, stage.count - given);
      }
    }
    backend->run(stage);
    for (std::size_t i = 0; i < fields.size(); ++i)
      if (outputs[i] != nullptr) backend->copy(outputs[i], fields[i]->data, bytes);
  }
};

NetworkPlan::NetworkPlan(const Options& options) : state_(std::make_unique<State>()) {
  state_->backend = open_named_backend(options.discretisation);
  state_->layout = layout_for(*state_->backend, options.network);
}
NetworkPlan::NetworkPlan(NetworkPlan&&) noexcept = default;
NetworkPlan& NetworkPlan::operator=(NetworkPlan&&) noexcept = default;
NetworkPlan::~NetworkPlan() = default;

std::size_t NetworkPlan::weight_count() const {
  return count_weights(state_->layout);
}

void NetworkPlan::evaluate(const double* weights, std::size_t count, const void* u, void* values,
                           void* slopes) {
  require_arrays({weights, u});
  state_->run(
      {.parameters = weights, .inputs = {const_cast<void*>(u)}, .values = {values}, .slopes = {slopes}},
      count);
}

void NetworkPlan::gradient(const double* weights, std::size_t count, const void* u, const void* cotangent,
                           double* weight_gradient) {
  require_arrays({weights, u, cotangent, weight_gradient});
  state_->run({.parameters = weights,
               .inputs = {const_cast<void*>(u)},
               .cotangent = {const_cast<void*>(cotangent)},
               .gradient = weight_gradient},
              count);
}

void evaluate(const Network& network, std::size_t count, const double* u, double* values, double* slopes) {
  // Pieces keep the plan's copies in cache.
  constexpr std::size_t kPiece = 1 << 16;
  const FlatNetwork flat(network);
  NetworkPlan plan(
      {.discretisation = {.device = Device::cpu, .precision = Precision::float64}, .network = flat.hidden});
  for (std::size_t first = 0; first < count; first += kPiece) {
    const auto from = [&](double* out) { return out != nullptr ? out + first : nullptr; };
    plan.evaluate(flat.weights.data(), std::min(kPiece, count - first), u + first, from(values),
                  from(slopes));
  }
}

struct EquationPlan::State {
  static constexpr int kKnots = 1024;

  State(const Problem& given, const Options& options, const Interval& range)
      : problem(equation_of(given, options.discretisation)),
        backend(open_named_backend(options.discretisation)),
        layout(layout_for(*backend, options.network)),
        equation(problem, grid_that_fits(*backend, problem, options.discretisation), Scaling{}, true),
        op(*backend, equation, {levels_of_known(equation)}, 1),
        knots(range, kKnots),
        table(*backend, knots.knots,
              finite_values([&](double u) { return equation.sink(u); }, knots.positions, range, "known_sink",
                            equation.scaling())),
        unmoved_table(*backend, Index{4} * kKnots),
        unknowns(op.make_vector()),
        direction(op.make_vector()),
        positions(*backend, to_values(knots.positions)),
        diffusion(*backend, Values{equation.diffusions()[0].value}),
        weights(*backend, count_weights(layout)),
        knot_gradient(*backend, kKnots),
        law_gradient(*backend, kKnots),
        minus_one(*backend, Values{-1}) {
    for (int f = 0; f < std::ssize(equation.fields()); ++f)
      op.write_slice(unknowns, op.field_slice(f), equation.fields()[f].values);
    const double kappa = options.kappa.value_or(2) / equation.trials()[0].times.back();
    op.set_metrics({{.diffusion = equation.diffusions()[0].value, .kappa = kappa}});
    op.set_state_norm(std::vector<kernels::NormLevel>(op.levels(), {.rate = kappa}), false);
    const Values ones(op.points(), 1.0);
    op.set_initial_weights(0, ones, ones);
  }

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(op.levels() * op.points()); }

  /// The operator's stencils read beyond the ends of an array, which the caller's memory does not allow.
  void take(const void* from, Field to) const {
    require_arrays({from});
    backend->copy(to.data, from, size() * backend->real_bytes());
  }
  void give(Field from, void* to) const {
    require_arrays({to});
    backend->copy(to, from.data, size() * backend->real_bytes());
  }

  [[nodiscard]] Point point() const {
    require(has_point, "the plan has no state and weights yet; call its residual first");
    return {
        .unknowns = unknowns, .diffusion = diffusion.data(), .knots = knots.knots, .table = table.table()};
  }

  [[nodiscard]] kernels::EvaluateNetwork at_knots() const {
    return {.layout = layout,
            .parameters = weights.data(),
            .wide = true,
            .count = kKnots,
            .inputs = {positions.data()}};
  }

  Problem problem;
  std::unique_ptr<Backend> backend;
  StoredLayout layout;
  Equation equation;
  Operator op;
  KnotGrid knots;
  LawTable table;
  Reals unmoved_table;
  Reals unknowns;
  Reals direction;
  Buffer<double> positions;
  Buffer<double> diffusion;
  Buffer<double> weights;
  Buffer<double> knot_gradient;
  Buffer<double> law_gradient;
  Buffer<double> minus_one;
  bool has_point = false;
};

EquationPlan::EquationPlan(const Problem& problem, const Options& options, const Interval& range) {
  require(range.lower < range.upper && std::isfinite(range.upper - range.lower),
          "the range of u runs from {} to {}; it must increase", range.lower, range.upper);
  require(options.kappa.value_or(1) > 0, "kappa is {}; it must be positive", options.kappa.value_or(1));
  state_ = std::make_unique<State>(problem, options, range);
}
EquationPlan::EquationPlan(EquationPlan&&) noexcept = default;
EquationPlan& EquationPlan::operator=(EquationPlan&&) noexcept = default;
EquationPlan::~EquationPlan() = default;

std::size_t EquationPlan::weight_count() const {
  return count_weights(state_->layout);
}

std::size_t EquationPlan::pitch() const {
  return static_cast<std::size_t>(state_->op.grid().shape().extent[0]);
}

std::size_t EquationPlan::size() const {
  return state_->size();
}

void EquationPlan::residual(const double* weights, const void* state, void* out) {
  State& plan = *state_;
  require_arrays({weights});
  plan.take(state, plan.unknowns);
  plan.backend->copy(plan.weights.data(), weights, weight_count() * sizeof(double));
  kernels::EvaluateNetwork stage = plan.at_knots();
  stage.values = {plan.table.law().data()};
  plan.backend->run(stage);
  plan.table.refresh();
  plan.has_point = true;
  plan.op.residual(plan.point());
  plan.give(plan.op.residuals(), out);
}

void EquationPlan::linearised(const void* direction, void* out) {
  State& plan = *state_;
  plan.take(direction, plan.direction);
  plan.op.linearised(plan.point(), {.fields = plan.direction, .table = plan.unmoved_table});
  plan.give(plan.op.residuals(), out);
}

void EquationPlan::adjoint(const void* in, void* state_gradient, double* weight_gradient) {
  State& plan = *state_;
  plan.take(in, plan.op.residuals());
  plan.op.weigh();
  plan.op.adjoint(plan.point(), {.fields = plan.op.scratch(),
                                 .knots = weight_gradient != nullptr ? plan.knot_gradient.data() : nullptr});
  plan.give(plan.op.scratch(), state_gradient);
  if (weight_gradient == nullptr) return;
  // The table holds h - f.
  plan.backend->run(kernels::MatrixVector{.rows = State::kKnots,
                                          .columns = 1,
                                          .matrix = plan.knot_gradient.data(),
                                          .in = plan.minus_one.data(),
                                          .out = plan.law_gradient.data()});
  kernels::EvaluateNetwork stage = plan.at_knots();
  stage.cotangent = {plan.law_gradient.data()};
  stage.gradient = weight_gradient;
  plan.backend->run(stage);
}

void EquationPlan::riesz_residual(const void* in, void* out) {
  State& plan = *state_;
  plan.take(in, plan.op.residuals());
  plan.op.weigh();
  plan.give(plan.op.multipliers(), out);
}

void EquationPlan::riesz_state(const void* in, void* out) {
  State& plan = *state_;
  plan.take(in, plan.op.scratch());
  plan.op.riesz(plan.op.scratch(), plan.op.scratch());
  plan.give(plan.op.scratch(), out);
}

}  // namespace pdeid
