#include "solve/first_guess.hpp"

#include "solve/resources.hpp"
#include "solve/time_steps.hpp"
#include "solve/tuning.hpp"

namespace pdeid {
namespace {

constexpr int kGuessDegree = 3;

/// The equation's term of the cost as a function of the law and of the unknown diffusions.
class FrozenState {
 public:
  explicit FrozenState(Iterate& iterate)
      : iterate_(iterate),
        table_(iterate.basis().make_table(iterate.backend(), false)),
        diffusion_(iterate.backend(), iterate.constants),
        knot_gradient_(iterate.backend(), table_.law().size()) {}

  struct Evaluation {
    double cost = 0;
    Vector gradient;
  };

  /// Those that are unknown, from a value for each species.
  void set_diffusion(const Vector& values) {
    for (std::size_t d = 0; d < iterate_.equation().diffusions().size(); ++d) {
      const ConstantValue& diffusion = iterate_.equation().diffusions()[d];
      if (diffusion.unknown) iterate_.constants[d] = values(diffusion.species);
    }
    diffusion_.write(iterate_.constants);
  }

  Evaluation operator()(const Vector& law) {
    Operator& op = iterate_.op();
    table_.set(iterate_.basis().tables(law, iterate_.constants));
    const Point point = iterate_.point(table_, diffusion_.data());
    op.residual(point);
    op.weigh();
    op.adjoint(point, {.fields = op.scratch(), .knots = knot_gradient_.data()});
    ++iterate_.applications;
    return {op.costs().equation, -iterate_.basis()
                                      .pull_back(law, iterate_.constants, to_vector(knot_gradient_.read()))
                                      .head(law.size())};
  }

