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
    configure();
  }

  Outcome run() {
    // The noise, the fields' penalties and the time steps are chosen first: all change what the data say of f.
    constexpr int kMostReviews = 5;
    for (int round = 0; round < kMostReviews && settle(round == 0 ? knob("LOOSE0",30) : knob("LOOSE1",3)); ++round) {
      if (!review() && round > 0) break;
    }
    if (!stop_) choose_law_prior();
    return finish();
  }

 private:
  /// About the largest value of f over the state's range.
  [[nodiscard]] double law_size() const {
    const Vector law = iterate_.law_at_knots();
    return std::max({3 * std::sqrt(survey_.occupancy().dot(law.cwiseAbs2())), 2 * survey_.speed, 0.1});
  }

  [[nodiscard]] double stiffening() const {
    const Metric& metric = iterate_.op().metrics().front();
    if (!options_.beta) return kDefaultStiffening;
    return std::max(*options_.beta * data_density(iterate_, 0, metric.misfit_weight) / metric.equation_weight, 1.0);
  }

  /// Hands every weight to the functional.
  void configure() {
    Operator& op = iterate_.op();
    op.set_metrics(metrics_for(iterate_, survey_, options_.kappa, options_.beta));
    op.set_face_stiffness(face_stiffness(iterate_, survey_, variance_));
    field_priors_.apply(survey_, variance_, inflation_, *equations_);
    equations_->set_law_prior(prior_, variance_ * inflation_, law_curvature(iterate_, survey_));
    cost_ = equations_->evaluate();
  }

  void rebase(const std::vector<HiddenLayer>& hidden) {
    iterate_.rebase(hidden, survey_.range);
    survey_ = survey(iterate_, iterate_.law_at_knots());
    prior_ = first_prior(iterate_.basis(), law_size());
    posterior_.reset();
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
    constexpr int kMostTries = 8;
    // Float32 rounding of the cost is larger than the last steps' gains.
    const double rounding = (iterate_.backend().width() == kernels::Width::float32 ? 2e-6 : 1e-11) * cost_;
    const double before = cost_;
    double taken = 0;
    double share = equations_->longest_share();
    for (int attempt = 0; attempt < kMostTries; ++attempt) {
      equations_->advance(share - taken);
      taken = share;
      cost_ = equations_->evaluate();
      const double fall = before - cost_;
      if (fall + rounding >= 0.25 * share * predicted) return share;
      const double parabola = share * predicted / (2 * share * predicted - fall);
      share *= std::isfinite(parabola) ? std::clamp(parabola, 0.2, 0.7) : 0.2;
    }
    equations_->advance(-taken);
    cost_ = equations_->evaluate();
    return 0;
  }

  /// Steps until a step would gain less than `slack` times what a small part of the unknowns' uncertainty is
  /// worth. Returns false if the fit has to end instead.
  bool settle(double slack) {
    Summary& summary = outcome_.summary;
    for (bool enforced = false; !stop_;) {
      if (summary.iterations >= *summary.settings.max_iterations) {
        stop_ = StopReason::iteration_limit;
        break;
      }
      const Costs costs = equations_->costs();
      const double scatter = std::max(variance_, costs.misfit / static_cast<double>(sample_count(iterate_.samples)));
      const double small = slack * (scatter * inflation_ * (0.1 + 1e-4 * field_priors_.degrees_of_freedom()) + 1e-7 * cost_);
      equations_->precondition_for(survey_);
      const NormalEquations::Solution solution = equations_->solve(knob("CGTOL",0.03), knob("NEG",0.03) * small);
      const double before = cost_;
      const double share = search_line(solution.decrease);
      TRACE("it %d apps %ld cg %d pred %.3g share %.2f cost %.6g eq %.3g misfit/N %.4g sd %.3g D %.5g kappa %.3g levels %d\n", summary.iterations, (long)iterate_.applications, solution.iterations, solution.decrease/variance_, share, cost_/variance_, equations_->costs().equation/variance_, std::sqrt(equations_->costs().misfit/sample_count(iterate_.samples)), std::sqrt(variance_), iterate_.diffusion[0]*iterate_.equation().diffusion_unit(), iterate_.op().metrics()[0].kappa, iterate_.op().levels());
      const Costs& after = equations_->costs();
      if (!record_progress(iterate_, options_, summary.iterations + 1, after.equation / square(stiffening()), after.misfit, summary)) {
        stop_ = StopReason::cancelled;
      }
      const bool settled = solution.decrease < small;
      if (share == 0 && !settled) stop_ = StopReason::stalled;
      if (settled && (enforced || stiffening() == 1)) break;
      // Multipliers taken far from a minimum would push the wrong way.
      enforced = settled || (share == 1 && std::abs(before - cost_ - solution.decrease) < knob("ENF",0.3) * after.equation);
      if (enforced) {
        equations_->update_multipliers(stiffening());
        cost_ = equations_->evaluate();
      }
      follow_iterate();
    }
    return !stop_;
  }

  /// Chooses the noise model, the fields' penalties and the time steps anew. Returns whether that changed much.
  bool review() {
    const double old_variance = variance_ * inflation_;
    const double penalty_change = field_priors_.learn(survey_);
    noise_ = learn_noise(iterate_, options_.noise_model, field_priors_.degrees_of_freedom() + 8);
    variance_ = reference_variance(iterate_.samples);
    inflation_ = noise_.inflation(motion());

    survey_ = survey(iterate_, iterate_.law_at_knots());
    std::vector<Schedule> schedules = schedules_for(iterate_, survey_, accuracy_for(iterate_.samples), options_.discretisation);
    const bool too_coarse = !std::ranges::equal(schedules, iterate_.op().schedules(), [](const Schedule& wanted, const Schedule& held) {
      return wanted.levels() < 1.2 * held.levels() && wanted.times[1] > 0.4 * held.times[1];
    });
    TRACE("review: pen %.2f wchange %.2f sd %.3g infl %.3g excess %.3g corr %.2f %.2f grows %d outl %.4f coarse %d (%d)\n", penalty_change, noise_.change, std::sqrt(variance_), inflation_, noise_.excess, noise_.neighbour_correlation[0], noise_.neighbour_correlation[1], noise_.grows, noise_.outlier_share, too_coarse, schedules[0].levels());
    if (too_coarse) {
      const double width = layer_width(iterate_.op().metrics());
      equations_.reset();
      iterate_.reschedule(std::move(schedules), width);
      equations_.emplace(iterate_);
      survey_ = survey(iterate_, iterate_.law_at_knots());
    }
    prior_ = first_prior(iterate_.basis(), law_size());
    configure();
    return too_coarse || penalty_change > 0.25 || noise_.change > 0.2 || far_apart(variance_ * inflation_, old_variance, 2);
  }

  /// The state's change from its mean in time, which is about the pattern that a change of the law leaves.
  [[nodiscard]] std::vector<Movie> motion() const {
    std::vector<Movie> patterns;
    for (int m = 0; m < iterate_.equation().trial_count() && noise_.correlated(); ++m) {
      patterns.push_back(deviations(iterate_.frames(iterate_.unknowns(), m), true));
    }
    return patterns;
  }

  /// Measures what the data say of the law, takes the likeliest prior and settles under it. The network is
  /// widened where the data would decide most of its coefficients.
  void choose_law_prior() {
    constexpr int kMostRounds = 4;
    for (int round = 0; round < kMostRounds && !posterior_; ++round) {
      Information information(iterate_, first_prior(iterate_.basis(), law_size()), law_curvature(iterate_, survey_));
      const Vector gradient = equations_->law_gradient();
      equations_->precondition_for(survey_);
      Matrix factor = Matrix::Zero(iterate_.basis().size(), 1);
      while (information.measure(*equations_, noise_, factor, variance_ * inflation_)) {
        inflation_ = information.inflation();
        posterior_ = infer(iterate_, information.matrix(), gradient, variance_ * inflation_, law_size(), options_.gamma.reaction);
        factor = posterior_->prior.factor;
        TRACE("posterior dof %.2f measured %ld infl %.3g apps %ld\n", posterior_->degrees_of_freedom, (long)information.measured(), inflation_, (long)iterate_.applications);
      }
      prior_ = posterior_->prior;
      configure();
      if (!settle(1)) return;
      const int width = iterate_.hidden().back().width;
      const bool last = round + 1 == kMostRounds;
      if (!last && options_.network.empty() && width < kWidestAutomatic && posterior_ && posterior_->degrees_of_freedom > 0.55 * width) {
        rebase({{.width = 2 * width}});
        if (!settle(3)) return;
      }
    }
  }

  Outcome finish() {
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
  std::optional<Posterior> posterior_;
  NoiseReport noise_;
  /// The noise's variance in units of the cost, and how much its correlation adds for smooth patterns.
  double variance_ = 1;
  double inflation_ = 1;
  double cost_ = 0;
  std::optional<StopReason> stop_;
  Outcome outcome_;
};

}  // namespace

Outcome tikhonov(Iterate& iterate, const Options& options) {
  return Tikhonov(iterate, options).run();
}

}  // namespace pdeid
