#pragma once

#include <memory>
#include <vector>

#include "model/operator.hpp"
#include "solve/archive.hpp"
#include "solve/law_basis.hpp"
#include "solve/samples.hpp"

namespace pdeid {

/// The current values of all unknowns, with the discretisation that they live on. Both solvers move one.
class Iterate {
 public:
  /// Interpolates `starts` in time. The law is zero, and so are unknown diffusions.
  Iterate(Backend& backend, const Equation& equation, std::vector<Samples> data,
          const std::vector<Movie>& starts, std::vector<Schedule> schedules, std::vector<HiddenLayer> hidden);

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const Equation& equation() const { return *equation_; }
  [[nodiscard]] Operator& op() const { return *op_; }
  [[nodiscard]] const Reals& unknowns() const { return unknowns_; }
  [[nodiscard]] const LawBasis& basis() const { return basis_; }
  [[nodiscard]] const std::vector<HiddenLayer>& hidden() const { return hidden_; }
  [[nodiscard]] Vector law_at_knots() const { return basis_.tables(law, constants); }
  /// The operator's point at the unknowns, with this table and these constants on the back end.
  [[nodiscard]] Point point(const LawTable& table, const double* stored_constants,
                            Field diffusion_term = {}) const;
  [[nodiscard]] double diffusion_of(int experiment) const {
    return constants[equation_->trials()[experiment].diffusion];
  }

  /// The size of a change that matters in a constant.
  [[nodiscard]] double scale_of(Index constant) const {
    return constant < std::ssize(equation_->diffusions())
               ? constants[constant]
               : equation_->constants()[constant].spread.value_or(1);
  }
  /// An experiment's part of a vector, at the data's times and on the data's grid.
  [[nodiscard]] Movie states(const Reals& vector, int experiment) const;
  /// What the experiment observes of that, shaped like its data.
  [[nodiscard]] Movie frames(const Reals& vector, int experiment) const;
  /// Those of the law's inputs over the domain. It overwrites the operator's scratch vector.
  [[nodiscard]] Ranges input_ranges() const;
  /// As many of those frames, from `first`, as fill `values`.
  void read_frames(const Reals& vector, int experiment, Index first, std::span<double> values) const;
  /// Only the values on a lattice of them.
  [[nodiscard]] Movie frames(const Reals& vector, int experiment, const Lattice& lattice) const;

  /// Moves the state to other time levels. This replaces the operator, whose norms must be set again.
  void reschedule(std::vector<Schedule> schedules, double layer_width);
  /// Whether the basis covers these ranges, and its table still suits the known law.
  [[nodiscard]] bool basis_serves(const Ranges& ranges) const {
    return basis_.covers(ranges) && basis_.plane_for(constants) == basis_.plane_counts();
  }
  /// Moves the law to a network of these layers over these ranges. It keeps its turn unless it gets another.
  void rebase(std::vector<HiddenLayer> hidden, const Ranges& ranges, const std::optional<Turn>& turn = {});

  /// A copy on the host of the unknowns and of their discretisation.
  struct Snapshot {
    Checkpoint::Numbers unknowns;
    std::vector<Schedule> schedules;
    LawBasis basis;
    Vector law;
    Values constants;
  };
  [[nodiscard]] Snapshot snapshot() const;
  /// This replaces the operator too.
  void restore(const Snapshot& snapshot, double layer_width);

  /// All but the fields, their times and the constants. `load` must follow a reading.
  void persist(Archive& archive);
  /// Replaces the operator and the fields.
  void load(std::vector<Schedule> schedules, const Checkpoint::Numbers& fields);

  std::vector<Samples> samples;
  /// Coefficients in `basis()`.
  Vector law;
  /// In the order of the equation's.
  Values constants;
  std::int64_t applications = 0;

 private:
  void read_states(const Reals& vector, int experiment, Index first, std::span<double> values) const;
  [[nodiscard]] Ranges first_ranges() const;
  /// Makes the operator, hands it the data, and makes unknowns of zero.
  void lay_out(std::vector<Schedule> schedules, double layer_width);
  /// Fills an experiment's levels by interpolation between these slices of `source`, which lie at these
  /// times.
  void interpolate_levels(int experiment, const Reals& source, const std::vector<int>& slices,
                          const Values& times) const;

  Backend* backend_;
  const Equation* equation_;
  std::unique_ptr<Operator> op_;
  Reals unknowns_;
  std::vector<HiddenLayer> hidden_;
  LawBasis basis_;
  double layer_width_ = 0;
};

}  // namespace pdeid
