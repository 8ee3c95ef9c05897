#include "solve/a_priori.hpp"

#include <algorithm>
#include <cmath>

#include "model/equation.hpp"

namespace pdeid {
namespace {

/// The constants below hold at this noise level. Each weight gives a penalty of some ten noise variances to
/// an unknown that is as large as the state or its rates, and has a few features across its range.
constexpr double kTypicalNoise = 0.01;

double law_weight(const Norms& norms) {
  switch (norms.reaction) {
    case LawNorm::automatic:
      return 1e-4;
    case LawNorm::sobolev:
      return std::pow(6, -2 * norms.sobolev_order);
    case LawNorm::lipschitz:
      return 0.1;
    default:
      return 1;
  }
}

double field_weight(FieldNorm norm) {
  switch (norm) {
    case FieldNorm::dual:
      return 1000;
    case FieldNorm::l2:
      return 10;
    case FieldNorm::h1:
      return 0.1;
    case FieldNorm::total_variation:
      return 3;
    default:
      return 1e-3;
  }
}

}  // namespace

/// With σ the noise, the paper's δ is σ² for Tikhonov, and its γ is σ² times the weights here. So γ falls
/// like σ^(3/2), and δ / γ and η / γ like σ^(1/2). For Landweber δ is σ, and k* δ² falls like δ or faster.
void settle_rules(Options& options, bool joint, double noise) {
  // A smoothness prior may leave too few functions for the bounds to be met.
  if (is_bounded(options.weights) && options.norms.reaction == LawNorm::automatic)
    options.norms.reaction = LawNorm::l2;

  const double quietness = kTypicalNoise / std::clamp(noise, 1e-6, 1.0);
  LandweberOptions& landweber = options.landweber;
  if (options.a_priori && landweber.stopping == Stopping::settled) landweber.stopping = Stopping::a_priori;
  if (options.method == Method::landweber && landweber.stopping == Stopping::a_priori) {
    // Momentum gains in k steps what the plain iteration does in k².
    const double last = landweber.plain ? 1e4 * quietness : 700 * std::sqrt(quietness);
    if (options.max_iterations && *options.max_iterations < last) landweber.stopping = Stopping::settled;
    options.max_iterations =
        static_cast<int>(std::min<double>(std::ceil(last), options.max_iterations.value_or(1 << 30)));
  }
  if (!options.a_priori) return;

  if (options.network.empty()) {
    const double width = std::clamp(24 * std::pow(quietness, 0.2), 8.0, 128.0);
    options.network = {{.width = static_cast<int>(std::lround(joint ? std::max(3 * width, 76.0) : width))}};
  }
  const auto choose = [&](std::optional<double>& gamma, double typical) {
    gamma = gamma.value_or(typical * std::sqrt(quietness));
  };
  choose(options.gamma.reaction, law_weight(options.norms));
  choose(options.gamma.potential, field_weight(options.norms.potential));
  choose(options.gamma.source, field_weight(options.norms.source));
  choose(options.gamma.initial, field_weight(options.norms.initial));
  choose(options.gamma.diffusion_field, field_weight(options.norms.diffusion_field));
  if (options.norms.state != StateNorm::none) choose(options.gamma.state, 1);
}

}  // namespace pdeid
