#include "solve/landweber.hpp"

#include <optional>

#include "solve/verdict.hpp"

namespace pdeid {
namespace {

using kernels::Halt;
using kernels::IterationState;

constexpr int kDefaultIterations = 20'000;

bool all_dirichlet(const Grid& grid) {
  for (int a = 0; a < grid.dimensions(); ++a) {
    for (const End end : grid.line(a).ends) {
      if (end != End::fixed && end != End::value_beyond) return false;
    }
  }
  return true;
}

Values scalars_of(const LawNetwork& network, const Values& diffusion) {
  Values scalars = to_values(network.parameters);
  scalars.insert(scalars.end(), diffusion.begin(), diffusion.end());
  return scalars;
}

StopReason stop_reason(Halt halt, Stopping rule) {
  switch (halt) {
    case Halt::settled:
      return StopReason::converged;
    case Halt::discrepancy:
      return StopReason::discrepancy;
    case Halt::count:
      return rule == Stopping::count ? StopReason::count : StopReason::iteration_limit;
    case Halt::diverged:
      throw std::runtime_error(
          "the Landweber iteration diverged, so there is no result; try the Tikhonov method");
    default:
      return StopReason::cancelled;
  }
}

}  // namespace

LandweberIteration::LandweberIteration(Iterate& iterate, const Options& options, const Survey& survey,
                                       int first_iteration, double step_scale)
    : iterate_(iterate),
      op_(iterate.op()),
      backend_(iterate.backend()),
      options_(options),
      law_(iterate, options.landweber.plain),
      previous_(op_.make_vector()),
      scalars_(backend_, scalars_of(law_.first_network(), iterate.diffusion)),
      previous_scalars_(backend_, scalars_.size()),
      scalar_gradient_(backend_, scalars_.size()),
      slice_rules_(backend_, static_cast<std::size_t>(op_.slices())),
      scalar_rules_(backend_, scalars_.size()),
      state_(backend_, 1) {
  if (iterate.equation().has_unknown_diffusion()) diffusion_term_ = op_.make_vector();
  set_norms(survey);
  choose_steps();
  previous_.copy_from(iterate.unknowns());
  previous_scalars_.write(scalars_.read());

  // The paper's equation 27.
  const auto body = [this, steer = steering(survey, step_scale)] {
    law_.evaluate(scalars_.data());
    op_.residual(point());
    take_gradient({}, steer);
    update(iterate_.unknowns(), previous_, scalars_, previous_scalars_);
  };
  // A halted pass changes nothing, and lets the back end size its scratch memory.
  state_.write(std::vector{IterationState{.halt = Halt::count}});
  body();
  state_.write(std::vector{IterationState{.iteration = first_iteration, .step_scale = step_scale}});
  replay_ = backend_.record(body);
}

void LandweberIteration::set_norms(const Survey& survey) {
  const bool plain = options_.landweber.plain;
  std::vector<Metric> metrics = metrics_for(iterate_, survey, options_.kappa, {});
  for (int m = 0; m < std::ssize(metrics); ++m) {
    if (plain && !options_.kappa && all_dirichlet(op_.grid()) && iterate_.diffusion_of(m) > 0)
      metrics[m].kappa = 0;
    const double density = data_density(iterate_, m, metrics[m].misfit_weight);
    if (options_.beta || plain) metrics[m].equation_weight = options_.beta.value_or(1) * density;
  }
  op_.set_metrics(metrics);
  op_.set_state_norm(plain ? std::vector<kernels::NormLevel>(op_.levels()) : fitted_norm(iterate_, survey),
                     plain);
  if (!plain) op_.set_face_stiffness(face_stiffness(survey, reference_variance(iterate_.samples)));
  for (int m = 0; m < std::ssize(metrics); ++m) {
    const Values none(op_.points(), 0.0);
    const Values tie(op_.points(), metrics[m].equation_weight);
    const bool tied = iterate_.equation().trials()[m].initial != kernels::kNone;
    op_.set_initial_weights(m, tied ? tie : none, tied && !plain ? tie : none);
  }
}

/// From the residual to the Hilbert-space gradient, which is left in the operator's scratch vector.
void LandweberIteration::take_gradient(Field direction, const kernels::Steer& steer) const {
  op_.weigh(Weighing::fast);
  op_.adjoint(point(), law_.gradient(op_.scratch()), direction);
  if (steer.state != nullptr) backend_.run(steer);
  op_.riesz(op_.scratch(), op_.scratch());
  law_.descend(scalars_.data(), scalar_gradient_.data());
}

void LandweberIteration::update(Field fields, Field previous_fields, const Buffer<double>& scalars,
                                const Buffer<double>& previous_scalars) const {
  backend_.run(kernels::Update{.domain = op_.vector_domain(),
                               .state = state_.data(),
                               .rules = slice_rules_.data(),
                               .gradient = op_.scratch(),
                               .point = fields,
                               .previous = previous_fields});
  backend_.run(kernels::UpdateParameters{.count = static_cast<int>(scalars.size()),
                                         .state = state_.data(),
                                         .rules = scalar_rules_.data(),
                                         .gradient = scalar_gradient_.data(),
                                         .point = scalars.data(),
                                         .previous = previous_scalars.data()});
}

void LandweberIteration::set_rules(const Steps& steps, bool bounded) const {
  const auto rule = [&](double step, const std::optional<Unknown>& bounds) {
    const Unknown box = bounded ? bounds.value_or(Unknown{}) : Unknown{};
    return kernels::StepRule{.step = bounds ? step : 0, .lower = box.lower, .upper = box.upper};
  };
  std::vector slices(op_.levels(), rule(steps[kState], Unknown{}));
  for (const CoefficientField& field : iterate_.equation().fields()) {
    slices.push_back(rule(steps[static_cast<int>(field.role)], field.unknown));
  }
  slice_rules_.write(slices);
  std::vector scalars(law_.size(), rule(-steps[kLaw], Unknown{}));
  for (const DiffusionValue& diffusion : iterate_.equation().diffusions()) {
    scalars.push_back(rule(steps[kDiffusion], diffusion.unknown));
  }
  scalar_rules_.write(scalars);
}

/// Power iteration on steps · F'* F', measured in the norm of the image. `previous_` holds the direction.
double LandweberIteration::largest_eigenvalue(const Steps& steps, int passes) {
  const Buffer<double> direction(backend_, scalars_.size());
  set_rules(steps, false);
  law_.evaluate(scalars_.data());
  op_.residual(point());
  // Any residual that is not zero will do as a start.
  op_.residuals().copy_from(iterate_.unknowns());
  take_gradient({}, {});
  double size = std::sqrt(op_.costs().total());
  for (int pass = 0; pass <= passes && size > 0; ++pass) {
    backend_.upload(diffusions(scalar_gradient_), op_.costs().diffusion_gradient.data(),
                    iterate_.diffusion.size() * sizeof(double));
    state_.write(std::vector{IterationState{.step_scale = 1 / size}});
    previous_.zero();
    direction.write(Values(direction.size(), 0.0));
    update(previous_, op_.residuals(), direction, previous_scalars_);
    const Field table = law_.tabulate_change(to_vector(direction.read()).head(law_.size()));
    op_.linearised(point(), {.fields = previous_, .diffusion = diffusions(direction), .table = table});
    take_gradient(previous_, {});
    size = std::sqrt(op_.costs().total());
    ++iterate_.applications;
  }
  return size;
}

void LandweberIteration::choose_steps() {
  Steps steps{};
  steps[kState] = steps[kLaw] = 1;
  steps[kDiffusion] = iterate_.equation().has_unknown_diffusion() ? 1 : 0;
  for (const CoefficientField& field : iterate_.equation().fields()) {
    if (field.unknown) steps[static_cast<int>(field.role)] = 1;
  }
  // The paper has one step for all blocks, in norms that are means over space.
  const double mean_weight = op_.metrics().front().equation_weight;
  for (int block = 0; block < kBlocks; ++block) {
    if (steps[block] == 0 || (options_.landweber.plain && block == kState)) continue;
    const double nodes = block >= kLaw ? static_cast<double>(op_.grid().nodes()) : 1;
    Steps alone{};
    alone[block] = steps[block] = block == kState ? 1 : 1 / (mean_weight * nodes);
    if (options_.landweber.plain) continue;
    const double eigenvalue = largest_eigenvalue(alone, block == kState ? 6 : 2);
    steps[block] = eigenvalue > 0 ? steps[block] / eigenvalue : 0;
  }
  const double eigenvalue = largest_eigenvalue(steps, 10);
  for (double& step : steps) step *= eigenvalue > 0 ? 1 / eigenvalue : 0;
  set_rules(steps, true);
}

kernels::Steer LandweberIteration::steering(const Survey& survey, double step_scale) {
  const LandweberOptions& rules = options_.landweber;
  const auto samples = static_cast<double>(sample_count(iterate_.samples));
  occupancy_ = {backend_, to_values(survey.occupancy())};
  checkpoint_law_ = {backend_, occupancy_.size()};
  kernels::Steer steer = op_.steering();
  steer.momentum = !rules.plain;
  steer.max_iterations = options_.max_iterations.value_or(kDefaultIterations);
  if (rules.stopping == Stopping::discrepancy) {
    steer.discrepancy = square(rules.discrepancy_factor) * samples * reference_variance(iterate_.samples);
  }
  if (rules.stopping == Stopping::settled) {
    // The cost is about the number of samples times the noise's variance, so this is a gain of a few
    // variances.
    steer.insignificant = 4 / samples * square(step_scale);
    // Shortened steps must not pass for having settled.
    steer.settled = 1e-3 * square(step_scale);
  }
  steer.knot_count = static_cast<int>(occupancy_.size());
  steer.law = law_.at_knots().data();
  steer.knot_occupancy = occupancy_.data();
  steer.checkpoint_law = checkpoint_law_.data();
  steer.diffusion_gradient = diffusions(scalar_gradient_);
  steer.state = state_.data();
  return steer;
}

LawNetwork LandweberIteration::store() const {
  const Vector scalars = to_vector(scalars_.read());
  LawNetwork network = law_.first_network();
  network.parameters = scalars.head(law_.size());
  iterate_.law = iterate_.basis().project(network(iterate_.basis().nodes()));
  iterate_.diffusion = to_values(scalars.tail(std::ssize(iterate_.diffusion)));
  return network;
}

Outcome landweber(Iterate& iterate, const Options& options) {
  // Between batches the host only looks: at the progress, and at whether the table still covers the state.
  constexpr int kBatch = 50;
  Outcome outcome{.summary = {.settings = options}};
  Summary& summary = outcome.summary;
  Survey surveyed = survey(iterate, iterate.law_at_knots());
  std::optional<LandweberIteration> iteration(std::in_place, iterate, options, surveyed);
  const int most = *(summary.settings.max_iterations = options.max_iterations.value_or(kDefaultIterations));
  const Iterate::Snapshot start = iterate.snapshot();
  double caution = 1;
  IterationState state;
  for (int next_survey = kBatch; state.halt == Halt::running;) {
    for (int k = std::min(kBatch, most + 1 - state.iteration); k > 0; --k) iteration->step();
    state = iteration->state();
    // Where the cost bends more than at the start, the steps are too long.
    if (state.halt == Halt::diverged && caution > 1e-3) {
      caution /= 4;
      const double width = layer_width(iterate.op().metrics());
      iteration.reset();
      iterate.restore(start, width);
      iteration.emplace(iterate, options, survey(iterate, iterate.law_at_knots()), state.iteration, caution);
      state.halt = Halt::running;
      continue;
    }
    if (!record_progress(iterate, options, state.iteration, state.equation, state.misfit, summary)) break;
    if (state.halt != Halt::running || state.iteration < next_survey) continue;
    next_survey = 2 * state.iteration;
    iteration->store();
    surveyed = survey(iterate, iterate.law_at_knots());
    if (iterate.basis().covers(surveyed.range) &&
        (options.landweber.plain || metrics_hold(iterate, surveyed, options.kappa)))
      continue;
    iteration.reset();
    iterate.rebase(iterate.hidden(), surveyed.range);
    iteration.emplace(iterate, options, survey(iterate, iterate.law_at_knots()), state.iteration, caution);
  }
  summary.stop_reason = stop_reason(state.halt, options.landweber.stopping);
  outcome.network = iteration->store();
  iterate.applications += state.iteration;
  summary.settings.beta = relative_equation_weight(iterate);
  for (const Samples& samples : iterate.samples) {
    for (Index i = 0; i < std::ssize(samples.weights); ++i) {
      if (samples.weights[i] == 0 && samples.given_weight(i) > 0) ++summary.outlier_share;
    }
  }
  summary.outlier_share /= static_cast<double>(sample_count(iterate.samples));
  summary.settings.noise_model = summary.outlier_share > 0 ? NoiseModel::robust : NoiseModel::constant;
  for (std::size_t d = 0; d < iterate.diffusion.size(); ++d) {
    if (!iterate.equation().diffusions()[d].unknown || iterate.diffusion[d] > 0) continue;
    summary.warnings.emplace_back(
        "The diffusion fell to zero. Noise can do that to Landweber; Tikhonov guards against it.");
    break;
  }
  leave_unjudged(summary);
  return outcome;
}

}  // namespace pdeid
