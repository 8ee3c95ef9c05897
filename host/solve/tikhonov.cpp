#include "solve/tikhonov.hpp"

#include "solve/checkpoints.hpp"
#include "solve/gauss_newton.hpp"
#include "solve/positivity.hpp"
#include "solve/posterior.hpp"
#include "solve/resources.hpp"
#include "solve/sharp_turn.hpp"
#include "solve/stand_in.hpp"
#include "solve/time_steps.hpp"
#include "solve/verdict.hpp"

namespace pdeid {
namespace {

constexpr int kDefaultSteps = 200;

/// Chooses the functional's weights and discretisation, between minimisations, until they hold still.
class Tikhonov {
 public:
  Tikhonov(Iterate& iterate, const Options& options, Checkpoints& checkpoints)
      : iterate_(iterate),
        options_(options),
        outcome_{.summary = {.settings = options}},
        solver_(iterate, options, outcome_.summary) {
    outcome_.summary.settings.max_iterations = options.max_iterations.value_or(kDefaultSteps);
    // An observed difference needs a heavy equation, whose valley is too narrow to be found by its gradient.
    if (std::ranges::any_of(iterate.equation().trials(),
                            [](const Trial& trial) { return sharpness(trial) > 1; })) {
      solver_.approaching = [this] {
        solver_.equations().precondition_for(solver_.surveyed());
        measure_anew();
        measured_revision_.reset();
        solver_.equations().set_valleys(information_->valleys());
        solver_.configure();
      };
    }
    solver_.stepped = [this, &checkpoints] {
      if (!retrying_ && checkpoints.due(solver_.stop.has_value()))
        checkpoints.save([this](Archive& archive) { persist(archive); });
    };
  }

  void persist(Archive& archive) {
    bool informed = information_.has_value();
    bool has_valleys = solver_.equations().has_valleys();
    archive(phase_, round_, reweighted_, prior_moved_, noise_, motion_inflation_, penalty_change_.initial,
            penalty_change_.coefficients, short_of_memory_, measured_revision_, measured_constants_,
            outdated_, expiry_, posterior_, outcome_.likelihood, outcome_.likelihood_residual, informed,
            has_valleys, solver_.tightening, solver_);
    if (!informed) return;
    if (archive.loads()) information_.emplace(iterate_);
    archive(*information_);
    if (has_valleys) solver_.equations().set_valleys(information_->valleys());
  }

  Outcome run() {
    while (phase_ != Phase::done && !solver_.stop) phase_ = advance();
    return finish();
  }

 private:
  /// A phase that takes steps begins with them, so that a checkpoint can enter it again.
  enum class Phase { begin, valley, near, review, reweigh, choose, firm, minimise, done };

  Phase advance() {
    constexpr int kMostRounds = 8;
    switch (phase_) {
      case Phase::begin:
        // Exact data would switch the penalties off before the model fits them, and so let a rough law lock
        // in.
        solver_.variance = std::max(reference_variance(iterate_.samples), square(1e-3));
        solver_.inflation = 10;
        solver_.configure();
        solver_.field_priors.learn_from_start(solver_.surveyed());
        solver_.prepare(Goal::valley);
        return Phase::valley;
      case Phase::valley:
        if (solver_.settle(Goal::valley)) solver_.prepare(Goal::near);
        return Phase::near;
      case Phase::near:
        solver_.settle(Goal::near);
        retrying_ = true;
        try_larger_diffusions();
        retrying_ = false;
        return Phase::review;
      case Phase::review: {
        if (round_++ == kMostRounds) return Phase::done;
        const bool lasted = noise_.lasting;
        reweighted_ = review();
        if (noise_.lasting && !lasted) return start_over();
        return reweighted_ ? Phase::reweigh : Phase::choose;
      }
      case Phase::reweigh:
        solver_.settle(Goal::near);
        return Phase::choose;
      case Phase::choose:
        if (penalty_change_.coefficients && round_ <= kMostRounds / 2) return Phase::review;
        prior_moved_ = choose_law_prior();
        outdated_ = !noise_.model_error &&
                    solver_.firm_up(posterior_.covariance.diagonal().tail(std::ssize(iterate_.constants)));
        return outdated_ ? Phase::firm : Phase::minimise;
      case Phase::firm:
        solver_.settle(Goal::near);
        return Phase::review;
      default:
        return solver_.settle(Goal::minimum) && !holds_still() ? Phase::review : Phase::done;
    }
  }

