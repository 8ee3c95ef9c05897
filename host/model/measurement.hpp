#pragma once

#include "model/equation.hpp"
#include "model/schedule.hpp"
#include "model/space.hpp"

namespace pdeid {

/// The matrix that picks these entries out of a vector.
SparseMap selection(std::span<const Index> entries, Index size);

/// A sparse matrix on a back end.
class StoredMap {
 public:
  StoredMap(Backend& backend, SparseMap map);

  [[nodiscard]] int rows() const { return stage_.rows; }
  /// For `count` vectors that follow each other.
  [[nodiscard]] kernels::SparseProduct product(Index count, Field in, Field out) const;

 private:
  Buffer<int> starts_;
  Buffer<int> indices_;
  Reals values_;
  kernels::SparseProduct stage_;
};

/// The misfit of an experiment that has an observation, or counts. Those of the others are a part of the
/// adjoint's one pass. Frames of data are as `Trial::observer` makes them, and scaled like the state.
class Measurement {
 public:
  /// The experiment's time levels start at the slice `first_level` of a vector.
  Measurement(Backend& backend, const Equation& equation, int experiment, const Schedule& schedule,
              int first_level);

  void set_data(int frame, std::span<const double> values);
  void set_weights(int frame, std::span<const double> weights) const;

  /// Adds half the misfit's gradient to `gradient`, and leaves the misfit in `sum`. With a direction they are
  /// those of its linearisation, about the unknowns of the last call without one.
  void compare(Field unknowns, Field direction, double weight, Field gradient, double* sum) const;

  /// Values whose squares add up to the linearised misfit of `direction`.
  [[nodiscard]] Values whitened(Field direction, double weight) const;

 private:
  /// A species that is seen: how far its levels lie from this trial's in a vector, and its weight.
  struct Summand {
    Index distance = 0;
    double weight = 1;
  };

  void observe(Field vector, const Reals& out) const;
  [[nodiscard]] kernels::Compare compare_stage(bool linear, double weight, double* sum) const;

  Backend* backend_;
  int frames_;
  int pitch_ = 0;
  Index first_point_ = 0;
  bool counts_;
  double shift_;
  std::vector<Summand> summands_;
  /// The observation of the scaled state zero.
  Vector row_shifts_;
  double count_sum_ = 0;
  double samples_ = 0;
  std::vector<StoredMap> factors_;
  std::vector<StoredMap> transposes_;
  /// The input of each factor, for all frames.
  std::vector<Reals> stages_;
  kernels::Partition frame_slices_;
  kernels::Partition level_slices_;
  kernels::Partition data_slices_;
  Buffer<int> frame_levels_;
  Buffer<int> counting_;
  Buffer<int> frames_before_;
  Reals data_;
  Reals weights_;
  Reals shifts_;
  Reals predicted_;
  Reals change_;
  Reals pull_;
};

/// Below this share of the mean count, the Kullback-Leibler misfit goes on as a parabola.
constexpr double kCountFloor = 0.02;

}  // namespace pdeid
