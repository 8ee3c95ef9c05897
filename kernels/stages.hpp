#pragma once

// What a back end can run: arrays in, arrays out. The formulas are in math/.

#include <variant>

#include "kernels/joint_law.hpp"
#include "kernels/penalties.hpp"
#include "kernels/products.hpp"
#include "kernels/transport.hpp"

namespace pdeid::kernels {

/// The Crank-Nicolson residual of R = D (A a + lift) + c (u + shift) + table(u) - φ - forcing, with a = u.
/// With `direction` it is the linearisation instead: a, c and φ come from the direction, `table_change`
/// stands for the table, and R gains (c + h' - f') a + δD * diffusion_term.
struct Residual {
  Timeline timeline;
  Stencil laplacian;
  Knots knots;
  Field table;
  Field table_change;
  Field unknowns;
  Field direction;
  const double* diffusion = nullptr;
  const double* diffusion_change = nullptr;
  Field lift;
  Field forcing;
  /// f and f' at each point, where the table does not hold the law.
  Field law;
  Field law_slope;
  /// A term on the right-hand side that was evaluated elsewhere, or with `direction` its change.
  Field extra_rate;
  /// Added to the result.
  Field offset;
  /// A u + lift. The residual writes it if asked, and its linearisation reads it.
  Field diffusion_term;
  Field out;
};

/// Applies the weights of W to a residual's modes: equation_weight * τ / b, and `initial_weights` (a slice
/// for each experiment) at the first level.
struct Weigh {
  enum Sum : int { kEquation, kInitial, kSums };
  Timeline timeline;
  Field eigenvalues;
  Field initial_weights;
  Field in;
  Field out;
  double* sums = nullptr;
};

/// The transpose of the linearised residual applied to `multiplier`, plus the gradient of the misfit and of
/// the roughness in time of unknown boundary values. Since the multiplier is B⁻¹ of `residual`, the bulk of
/// Aᵀ comes from D A B⁻¹ w = w - κ B⁻¹ w, which stays accurate when the transforms run in TF32.
struct Adjoint {
  enum Sum : int { kMisfit, kDiffusion, kFaceRoughness, kSums };
  enum Partial : int { kPotential, kSource, kInitial, kMedium, kPartials };
  Timeline timeline;
  /// Aᵀ, and what it has beyond the matrix that B diagonalises.
  Stencil transposed;
  Stencil face_terms;
  Knots knots;
  Field table;
  Field unknowns;
  /// The misfit is that of `direction` against zero if given, else that of the unknowns against the data.
  Field direction;
  const double* diffusion = nullptr;
  Field quadrature;
  Field residual;
  Field multiplier;
  Field law_slope;
  Field diffusion_term;
  Field data;
  Field data_weights;
  Field face_stiffness;
  Field out;
  /// kPartials slices for each segment. TransportAdjoint writes the medium's.
  Field partials;
  /// The gradient in the values of h - f: spread onto the knots, or left at each point.
  double* knot_gradient = nullptr;
  Field point_gradient;
  double* sums = nullptr;

