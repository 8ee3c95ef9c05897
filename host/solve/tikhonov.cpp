#include "solve/tikhonov.hpp"

#include <optional>

#include "solve/field_priors.hpp"
#include "solve/posterior.hpp"
#include "solve/verdict.hpp"
#include "solve/knob.hpp"

namespace pdeid {
namespace {

constexpr int kDefaultSteps = 200;
constexpr double kDefaultStiffening = 1000;
constexpr int kWidestAutomatic = 128;
/// The share of its value before the multipliers came in, below which a diffusion is guarded.
constexpr double kGuard = 0.65;
/// Modes that the multipliers have not tamed by then are unstable ones, which more updates only chase.
constexpr int kMostEnforcements = 12;
constexpr int kMostStepsOnTheWay = 12;
constexpr Index kFewestMeasured = 7;


/// How far to minimise: into the right valley, near its floor, or to the minimum under the full weight β.
enum class Goal { valley, near, minimum };

class Tikhonov {
 public:
  Tikhonov(Iterate& iterate, const Options& options)
      : iterate_(iterate),
        options_(options),
        survey_(survey(iterate, iterate.law_at_knots())),
        field_priors_(iterate, survey_, options.gamma),
        equations_(std::in_place, iterate) {
    outcome_.summary.settings = options;
    outcome_.summary.settings.max_iterations = options.max_iterations.value_or(kDefaultSteps);
    // Exact data would otherwise switch the penalties off before the model fits them.
    variance_ = std::max(reference_variance(iterate.samples), square(1e-3));
    prior_ = first_prior(iterate.basis(), law_size());
  }

  Outcome run() {
    constexpr int kMostRounds = 8;
    approach();
    for (int round = 0; round < kMostRounds && !stop_; ++round) {
      const bool reweighted = review();
      if (reweighted) forget_information();
      if (reweighted && !settle(Goal::near)) break;
      const bool prior_moved = choose_law_prior();
      if (!settle(Goal::minimum)) break;
      if (round > 0 && !reweighted && !prior_moved && information_ && !widen_network()) break;
    }
    return finish();
  }

 private:
  /// About the largest value of f over the state's range.
  [[nodiscard]] double law_size() const {
    const Vector law = iterate_.law_at_knots();
    return std::max({3 * std::sqrt(survey_.occupancy().dot(law.cwiseAbs2())), 2 * survey_.speed, 0.1});
  }

  [[nodiscard]] bool single_precision() const { return iterate_.backend().width() == kernels::Width::float32; }

  /// Below this share of the state's range, a misfit is that of rounding or of the discretisation.
  [[nodiscard]] double least_noise() const { return single_precision() ? 1e-4 : 2e-5; }

  [[nodiscard]] double stiffening() const {
    const Metric& metric = iterate_.op().metrics().front();
    if (!options_.beta) return kDefaultStiffening;
    return std::max(*options_.beta * data_density(iterate_, 0, metric.misfit_weight) / metric.equation_weight, 1.0);
  }

  /// Hands every weight to the functional.
  void configure() {
    Operator& op = iterate_.op();
    std::vector<Metric> metrics = metrics_for(iterate_, survey_, options_.kappa, options_.beta);
    for (Metric& metric : metrics) metric.equation_weight *= relaxation_;
    op.set_metrics(metrics);
    op.set_face_stiffness(face_stiffness(iterate_, survey_, variance_));
    field_priors_.apply(survey_, variance_, inflation_, *equations_);
    equations_->set_law_prior(prior_, variance_ * inflation_, law_curvature(iterate_, survey_));
    resist_collapse();
  }

  /// Noise drags D towards zero, from where it does not return: through the initial state's penalty, and through
  /// the equation's slack until the multipliers have taken that up. A barrier pushes back as hard. After that
  /// a second one guards against a fall that the multipliers could not keep up with.
  void resist_collapse() {
    const Vector slack = variance_ * absorbed_noise(iterate_);
    const Vector drag = variance_ * (1 + knob("DRAG",1) * field_priors_.drag().array());
    std::vector<Barrier> barriers;
    for (Index d = 0; d < slack.size(); ++d) {
      if (!iterate_.equation().diffusions()[d].unknown) continue;
      const double left = enforcements_ == 0 ? 1 : 1 / stiffening();
      barriers.push_back({d, drag(d) + left * slack(d), 30 * first_diffusion_[d]});
      if (enforcements_ > 0) barriers.push_back({d, 3 * slack(d), kGuard * slack_diffusion_[d]});
    }
    equations_->set_barriers(std::move(barriers));
    cost_ = equations_->evaluate();
  }

  void forget_information() {
    information_.reset();
    equations_->set_valleys({});
  }

