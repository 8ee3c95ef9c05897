#pragma once

#include "model/dense.hpp"
#include "model/equation.hpp"
#include "pdeid/network.hpp"

namespace pdeid {

using Powers = std::vector<std::vector<int>>;

/// The exponents of all monomials of one degree more.
Powers next_degree(const Powers& last);

/// The functions ψ in f(α, u) = Σ ψ_j(α) g_j(u): a network of one tanh layer, whose outputs are close to
/// products of Legendre polynomials. The first is exactly one, and without α it is the only one.
class AlphaBasis {
 public:
  AlphaBasis() = default;
  explicit AlphaBasis(const Equation& equation);

  [[nodiscard]] Index size() const { return std::ssize(powers_); }
  [[nodiscard]] int highest_degree() const { return degree(size() - 1); }
  [[nodiscard]] int degree(Index term) const;
  /// The root of each function's weight in the dual norm of H^order.
  [[nodiscard]] Vector sobolev_scales(double order) const;

  /// A column of ψ for each experiment, at the α among the equation's constants.
  [[nodiscard]] Matrix mixing(const Values& constants) const;
  /// Its derivative in one entry of each α.
  [[nodiscard]] Matrix mixing_slope(const Values& constants, int entry) const;

  /// Completes a network that has an output for each term.
  void add_to(Network& network) const;

 private:
  [[nodiscard]] Matrix hidden(const Matrix& alphas) const;
  [[nodiscard]] Matrix alphas_in(const Values& constants) const;

  const Equation* equation_ = nullptr;
  Powers powers_{{}};
  Matrix hidden_weights_;
  Vector hidden_biases_;
  Matrix output_weights_;
  Vector output_biases_;
};

}  // namespace pdeid
