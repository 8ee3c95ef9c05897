#include "model/alpha_basis.hpp"

#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "model/law.hpp"

namespace pdeid {
namespace {

std::size_t distinct_known_alphas(const Equation& equation) {
  std::set<Values> distinct;
  for (const Trial& trial : equation.trials()) {
    Values alpha;
    for (const ConstantValue& entry :
         std::span(equation.constants()).subspan(trial.alpha, equation.alpha_size())) {
      if (!entry.unknown) alpha.push_back(entry.value);
    }
    if (std::ssize(alpha) == equation.alpha_size()) distinct.insert(alpha);
  }
  return distinct.size();
}

/// Legendre's polynomial with a mean square of one over [-1, 1], also beyond that.
double legendre(int degree, double x) {
  double before = 0;
  double value = 1;
  for (int k = 0; k < degree; ++k)
    before = std::exchange(value, ((2 * k + 1) * x * value - k * before) / (k + 1));
  return value * std::sqrt(2 * degree + 1);
}

}  // namespace

Powers next_degree(const Powers& last) {
  std::set<std::vector<int>> raised;
  for (std::vector<int> powers : last) {
    for (int& power : powers) {
      ++power;
      raised.insert(powers);
      --power;
    }
  }
  return {raised.begin(), raised.end()};
}

AlphaBasis::AlphaBasis(const Equation& equation) : equation_(&equation) {
  constexpr int kHighestDegree = 4;
  constexpr std::size_t kMostTerms = 10;
  constexpr int kUnitsForDirection = 12;
  const int entries = equation.alpha_size();
  if (entries == 0) return;

  // No more terms than the known experiments can tell apart, but at least the linear ones.
  const std::size_t most = std::min(distinct_known_alphas(equation), kMostTerms);
  std::vector<std::set<double>> values(entries);
  for (const Trial& trial : equation.trials()) {
    for (int i = 0; i < entries; ++i) {
      const ConstantValue& entry = equation.constants()[trial.alpha + i];
      if (!entry.unknown) values[i].insert(entry.value);
    }
  }
  Powers top = powers_ = {std::vector(entries, 0)};
  for (int degree = 1; degree <= kHighestDegree; ++degree) {
    const Powers next = next_degree(top);
    if (degree > 1 && powers_.size() + next.size() > most) break;
    top = next;
    // An entry with k values cannot tell its power k from the lower ones.
    std::ranges::copy_if(top, std::back_inserter(powers_), [&](const std::vector<int>& powers) {
      return degree == 1 || std::ranges::equal(powers, values, std::less(), {},
                                               [](const auto& seen) { return std::ssize(seen); });
    });
  }

  // Every polynomial of the top degree is a sum of polynomials along these directions.
  hidden_weights_.resize(std::ssize(top) * kUnitsForDirection, entries);
  hidden_biases_ = Vector::LinSpaced(kUnitsForDirection, -1.2, 1.2).replicate(std::ssize(top), 1);
  for (Index unit = 0; unit < hidden_biases_.size(); ++unit) {
    for (int i = 0; i < entries; ++i) {
      hidden_weights_(unit, i) =
          0.8 / kAlphaReach * top[unit / kUnitsForDirection][i] / std::reduce(top[0].begin(), top[0].end());
    }
  }

  const Index samples = 6 * hidden_biases_.size() + 64;
  const Matrix alphas = kAlphaReach * scattered_points(samples, entries).transpose();
  Matrix wanted = Matrix::Ones(samples, size());
  for (Index j = 0; j < size(); ++j) {
    for (Index k = 0; k < alphas.size(); ++k)
      wanted(k / entries, j) *= legendre(powers_[j][k % entries], alphas(k));
  }
  Matrix features(samples, hidden_biases_.size() + 1);
  features << hidden(alphas).transpose(), Vector::Ones(samples);
  Matrix output = least_squares(features, wanted, 1e-7).transpose();
  output.row(0) = Vector::Unit(output.cols(), output.cols() - 1);
  output_weights_ = output.leftCols(hidden_biases_.size());
  output_biases_ = output.rightCols(1);
}

int AlphaBasis::degree(Index term) const {
  return std::reduce(powers_[term].begin(), powers_[term].end());
}

/// Legendre's operator stands for the Laplacian.
Vector AlphaBasis::sobolev_scales(double order) const {
  Vector scales = Vector::Ones(size());
  for (Index j = 0; j < size(); ++j) {
    for (const int power : powers_[j]) scales(j) += power * (power + 1);
  }
  return scales.array().pow(-order / 2);
}

Matrix AlphaBasis::hidden(const Matrix& alphas) const {
  return ((hidden_weights_ * alphas).colwise() + hidden_biases_).array().tanh();
}

Matrix AlphaBasis::alphas_in(const Values& constants) const {
  return Eigen::Map<const Matrix>(&constants[equation_->trials().front().alpha], equation_->alpha_size(),
                                  equation_->group_count());
}

Matrix AlphaBasis::mixing(const Values& constants) const {
  if (size() == 1) return Matrix::Ones(1, 1);
  return (output_weights_ * hidden(alphas_in(constants))).colwise() + output_biases_;
}

Matrix AlphaBasis::mixing_slope(const Values& constants, int entry) const {
  const Matrix slopes = 1 - hidden(alphas_in(constants)).array().square();
  return output_weights_ * hidden_weights_.col(entry).asDiagonal() * slopes;
}

void AlphaBasis::add_to(Network& network) const {
  if (size() == 1) return;
  for (int i = 0; i < equation_->alpha_size(); ++i) {
    const ConstantValue& entry = equation_->constants()[equation_->trials().front().alpha + i];
    network.alpha_offset.push_back(entry.offset);
    network.alpha_scale.push_back(entry.unit);
  }
  network.alpha_layers = {layer_of(Activation::tanh, hidden_weights_, hidden_biases_),
                          layer_of(Activation::identity, output_weights_, output_biases_)};
}

}  // namespace pdeid
