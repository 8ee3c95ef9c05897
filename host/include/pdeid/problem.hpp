#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <variant>
#include <vector>

namespace pdeid {

/// Values in C order. Axes come in the order (t, x, y, z), less those that the array lacks.
struct Array {
  std::vector<std::size_t> shape;
  std::vector<double> values;
};

/// Functions are only ever called from the thread that called the library.
struct Function {
  std::function<double(double t, double x, double y, double z)> evaluate;
  bool depends_on_time = false;
};

/// Marks a quantity to be recovered. Only Landweber takes bounds on a field.
struct Unknown {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
};

/// An array lies on the data's spatial grid; that of a source may have the data's times in front.
using Coefficient = std::variant<double, Function, Array, Unknown>;
using Diffusion = std::variant<double, Unknown>;

enum class Boundary { dirichlet, neumann, periodic };

/// With `node` the boundary lies on the outer samples, with `cell` half a spacing beyond them.
enum class Centering { node, cell };

struct Face {
  Boundary kind = Boundary::neumann;
  /// The value of u, or its outward derivative. Left out: values are unknowns, derivatives are zero.
  std::optional<std::variant<double, Function>> value;
};

/// Evenly spaced samples. A periodic axis does not repeat its end point.
struct Axis {
  std::size_t size = 0;
  double first = 0;
  double last = 1;
  Face low;
  Face high;
  Centering centering = Centering::node;
};

/// A known value of the law, such as f(0) = 0.
struct Pin {
  double u = 0;
  double f = 0;
};

/// The terms of u_t - D Δu + c u + h(u) = f(u) + φ. An unknown set here is shared by the experiments.
struct Model {
  Diffusion diffusion = Unknown{};
  Coefficient potential = 0.0;
  Coefficient source = 0.0;
  /// The state at the first time. Left out, each experiment has an unknown one of its own.
  std::optional<Coefficient> initial;
  std::function<double(double u)> known_sink;
  std::vector<Pin> pins;
};

struct Experiment {
  /// Strictly increasing, and possibly uneven.
  std::vector<double> times;
  /// Replicates of one state, each shaped (t, x, y, z). NaN marks a missing sample.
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
};

struct Problem {
  /// x, then y and z if the box has them.
  std::vector<Axis> axes;
  Model model;
  std::vector<Experiment> experiments;
};

}  // namespace pdeid
