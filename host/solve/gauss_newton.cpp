#include "solve/gauss_newton.hpp"

#include "solve/posterior.hpp"

namespace pdeid {
namespace {

/// By default β is this many times the weight in the linear systems.
constexpr double kDefaultStiffening = 1000;
/// The share of its value under the first, slack equation, below which a diffusion is guarded.
constexpr double kGuard = 0.5;
/// Modes that the multipliers have not tamed by then are unstable ones, which more updates only chase.
constexpr int kMostEnforcements = 12;
constexpr int kMostStepsOnTheWay = 12;

}  // namespace

GaussNewton::GaussNewton(Iterate& iterate, const Options& options, Summary& summary)
    : survey_(survey(iterate, iterate.law_at_knots())),
      field_priors(iterate, survey_, options),
      iterate_(iterate),
      options_(options),
      summary_(summary),
      equations_(std::in_place, iterate),
      first_diffusion_(iterate.constants) {
  law_prior = first_prior(iterate_.basis(), law_size());
}

double GaussNewton::law_size() const {
  return std::max({3 * std::sqrt(mean_square_law(iterate_, survey_)), 2 * survey_.speed, 0.1});
}

double GaussNewton::stiffening() const {
  return options_.beta ? std::max(*options_.beta / relative_equation_weight(iterate_), 1.0)
                       : kDefaultStiffening;
}

double GaussNewton::beta() const {
  return stiffening() * relative_equation_weight(iterate_);
}

void GaussNewton::configure() {
  Operator& op = iterate_.op();
  std::vector<Metric> metrics = metrics_for(iterate_, survey_, options_.kappa, options_.beta);
  for (Metric& metric : metrics) metric.equation_weight *= weight_factor_;
  op.set_metrics(metrics);
  field_priors.apply(survey_, variance, inflation, *equations_);
  equations_->set_law_prior(law_prior, variance * inflation, law_curvature(iterate_, survey_));
  resist_collapse();
}

/// Noise drags D towards zero, from where it does not return: through the initial state's penalty, and
/// through the equation's slack until the multipliers have taken that up. A barrier pushes back as hard.
/// After that a second one guards against a fall that the multipliers could not keep up with.
void GaussNewton::resist_collapse() {
  const Vector slack = variance * absorbed_noise(iterate_);
  const Vector drag = variance * (1 + field_priors.drag().array());
  const double left = enforcements_ == 0 ? 1 : 1 / stiffening();
  std::vector<Barrier> barriers;
  for (Index d = 0; d < slack.size(); ++d) {
    if (!iterate_.equation().diffusions()[d].unknown) continue;
    barriers.push_back({d, drag(d) + left * slack(d), 30 * first_diffusion_[d]});
    if (!slack_diffusion_.empty())
      barriers.push_back({d, 4 * weight_factor_ * slack(d), kGuard * slack_diffusion_[d]});
  }
  const Equation& equation = iterate_.equation();
  const double weight = (drag + left * slack).sum();
  std::vector<FactorBarrier> on_factors;
  if (equation.block(ConstantKind::diffusion_factor).count > 0) {
    on_factors.push_back(
        {ConstantKind::diffusion_factor, iterate_.basis().grid().positions, weight * survey_.occupancy()});
  }
  if (equation.block(ConstantKind::time_factor).count > 0 &&
      equation.problem().model.timed != Timed::reaction) {
    constexpr Index kTimes = 32;
    on_factors.push_back({ConstantKind::time_factor, Vector::LinSpaced(kTimes, 0, 1),
                          Vector::Constant(kTimes, weight / kTimes)});
  }
  equations_->set_barriers(std::move(barriers), std::move(on_factors));
  cost_ = equations_->evaluate();
}

Vector GaussNewton::barrier_variances(const Vector& variances) const {
  const Vector drag = field_priors.drag();
  Vector added = Vector::Zero(variances.size());
  for (Index d = 0; d < drag.size(); ++d) {
    const double value = iterate_.constants[d];
    if (!iterate_.equation().diffusions()[d].unknown) continue;
    // The drag is known only roughly, and so is the shift that answers it.
    added(d) = square(0.6 * std::min(variances(d) / inflation * drag(d) / (2 * value), value));
    // Where the guard holds D up, the cost is far from quadratic, and the whole fall is uncertain.
    if (!slack_diffusion_.empty() && value < kGuard * slack_diffusion_[d])
      added(d) += square(slack_diffusion_[d] - value);
  }
  return added;
}

bool GaussNewton::firm_up(const Vector& variances) {
  constexpr double kFirmest = 30;
  const Vector absorbed = absorbed_noise(iterate_);
  double factor = 0;
  for (Index d = 0; d < absorbed.size(); ++d) {
    if (!iterate_.equation().diffusions()[d].unknown) continue;
    factor = std::max(factor, 4 * absorbed(d) * variances(d) / inflation / square(iterate_.constants[d]));
  }
  factor = std::min({factor, kFirmest / weight_factor_, stiffening()});
  if (factor < 1.5 || enforcements_ > 0) return false;
  weight_factor_ *= factor;
  if (slack_diffusion_.empty()) slack_diffusion_ = iterate_.constants;
  equations_->set_valleys({});
  configure();
  return true;
}

void GaussNewton::prepare(Goal goal) {
  if (goal == Goal::valley) first_diffusion_ = iterate_.constants;
  weight_factor_ = goal == Goal::valley ? 0.03 : 1;
  configure();
  // Noise left in the state would pull the first step towards D = 0.
  equations_->precondition_for(survey_);
  equations_->correct();
  cost_ = equations_->evaluate();
}

void GaussNewton::persist(Archive& archive) {
  Operator& op = iterate_.op();
  std::vector<Metric> metrics = op.metrics();
  for (Metric& metric : metrics)
    archive(metric.diffusion, metric.kappa, metric.equation_weight, metric.misfit_weight);
  archive(survey_, law_prior, field_priors, variance, inflation, revision_, weight_factor_, last_share_,
          enforcements_, course_, first_diffusion_, slack_diffusion_, summary_.iterations, summary_.history);
  if (!archive.loads()) return archive(*equations_);
  op.set_metrics(metrics);
  archive(*equations_);
  cost_ = equations_->evaluate();
  --iterate_.applications;
}

void GaussNewton::rediscretise(const std::function<void(double)>& change) {
  const double width = layer_width(metrics_for(iterate_, survey_, options_.kappa, {}));
  equations_.reset();
  change(width);
  equations_.emplace(iterate_);
  survey_ = survey(iterate_, iterate_.law_at_knots());
  enforcements_ = 0;
  ++revision_;
}

void GaussNewton::forget_law() {
  survey_ = survey(iterate_, iterate_.law_at_knots());
  law_prior = first_prior(iterate_.basis(), law_size());
  equations_->forget_law();
  ++revision_;
}

void GaussNewton::rebase(const std::vector<HiddenLayer>& hidden) {
  iterate_.rebase(hidden, survey_.ranges);
  forget_law();
  configure();
}

/// Lets the table follow the state's range, and the norms the rates.
void GaussNewton::follow_iterate() {
  survey_ = survey(iterate_, iterate_.law_at_knots());
  if (!iterate_.basis_serves(survey_.ranges)) {
    rebase(iterate_.hidden());
  } else if (!metrics_hold(iterate_, survey_, options_.kappa) || !equations_->preconditioner().holds()) {
    configure();
  }
}

/// Shortens the step until the cost falls by a fair part of the prediction. Returns the share taken.
double GaussNewton::search_line(double predicted) {
  // A step may run into bounds that its model did not know of, and then only a short one gains.
  const int most_tries = equations_->regulariser().confines() ? 12 : 6;
  constexpr int kMostCorrections = 3;
  // Rounding in the cost is larger than the last steps' gains.
  const double rounding = (single_precision() ? 2e-7 : 1e-11) * cost_;
  const double before = cost_;
  double share = std::min(equations_->longest_share(), 3 * last_share_);
  equations_->begin_search();
  for (int attempt = 0; attempt < most_tries; ++attempt, share /= 3) {
    const double wanted = before + rounding - 0.3 * share * predicted;
    equations_->move(share);
    cost_ = equations_->evaluate();
    // A straight step leaves a curved valley, mostly in the equation's term, which the state can mend.
    for (int pass = 0;
         pass < kMostCorrections && cost_ > wanted && cost_ - equations_->costs().equation < wanted; ++pass) {
      const double excess = cost_ - wanted;
      equations_->correct();
      cost_ = equations_->evaluate();
      if (!(cost_ - wanted < 0.3 * excess)) break;
    }
    if (cost_ <= wanted) return last_share_ = share;
  }
  equations_->move(0);
  cost_ = equations_->evaluate();
  last_share_ = 1;
  return 0;
}

/// A step that gains less is the last. At the minimum, it moves the unknowns by a small part of their
/// uncertainty.
double GaussNewton::sufficient_gain(Goal goal) const {
  const auto samples = static_cast<double>(sample_count(iterate_.samples));
  const double scatter = std::max(variance, equations_->costs().misfit / samples);
  const double rounding = (single_precision() ? 1e-14 : 1e-24) * iterate_.op().levels() * samples;
  const double small =
      scatter * inflation *
          options_.tolerance.value_or(tightening * (0.2 + 1e-3 * field_priors.degrees_of_freedom())) +
      rounding;
  return goal == Goal::minimum ? small : std::max(30 * small, (goal == Goal::near ? 0.003 : 0.03) * cost_);
}

void GaussNewton::step(Goal goal) {
  const double sufficient = sufficient_gain(goal);
  const double before = cost_;
  equations_->precondition_for(survey_);
  const double predicted = equations_->solve(0.03 * sufficient, goal == Goal::valley ? 60 : 400);
  const double share = search_line(predicted);
  equations_->end_search();
  // Close to the minimum, a step that had to be shortened overshot, and its prediction with it.
  const bool settled = std::max(share, 0.1) * predicted < sufficient / (share == 0 ? tightening : 1);
  const Costs after = equations_->costs();
  // Multipliers taken from the residual of a long step would push the wrong way.
  const bool quadratic = share == 1 && predicted < 5 * after.equation &&
                         std::abs(before - cost_ - predicted) < 0.1 * after.equation;
  if (share == 0 && !settled) stop = StopReason::stalled;
  const double violation = after.equation / square(enforcements_ > 0 ? stiffening() : 1);
  if (!record_progress(iterate_, options_, summary_.iterations + 1, violation, after.misfit, summary_) &&
      !stop) {
    stop = StopReason::cancelled;
  }
  follow_iterate();

  const bool stiffens = stiffening() > 1 && enforcements_ < kMostEnforcements;
  const bool enforcing = goal == Goal::minimum && (stiffens || equations_->regulariser().confines());
  Course& course = *course_;
  course.arrived = settled && (course.enforced || !enforcing);
  course.enforced = !course.arrived && enforcing && (settled || quadratic);
  course.arrived = course.arrived || (goal != Goal::minimum && ++course.steps == kMostStepsOnTheWay);
  if (!course.enforced) return;
  if (stiffens) {
    equations_->update_multipliers(stiffening());
    ++enforcements_;
  }
  equations_->regulariser().tighten();
  if (slack_diffusion_.empty()) slack_diffusion_ = iterate_.constants;
  resist_collapse();
}

/// New time steps or penalties leave the state high on the valley's wall. A step in all unknowns from there
/// would throw D far along the floor, where the way back is slow.
void GaussNewton::regain_floor() {
  constexpr int kMostPasses = 4;
  for (int pass = 0; pass < kMostPasses && cost_ > 1.5 * equations_->costs().misfit; ++pass) {
    const double before = cost_;
    equations_->precondition_for(survey_);
    equations_->correct();
    cost_ = equations_->keep_if_better();
    if (!(cost_ < 0.7 * before)) return;
  }
}

bool GaussNewton::settle(Goal goal) {
  if (!course_ && goal == Goal::near) regain_floor();
  if (!course_) course_ = {.enforced = enforcements_ > 0};
  while (!stop && !course_->arrived) {
    if (summary_.iterations >= summary_.settings.max_iterations) {
      stop = StopReason::iteration_limit;
      break;
    }
    if (goal != Goal::minimum) approaching();
    step(goal);
    if (stop != StopReason::stalled) stepped();
  }
  course_.reset();
  if (goal == Goal::minimum) field_priors.minimised();
  return !stop;
}

}  // namespace pdeid
