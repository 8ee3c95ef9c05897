#include "solve/stand_in.hpp"

#include "solve/evidence.hpp"
#include "solve/posterior.hpp"

namespace pdeid {

Values rival_diffusions(const Iterate& iterate, const Survey& survey, const Matrix& likelihood,
                        double law_size, double free_modes) {
  constexpr double kLeastLoss = 5;
  constexpr double kMeasurable = 3000;
  const Equation& equation = iterate.equation();
  const LawBasis& basis = iterate.basis();
  Values rivals(equation.diffusions().size(), 0.0);
  if (!equation.has_unknown_diffusion() || basis.share() < 1e-6) return rivals;
  const Evidence evidence(iterate, {likelihood, Vector::Zero(likelihood.rows())}, 1);
  const Matrix supple = evidence(smooth_prior(basis, law_size)).spread;
  const Matrix rigid = evidence(smooth_prior(basis, 1e-9 * law_size)).spread;
  for (std::size_t d = 0; d < rivals.size(); ++d) {
    const auto& bounds = equation.diffusions()[d].unknown;
    if (!bounds) continue;
    const Index row = basis.size() + static_cast<Index>(d);
    const double value = iterate.constants[d];
    const double variance = supple.row(row).squaredNorm();
    // What the law takes of the information on log D, and whether noise or rounding could explain the rest.
    const double loss = variance / rigid.row(row).squaredNorm();
    if (loss < kLeastLoss || (square(value) / variance > 2 * free_modes && loss < kMeasurable)) continue;
    // Far enough that the law which makes up for it differs by about the rates in the data.
    const Vector trade = supple * supple.row(row).transpose() / variance;
    const double step = 1 / relative_uncertainty(iterate, survey, trade * trade.transpose());
    const double rival = std::min(value + std::max(step, 2 * value), bounds->upper);
    if (std::isfinite(rival) && rival > 1.5 * value) rivals[d] = rival;
  }
  return rivals;
}

}  // namespace pdeid
