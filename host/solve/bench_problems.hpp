#pragma once

// The benchmarks' problems, generated in memory as float32 at any size.

#include <span>

#include "pdeid/bench.hpp"

namespace pdeid::bench {

/// Faces lie half a spacing beyond the samples, but on them with `nodes`, which has zero values, and with
/// `free`, which has unknown ones. `mixed` has a zero value at one end of each axis and no flux at the other.
/// `radial` is `dirichlet` on a cylinder, with x from its axis.
enum class Faces { dirichlet, nodes, free, neumann, periodic, mixed, robin, radial };

/// What the equation has beyond one species, a network of u and a constant diffusion. Factors, the velocity
/// and the known law's constants are unknown, and so is a D that an unknown factor or field multiplies.
enum class Term {
  none,
  two_species,
  three_species,
  gradient_square,
  gradient,
  diffusion_factor,
  time_factor,
  advection,
  known_field,
  unknown_field,
  domain,
  known_law
};

struct Wave {
  Faces faces = Faces::dirichlet;
  /// Flattens the wave into two plateaus, so that most points meet the same few knots.
  bool plateaus = false;
  int experiments = 1;
  Term term = Term::none;

  [[nodiscard]] int species() const {
    return term == Term::three_species ? 3 : term == Term::two_species ? 2 : 1;
  }
};

/// Throws InputError, before any data are made, if even Landweber in float32 could not hold the size.
void require_room(const Size& size, int entries, Device device);

/// The first experiment's data, in a problem from this file.
std::span<const float> samples_of(const Problem& problem, const Size& size);

/// The peers' problem: a noisy decaying wave, observed in full, with c and φ unknown.
Problem wave_problem(const Size& size, const Wave& wave);

/// Noisy data of an equation that separates a smooth start into two phases, with its diffusion known.
class BistableProblem {
 public:
  explicit BistableProblem(const Size& size);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] double law_error(const Network& law) const;

 private:
  Problem problem_;
  Interval scored_;
};

}  // namespace pdeid::bench