  /// With a light equation the state keeps to the data, and the cost has few false minima.
  void descend() {
    first_diffusion_ = iterate_.diffusion;
    for (const Goal goal : {Goal::valley, Goal::near}) {
      relaxation_ = goal == Goal::valley ? knob("RELAX",0.03) : 1;
      configure();
      // Noise left in the state would pull the first step towards D = 0.
      equations_->precondition_for(survey_);
      equations_->correct();
      cost_ = equations_->evaluate();
      if (!settle(goal)) return;
    }
  }

  /// One false minimum remains: where the frames are far apart, a steep law can stand in for fast diffusion.
  /// So a descent that ends far above the noise is tried again from larger diffusions.
  void approach() {
    // A strong prior on the law for now, as if the noise were correlated.
    inflation_ = knob("INFL0",10);
    const double good_enough = 4 * variance_ * static_cast<double>(sample_count(iterate_.samples));
    descend();
    // At this scaled diffusion even the lowest wave fades within the experiment.
    constexpr double kFast = 0.3;
    for (const double power : {0.5, 1.0}) {
      const double misfit = equations_->costs().misfit;
      if (stop_ || misfit < good_enough || !iterate_.equation().has_unknown_diffusion()) return;
      const Iterate::Snapshot best = iterate_.snapshot();
      for (std::size_t d = 0; d < iterate_.diffusion.size(); ++d) {
        const auto& bounds = iterate_.equation().diffusions()[d].unknown;
        double& value = iterate_.diffusion[d];
        if (bounds) value = std::min(value * std::pow(std::max(kFast / value, 1.0), power), bounds->upper);
      }
      iterate_.law.setZero();
      rediscretise([&](double width) {
        iterate_.reschedule(schedules_for(iterate_, survey(iterate_, iterate_.law_at_knots()), kAnyAccuracy, options_.discretisation), width);
      });
      restart();
      descend();
      if (equations_->costs().misfit < misfit && stop_ != StopReason::stalled) continue;
      if (stop_ == StopReason::stalled) stop_.reset();
      rediscretise([&](double width) { iterate_.restore(best, width); });
      first_diffusion_ = iterate_.diffusion;
      restart();
      configure();
    }
  }

  /// Lets `change` replace the operator, which it makes for the given width of boundary layers.
  template <class Change>
  void rediscretise(Change change) {
    const double width = layer_width(metrics_for(iterate_, survey_, options_.kappa, {}));
    forget_information();
    enforcements_ = 0;
    equations_.reset();
    change(width);
    equations_.emplace(iterate_);
    survey_ = survey(iterate_, iterate_.law_at_knots());
  }

  /// After the law has been changed from outside.
  void restart() {
    survey_ = survey(iterate_, iterate_.law_at_knots());
    prior_ = first_prior(iterate_.basis(), law_size());
    posterior_.reset();
    forget_information();
    equations_->forget_law_prior();
  }

  void rebase(const std::vector<HiddenLayer>& hidden) {
    iterate_.rebase(hidden, survey_.range);
    restart();
    configure();
  }

  /// Lets the table follow the state's range, and the norms the rates.
  void follow_iterate() {
    survey_ = survey(iterate_, iterate_.law_at_knots());
    if (!iterate_.basis().covers(survey_.range)) {
      TRACE("  rebase %g %g\n", survey_.range.lower, survey_.range.upper);
      rebase(iterate_.hidden());
      return;
    }
    if (!metrics_hold(iterate_, survey_, options_.kappa)) configure();
  }

