#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <vector>

#include "model/grid.hpp"
#include "model/observer.hpp"
#include "model/terms.hpp"
#include "pdeid/pdeid.hpp"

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

inline bool is_bounded(const Unknown& box) {
  return std::isfinite(box.lower) || std::isfinite(box.upper);
}

/// `medium` is the logarithm of the diffusion's field.
enum class Role { potential, source, initial, medium, roles };

/// A spatial field that is kept with the unknowns. A known one never moves.
struct CoefficientField {
  Role role = Role::potential;
  bool shared = false;
  std::optional<Unknown> unknown;
  /// The same bounds in the user's units.
  Unknown given_bounds;
  /// Empty for an unknown.
  Values values;
  std::vector<int> experiments;
};

/// The scaled α stays within this of zero. Its given values run from -1 to 1.
constexpr double kAlphaReach = 2;

/// The equation's scalars come in this order. `parameter` is λ, and a factor's are its coefficients.
enum class ConstantKind { diffusion, alpha, parameter, law, velocity, diffusion_factor, time_factor, kinds };

struct ConstantValue {
  ConstantKind kind = ConstantKind::diffusion;
  bool shared = false;
  int species = 0;
  std::optional<Unknown> unknown;
  /// For an unknown, where to start.
  double value = 0;
  double offset = 0;
  double unit = 1;
  /// The standard deviation of a Gaussian prior about zero, where there is one.
  std::optional<double> spread;

  [[nodiscard]] double unscaled(double scaled) const { return offset + unit * scaled; }
};

/// An entry of the problem: an experiment, or one species of it. Code that treats each species alone calls it
/// an experiment too. These are its scaled times, from zero, and its places in the lists of fields and
/// constants.
struct Trial {
  Values times;
  int potential = kernels::kNone;
  int source = kernels::kNone;
  int initial = kernels::kNone;
  int medium = kernels::kNone;
  int diffusion = 0;
  /// Where the entries of its α start among the constants.
  int alpha = 0;
  /// For data that are not the state's values under a Gaussian noise. It gives the data over `data_unit`.
  std::optional<Observer> observer;
  double data_unit = 1;
  /// What the observer takes: the sum of the experiment's scaled species with these weights, plus the shift.
  Values seen;
  double seen_shift = 0;
};

/// The scaled equation: everything in a problem but its data. The problem must outlive it.
class Equation {
 public:
  /// With `initial_fields`, an experiment's own unknown initial state is a field, as in the paper.
  /// Otherwise the state at the first time stands for it.
  /// The species after the first have the `further` scalings, or else the same.
  Equation(const Problem& problem, Grid grid, const Scaling& scaling, bool initial_fields,
           const std::vector<Scaling>& further = {});