  /// What the law and D have learnt from errors that the initial state absorbed must be forgotten.
  Phase start_over() {
    discard_information();
    iterate_.law.setZero();
    for (std::size_t d = 0; d < iterate_.equation().diffusions().size(); ++d) {
      iterate_.constants[d] = std::max(iterate_.constants[d], solver_.first_diffusion(d));
    }
    solver_.forget_law();
    solver_.prepare(Goal::valley);
    return Phase::valley;
  }

  /// Whether the misfit has fallen far below the noise that the penalties were chosen for.
  bool noise_overrated() {
    const double variance = reference_variance(iterate_.samples);
    return variance >= solver_.variance &&
           solver_.equations().costs().misfit <
               0.1 * variance * static_cast<double>(sample_count(iterate_.samples));
  }

  /// Whether another round would change nothing. Refining a model that does not fit only bends the law
  /// further.
  bool holds_still() {
    if (resolve_turn() || round_ == 1 || !measured() || diffusion_strayed() || noise_overrated())
      return false;
    return noise_.model_error ||
           (!reweighted_ && !prior_moved_ && penalty_change_.initial < 0.2 && !widen_network());
  }

  /// Whether `information_` and `posterior_` belong to the iterate's present discretisation and weights.
  [[nodiscard]] bool measured() const { return measured_revision_ == solver_.revision() && !outdated_; }

  /// Where the law can stand in for D, the change that makes up for it depends on D. Measured at another, it
  /// would narrow the band and stop the descent short.
  [[nodiscard]] bool diffusion_strayed() const {
    constexpr double kLeastLoss = 3;
    for (Index d = 0; d < std::ssize(iterate_.equation().diffusions()); ++d) {
      const double now = iterate_.constants[d];
      const double then = measured_constants_[d];
      const Index row = iterate_.law.size() + d;
      const double variance = posterior_.covariance(row, row);
      const bool stands_in = variance * outcome_.likelihood.col(row).squaredNorm() > kLeastLoss;
      const bool surprising = square(now - then) > 4 * variance && far_apart(now, then, 1.25);
      if (solver_.tightening < 1 ? far_apart(now, then, 1.1) : stands_in && surprising) return true;
    }
    return false;
  }

  /// The first descent leaves one false minimum: where the frames are far apart, a steep law can stand in for
  /// fast diffusion. So one that ends far above the noise is tried again from larger diffusions.
  void try_larger_diffusions() {
    // At this scaled diffusion even the lowest wave fades within the experiment.
    constexpr double kFast = 0.3;
    const double good_enough = 4 * solver_.variance * static_cast<double>(sample_count(iterate_.samples));
    for (const double power : {0.5, 1.0}) {
      const double misfit = solver_.equations().costs().misfit;
      if (solver_.stop || misfit < good_enough || !iterate_.equation().has_unknown_diffusion()) return;
      const Iterate::Snapshot best = iterate_.snapshot();
      for (std::size_t d = 0; d < iterate_.equation().diffusions().size(); ++d) {
        const auto& bounds = iterate_.equation().diffusions()[d].unknown;
        double& value = iterate_.constants[d];
        if (bounds) value = std::min(value * std::pow(std::max(kFast / value, 1.0), power), bounds->upper);
      }
      iterate_.law.setZero();
      solver_.rediscretise([&](double width) {
        iterate_.reschedule(schedules(survey(iterate_, iterate_.law_at_knots()), kAnyAccuracy), width);
      });
      solver_.forget_law();
      for (const Goal goal : {Goal::valley, Goal::near}) {
        solver_.prepare(goal);
        if (!solver_.settle(goal)) break;
      }
      if (solver_.equations().costs().misfit < misfit && !solver_.stop) continue;
      if (solver_.stop == StopReason::stalled) solver_.stop.reset();
      solver_.rediscretise([&](double width) { iterate_.restore(best, width); });
      solver_.forget_law();
      solver_.configure();
    }
  }

