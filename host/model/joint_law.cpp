#include "model/joint_law.hpp"

#include <fmt/format.h>

#include "model/require.hpp"

namespace pdeid {
namespace {

constexpr double kCorrection = 0.05;

/// The products of the rows with themselves, added up, after each entry has been multiplied by its species'
/// range to this power and each row made a unit vector.
Matrix directions(const Equation& equation, const std::vector<Values>& rows, double power) {
  Matrix sum = Matrix::Zero(equation.species(), equation.species());
  for (const Values& given : rows) {
    Vector row = to_vector(given).stableNormalized();
    for (int s = 0; s < equation.species(); ++s) row(s) *= std::pow(equation.scaling(s).range, power);
    row.stableNormalize();
    sum += row * row.transpose();
  }
  return sum;
}

}  // namespace

std::vector<Scaling> input_scalings(const Equation& equation, std::vector<Scaling> scalings) {
  for (auto s = static_cast<int>(scalings.size()); s < equation.species(); ++s)
    scalings.push_back(equation.scaling(s));
  const bool squared = equation.problem().model.gradient == GradientInput::square;
  for (int s = 0; s < equation.species(); ++s) {
    const double slope = scalings[s].range / equation.grid().length();
    scalings.insert(scalings.end(), equation.gradient_inputs(), {.range = squared ? slope * slope : slope});
  }
  return scalings;
}

double network_share(const Model& model) {
  if (!model.known_law || !model.known_law->left_out.empty()) return 1;
  return model.known_law->corrected ? kCorrection : 1e-9;
}

Matrix reaction_matrix(const Equation& equation) {
  constexpr double kNegligible = 1e-12;
  const Model& model = equation.problem().model;
  const Index species = equation.species();
  if (species == 1 || has_rigid_law(model)) return Matrix::Ones(1, species);
  // Reactions that depend on each other are told apart by nothing, so fewer with the same spread serve.
  if (!model.stoichiometry.empty())
    return leading_power(directions(equation, model.stoichiometry, -1), 0.5, kNegligible).transpose();
  if (!model.conserved.empty()) {
    const Spectrum spectrum = symmetric_spectrum(directions(equation, model.conserved, 1));
    return spectrum.vectors.rightCols((spectrum.values.array() < kNegligible).count()).transpose();
  }
  Matrix rows(0, species);
  for (Index s = 0; s < species; ++s) {
    const bool corrected = network_share(model) == 1 && has_known_form(model, s);
    if (corrected && !model.known_law->corrected) continue;
    rows.conservativeResize(rows.rows() + 1, species);
    rows.bottomRows(1) = (corrected ? kCorrection : 1) * Vector::Unit(species, s).transpose();
  }
  return rows;
}

bool is_learnt_freely(const Model& model, std::size_t species) {
  if (!model.stoichiometry.empty()) return false;
  if (std::ranges::any_of(model.conserved, [&](const Values& sum) { return sum[species] != 0; }))
    return false;
  return !has_known_form(model, species) || model.known_law->corrected;
}

Matrix joint_values(const Equation& equation, const JointLaw& law, const Matrix& points, const Vector& centre,
                    const char* name) {
  constexpr int kSteps = 32;
  const std::vector<Scaling> scalings = input_scalings(equation);
  Matrix values(points.rows(), equation.species());
  Values inputs(scalings.size());
  Values rates(equation.species());
  for (Index row = 0; row < points.rows(); ++row) {
    for (int step = 0;; ++step) {
      for (Index i = 0; i < points.cols(); ++i)
        inputs[i] = scalings[i].unscaled(std::lerp(points(row, i), centre(i), 1.0 * step / kSteps));
      std::ranges::fill(rates, 0);
      law(inputs, rates);
      if (std::ranges::all_of(rates, [](double rate) { return std::isfinite(rate); })) break;
      require(step < kSteps, "{} is ({}) at ({:.6g}), in the middle of the state's range", name,
              fmt::join(rates, ", "), fmt::join(inputs, ", "));
    }
    for (int s = 0; s < equation.species(); ++s) values(row, s) = rates[s] / equation.scaling(s).rate();
  }
  return values;
}

}  // namespace pdeid