  [[nodiscard]] const Problem& problem() const { return *problem_; }
  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] int species() const { return static_cast<int>(scalings_.size()); }
  [[nodiscard]] const Scaling& scaling(int trial = 0) const { return scalings_[trial % species()]; }
  /// The trials of one experiment form a group.
  [[nodiscard]] int group_count() const { return trial_count() / species(); }
  [[nodiscard]] int first_in_group(int trial) const { return trial - trial % species(); }
  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }
  [[nodiscard]] int trial_count() const { return static_cast<int>(trials_.size()); }
  [[nodiscard]] const std::vector<CoefficientField>& fields() const { return fields_; }
  [[nodiscard]] const std::vector<ConstantValue>& constants() const { return constants_; }
  [[nodiscard]] std::span<const ConstantValue> diffusions() const {
    return std::span(constants_).first(trials_.front().alpha);
  }
  struct Block {
    int first = 0;
    int count = 0;
  };
  [[nodiscard]] Block block(ConstantKind kind) const;
  [[nodiscard]] Values first_constants() const;
  [[nodiscard]] std::vector<Index> unknown_constants() const;
  /// The number of entries in each α.
  [[nodiscard]] int alpha_size() const {
    return static_cast<int>(problem_->experiments.front().alpha.size());
  }
  [[nodiscard]] int first_parameter() const { return trials_.back().alpha + alpha_size(); }
  /// Each species has a table of the law, and with α each trial.
  [[nodiscard]] int table_count() const { return alpha_size() > 0 ? trial_count() : species(); }
  [[nodiscard]] bool has_joint_law() const { return problem_->has_joint_law(); }
  /// The inputs that the law takes from each species' gradient.
  [[nodiscard]] int gradient_inputs() const;
  [[nodiscard]] int input_count() const { return species() * (1 + gradient_inputs()); }
  /// A species itself, or the input number `plane` of its gradient.
  struct Input {
    int species = 0;
    int plane = kernels::kNone;
  };
  [[nodiscard]] Input input(int index) const;
  /// Orthonormal columns: the directions of its scaled inputs that a joint law does not depend on.
  [[nodiscard]] const Matrix& blind_directions() const { return blind_directions_; }
  void set_blind_directions(Matrix directions) { blind_directions_ = std::move(directions); }
  [[nodiscard]] int index_of(const Input& input) const {
    return input.plane == kernels::kNone ? input.species
                                         : species() + input.species * gradient_inputs() + input.plane;
  }
  /// Whether the data are other than the trial's own state at the nodes.
  [[nodiscard]] bool is_observed(int experiment) const {
    return problem_->experiments[experiment].observation || !problem_->experiments[experiment].sum.empty();
  }
  [[nodiscard]] bool has_unknown_diffusion() const;
  [[nodiscard]] bool has_unknown_fields() const;

  /// What c multiplies is the scaled state plus this.
  [[nodiscard]] double shift(int trial = 0) const { return scaling(trial).offset / scaling(trial).range; }
  [[nodiscard]] double diffusion_unit() const {
    return grid_.length() * grid_.length() / scaling().duration / factor_size_ / medium_size_;
  }
  /// A known factor on the diffusion, over its mean, which the scaled D carries.
  [[nodiscard]] double known_diffusion_factor(double v) const;
  [[nodiscard]] double user_time(int experiment, double time) const;
  /// Between a field's scaled values and the user's.
  [[nodiscard]] double scaled(Role role, int trial, double value) const;
  [[nodiscard]] double unscaled(Role role, int trial, double value) const;

  /// The bounds on the scaled state. At the first level they include those on the initial state.
  [[nodiscard]] Unknown state_box(int experiment, int level) const;
  [[nodiscard]] Unknown given_state_box(int experiment, int level) const;

  /// Whether the equation has a factor, a velocity or a medium.
  [[nodiscard]] bool has_transport() const;
  [[nodiscard]] bool has_medium() const { return problem_->model.diffusion_field || problem_->domain; }
  /// The slice of the medium, zero outside the domain, from that of its logarithm or from nothing.
  [[nodiscard]] Values medium(const Values& logarithm) const;
  /// The known law's constants in the user's units.
  [[nodiscard]] Values law_constants(const Values& constants) const;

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
  [[nodiscard]] Values sampled(const Coefficient& coefficient, Role role, int experiment, double time) const;
  [[nodiscard]] double face_datum(int experiment, int axis, int side, const Node& node,
                                  double user_time) const;
  [[nodiscard]] bool face_depends_on_time(int axis, int side) const;
  void size_factors();
  int add_field(const Chosen<Coefficient>& chosen, Role role, int experiment);
  int add_diffusion(int experiment);
  void add_observer(int experiment, Trial& trial) const;
  void add_alphas();
  void add_other_constants();

  const Problem* problem_;
  Grid grid_;
  std::vector<Scaling> scalings_;
  Matrix blind_directions_;
  double factor_size_ = 1;
  double medium_size_ = 1;
  std::vector<std::array<std::map<int, double>, 2>> lifts_;
  std::vector<Trial> trials_;
  std::vector<CoefficientField> fields_;
  std::vector<ConstantValue> constants_;
};

/// Throws InputError, under this name, for a value that is not finite.
double evaluate(const Function& function, const char* name, double t, const std::array<double, 3>& at);

/// A known factor in time at this time since the start, or one. Throws InputError if it is negative.
double time_factor_at(const Model& model, double elapsed);

/// The length of the longest experiment.
double longest_duration(const Problem& problem);

/// The interval of increasing `times` that holds `time`, and the share of the way through it.
std::pair<Index, double> bracket(std::span<const double> times, double time);

}  // namespace pdeid