  [[nodiscard]] std::vector<Schedule> schedules(const Survey& surveyed, double accuracy) const {
    return schedules_for(iterate_, surveyed, accuracy, options_.discretisation);
  }

  void learn_noise_model() {
    constexpr double kTypicalLaw = 8;
    noise_ = learn_noise(iterate_, options_.noise_model,
                         solver_.field_priors.degrees_of_freedom() + kTypicalLaw, noise_.lasting);
  }

  /// Chooses the noise model, the fields' penalties and the time steps anew. Returns whether that changed
  /// much.
  bool review() {
    // Below this share of the state's range, a misfit is that of rounding or of the discretisation.
    const double least_noise = iterate_.backend().width() == kernels::Width::float32 ? 1e-4 : 2e-5;
    const double old_variance = solver_.variance;
    penalty_change_ = solver_.field_priors.learn(solver_.surveyed());
    learn_noise_model();
    solver_.variance = std::max(reference_variance(iterate_.samples), square(least_noise));
    // The state's change from its mean in time is about the pattern that a change of the law leaves.
    motion_inflation_ = noise_.inflation(iterate_, iterate_.unknowns(), true);
    solver_.inflation = measured() && noise_.correlated() && !noise_.model_error && !noise_.lasting
                            ? information_->inflation()
                            : motion_inflation_;

    const std::vector<Schedule> wanted = schedules(solver_.surveyed(), accuracy_for(iterate_.samples));
    const bool wants_steps = !std::ranges::equal(
        wanted, iterate_.op().schedules(), [](const Schedule& fine, const Schedule& held) {
          return fine.levels() < 1.2 * held.levels() && fine.times[1] > 0.4 * held.times[1];
        });
    short_of_memory_ = wants_steps && bytes_for(iterate_.op(), wanted, Method::tikhonov) >
                                          0.8 * static_cast<double>(iterate_.backend().free_bytes());
    const bool too_coarse = wants_steps && !short_of_memory_;
    const bool reweighted = too_coarse || penalty_change_.coefficients || penalty_change_.initial > 0.7 ||
                            noise_.change > 0.3 || far_apart(solver_.variance, old_variance, 4);
    // A D that has come so far lies in a long, curved valley, where small gains add up.
    const bool strayed = measured() && diffusion_strayed();
    if (strayed) solver_.tightening = 0.1;
    outdated_ = outdated_ || reweighted || strayed || iterate_.applications > expiry_;
    if (too_coarse) {
      discard_information();
      solver_.rediscretise([&](double width) { iterate_.reschedule(wanted, width); });
    }
    solver_.configure();
    return reweighted;
  }

  /// Its fields would not fit other time steps.
  void discard_information() {
    measured_revision_.reset();
    information_.reset();
    solver_.equations().set_valleys({});
  }

  void measure_anew() {
    constexpr Index kFewestMeasured = 7;
    const Matrix curvature = law_curvature(iterate_, solver_.surveyed());
    if (measured_revision_ != solver_.revision() || !information_->forget(curvature)) {
      information_.emplace(iterate_, first_prior(iterate_.basis(), solver_.law_size()),
                           smooth_prior(iterate_.basis(), solver_.law_size()), curvature);
    }
    outdated_ = false;
    information_->measure(solver_.equations(), noise_, kFewestMeasured * iterate_.basis().lines(),
                          solver_.variance * solver_.inflation);
    measured_revision_ = solver_.revision();
    measured_constants_ = iterate_.constants;
  }