 private:
  Iterate& iterate_;
  LawTable table_;
  Buffer<double> diffusion_;
  Buffer<double> knot_gradient_;
};

/// The diffusion that would move the state as fast as it does move, were there no reaction.
double diffusion_scale(const Survey& survey, int species, int count) {
  double steepness = 0;
  double variance = 0;
  double duration = 0;
  for (std::size_t m = species; m < survey.trials.size(); m += count) {
    const TrialSurvey& trial = survey.trials[m];
    steepness += trial.steepness.sum();
    variance += trial.spread();
    duration += trial.occupancy.sum();
  }
  // A species that is not observed may start flat.
  if (count > 1) variance = std::max(variance, 1e-3 * duration);
  // The lowest wave in a box of unit length has a squared wavenumber of about ten.
  const double wavenumber_squared = std::max(steepness / variance, 10.0);
  return std::max(survey.speed / std::sqrt(variance / duration), 0.1) / wavenumber_squared;
}

bool is_seen(const Iterate& iterate, int species) {
  for (int m = species; m < iterate.equation().trial_count(); m += iterate.equation().species()) {
    if (iterate.samples[m].count > 0) return true;
  }
  return false;
}

/// The cost is quadratic, so differences of its values and gradients give the normal equations exactly.
Vector regress(Iterate& iterate, FrozenState& cost, const Vector& diffusion, double speed) {
  const LawBasis& basis = iterate.basis();
  const Index pins = std::ssize(iterate.equation().problem().model.pins);
  const int degree = std::min(kGuessDegree, basis.highest_degree()) + static_cast<int>(pins);
  const LawPrior prior =
      basis.pinned(basis.lift(speed * basis.polynomials(degree), basis.alphas().sobolev_scales(2)));
  const Matrix columns = leading_power(prior.factor * prior.factor.transpose(), 0.5, 1e-8);
  const Index size = columns.cols();
  cost.set_diffusion(diffusion);
  const FrozenState::Evaluation base = cost(prior.mean);
  Matrix curvature(size, size);
  for (Index j = 0; j < size; ++j) {
    curvature.col(j) = columns.transpose() * (cost(prior.mean + columns.col(j)).gradient - base.gradient);
  }
  curvature.diagonal().array() += 1e-5 * curvature.trace();
  Vector gradient = columns.transpose() * base.gradient;

  Vector changes = Vector::Zero(diffusion.size());
  if (iterate.equation().has_unknown_diffusion()) {
    Matrix coupling(size, diffusion.size());
    Matrix stiffness = Matrix::Zero(diffusion.size(), diffusion.size());
    Vector pull(diffusion.size());
    for (Index s = 0; s < diffusion.size(); ++s) {
      const Vector own = diffusion(s) * Vector::Unit(diffusion.size(), s);
      cost.set_diffusion(diffusion + own);
      const FrozenState::Evaluation doubled = cost(prior.mean);
      cost.set_diffusion(diffusion - own);
      const double without = cost(prior.mean).cost;
      coupling.col(s) = columns.transpose() * (doubled.gradient - base.gradient);
      stiffness(s, s) = (doubled.cost + without) / 2 - base.cost;
      pull(s) = (doubled.cost - without) / 4;
    }
    const Matrix response = (basis.share() == 1 ? 1 : 0) * solve_symmetric(curvature, coupling);
    stiffness -= coupling.transpose() * response;
    // Noise in the start biases D towards zero, from where it would not return.
    changes = solve_symmetric(stiffness, response.transpose() * gradient - pull).cwiseMax(-0.8).cwiseMin(9);
    // A joint law takes up more of the diffusion, which leaves more of that bias.
    if (basis.joint()) changes = 2 * changes.array() + 1;
    for (int s = 0; s < changes.size(); ++s) {
      if (!(stiffness(s, s) > 0) || !is_seen(iterate, s)) changes(s) = 0;
    }
    gradient += coupling * changes;
  }
  // A known law is left to its own constants.
  if (basis.share() == 1) iterate.law = prior.mean - columns * solve_symmetric(curvature, gradient);
  return diffusion.array() * (1 + changes.array());
}

}  // namespace

void guess_law_and_diffusion(Iterate& iterate, const Options& options) {
  Survey surveyed = survey(iterate, iterate.law_at_knots());
  {
    FrozenState cost(iterate);
    const int species = iterate.equation().species();
    Vector diffusion(species);
    for (int s = 0; s < species; ++s) diffusion(s) = diffusion_scale(surveyed, s, species);
    for (int pass = 0; pass < 2; ++pass) {
      cost.set_diffusion(diffusion);
      iterate.op().set_metrics(metrics_for(iterate, surveyed, options.kappa, {}));
      diffusion = regress(iterate, cost, diffusion, std::max(surveyed.speed, 0.1));
      surveyed = survey(iterate, iterate.law_at_knots());
    }
    cost.set_diffusion(diffusion);
  }
  for (std::size_t d = 0; d < iterate.equation().diffusions().size(); ++d) {
    if (const auto& bounds = iterate.equation().diffusions()[d].unknown) {
      iterate.constants[d] = std::clamp(iterate.constants[d], bounds->lower, bounds->upper);
    }
  }
  // Differences say nothing of the start between the faces, and so neither does a law regressed on it.
  if (std::ranges::all_of(iterate.equation().trials(),
                          [](const Trial& trial) { return sharpness(trial) > 1; })) {
    iterate.law = iterate.basis()
                      .pinned(iterate.basis().lift(iterate.basis().process({}),
                                                   iterate.basis().alphas().sobolev_scales(2)))
                      .mean;
    surveyed = survey(iterate, iterate.law_at_knots());
  }
  // The start's own accelerations are those of its noise and of its interpolation.
  std::vector<Schedule> schedules = schedules_for(iterate, surveyed, kAnyAccuracy, options.discretisation);
  if (schedules == iterate.op().schedules() && !iterate.op().grid().needs_layer_width()) return;
  require_memory(iterate.backend(), bytes_for(iterate.op(), schedules, options.method));
  iterate.reschedule(std::move(schedules), layer_width(metrics_for(iterate, surveyed, options.kappa, {})));
}

}  // namespace pdeid