  /// Shortens the step until the cost falls by a fair part of the prediction. Returns the share taken.
  double search_line(double predicted) {
    constexpr int kMostTries = 6;
    constexpr int kMostCorrections = 3;
    // Rounding in the cost is larger than the last steps' gains.
    const double rounding = (single_precision() ? 2e-6 : 1e-11) * cost_;
    const double before = cost_;
    double share = std::min(equations_->longest_share(), 3 * last_share_);
    equations_->begin_search();
    for (int attempt = 0; attempt < kMostTries; ++attempt, share /= 3) {
      const double wanted = before + rounding - 0.3 * share * predicted;
      equations_->move(share);
      cost_ = equations_->evaluate();
      // A straight step leaves a curved valley, mostly in the equation's term, which the state can mend.
      for (int pass = 0; pass < kMostCorrections && cost_ > wanted && cost_ - equations_->costs().equation < wanted; ++pass) {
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

  /// A gain in cost that moves the unknowns by a small part of their uncertainty.
  [[nodiscard]] double small_gain() const {
    const double scatter = equations_->costs().misfit / static_cast<double>(sample_count(iterate_.samples));
    const double rounding = single_precision() ? 1e-13 : 1e-24;
    return std::max(variance_, scatter) * inflation_ * (knob("SMALL",0.2) + 1e-3 * field_priors_.degrees_of_freedom()) +
           rounding * iterate_.op().levels() * static_cast<double>(sample_count(iterate_.samples));
  }

  /// Takes Gauss-Newton steps until the goal is met. Returns false if the fit has to end instead.
  bool settle(Goal goal) {
    Summary& summary = outcome_.summary;
    bool enforced = enforcements_ > 0;
    for (int steps = 0; !stop_ && (goal == Goal::minimum || steps < kMostStepsOnTheWay); ++steps) {
      if (summary.iterations >= *summary.settings.max_iterations) {
        stop_ = StopReason::iteration_limit;
        break;
      }
      const double enough = goal == Goal::minimum ? small_gain() : std::max(knob("NEAR",30) * small_gain(), (goal == Goal::near ? knob("NEARC",0.003) : knob("VALC",0.03)) * cost_);
      equations_->precondition_for(survey_);
      const NormalEquations::Solution solution = equations_->solve(knob("NEG",0.03) * enough, goal == Goal::valley ? 60 : 400);
      const double before = cost_;
      const double share = search_line(solution.decrease);
      TRACE("it %d goal %d apps %ld cg %d pred %.3g share %.2f cost %.6g eq %.3g rms %.4g sd %.3g D %.5g kappa %.3g levels %d\n", summary.iterations, (int)goal, (long)iterate_.applications, solution.iterations, solution.decrease/variance_, share, cost_/variance_, equations_->costs().equation/variance_, std::sqrt(equations_->costs().misfit/sample_count(iterate_.samples)), std::sqrt(variance_), iterate_.diffusion[0]*iterate_.equation().diffusion_unit(), iterate_.op().metrics()[0].kappa, iterate_.op().levels());
      const Costs after = equations_->costs();
      const double violation = after.equation / square(enforcements_ > 0 ? stiffening() : 1);
      if (!record_progress(iterate_, options_, summary.iterations + 1, violation, after.misfit, summary)) {
        stop_ = StopReason::cancelled;
      }
      const bool settled = solution.decrease < enough;
      if (share == 0 && !settled) stop_ = StopReason::stalled;
      follow_iterate();
      const bool enforcing = goal == Goal::minimum && stiffening() > 1 && enforcements_ < kMostEnforcements;
      if (settled && (enforced || !enforcing)) break;
      if (!enforcing) continue;
      // Multipliers taken from the residual of a long step would push the wrong way.
      enforced = settled || (share == 1 && solution.decrease < knob("ENF",5) * after.equation &&
                             std::abs(before - cost_ - solution.decrease) < 0.1 * after.equation);
      if (enforced) {
        equations_->update_multipliers(stiffening());
        if (enforcements_++ == 0) slack_diffusion_ = iterate_.diffusion;
        resist_collapse();
      }
    }
    return !stop_;
  }

  /// Chooses the noise model, the fields' penalties and the time steps anew. Returns whether that changed much.
  bool review() {
    const double old_variance = variance_;
    const double penalty_change = field_priors_.learn(survey_);
    noise_ = learn_noise(iterate_, options_.noise_model, field_priors_.degrees_of_freedom() + 8);
    variance_ = std::max(reference_variance(iterate_.samples), square(least_noise()));
    inflation_ = information_ && noise_.correlated() ? information_->inflation() : noise_.inflation(motion());

    survey_ = survey(iterate_, iterate_.law_at_knots());
    std::vector<Schedule> schedules = schedules_for(iterate_, survey_, accuracy_for(iterate_.samples), options_.discretisation);
    const bool too_coarse = !std::ranges::equal(schedules, iterate_.op().schedules(), [](const Schedule& wanted, const Schedule& held) {
      return wanted.levels() < 1.2 * held.levels() && wanted.times[1] > 0.4 * held.times[1];
    });
    TRACE("review: pen %.2f wchange %.2f sd %.3g infl %.3g excess %.3g corr %.2f %.2f grows %d outl %.4f coarse %d (%d)\n", penalty_change, noise_.change, std::sqrt(variance_), inflation_, noise_.excess, noise_.neighbour_correlation[0], noise_.neighbour_correlation[1], noise_.grows, noise_.outlier_share, too_coarse, schedules[0].levels());
    if (too_coarse) rediscretise([&](double width) { iterate_.reschedule(schedules, width); });
    configure();
    return too_coarse || penalty_change > knob("PENCH",0.7) || noise_.change > 0.3 || far_apart(variance_, old_variance, 4);
  }

  /// The state's change from its mean in time, which is about the pattern that a change of the law leaves.
  [[nodiscard]] std::vector<Movie> motion() const {
    std::vector<Movie> patterns;
    for (int m = 0; m < iterate_.equation().trial_count() && noise_.correlated(); ++m) {
      patterns.push_back(deviations(iterate_.frames(iterate_.unknowns(), m), true));
    }
    return patterns;
  }

  /// Measures what the data say of the law, and takes the likeliest prior. Returns whether the law is then
  /// due to move by more than its uncertainty.
  bool choose_law_prior() {
    equations_->precondition_for(survey_);
    const Vector gradient = equations_->reduced_gradient();
    if (!information_) {
      information_.emplace(iterate_, first_prior(iterate_.basis(), law_size()), law_curvature(iterate_, survey_));
      information_->measure(*equations_, noise_, kFewestMeasured, variance_ * inflation_);
    }
    // A few at a time, since what they show often makes the prior smoother and the rest needless.
    for (bool more = true; more;) {
      inflation_ = information_->inflation();
      posterior_ = infer(iterate_, information_->model(gradient), variance_ * inflation_, law_size(), options_.gamma.reaction);
      TRACE("posterior dof %.2f move %.3g measured %ld infl %.3g apps %ld\n", posterior_->degrees_of_freedom, posterior_->movement, (long)information_->measured(), inflation_, (long)iterate_.applications);
      const Index wanted = std::min(std::lround(posterior_->degrees_of_freedom + knob("EXTRA",3)), information_->measured() * 3 / 2);
      more = information_->measure(*equations_, noise_, wanted, variance_ * inflation_);
    }
    equations_->set_valleys(information_->valleys());
    prior_ = posterior_->prior;
    configure();
    return posterior_->movement > knob("MOVE",3);
  }

  /// Doubles the default network where the data decide most of its coefficients: the paper's N(δ).
  bool widen_network() {
    const int width = iterate_.hidden().back().width;
    if (!options_.network.empty() || width >= kWidestAutomatic || posterior_->degrees_of_freedom < 0.6 * width) return false;
    rebase({{.width = 2 * width}});
    return true;
  }

  Outcome finish() {
    if (0) TRACE("FORCE %g drag %g dof %g eq %g cost %g\n", 2*equations_->costs().diffusion_gradient[0]*iterate_.diffusion[0]/variance_, field_priors_.drag()(0), field_priors_.degrees_of_freedom(), equations_->costs().equation/variance_, cost_/variance_);
    Summary& summary = outcome_.summary;
    // The weights may have been those of the start, which leave spikes out.
    noise_ = learn_noise(iterate_, options_.noise_model, field_priors_.degrees_of_freedom() + 8);
    summary.stop_reason = stop_.value_or(posterior_ ? StopReason::converged : StopReason::stalled);
    summary.settings.gamma = field_priors_.weights();
    const Metric& metric = iterate_.op().metrics().front();
    summary.settings.beta = stiffening() * metric.equation_weight / data_density(iterate_, 0, metric.misfit_weight);
    summary.settings.noise_model = noise_.outlier_share > 0 ? NoiseModel::robust : (noise_.grows ? NoiseModel::growing : NoiseModel::constant);
    if (posterior_) {
      summary.settings.gamma.reaction = posterior_->gamma;
      outcome_.covariance = posterior_->covariance;
      // Where the guard holds D up, the cost is far from quadratic, and the whole fall is uncertain.
      for (Index d = 0; d < std::ssize(slack_diffusion_); ++d) {
        if (iterate_.diffusion[d] >= kGuard * slack_diffusion_[d]) continue;
        outcome_.covariance.diagonal()(iterate_.law.size() + d) += square(slack_diffusion_[d] - iterate_.diffusion[d]);
      }
    }
    outcome_.network = iterate_.basis().network(iterate_.law);
    judge(iterate_, survey(iterate_, iterate_.law_at_knots()), noise_, outcome_);
    return std::move(outcome_);
  }

  Iterate& iterate_;
  const Options& options_;
  Survey survey_;
  FieldPriors field_priors_;
  std::optional<NormalEquations> equations_;
  LawPrior prior_;
  std::optional<Information> information_;
  std::optional<Posterior> posterior_;
  NoiseReport noise_;
  /// The noise's variance in units of the cost, and how much its correlation adds for smooth patterns.
  double variance_ = 1;
  double inflation_ = 1;
  double relaxation_ = 1;
  double cost_ = 0;
  double last_share_ = 1;
  int enforcements_ = 0;
  Values slack_diffusion_;
  Values first_diffusion_ = iterate_.diffusion;
  std::optional<StopReason> stop_;
  Outcome outcome_;
};

}  // namespace

Outcome tikhonov(Iterate& iterate, const Options& options) {
  return Tikhonov(iterate, options).run();
}

}  // namespace pdeid
