#pragma once

#include <vector>

#include "model/coupling.hpp"
#include "model/equation.hpp"
#include "model/measurement.hpp"
#include "model/own_term.hpp"
#include "model/schedule.hpp"
#include "model/space.hpp"
#include "model/transport.hpp"

namespace pdeid {

/// Where the operator is evaluated. A vector holds every experiment's time levels, then the fields.
struct Point {
  Field unknowns;
  /// All the equation's constants, which start with the diffusions.
  const double* diffusion = nullptr;
  kernels::Knots knots;
  /// Of h - f, or of h alone where `law` and `law_slope` hold f and f' at each point. With α, the
  /// experiments' tables follow each other, and so do their gradients at the knots.
  Field table;
  Field law;
  Field law_slope;
  /// A store that `residual` fills, for the derivatives in D.
  Field diffusion_term;
  /// Added to the residual.
  Field offset;
  /// For a joint law, in place of `knots`.
  kernels::JointLayout joint;
};

struct Direction {
  Field fields;
  const double* diffusion = nullptr;
  /// A joint law that does not change may do without it.
  Field table;
};

/// Where `adjoint` writes. That in h - f goes to the knots or to the points, and that in D to the sums.
struct Gradient {
  Field fields;
  double* knots = nullptr;
  Field points;
};

/// One experiment's norms: B = diffusion A + kappa, and the weights of the equation and of the data.
struct Metric {
  double diffusion = 1;
  double kappa = 2;
  double equation_weight = 1;
  double misfit_weight = 1;
};

/// The terms of the last quadratic form, over all experiments.
struct Costs {
  double equation = 0;
  double initial = 0;
  double misfit = 0;
  double face_roughness = 0;
  /// Half the derivative of the equation's term in each constant, but for what goes through the table.
  Values diffusion_gradient;

  [[nodiscard]] double total() const { return equation + initial + misfit + face_roughness; }
};

/// `fast` lets a GPU transform in TF32. That suits Landweber and inner products of a linear solve, but is too
/// noisy for a cost that a line search compares.
enum class Weighing { exact, fast };

/// The all-at-once operator on a back end: its residual, linearisation and adjoint, and the Riesz maps.
/// Gradients are Euclidean, of half the cost; `riesz` turns the state's into the Hilbert-space adjoint.
class Operator {
 public:
  Operator(Backend& backend, const Equation& equation, std::vector<Schedule> schedules, double layer_width);

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const Equation& equation() const { return *equation_; }
  [[nodiscard]] const Grid& grid() const { return equation_->grid(); }
  [[nodiscard]] const Space& space() const { return space_; }
  /// Built when first asked for.
  [[nodiscard]] const FieldSpace& field_space() const;
  [[nodiscard]] const std::vector<Schedule>& schedules() const { return schedules_; }
  [[nodiscard]] const std::vector<Metric>& metrics() const { return metrics_; }
  [[nodiscard]] const kernels::Domain& vector_domain() const { return vector_partition_; }
  [[nodiscard]] const kernels::Domain& field_domain() const { return field_partition_; }
  /// A segment for each experiment.
  [[nodiscard]] const kernels::Domain& run_domain() const { return whole_.runs; }
  [[nodiscard]] const kernels::Domain& level_domain() const { return scope().levels; }
  [[nodiscard]] kernels::Timeline timeline(const kernels::Domain& domain) const {
    return timeline(whole_, domain);
  }

  [[nodiscard]] Index points() const { return grid().points(); }
  [[nodiscard]] int levels() const { return level_bounds_.back(); }
  [[nodiscard]] int slices() const { return levels() + static_cast<int>(equation_->fields().size()); }
  [[nodiscard]] const std::vector<int>& level_bounds() const { return level_bounds_; }
  [[nodiscard]] int field_slice(int field) const {
    return field == kernels::kNone ? field : levels() + field;
  }

  [[nodiscard]] Reals make_vector() const { return {*backend_, slices() * points()}; }
  [[nodiscard]] Values read_slice(const Reals& vector, int slice) const;
  void write_slice(const Reals& vector, int slice, const Values& values) const;

  /// Moves the levels to other times. Their numbers must stay the same.
  void retime(std::vector<Schedule> schedules);

  /// Frames as the data have them. NaN marks a missing sample, and weights are one until set.
  void set_data(int experiment, int frame, std::span<const double> values);
  void set_data_weights(int experiment, int frame, std::span<const double> weights);
  void set_metrics(const std::vector<Metric>& metrics);
  /// The weights of the first residual's modes, and the curvature that `riesz` assumes for the first level's.
  void set_initial_weights(int experiment, const Values& residual_weights, const Values& state_weights);
  /// The weight of Σ τ u̇² on the nodes of free faces.
  void set_face_stiffness(double stiffness);
  void set_state_norm(const std::vector<kernels::NormLevel>& norm, bool trapezoid);

  /// Restricts the calls below to the species of one experiment, or with kNone lifts that. The sums of the
  /// others stay.
  void focus(int group);
  /// Whether the calls below need the host, and so cannot be recorded.
  [[nodiscard]] bool needs_host() const { return own_term_ || (transport_ && transport_->needs_host()); }
  /// What a joint law reads of the gradient of these unknowns: a vector for each such input of a species.
  [[nodiscard]] std::span<const Reals> gradient_inputs(Field unknowns) const {
    return coupling_->differentiate(whole_.levels, unknowns);
  }
  /// Sets the values outside an irregular domain to zero, at the levels that have an equation.
  void enclose(Field vector) const { enclose(scope(), vector); }

