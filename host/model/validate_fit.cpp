// What a fit asks of a problem and of its options, beyond what a simulation does.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/equation.hpp"
#include "model/require.hpp"
#include "model/validate.hpp"
#include "model/validate_system.hpp"

namespace pdeid {
namespace {

constexpr std::size_t kDeepestNetwork = 32;
constexpr int kWidestLayer = 1024;
constexpr std::size_t kLongestAlpha = 8;
constexpr std::size_t kMostAlphas = 1000;

/// Any change of α's scale could be undone in f, so known values must fix it.
void check_alphas(const std::vector<Experiment>& experiments) {
  const std::size_t size = experiments.front().alpha.size();
  require(size <= kLongestAlpha, "alpha has {} entries; the limit is {}", size, kLongestAlpha);
  require(size == 0 || experiments.size() <= kMostAlphas,
          "there are {} experiments; with alpha the limit is {}", experiments.size(), kMostAlphas);
  std::vector<std::set<double>> known(size);
  std::vector<std::size_t> unknown(size);
  for (std::size_t m = 0; m < experiments.size(); ++m) {
    const std::vector<Constant>& alpha = experiments[m].alpha;
    require(alpha.size() == size, "experiment {} has {} entries in alpha, but experiment 0 has {}", m,
            alpha.size(), size);
    for (std::size_t i = 0; i < size; ++i) {
      check_constant(alpha[i], fmt::format("alpha[{}] of experiment {}", i, m));
      if (const auto* value = std::get_if<double>(&alpha[i])) known[i].insert(*value);
      unknown[i] += alpha[i].index();
    }
  }
  for (std::size_t i = 0; i < size; ++i) {
    require(unknown[i] == 0 || known[i].size() >= 2,
            "alpha[{}] is unknown in an experiment, but the law is unknown too, so nothing says what its "
            "values mean; "
            "give it in at least two experiments, with different values",
            i);
  }
}

/// A learnt factor has a mean of about one, so it cannot make up for a known scale.
void check_scales_of_factors(const Problem& problem) {
  const Model& model = problem.model;
  const auto learnt = [](const std::optional<Factor>& factor) {
    return factor && std::holds_alternative<Unknown>(*factor);
  };
  bool known_diffusion = false;
  bool diffuses = false;
  for (std::size_t m = 0; m < problem.experiments.size(); ++m) {
    const auto* given = std::get_if<double>(&diffusion_of(problem, m).term);
    known_diffusion = known_diffusion || (given != nullptr && *given != 0);
    diffuses = diffuses || given == nullptr;
  }
  const bool scales_diffusion = (model.diffusion_field && is_unknown(*model.diffusion_field)) ||
                                learnt(model.diffusion_factor) ||
                                (learnt(model.time_factor) && model.timed != Timed::reaction);
  require((diffuses && !known_diffusion) || !scales_diffusion,
          "a learnt factor has a mean of one, so the diffusion that it multiplies must be unknown");
  const bool fixed_law =
      has_rigid_law(model) && std::ranges::none_of(model.known_law->constants, [](const Constant& one) {
        return std::holds_alternative<Unknown>(one);
      });
  require(!fixed_law || !learnt(model.time_factor) || model.timed == Timed::diffusion,
          "a learnt factor has a mean of one, so the rate of the law that it multiplies must be unknown");
  if (!model.time_factor || learnt(model.time_factor)) return;
  constexpr int kSamples = 200;
  double mean = 0;
  for (int n = 0; n < kSamples; ++n) {
    mean += time_factor_at(model, (n + 0.5) / kSamples * longest_duration(problem)) / kSamples;
  }
  require(mean >= 0.1 && mean <= 10,
          "time_factor has the mean {:.3g}; scale it to between 0.1 and 10, and let D and f carry the rest",
          mean);
}

}  // namespace

void check_network(const std::vector<HiddenLayer>& network) {
  require(network.size() <= kDeepestNetwork, "network has {} hidden layers; the limit is {}", network.size(),
          kDeepestNetwork);
  for (const HiddenLayer& layer : network) {
    require(layer.width >= 1 && layer.width <= kWidestLayer,
            "network has a layer of width {}; it must be from 1 to {}", layer.width, kWidestLayer);
  }
}

void validate_fit(const Problem& problem, const Options& options) {
  validate(problem, options.discretisation);
  validate_system_fit(problem, options);
  require(options.max_iterations.value_or(0) >= 0, "max_iterations is {}; it must not be negative",
          options.max_iterations.value_or(0));
  check_alphas(problem.experiments);
  check_scales_of_factors(problem);
  require(!has_rigid_law(problem.model) ||
              (problem.experiments.front().alpha.empty() && options.norms.reaction == LawNorm::automatic &&
               !options.gamma.reaction && !is_bounded(options.weights)),
          "the known law is the whole of f, so there is no network for alpha, a penalty or bounds to act on");
  require(!problem.model.known_part || problem.model.known_part->transpose,
          "the known part has no function `transpose`");
  check_network(options.network);
  check_bounds(options.weights, "weights");
  require(
      options.method != Method::landweber || !is_bounded(options.weights) || problem.model.pins.empty(),
      "the Landweber iteration cannot keep both pinned values of f and bounds on its weights; Tikhonov can");
  const auto require_order = [](double order, double above, const char* name) {
    require(order > above && order <= 8, "{} is {}; it must be above {} and at most 8", name, order, above);
  };
  require_order(options.norms.sobolev_order, 0.5, "sobolev_order");
  require_order(options.landweber.state_order, 0.5, "state_order");
  require(options.landweber.alpha_order >= 0 && options.landweber.alpha_order <= 8,
          "alpha_order is {}; it must be from 0 to 8", options.landweber.alpha_order);
  require_positive(options.tolerance, "tolerance");
  require_positive(options.gamma.state, "gamma for the state");
  require(!options.gamma.state || options.norms.state != StateNorm::none,
          "gamma for the state is given, but no norm for it");
  require(options.method != Method::landweber || !options.landweber.plain || problem.model.pins.empty(),
          "the plain Landweber iteration cannot keep pinned values of f; leave out `plain` or the pins");
  require_positive(options.kappa, "kappa");
  require_positive(options.beta, "beta");
  require_positive(options.gamma.reaction, "gamma for the reaction");
  require_positive(options.gamma.potential, "gamma for the potential");
  require_positive(options.gamma.source, "gamma for the source");
  require_positive(options.gamma.diffusion_field, "gamma for the diffusion_field");
  require_positive(options.gamma.initial, "gamma for the initial state");
  require_positive(options.landweber.discrepancy_factor, "discrepancy_factor");
}

}  // namespace pdeid
