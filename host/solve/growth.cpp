#include "solve/growth.hpp"

#include "model/factor.hpp"

namespace pdeid {
namespace {

/// a(u) at the knots.
Vector diffusion_factors(const Iterate& iterate) {
  const Equation& equation = iterate.equation();
  const Vector& knots = iterate.basis().grid().positions;
  const auto [first, count] = equation.block(ConstantKind::diffusion_factor);
  if (count > 0) return factor_network()(knots, to_vector(iterate.constants).segment(first, count));
  // Like the law, a formula need not be defined in the margins.
  return knots.unaryExpr([&](double v) { return std::fmax(equation.known_diffusion_factor(v), 0.0); });
}

/// f' - h' at the knots, with a column for each table.
Matrix growth_rates(const Iterate& iterate, const Vector& law) {
  const LawBasis& basis = iterate.basis();
  const Matrix tables = basis.tables(law, iterate.constants).reshaped(basis.sink().size(), Eigen::AutoSize);
  return knot_slopes(basis.grid(), tables.colwise() - basis.sink());
}

}  // namespace

double price_of_growth(const Iterate& iterate, const Survey& survey, const Vector& law, const Vector& plain) {
  constexpr int kFewFrames = 8;
  if (!iterate.equation().problem().model.diffusion_factor) return 0;
  const Grid& grid = iterate.op().grid();
  const Matrix rates = growth_rates(iterate, law);
  const Matrix excess = (rates.array() - growth_rates(iterate, plain).array().max(0) - 1).max(0);
  const Vector factors = diffusion_factors(iterate);
  double price = 0;
  for (int m = 0; m < std::ssize(survey.trials); ++m) {
    // From a known start a node has only the equation's slack to magnify, which pays off over many frames.
    if (!is_unknown(initial_of(iterate.equation().problem(), m).term) &&
        iterate.samples[m].data.frames() <= kFewFrames)
      continue;
    const Index table = m % rates.cols();
    const Eigen::ArrayXd fastest_decay = iterate.diffusion_of(m) * grid.largest_eigenvalue() * factors;
    const Eigen::ArrayXd undamped =
        (rates.col(table).array().max(0) / (fastest_decay + 1e-12)).min(1).pow(grid.dimensions() / 2.0);
    price += (survey.trials[m].occupancy.array() * undamped * excess.col(table).array()).sum();
  }
  return 2 * static_cast<double>(grid.nodes()) * price;
}

}  // namespace pdeid
