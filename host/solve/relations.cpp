#include "solve/relations.hpp"

namespace pdeid {
namespace {

/// A row for each of some thousands of points, and a column for each of these species. `value` takes a trial
/// and an index into its movie.
template <class Value>
Matrix sampled(const Equation& equation, const std::vector<Movie>& starts, const std::vector<int>& species,
               Value value) {
  const std::size_t most = 1 + 50000 / equation.group_count();
  Values states;
  for (int first = 0; first < equation.trial_count(); first += equation.species()) {
    const std::size_t size = starts[first + species.front()].values.size() - 1;
    const std::size_t count = std::min(size, most);
    for (std::size_t k = 0; k < count; ++k) {
      // The golden ratio keeps the sample from falling in step with an axis.
      const double share = std::fmod(static_cast<double>(k) * std::numbers::phi, 1);
      const auto at = count == size ? k : static_cast<std::size_t>(share * static_cast<double>(size));
      for (const int s : species) states.push_back(value(first + s, at));
    }
  }
  return to_vector(states).reshaped(std::ssize(species), Eigen::AutoSize).transpose();
}

/// Whether the samples are noise alone, in the mean and everywhere. Neighbours share what the noise hides,
/// and white noise they do not.
bool is_noise(const Eigen::ArrayXd& here, const Eigen::ArrayXd& next, double noise) {
  // Many samples can show a departure that lies below a large noise.
  const double allowed = std::clamp(noise, 1e-3, 0.04) / 2;
  const auto count = static_cast<double>((here * next).isFinite().count());
  const Eigen::ArrayXd products = (here * next).isFinite().select(here * next, 0);
  return products.sum() < count * square(allowed) && products.maxCoeff() < square(4 * std::max(noise, 1e-3));
}

}  // namespace

Matrix linear_relations(const Equation& equation, const std::vector<Movie>& starts,
                        const std::vector<Samples>& samples) {
  const Model& model = equation.problem().model;
  Matrix relations(equation.input_count(), 0);
  std::vector<int> species;
  Values noises;
  for (int s = 0; s < equation.species(); ++s) {
    bool seen = true;
    double noise = 0;
    for (int m = s; m < equation.trial_count(); m += equation.species()) {
      seen = seen && !equation.is_observed(m) && samples[m].count > 0;
      noise = std::max(noise, samples[m].noise);
    }
    if (!seen) continue;
    species.push_back(s);
    noises.push_back(noise);
  }
  if (species.size() < 2 || has_rigid_law(model)) return relations;
  Matrix states =
      sampled(equation, starts, species, [&](int m, std::size_t at) { return starts[m].values[at]; });
  const Eigen::RowVectorXd mean = states.colwise().mean();
  states.rowwise() -= mean;
  const auto data = [&](std::size_t shift) -> Matrix {
    const auto value = [&](int m, std::size_t at) { return samples[m].data.values[at + shift]; };
    return sampled(equation, starts, species, value).rowwise() - mean;
  };
  const Matrix here = data(0);
  const Matrix next = data(1);
  const Spectrum spectrum =
      symmetric_spectrum(states.transpose() * states / static_cast<double>(states.rows()));
  for (const auto& direction : spectrum.vectors.colwise()) {
    // Species that are seldom seen together may agree just there, so the starts must keep to it too.
    if ((states * direction).norm() > 0.05 * std::sqrt(states.rows())) continue;
    if (!is_noise(here * direction, next * direction, direction.cwiseProduct(to_vector(noises)).norm()))
      continue;
    relations.conservativeResizeLike(Matrix::Zero(relations.rows(), relations.cols() + 1));
    for (Index i = 0; i < direction.size(); ++i) relations(species[i], relations.cols() - 1) = direction(i);
  }
  return relations;
}

}  // namespace pdeid
