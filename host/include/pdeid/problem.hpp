#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "pdeid/array.hpp"
#include "pdeid/axis.hpp"
#include "pdeid/observation.hpp"

namespace pdeid {

/// Marks a quantity to be recovered.
struct Unknown {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
  /// A first guess for an entry of α or λ.
  std::optional<double> start;
};

/// An array lies on the data's spatial grid; that of a source may have the data's times in front.
using Coefficient = std::variant<double, Function, Array, Unknown>;
using Constant = std::variant<double, Unknown>;
using Diffusion = Constant;

/// A known value of the law, such as f(0) = 0.
struct Pin {
  double u = 0;
  double f = 0;
};

/// A term F(t, λ, u) of the caller's own on the right-hand side, which may couple a frame's nodes in any way.
/// Frames lie on the data's grid, in C order and in the caller's units.
struct KnownPart {
  using Frame = std::span<const double>;
  /// λ. An unknown entry needs a `start`.
  std::vector<Constant> parameters;
  /// Writes F.
  std::function<void(double t, Frame lambda, Frame u, std::span<double> out)> evaluate;
  /// Writes the transpose of the Jacobian ∂F/∂u times `w`.
  std::function<void(double t, Frame lambda, Frame u, Frame w, std::span<double> out)> transpose;
};

/// A law of known form, such as r u (1 - u / K). It is the whole of f, unless the network is to correct it.
struct KnownLaw {
  /// An unknown needs a `start`.
  std::vector<Constant> constants;
  /// For the files that show them, or empty.
  std::vector<std::string> names;
  std::function<double(double u, std::span<const double> constants)> evaluate;
  bool corrected = false;
  /// For a joint law, in place of `evaluate`: writes f of each species.
  std::function<void(std::span<const double> inputs, std::span<const double> constants, std::span<double> f)>
      evaluate_joint;
  /// The species that this form leaves out. The network is the whole of their f.
  std::vector<std::size_t> left_out;
};

/// A factor that is zero or positive. An unknown one is a network, whose mean over the data's range is about
/// one.
using KnownFactor = std::function<double(double)>;
using Factor = std::variant<KnownFactor, Unknown>;
/// What a factor in time multiplies. The reaction is f - h.
enum class Timed { both, reaction, diffusion };

/// One species of a system. What is set here replaces the model's, and an unknown of either is shared by the
/// experiments but not by the species.
struct Species {
  /// A letter, then letters and digits.
  std::string name;
  std::optional<Diffusion> diffusion;
  std::optional<Coefficient> potential;
  std::optional<Coefficient> source;
  std::optional<Coefficient> initial;
  std::optional<Unknown> state;
};

/// What the law reads of each species' gradient: nothing, the derivative along each axis, or |∇u|².
enum class GradientInput { none, components, square };

/// The terms of u_t - D Δu + c u + h(u) = f(α, u) + φ + F. An unknown set here is shared by the experiments.
struct Model {
  Diffusion diffusion = Unknown{};
  Coefficient potential = 0.0;
  Coefficient source = 0.0;
  /// The state at the first time. Left out, each experiment has an unknown one of its own.
  std::optional<Coefficient> initial;
  std::function<double(double u)> known_sink;
  /// They hold for every α.
  std::vector<Pin> pins;
  std::optional<KnownPart> known_part;
  /// Bounds on the state, at every node and time.
  Unknown state;
  std::optional<KnownLaw> known_law;
  /// With a factor a(u), the diffusion is ∇·(D a(u) ∇u).
  std::optional<Factor> diffusion_factor;
  /// A factor g(t), of the time since an experiment's start.
  std::optional<Factor> time_factor;
  Timed timed = Timed::both;
  /// Adds v·∇u on the left: an entry for each axis, or none.
  std::vector<Constant> velocity;
  /// With a field b(x), which is positive, the diffusion is ∇·(D b(x) ∇u). An unknown one has a geometric
  /// mean of about one.
  std::optional<Coefficient> diffusion_field;

  /// From two to eight for a system, or none. The law of a system or of a gradient is a joint law: it takes
  /// the inputs that `law_inputs` names, and gives an f for each species.
  std::vector<Species> species;
  GradientInput gradient = GradientInput::none;
  /// A row for each reaction, with what it makes of each species. The network then gives their rates.
  std::vector<std::vector<double>> stoichiometry;
  /// A row for each weighted sum of the species that the reactions do not change.
  std::vector<std::vector<double>> conserved;
  /// Says that no species is used up where there is none: its f is not negative where it is zero.
  bool positive = false;
};

struct Experiment {
  /// Strictly increasing, and possibly uneven.
  std::vector<double> times;
  /// Replicates of one state, each shaped (t, x, y, z) or as `observation` says. NaN marks a missing sample.
  std::vector<Array> data;
  /// Relative inverse variances, shaped like a replicate or like one of its frames. Zero masks a sample.
  std::optional<Array> weights;
  /// The standard deviation of the noise in a sample of weight one. Left out, it is estimated.
  std::optional<double> noise;

  /// These replace the model's for this experiment, and an unknown set here is its own.
  std::optional<Diffusion> diffusion;
  std::optional<Coefficient> potential;
  std::optional<Coefficient> source;
  std::optional<Coefficient> initial;

  /// The law's parameters in this experiment. All experiments have equally many.
  std::vector<Constant> alpha;
  /// Left out, the data are the state at the grid's nodes.
  std::optional<Observation> observation;
  /// When the state was `initial`, if that is before the first of `times`. A single time is then enough.
  std::optional<double> start;
  /// Says that the data are Poisson counts times this, and makes the misfit Kullback-Leibler's.
  std::optional<double> count_unit;
  /// In a system, says that the data are of the sum of the species with these weights, and not of this
  /// entry's own. That one's weight must be positive.
  std::vector<double> sum;
};

struct Problem {
  /// x, then y and z if the box has them.
  std::vector<Axis> axes;
  Model model;
  /// In a system an experiment is a run of entries, one for each species in turn, with the same `times`,
  /// `start` and `alpha`. An entry without data is a species that is not observed.
  std::vector<Experiment> experiments;
  /// On the data's grid: zero outside an irregular domain, through whose walls nothing diffuses.
  std::optional<Array> domain;

  /// The entries that an experiment has.
  [[nodiscard]] std::size_t species_count() const { return model.species.empty() ? 1 : model.species.size(); }
  [[nodiscard]] bool has_joint_law() const {
    return !model.species.empty() || model.gradient != GradientInput::none;
  }
};

}  // namespace pdeid
