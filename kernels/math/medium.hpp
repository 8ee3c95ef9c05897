#pragma once

// Diffusion through a medium b(x) = r². Each pair of nodes in the stencil is weighed by the product of their
// r, which keeps the order, the symmetry and the mass, and shuts a wall where r is zero:
//
//   (M v)ᵢ = rᵢ Σⱼ Aᵢⱼ (rⱼ (vⱼ - vᵢ) + rᵢ vᵢ) + rᵢ² liftᵢ.

#include "kernels/math/stencil.hpp"

namespace pdeid::kernels {

/// At one pack. Each pointer is to that pack's values.
template <class L>
class Medium {
  using Real = typename L::Real;
  using Pack = typename L::Pack;

 public:
  PDEID_POINT Medium(const Shape& shape, const Place& place, const Real* root)
      : shape_(shape), place_(place), root_(root) {}

  [[nodiscard]] PDEID_POINT Pack root() const { return L::load(root_); }

  [[nodiscard]] PDEID_POINT Pack apply(const Stencil& laplacian, const Real* values, const Pack& lift) const {
    return root() * (root() * lift + through(laplacian, [&](auto at, auto here) {
                       return at(root_) * (at(values) - here(values)) + here(root_) * here(values);
                     }));
  }

  /// The change of M v under a change of log b, but for half of that change times M v itself.
  [[nodiscard]] PDEID_POINT Pack change(const Stencil& laplacian, const Real* values, const Pack& lift,
                                        const Real* logarithm) const {
    return Real{0.5} * root() *
           (root() * L::load(logarithm) * lift + through(laplacian, [&](auto at, auto here) {
              return at(root_) * at(logarithm) * (at(values) - here(values)) +
                     here(root_) * here(logarithm) * here(values);
            }));
  }

  /// Σⱼ Aᵢⱼ (rⱼ - rᵢ) and Σⱼ Aᵢⱼ, which the transposes need and which do not change in time.
  struct RowSums {
    Pack of_root;
    Pack of_one;
  };
  [[nodiscard]] PDEID_POINT RowSums row_sums(const Stencil& laplacian) const {
    return {through(laplacian, [&](auto at, auto here) { return at(root_) - here(root_); }),
            through(laplacian, [&](auto at, auto /*here*/) { return Real{0} * at(root_) + Real{1}; })};
  }

  [[nodiscard]] PDEID_POINT Pack transpose(const Stencil& transposed, const RowSums& sums,
                                           const Real* pull) const {
    return root() * (through(transposed, [&](auto at, auto /*here*/) { return at(root_) * at(pull); }) -
                     L::load(pull) * sums.of_root);
  }

  /// The transpose of `change`.
  [[nodiscard]] PDEID_POINT Pack change_transpose(const Stencil& transposed, const RowSums& sums,
                                                  const Real* values, const Pack& lift,
                                                  const Real* pull) const {
    return Real{0.5} * root() *
           (root() * L::load(pull) * (sums.of_one * L::load(values) + lift) +
            through(transposed,
                    [&](auto at, auto here) { return at(root_) * at(pull) * (here(values) - at(values)); }));
  }

 private:
  template <class Expression>
  [[nodiscard]] PDEID_POINT Pack through(const Stencil& stencil, Expression expression) const {
    return apply_stencil<L>(stencil, shape_, place_, expression);
  }

  const Shape& shape_;
  const Place& place_;
  const Real* root_;
};

}  // namespace pdeid::kernels
