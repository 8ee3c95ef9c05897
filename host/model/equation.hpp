#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "model/grid.hpp"
#include "pdeid/problem.hpp"

namespace pdeid {

/// From the user's units to unit duration and unit range of u. Lengths are scaled by the grid.
struct Scaling {
  double duration = 1;
  double offset = 0;
  double range = 1;

  [[nodiscard]] double scaled(double u) const { return (u - offset) / range; }
  [[nodiscard]] double unscaled(double v) const { return offset + range * v; }
  /// One scaled unit of f, h or φ.
  [[nodiscard]] double rate() const { return range / duration; }
};

enum class Role { potential, source, initial };

/// A spatial field that is kept with the unknowns. A known one never moves.
struct CoefficientField {
  Role role = Role::potential;
  bool shared = false;
  std::optional<Unknown> unknown;
  /// Empty for an unknown.
  Values values;
  std::vector<int> experiments;
};

struct DiffusionValue {
  bool shared = false;
  std::optional<Unknown> unknown;
  double value = 0;
};

/// An experiment's scaled times, from zero, and its places in the lists of fields and diffusions.
struct Trial {
  Values times;
  int potential = kernels::kNone;
  int source = kernels::kNone;
  int initial = kernels::kNone;
  int diffusion = 0;
};

/// The scaled equation: everything in a problem but its data. The problem must outlive it.
class Equation {
 public:
  /// With `initial_fields`, an experiment's own unknown initial state is a field, as in the paper.
  /// Otherwise the state at the first time stands for it.
  Equation(const Problem& problem, Grid grid, const Scaling& scaling, bool initial_fields);

  [[nodiscard]] const Problem& problem() const { return *problem_; }
  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] const Scaling& scaling() const { return scaling_; }
  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }
  [[nodiscard]] int trial_count() const { return static_cast<int>(trials_.size()); }
  [[nodiscard]] const std::vector<CoefficientField>& fields() const { return fields_; }
  [[nodiscard]] const std::vector<DiffusionValue>& diffusions() const { return diffusions_; }
  [[nodiscard]] bool has_unknown_diffusion() const;

  /// What c multiplies is the scaled state plus this.
  [[nodiscard]] double shift() const { return scaling_.offset / scaling_.range; }
  [[nodiscard]] double diffusion_unit() const { return grid_.length() * grid_.length() / scaling_.duration; }
  /// The user's value for a field's scaled one.
  [[nodiscard]] double unscaled(Role role, double value) const;

  /// The scaled h.
  [[nodiscard]] double sink(double v) const;
  /// Whether the experiment has a known source that changes in time, and that source.
  [[nodiscard]] bool has_forcing(int experiment) const;
  [[nodiscard]] Values forcing(int experiment, double time) const;
  /// At one node, where it is a formula, which alone can vary between the data's times. Else zero.
  [[nodiscard]] double forcing_formula(int experiment, double time, const Node& node) const;
  /// What the boundary data add to A u. Empty where they add nothing.
  [[nodiscard]] Values lift(int experiment, double time) const;
  [[nodiscard]] bool lift_depends_on_time() const;
  [[nodiscard]] bool boundary_depends_on_time() const;
  /// Writes the known boundary values into a slice of the state.
  void impose_boundary_values(int experiment, double time, std::span<double> slice) const;

 private:
  [[nodiscard]] double scaled(Role role, double value) const;
  [[nodiscard]] double user_time(int experiment, double time) const;
  [[nodiscard]] const Coefficient& source_of(int experiment) const;
  [[nodiscard]] Values sampled(const Coefficient& coefficient, Role role, int experiment, double time) const;
  [[nodiscard]] double face_datum(int axis, int side, const Node& node, double user_time) const;
  [[nodiscard]] bool face_depends_on_time(int axis, int side) const;
  int add_field(const Coefficient& coefficient, Role role, bool shared, int experiment);
  int add_diffusion(const Diffusion& diffusion, bool shared);

  const Problem* problem_;
  Grid grid_;
  Scaling scaling_;
  std::vector<std::array<std::map<int, double>, 2>> lifts_;
  std::vector<Trial> trials_;
  std::vector<CoefficientField> fields_;
  std::vector<DiffusionValue> diffusions_;
};

/// The length of the longest experiment.
double longest_duration(const Problem& problem);

/// The interval of increasing `times` that holds `time`, and the share of the way through it.
std::pair<Index, double> bracket(std::span<const double> times, double time);

}  // namespace pdeid