  [[nodiscard]] int spread_count() const { return knots.count(); }
};

/// Slice s of `out` becomes, or with `adds` gains, `factor` times the sum of the slices sources[starts[s]] to
/// sources[starts[s + 1]] of `in`.
struct Collect {
  Domain domain;
  const int* starts = nullptr;
  const int* sources = nullptr;
  bool adds = false;
  Number factor = 1.0;
  Field in;
  Field out;
};

/// Half the gradient of a misfit in `predicted`, and the misfit. With `change` they are those of its
/// Gauss-Newton model. Data that are NaN count for nothing.
struct Compare {
  enum Sum : int { kMisfit, kSums };
  Domain domain;
  Field predicted;
  Field change;
  Field data;
  Field weights;
  Number weight;
  /// If positive, the values plus the slice `shifts` are counts, the misfit is Kullback-Leibler's, and a
  /// prediction of this size has the given weight. Below `floor` the misfit goes on as a parabola.
  Number typical_count;
  Field shifts;
  Number floor;
  Field out;
  double* sums = nullptr;
};

/// Writes the least and the greatest value that each point has in segment s to the slices 2 s and 2 s + 1.
struct Extremes {
  Domain domain;
  Field values;
  Field out;
};

/// What one time level adds to the norm that TimeSolve inverts.
struct NormLevel {
  Number rate;
  Number mass;
  Number rate_variance;
};

/// Solves, in place and for each mode, the tridiagonal system of the quadratic form
///   equation_weight Σ τ/b [(v̇ + mean((D λ + rate) v))² + rate_variance v²] + Σ mass v²
///     + face_stiffness Σ τ v̇² + initial_weights v[0]².
/// With `trapezoid` the first sum is the paper's Σ τ (v̇² / b + b mean(v²)). A segment is a whole experiment.
struct TimeSolve {
  enum Sum : int { kEnergy, kSums };
  Timeline timeline;
  const NormLevel* norm = nullptr;
  bool trapezoid = false;
  Field eigenvalues;
  Field initial_weights;
  Field face_stiffness;
  Field values;
  Field scratch;
  double* sums = nullptr;
};

/// How many further vectors a stage takes in one pass through memory.
constexpr int kVectorsAtOnce = 8;

/// out = a x + b y + Σ amounts[k] more[k], as far as there are more.
struct Combine {
  Domain domain;
  Number a;
  Field x;
  Number b;
  Field y;
  Field out;
  Number amounts[kVectorsAtOnce];
  Field more[kVectorsAtOnce];
};

/// Sums x * onto[k], as far as those are given.
struct Project {
  static constexpr int kSums = kVectorsAtOnce;
  Domain domain;
  Field x;
  Field onto[kVectorsAtOnce];
  double* sums = nullptr;
};

/// Sums x * y, and writes the products if asked.
struct Product {
  enum Sum : int { kDot, kSums };
  Domain domain;
  Field x;
  Field y;
  /// Whether y is one slice that serves all.
  bool y_repeats = false;
  Field out;
  double* sums = nullptr;
};

/// Adds up each segment's slices of `values` under pseudo-random signs, so that sketches have about the inner
/// products of the full arrays in a diagonal weight. That is weighted / values if given, else the data's.
struct Sketch {
  Timeline timeline;
  Field values;
  Field weighted;
  Field data;
  Field data_weights;
  Field out;
};

enum class Halt : int { running, count, discrepancy, settled, diverged };

/// Landweber's scalars, which never leave the device during an iteration.
struct IterationState {
  Halt halt = Halt::running;
  int iteration = 0;
  int steps_since_restart = 0;
  int next_checkpoint = 0;
  Number step_scale = 1.0;
  Number momentum;
  double equation = 0;
  double misfit = 0;
  double checkpoint_cost = 0;
};

/// The projected step from `point`, stored in `previous`, and the extrapolation to the next point.
/// There is a rule for each slice. Without `previous` it only steps, and without `gradient` only
/// extrapolates.
struct Update {
  Domain domain;
  const IterationState* state = nullptr;
  const StepRule* rules = nullptr;
  Field gradient;
  Field point;
  Field previous;
};

/// The same for the network's weights and the diffusions, with a rule for each.
struct UpdateParameters {
  int count = 0;
  const IterationState* state = nullptr;
  const StepRule* rules = nullptr;
  const double* gradient = nullptr;
  double* point = nullptr;
  double* previous = nullptr;
};

/// Sets `mask` to zero where `point` lies on a bound that the gradient pushes it through, and to one
/// elsewhere, and multiplies the gradient by it.
struct Restrain {
  Domain domain;
  const StepRule* rules = nullptr;
  Field point;
  Field gradient;
  Field mask;
};

/// Sets the momentum, restarts it, shortens steps that overshoot, and decides when to stop.
/// It also gathers the experiments' gradients in D.
struct Steer {
  const Run* runs = nullptr;
  int run_count = 0;
  /// Run m is of species m % species. Those of one species that share a diffusion share the same one.
  int species = 1;
  const double* weigh_sums = nullptr;
  const double* adjoint_sums = nullptr;
  /// For each experiment, the misfit that Compare found.
  const double* compare_sums = nullptr;
  bool momentum = true;
  int max_iterations = 0;
  /// Stop at this cost. Negative: never.
  double discrepancy = -1;
  /// Stop when, between checkpoints, the law moves by less than this share of its size, or the cost falls
  /// by less than `insignificant` of itself. Zero: never.
  double settled = 0;
  double insignificant = 0;
  int knot_count = 0;
  const double* law = nullptr;
  const double* knot_occupancy = nullptr;
  double* checkpoint_law = nullptr;
  double* diffusion_gradient = nullptr;
  IterationState* state = nullptr;
};

/// Writes the four coefficients of each interval's cubic through the knot values `sink - law`.
struct Tabulate {
  int intervals = 0;
  const double* sink = nullptr;
  const double* law = nullptr;
  Field table;
};

/// The network at `count` points, a multiple of kRowAlignment. Each output is optional. The gradient is that
/// of Σ cotangent * value in the parameters.
struct EvaluateNetwork {
  NetworkLayout layout;
  const double* parameters = nullptr;
  /// The fields are float64 whatever the working precision, as the knots are.
  bool wide = false;
  Index count = 0;
  Field inputs;
  Field cotangent;
  Field values;
  Field slopes;
  double* gradient = nullptr;
};

using Stage =
    std::variant<Residual, Weigh, Adjoint, Collect, Compare, Extremes, Transform, TimeSolve, Combine, Product,
                 Project, Sketch, Confine, Steepness, Flatten, TimeNorm, Update, UpdateParameters, Restrain,
                 Kirchhoff, Transport, TransportAdjoint, Differentiate, React<JointForm::table>,
                 React<JointForm::network>, ReactAdjoint<JointForm::table>, ReactAdjoint<JointForm::network>,
                 Steer, Tabulate, MatrixVector, SparseProduct, EvaluateNetwork>;

}  // namespace pdeid::kernels