  /// Measures what the data say of the law, and takes the likeliest prior. Returns whether the law is then
  /// due to move by more than its uncertainty.
  bool choose_law_prior() {
    constexpr std::int64_t kShortestLife = 200;
    NormalEquations& equations = solver_.equations();
    equations.precondition_for(solver_.surveyed());
    const Vector gradient = equations.reduced_gradient();
    const bool anew = !measured();
    const std::int64_t before = iterate_.applications;
    if (anew) measure_anew();
    // A few at a time, since what they show often makes the prior smoother and the rest needless.
    for (bool more = true; more;) {
      solver_.inflation =
          std::max(information_->inflation(), noise_.model_error || noise_.lasting ? motion_inflation_ : 1);
      const double variance = solver_.variance * solver_.inflation;
      const LinearModel model = information_->model(gradient);
      posterior_ = infer(iterate_, solver_.surveyed(), model, variance, solver_.law_size(), options_);
      outcome_.likelihood = model.matrix / std::sqrt(variance);
      outcome_.likelihood_residual = model.residual / std::sqrt(variance) -
                                     outcome_.likelihood.leftCols(iterate_.law.size()) * iterate_.law;
      const Index wanted =
          std::min(std::lround(posterior_.degrees_of_freedom + 3), information_->measured() * 3 / 2);
      more = information_->measure(equations, noise_, wanted, variance);
    }
    // Steps that cost about as much as measuring show that the valleys no longer guide them.
    if (anew)
      expiry_ = iterate_.applications + std::max((iterate_.applications - before) * 7 / 10, kShortestLife);
    equations.set_valleys(information_->valleys());
    solver_.law_prior = posterior_.prior;
    solver_.configure();
    return posterior_.movement > 3;
  }

  /// Gives the default network steep units, and its table the knots for them, where the law turns sharply.
  bool resolve_turn() {
    if (!options_.network.empty() || options_.norms.reaction != LawNorm::automatic ||
        options_.gamma.reaction || is_bounded(options_.weights) || iterate_.basis().turn())
      return false;
    const std::optional<Turn> turn = sharpest_turn(iterate_, solver_.surveyed());
    if (!turn) return false;
    iterate_.rebase(iterate_.hidden(), solver_.surveyed().ranges, turn);
    solver_.forget_law();
    solver_.configure();
    round_ = 0;
    return true;
  }

  /// Doubles the default network where the data decide most of its coefficients: the paper's N(δ).
  bool widen_network() {
    const int widest = iterate_.basis().joint() ? 192 : 128;
    const int width = iterate_.hidden().back().width;
    if (!options_.network.empty() || options_.norms.reaction != LawNorm::automatic || width >= widest ||
        posterior_.degrees_of_freedom < 0.6 * static_cast<double>(width * iterate_.basis().lines()))
      return false;
    solver_.rebase({{.width = 2 * width}});
    return true;
  }

  /// The law follows a diffusion that its barrier has shifted, as it does under the noise.
  void add_barrier_variances() {
    Matrix& covariance = outcome_.covariance;
    const Vector added =
        solver_.barrier_variances(covariance.diagonal().tail(std::ssize(iterate_.constants)));
    for (Index d = 0, row = iterate_.basis().size(); d < added.size(); ++d, ++row) {
      if (!(added(d) > 0)) continue;
      const Vector follows = posterior_.covariance.col(row) / posterior_.covariance(row, row);
      covariance += added(d) * follows * follows.transpose();
    }
  }