  /// These fill `residuals()`.
  void residual(const Point& point);
  void linearised(const Point& point, const Direction& direction);
  /// The Riesz map of W, from `residuals()` to `multipliers()`.
  void weigh(Weighing weighing = Weighing::exact);
  /// After `weigh`. With a direction, the misfit is that of the linearisation.
  void adjoint(const Point& point, const Gradient& gradient, Field direction = {});
  /// The Riesz map of the state's norm. `in` may be `out`. It overwrites `residuals()`.
  void riesz(Field in, Field out);

  /// Short vectors whose inner products are about those of the residual's and the misfit's quadratic forms.
  /// After `linearised`, for its direction.
  [[nodiscard]] Values sketch(Field direction);

  [[nodiscard]] Costs costs() const;
  /// in · out of the last `riesz`.
  [[nodiscard]] double riesz_energy() const;
  /// The part of Landweber's control that reads the sums.
  [[nodiscard]] kernels::Steer steering() const;

  [[nodiscard]] const Reals& residuals() const { return residuals_; }
  [[nodiscard]] const Reals& multipliers() const { return multipliers_; }
  /// A vector that is free from the end of `weigh` to the start of the next.
  [[nodiscard]] const Reals& scratch() const { return scratch_; }

  /// The stages behind the calls above, for benchmarks.
  [[nodiscard]] kernels::Residual residual_stage(const Point& point) const {
    return residual_stage(whole_, point);
  }
  [[nodiscard]] kernels::Weigh weigh_stage(Field in, Field out) const;
  [[nodiscard]] kernels::TimeSolve time_solve_stage(Field values, Field scratch) const;

 private:
  /// Experiments that a stage covers together, and how their partial gradients add up to the fields'.
  struct Part {
    int first = 0;
    int end = 0;
    int first_segment = 0;
    kernels::Partition levels;
    kernels::Partition runs;
    kernels::Partition first_species;
    kernels::Partition enclosed;
    Buffer<int> collection_starts;
    Buffer<int> collection_sources;
  };

  [[nodiscard]] Part make_part(int first, int end, int first_segment) const;
  void split();
  /// The experiments in focus, and the same in parts that each share a table.
  [[nodiscard]] const Part& scope() const { return focus_ == kernels::kNone ? whole_ : singles_[focus_]; }
  [[nodiscard]] std::span<const Part> passes() const;
  [[nodiscard]] kernels::Timeline timeline(const Part& part, const kernels::Domain& domain) const;
  [[nodiscard]] Field table_of(const Part& part, const Point& point, Field tables) const;
  [[nodiscard]] kernels::Residual residual_stage(const Part& part, const Point& point) const;
  [[nodiscard]] std::vector<OwnTerm::Level> levels_in_scope() const;
  [[nodiscard]] Transport::Context transport_context(const Part& part, const Point& point) const;
  [[nodiscard]] Coupling::Context coupling_context(const Part& part, const Point& point) const;
  [[nodiscard]] Field partials_of(const Part& part) const;
  /// The right-hand side's terms that come before the transport's.
  [[nodiscard]] Field first_rate() const;
  void enclose(const Part& part, Field vector) const;
  void run_adjoint(const Part& part, const Point& point, const Gradient& gradient, Field direction) const;
  void move_transport(const Point& point);
  [[nodiscard]] const double* own_diffusion(const Point& point) const {
    return transport_ && transport_->diffuses() ? no_diffusion_.data() : point.diffusion;
  }
  /// Runs `in_modes` between a basis's transforms of the levels in scope, from `in` to `out`.
  template <class InModes>
  void through_modes(const StoredBasis& basis, Field in, Field scratch, Field out, InModes in_modes) const;
  void allocate_levels();
  void store_levels();
  void plan_collection(Part& part, std::span<const Part> marched);
  [[nodiscard]] Index data_offset(int experiment, int frame) const;
  [[nodiscard]] double* adjoint_sums() const;
  [[nodiscard]] double* compare_sums() const;

  Backend* backend_;
  const Equation* equation_;
  std::vector<Schedule> schedules_;
  Space space_;
  mutable std::optional<FieldSpace> field_space_;
  std::vector<Metric> metrics_;
  std::vector<int> level_bounds_{0};
  std::vector<int> frame_bounds_{0};

  Part whole_;
  std::vector<Part> singles_;
  int focus_ = kernels::kNone;
  kernels::Partition vector_partition_;
  kernels::Partition field_partition_;
  std::vector<kernels::Level> host_levels_;
  Buffer<kernels::Level> levels_;
  Buffer<kernels::Run> runs_;
  Buffer<kernels::NormLevel> norm_;
  bool trapezoid_ = false;
  std::map<int, Measurement> measurements_;
  std::optional<OwnTerm> own_term_;
  std::optional<Transport> transport_;
  std::optional<Coupling> coupling_;
  /// A law of zero, for the stages that the coupling stands in for.
  Reals no_table_;
  Reals inside_;
  /// Diffusions of zero, for the stages that the transport stands in for.
  Buffer<double> no_diffusion_;
  Values own_gradient_;
  /// The multiplier's mean at each level, for those three.
  Reals mean_multiplier_;
  Buffer<double> sums_;
  Buffer<double> riesz_sums_;

  Reals quadrature_;
  Reals eigenvalues_;
  Reals initial_residual_weights_;
  Reals initial_state_weights_;
  Reals node_stiffness_;
  Reals mode_stiffness_;
  Reals lift_;
  Reals forcing_;
  Reals data_;
  Reals data_weights_;
  Reals partials_;
  Reals residuals_;
  Reals multipliers_;
  Reals scratch_;
};

}  // namespace pdeid
