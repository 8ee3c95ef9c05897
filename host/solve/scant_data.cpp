#include "solve/scant_data.hpp"

#include <fmt/core.h>

#include "model/joint_law.hpp"
#include "solve/outcome.hpp"
#include "solve/posterior.hpp"

namespace pdeid {
namespace {

/// Whether no experiment has a known start, or data at enough places to show how the state bends in space.
bool sees_no_diffusion(const Iterate& iterate) {
  const Index enough = std::min<Index>(5, iterate.op().grid().frame_size());
  for (std::size_t m = 0; m < iterate.samples.size(); ++m) {
    const Movie& data = iterate.samples[m].data;
    if (iterate.samples[m].count == 0) continue;
    if (!is_unknown(initial_of(iterate.equation().problem(), m).term)) return false;
    for (Index place = 0, seen = 0; place < data.frame_size(); ++place) {
      Index at = place;
      while (at < data.size() && std::isnan(data.values[at])) at += data.frame_size();
      if (at < data.size() && ++seen == enough) return false;
    }
  }
  return true;
}

/// The noise that the fields have absorbed, over the state's standard deviation. Zero under an observation,
/// whose noise has other units.
double error_of_state(const Iterate& iterate, const Survey& survey, double free_modes) {
  double signal = 1e-300;
  for (int m = 0; m < iterate.equation().trial_count(); ++m) {
    if (iterate.equation().is_observed(m)) return 0;
    const Samples& samples = iterate.samples[m];
    const TrialSurvey& trial = survey.trials[m];
    if (samples.count > 0)
      signal += samples.total_weight() * (trial.mean_square - square(trial.mean)) / samples.variance();
  }
  return std::sqrt(free_modes / signal);
}

/// A species that is a function of another within its noise, and is drawn back to that function quickly. The
/// data then show neither how quickly, nor its own diffusion, which that pull undoes.
const Species* slaved_species(const Iterate& iterate, const Survey& survey) {
  constexpr int kDegree = 5;
  constexpr double kQuick = 5;
  const Equation& equation = iterate.equation();
  if (equation.species() == 1 || equation.blind_directions().size() > 0) return nullptr;
  for (int s = 0; s < equation.species(); ++s) {
    const Samples& samples = iterate.samples[s];
    if (samples.count == 0 || to_vector(survey.trials[s].mean_slope).mean() < kQuick ||
        !is_learnt_freely(equation.problem().model, s))
      continue;
    for (int other = 0; other < equation.species(); ++other) {
      if (other == s) continue;
      Matrix powers(survey.sites.rows(), kDegree + 1);
      for (int k = 0; k <= kDegree; ++k) powers.col(k) = (2 * survey.sites.col(other).array() - 1).pow(k);
      const Vector own = survey.sites.col(s);
      const Vector apart = own - powers * least_squares(powers, own, 1e-6);
      if (apart.norm() < samples.noise * std::sqrt(own.size())) return &equation.problem().model.species[s];
    }
  }
  return nullptr;
}

}  // namespace

std::string what_data_lack(const Iterate& iterate, const Survey& survey, double free_modes) {
  constexpr double kLargestError = 0.18;
  // A known form holds the law in place.
  if (iterate.basis().share() < 1) return {};
  if (sees_no_diffusion(iterate)) {
    return "The data lie at fewer than five places, so they cannot tell the law from what diffuses in from "
           "elsewhere. Check the mask and the domain, or give the initial state.";
  }
  if (const Species* slaved = slaved_species(iterate, survey)) {
    return fmt::format(
        "{0} follows another species so closely that the data show neither its law nor its diffusion. Give "
        "{0}'s law, or add an experiment that starts {0} elsewhere.",
        slaved->name);
  }
  const double error = error_of_state(iterate, survey, free_modes);
  if (!(error > kLargestError)) return {};
  return fmt::format(
      "The noise leaves the state itself uncertain by {:.0f}% of its spread, so the data do not determine "
      "the law. More samples, less noise or a known initial state would.",
      100 * error);
}

void widen_by_the_rates(const Iterate& iterate, const Survey& survey, Matrix& covariance) {
  const Matrix factor = smooth_prior(iterate.basis(), 1).factor;
  Matrix added = Matrix::Zero(covariance.rows(), covariance.cols());
  added.topLeftCorner(factor.rows(), factor.rows()) = product(factor, factor.transpose());
  covariance += added / square(relative_uncertainty(iterate, survey, added));
}

}  // namespace pdeid
