#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "pdeid/checkpoint.hpp"
#include "pdeid/network.hpp"
#include "pdeid/problem.hpp"

namespace pdeid {

enum class Device { automatic, cuda, cpu };
enum class Precision { automatic, float32, float64 };
enum class Method { tikhonov, landweber };

/// `growing` lets the variance follow u; `robust` also discounts outliers where there are any.
enum class NoiseModel { automatic, constant, growing, robust };

/// Landweber stops when the law has settled, by the discrepancy principle, at `max_iterations`, or at the
/// a-priori index k*(δ).
enum class Stopping { settled, discrepancy, count, a_priori };

struct HiddenLayer {
  int width = 32;
  Activation activation = Activation::tanh;
};

/// Where and how finely the equation is discretised. What is left out is chosen from the problem.
struct Discretisation {
  Device device = Device::automatic;
  Precision precision = Precision::automatic;
  /// The order of the differences in space: 2, 4 or 6. Order 6 needs an axis that is periodic, or without
  /// flux under uniform c and φ; others take order 4.
  int order = 6;
  /// The solver's grid has this many spacings in one of the data's. Odd on a cell-centred axis.
  int refine = 1;
  /// No time step is longer than the longest experiment divided by this.
  std::optional<int> time_steps;
  /// A cudaStream_t that all work on a GPU goes to, on the current device. Null: a stream of the library's
  /// own.
  void* stream = nullptr;
};

/// Weights of the penalties, relative to a misfit that sums squared errors over the noise variance.
/// They apply to the scaled problem: unit duration, unit range of u and unit longest side.
struct Penalties {
  std::optional<double> reaction;
  std::optional<double> potential;
  std::optional<double> source;
  std::optional<double> initial;
  std::optional<double> state;
  std::optional<double> diffusion_field;
};

/// `automatic` is a smoothness that the data choose. `sobolev` is H^s and `lipschitz` W^{1,∞}; `l2` and `l1`
/// are on the weights of the network's output layer.
enum class LawNorm { automatic, sobolev, lipschitz, l2, l1 };
/// `dual` is V*, the dual of H¹.
enum class FieldNorm { automatic, l2, h1, h2, dual, total_variation };
/// `bochner` is the paper's L²(V) ∩ H¹(V*). The total variation is over space and time.
enum class StateNorm { none, bochner, total_variation };

/// What Tikhonov's penalties measure.
struct Norms {
  LawNorm reaction = LawNorm::automatic;
  double sobolev_order = 3;
  FieldNorm potential = FieldNorm::automatic;
  FieldNorm source = FieldNorm::automatic;
  FieldNorm initial = FieldNorm::automatic;
  StateNorm state = StateNorm::none;
  /// Of its logarithm.
  FieldNorm diffusion_field = FieldNorm::automatic;
};

struct LandweberOptions {
  /// The paper's iteration: its norms, one step size, no momentum, and the gradient in all weights.
  bool plain = false;
  Stopping stopping = Stopping::settled;
  double discrepancy_factor = 1.1;
  /// Steps for one experiment after another. An iteration is then a sweep over all.
  bool kaczmarz = false;
  /// The gradient of f is that of H^ℓ in α and H^r in u.
  double alpha_order = 1;
  double state_order = 2;
};

struct Progress {
  int iteration = 0;
  /// The root mean square of state minus data, in the units of u.
  double misfit = 0;
  /// The root mean square of the equation's residual in the norm of W, in the scaled problem.
  double residual = 0;
};

/// What is left out is chosen from the data.
struct Options {
  Method method = Method::tikhonov;
  Discretisation discretisation;
  /// Counts Landweber or Gauss-Newton steps.
  std::optional<int> max_iterations;
  std::vector<HiddenLayer> network;
  NoiseModel noise_model = NoiseModel::automatic;
  /// The shift in B = D A + κ, and the weight of the equation against the data, in the scaled problem.
  std::optional<double> kappa;
  std::optional<double> beta;
  Penalties gamma;
  LandweberOptions landweber;
  /// Called now and then from the calling thread. Returning false ends the fit with its current iterate.
  std::function<bool(const Progress&)> progress;
  Norms norms;
  /// Bounds on the weights of the network's output layer, in the scaled problem.
  Unknown weights;
  /// Takes the penalties' weights, the network's width and Landweber's last iteration from the noise level
  /// alone, by rules that meet the paper's conditions for convergence.
  bool a_priori = false;
  /// Tikhonov stops once a step would lower its functional by less than this many noise variances: η.
  std::optional<double> tolerance;
  Checkpointing checkpoints;
};

}  // namespace pdeid
