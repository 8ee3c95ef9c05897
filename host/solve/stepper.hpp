#pragma once

#include "solve/forward_law.hpp"
#include "solve/movie.hpp"

namespace pdeid {

/// Solves the discrete equation forward in time, one Crank-Nicolson step after another, by driving the fit's
/// own residual to zero. The steps adapt to a local error estimate.
class Stepper {
 public:
  /// The equation has one experiment, with a known initial state. `faces` are, for each species, frames whose
  /// values free faces follow, or nothing to keep their initial ones.
  Stepper(Backend& backend, const Equation& equation, JointLaw law, std::vector<Movie> faces,
          double longest_step);

  /// Returns the state there, as a slice for each species. Throws InputError if it blows up on the way.
  const Values& advance_to(double time);

 private:
  [[nodiscard]] double typical_diffusion(int species, double time, const Values& state) const;
  void write_level(int level, const Values& state) const;
  [[nodiscard]] double allowed_error(int species) const;
  /// Corrects one species, and returns the size of that in allowed errors.
  double correct(int species);
  void impose_faces(double time, Values& state) const;
  [[nodiscard]] bool solve_step(double step, Values& state);

  Backend& backend_;
  const Equation& equation_;
  std::vector<Movie> faces_;
  double longest_step_;
  double tolerance_;
  Operator op_;
  Reals unknowns_;
  Buffer<double> diffusion_;
  kernels::Partition slice_;
  Reals inverse_;
  Buffer<double> sum_;
  Reals inside_;
  ForwardLaw law_;
  double densest_medium_ = 1;

  double time_ = 0;
  double step_ = 1e-7;
  /// The state now, and its first and second divided differences over the last steps.
  Values state_;
  Values rate_;
  Values bend_;
  double last_step_ = 0;
};

}  // namespace pdeid
