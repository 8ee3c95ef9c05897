#pragma once

#include "model/law.hpp"
#include "model/operator.hpp"
#include "tests/kernels/support.hpp"
#include "tests/model/boxes.hpp"

namespace pdeid::test {

/// One value of everything that the cost depends on, or a change or gradient in that.
struct Variables {
  /// The levels, then the fields.
  Values fields;
  Values diffusion;
  /// h - f at the knots.
  Values knots;

  [[nodiscard]] Variables plus(double factor, const Variables& change) const {
    return {add(fields, factor, change.fields), add(diffusion, factor, change.diffusion),
            add(knots, factor, change.knots)};
  }
  [[nodiscard]] double dot(const Variables& other) const {
    return test::dot(fields, other.fields) + test::dot(diffusion, other.diffusion) +
           test::dot(knots, other.knots);
  }
};

/// An operator with all that it can hold, at a random point: three experiments with uneven times, missing and
/// weighted samples, shared and own unknowns, a forcing, and boundary data that change in time. Sizes are
/// odd, and every third variant is refined. The same box gives the same numbers on every back end.
class Scene {
 public:
  Scene(Backend& backend, const Box& box, const std::vector<int>& sizes = {}, int knot_count = 256);

  /// Zero in the padding.
  [[nodiscard]] Values random_vector(double lower = -1, double upper = 1);
  /// A random change in each block alone, with the block's name.
  [[nodiscard]] std::vector<std::pair<std::string, Variables>> block_directions();

  /// Moves the point, and computes the residual there.
  void move_to(const Variables& variables);
  [[nodiscard]] Point point() const;
  [[nodiscard]] Values linearised(const Variables& direction);
  /// Of half the cost, after `op.weigh()`.
  [[nodiscard]] Variables adjoint(Field direction = {});

  Random random;
  Problem problem;
  Equation equation;
  Operator op;
  KnotGrid knots;
  Variables start;

 private:
  void observe();
  [[nodiscard]] LawTable tabulate(const Values& values) const;

  Reals unknowns_;
  Reals diffusion_term_;
  Buffer<double> diffusion_;
  LawTable table_;
};

}  // namespace pdeid::test
