#include "solve/landweber.hpp"

#include <optional>

namespace pdeid {
namespace {

using kernels::Halt;
using kernels::IterationState;

bool all_dirichlet(const Grid& grid) {
  for (int a = 0; a < grid.dimensions(); ++a) {
    for (const End end : grid.line(a).ends) {
      if (end != End::fixed && end != End::value_beyond) return false;
    }
  }
  return true;
}

Values scalars_of(const Vector& parameters, const Values& constants) {
  Values scalars = to_values(parameters);
  scalars.insert(scalars.end(), constants.begin(), constants.end());
  return scalars;
}

}  // namespace

LandweberIteration::LandweberIteration(Iterate& iterate, const Options& options, const Survey& survey,
                                       int first_iteration, double step_scale)
    : LandweberIteration(iterate, options, Origin{survey, iterate.law, iterate.constants, step_scale},
                         first_iteration) {}

std::unique_ptr<LandweberIteration> LandweberIteration::resume(Iterate& iterate, const Options& options,
                                                               Archive& archive) {
  Origin origin;
  archive(origin);
  iterate.law = origin.law;
  iterate.constants = origin.constants;
  std::unique_ptr<LandweberIteration> iteration(
      new LandweberIteration(iterate, options, std::move(origin), 0));
  iteration->persist_moving(archive);
  iteration->store();
  return iteration;
}

void LandweberIteration::save(Archive& archive) {
  archive(origin_);
  persist_moving(archive);
}

void LandweberIteration::persist_moving(Archive& archive) const {
  archive.contents(previous_);
  for (const Buffer<double>* values : {&scalars_, &previous_scalars_, &checkpoint_law_})
    archive.contents(*values);
  archive.contents(state_);
}

LandweberIteration::LandweberIteration(Iterate& iterate, const Options& options, Origin origin,
                                       int first_iteration)
    : iterate_(iterate),
      op_(iterate.op()),
      backend_(iterate.backend()),
      options_(options),
      origin_(std::move(origin)),
      law_(train_law(iterate, options, origin_.survey)),
      previous_(op_.make_vector()),
      field_slices_(backend_, op_.grid().shape(), {op_.levels(), op_.slices()}),
      scalars_(backend_, scalars_of(law_->first_parameters(), iterate.constants)),
      previous_scalars_(backend_, scalars_.size()),
      scalar_gradient_(backend_, scalars_.size()),
      slice_rules_(backend_, static_cast<std::size_t>(op_.slices())),
      scalar_rules_(backend_, scalars_.size()),
      state_(backend_, 1) {
  if (iterate.equation().has_unknown_diffusion()) diffusion_term_ = op_.make_vector();
  set_norms(origin_.survey);
  if (!origin_.steps) origin_.steps = options.landweber.kaczmarz ? steps_for_each() : choose_steps();
  set_rules(*origin_.steps, true);
  for (int m = 0; m < iterate.equation().trial_count() && free_points_.size() == 0; ++m) {
    if (is_bounded(iterate.equation().state_box(m, 0))) free_points_ = op_.make_vector();
  }
  previous_.copy_from(iterate.unknowns());
  previous_scalars_.write(scalars_.read());

  const auto body = [this, steer = steering(origin_.survey, origin_.step_scale)] {
    options_.landweber.kaczmarz ? sweep(steer) : step_together(steer);
  };
  // A halted pass changes nothing, and lets the back end size its scratch memory.
  state_.write(std::vector{IterationState{.halt = Halt::count}});
  body();
  state_.write(std::vector{IterationState{.iteration = first_iteration, .step_scale = origin_.step_scale}});
  replay_ = op_.needs_host() || law_->needs_host() ? body : backend_.record(body);
}

/// The paper's equation 27.
void LandweberIteration::step_together(const kernels::Steer& steer) const {
  law_->evaluate(scalars_.data());
  op_.residual(point());
  take_gradient({}, steer, true);
  kernels::Update fields = field_update(op_.vector_domain(), iterate_.unknowns());
  const Index first = options_.landweber.plain ? 0 : law_->output_start();
  kernels::UpdateParameters scalars = scalar_update(scalars_, first, static_cast<Index>(scalars_.size()));
  fields.previous = previous_;
  scalars.previous = previous_scalars_.data() + first;
  backend_.run(fields);
  backend_.run(scalars);
}

/// The same step for one experiment after another. The momentum is that of whole sweeps.
void LandweberIteration::sweep(const kernels::Steer& steer) const {
  const Equation& equation = iterate_.equation();
  const Index after_diffusions = law_->size() + std::ssize(equation.diffusions());
  for (int group = 0; group < equation.group_count(); ++group) {
    op_.focus(group);
    law_->evaluate(scalars_.data());
    op_.residual(point());
    take_gradient({}, {}, true);
    backend_.run(field_update(op_.level_domain(), iterate_.unknowns()));
    backend_.run(field_update(field_slices_, iterate_.unknowns()));
    backend_.run(scalar_update(scalars_, 0, law_->size()));
    backend_.run(scalar_update(scalars_, after_diffusions, static_cast<Index>(scalars_.size())));
    for (int m = group * equation.species(); m < (group + 1) * equation.species(); ++m) {
      const Index diffusion = law_->size() + equation.trials()[m].diffusion;
      kernels::UpdateParameters of_diffusion = scalar_update(scalars_, diffusion, diffusion + 1);
      of_diffusion.gradient =
          steer.adjoint_sums + Index{m} * kernels::Adjoint::kSums + kernels::Adjoint::kDiffusion;
      backend_.run(of_diffusion);
    }
  }
  op_.focus(kernels::kNone);
  backend_.run(steer);
  kernels::Update fields = field_update(op_.vector_domain(), iterate_.unknowns());
  kernels::UpdateParameters scalars = scalar_update(scalars_, 0, static_cast<Index>(scalars_.size()));
  fields.gradient = {};
  fields.previous = previous_;
  scalars.gradient = nullptr;
  scalars.previous = previous_scalars_.data();
  backend_.run(fields);
  backend_.run(scalars);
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
/// The state's metric is not diagonal, so clipping alone would stop short of the constrained minimum. With
/// the points that the bounds hold left out before and after its Riesz map, the fixed points are exactly
/// right.
void LandweberIteration::take_gradient(Field direction, const kernels::Steer& steer, bool restrained) const {
  const Field gradient = op_.scratch();
  op_.weigh(Weighing::fast);
  op_.adjoint(point(), law_->gradient(gradient), direction);
  if (steer.state != nullptr) backend_.run(steer);
  const bool holds = restrained && free_points_.size() > 0;
  if (holds)
    backend_.run(kernels::Restrain{op_.level_domain(), slice_rules_.data(), iterate_.unknowns(), gradient,
                                   free_points_});
  op_.riesz(gradient, gradient);
  if (holds)
    backend_.run(
        kernels::Product{.domain = op_.level_domain(), .x = gradient, .y = free_points_, .out = gradient});

  const Vector through_table = law_->descend(scalars_.data(), scalar_gradient_.data());
  if (restrained && !op_.needs_host() && !law_->needs_host()) return;
  Vector in_constants = to_vector(op_.costs().diffusion_gradient);
  if (through_table.size() > 0) in_constants += through_table;
  backend_.upload(constants(scalar_gradient_), in_constants.data(), in_constants.size() * sizeof(double));
}

kernels::Update LandweberIteration::field_update(const kernels::Domain& domain, Field point) const {
  return {.domain = domain,
          .state = state_.data(),
          .rules = slice_rules_.data(),
          .gradient = op_.scratch(),
          .point = point};
}

kernels::UpdateParameters LandweberIteration::scalar_update(const Buffer<double>& point, Index first,
                                                            Index end) const {
  return {.count = static_cast<int>(end - first),
          .state = state_.data(),
          .rules = scalar_rules_.data() + first,
          .gradient = scalar_gradient_.data() + first,
          .point = point.data() + first};
}

int LandweberIteration::block_of_constant(Index constant) const {
  return kConstants + static_cast<int>(iterate_.equation().constants()[constant].kind);
}

void LandweberIteration::set_rules(const Steps& steps, bool bounded) const {
  const Equation& equation = iterate_.equation();
  const auto rule = [&](double step, const std::optional<Unknown>& bounds) {
    const Unknown box = bounded ? bounds.value_or(Unknown{}) : Unknown{};
    return kernels::StepRule{.step = bounds ? step : 0, .lower = box.lower, .upper = box.upper};
  };
  std::vector<kernels::StepRule> slices;
  for (int m = 0; m < equation.trial_count(); ++m) {
    for (int n = 0; n < op_.schedules()[m].levels(); ++n)
      slices.push_back(rule(steps[kState], equation.state_box(m, n)));
  }
  for (const CoefficientField& field : equation.fields())
    slices.push_back(rule(steps[static_cast<int>(field.role)], field.unknown));
  slice_rules_.write(slices);

  std::vector scalars(law_->size(), rule(-steps[kLaw], Unknown{}));
  for (const Index weight : iterate_.basis().weight_indices())
    scalars[law_->output_start() + weight] = rule(-steps[kLaw], options_.weights);
  for (Index k = 0; k < std::ssize(equation.constants()); ++k)
    scalars.push_back(rule(steps[block_of_constant(k)], equation.constants()[k].unknown));
  scalar_rules_.write(scalars);
}

/// Power iteration on steps · F'* F', measured in the norm of the image. `previous_` holds the direction.
double LandweberIteration::largest_eigenvalue(const Steps& steps, int passes) {
  const Buffer<double> direction(backend_, scalars_.size());
  set_rules(steps, false);
  law_->evaluate(scalars_.data());
  op_.residual(point());
  // Any residual that is not zero will do as a start.
  op_.residuals().copy_from(iterate_.unknowns());
  take_gradient({}, {}, false);
  double size = std::sqrt(op_.costs().total());
  for (int pass = 0; pass <= passes && size > 0; ++pass) {
    state_.write(std::vector{IterationState{.step_scale = 1 / size}});
    previous_.zero();
    direction.write(Values(direction.size(), 0.0));
    backend_.run(field_update(op_.vector_domain(), previous_));
    backend_.run(scalar_update(direction, 0, static_cast<Index>(direction.size())));
    const Field table = law_->tabulate_change(to_vector(direction.read()));
    op_.linearised(point(), {.fields = previous_, .diffusion = constants(direction), .table = table});
    take_gradient(previous_, {}, false);
    size = std::sqrt(op_.costs().total());
    ++iterate_.applications;
  }
  return size;
}

LandweberIteration::Steps LandweberIteration::choose_steps() {
  Steps steps{};
  steps[kState] = 1;
  steps[kLaw] = has_rigid_law(iterate_.equation().problem().model) ? 0 : 1;
  for (const Index constant : iterate_.equation().unknown_constants()) steps[block_of_constant(constant)] = 1;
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
  return steps;
}

/// One experiment alone bears longer steps in what they share than all together do.
LandweberIteration::Steps LandweberIteration::steps_for_each() {
  Steps least{};
  for (int group = 0; group < iterate_.equation().group_count(); ++group) {
    op_.focus(group);
    const Steps steps = choose_steps();
    for (int block = 0; block < kBlocks; ++block) {
      if (steps[block] > 0 && (least[block] == 0 || steps[block] < least[block])) least[block] = steps[block];
    }
  }
  op_.focus(kernels::kNone);
  return least;
}

kernels::Steer LandweberIteration::steering(const Survey& survey, double step_scale) {
  const LandweberOptions& rules = options_.landweber;
  const auto samples = static_cast<double>(sample_count(iterate_.samples));
  occupancy_ = {backend_, to_values(law_->watch_weights(survey))};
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
    steer.insignificant = 4 * static_cast<double>(iterate_.basis().lines()) / samples * square(step_scale);
    // Shortened steps must not pass for having settled.
    steer.settled = 1e-3 * square(step_scale);
    // Nor must the slowness of steps without momentum.
    if (rules.plain) steer.settled = steer.insignificant = std::min(steer.settled, steer.insignificant) / 100;
  }
  steer.knot_count = static_cast<int>(occupancy_.size());
  steer.law = law_->watched().data();
  steer.knot_occupancy = occupancy_.data();
  steer.checkpoint_law = checkpoint_law_.data();
  steer.diffusion_gradient = constants(scalar_gradient_);
  steer.state = state_.data();
  return steer;
}

LawNetwork LandweberIteration::store() const {
  const Vector scalars = to_vector(scalars_.read());
  iterate_.law = law_->coefficients(scalars.head(law_->size()));
  iterate_.constants = to_values(scalars.tail(std::ssize(iterate_.constants)));
  return law_->network(scalars.head(law_->size()));
}

Vector LandweberIteration::outputs() const {
  return to_vector(scalars_.read()).segment(law_->output_start(), law_->size() - law_->output_start());
}

}  // namespace pdeid