  Outcome finish() {
    Summary& summary = outcome_.summary;
    summary.stop_reason = solver_.stop.value_or(measured() ? StopReason::converged : StopReason::stalled);
    summary.settings.beta = solver_.beta();
    summary.settings.gamma = solver_.field_priors.weights();
    if (measured() && !solver_.stop &&
        (is_bounded(options_.weights) || iterate_.equation().problem().model.positive)) {
      // The last steps knew only which bounds held before them.
      choose_law_prior();
      iterate_.law = posterior_.law;
      if (iterate_.equation().problem().model.positive && iterate_.equation().blind_directions().size() > 0) {
        iterate_.law = positive_across_relations(
            iterate_.basis(), iterate_.constants, iterate_.law, posterior_.covariance,
            solver_.surveyed().sites.colwise().mean().transpose(), solver_.law_size());
      }
    }
    // The errors of a known law and of its correction cancel only about the constants that they were found
    // at.
    const auto& known_law = iterate_.equation().problem().model.known_law;
    if (measured() && !solver_.stop && known_law && known_law->corrected) choose_law_prior();
    solver_.equations().regulariser().clip();
    if (measured()) {
      summary.settings.gamma.reaction = posterior_.gamma;
      outcome_.covariance = posterior_.covariance;
      add_barrier_variances();
      outcome_.free_modes = solver_.field_priors.degrees_of_freedom();
      outcome_.inflation = solver_.inflation;
      outcome_.rival_diffusions = rival_diffusions(iterate_, solver_.surveyed(), outcome_.likelihood,
                                                   solver_.law_size(), outcome_.free_modes);
    }
    learn_noise_model();
    summary.settings.noise_model = noise_.model;
    outcome_.model_errs = noise_.model_error || noise_.lasting;
    outcome_.network = iterate_.basis().network(iterate_.law);
    outcome_.outputs = iterate_.basis().to_output() * iterate_.law;
    // The change of basis rounds the weights that lie on their bounds.
    for (const Index i : iterate_.basis().weight_indices()) {
      if (!solver_.stop)
        outcome_.outputs(i) = std::clamp(outcome_.outputs(i), options_.weights.lower, options_.weights.upper);
    }
    outcome_.keeps_weights = options_.norms.reaction == LawNorm::l1 || is_bounded(options_.weights);
    if (options_.norms.reaction == LawNorm::l1 && measured()) {
      auto weights = outcome_.outputs(iterate_.basis().weight_indices());
      // Those that the prior holds at zero are left with rounding.
      weights = (weights.array().abs() > 1e-2 * kLeastWeight * weights.lpNorm<Eigen::Infinity>())
                    .select(weights, 0);
    }
    judge(iterate_, solver_.surveyed(), noise_, outcome_);
    if (short_of_memory_)
      summary.warnings.emplace_back(
          "There was no memory for the shorter time steps that these data deserve.");
    return std::move(outcome_);
  }

  Iterate& iterate_;
  const Options& options_;
  Outcome outcome_;
  GaussNewton solver_;
  Phase phase_ = Phase::begin;
  int round_ = 0;
  bool reweighted_ = false;
  bool prior_moved_ = false;
  /// While a second descent is tried, the first is held apart, so there is no checkpoint.
  bool retrying_ = false;
  NoiseReport noise_;
  double motion_inflation_ = 1;
  FieldPriors::Change penalty_change_;
  bool short_of_memory_ = false;
  std::optional<int> measured_revision_;
  /// Whether the weights have changed much since then, or the count of applications has passed `expiry_`.
  bool outdated_ = false;
  std::int64_t expiry_ = 0;
  Values measured_constants_;
  std::optional<Information> information_;
  Posterior posterior_;
};

}  // namespace

Outcome tikhonov(Iterate& iterate, const Options& options) {
  Checkpoints checkpoints(iterate, options);
  std::optional<Archive> archive = checkpoints.resume();
  Tikhonov solver(iterate, options, checkpoints);
  if (archive) solver.persist(*archive);
  return solver.run();
}

}  // namespace pdeid
