#pragma once

#include <array>
#include <functional>

#include "solve/outcome.hpp"
#include "solve/trained_law.hpp"
#include "solve/tuning.hpp"

namespace pdeid {

constexpr int kDefaultIterations = 20'000;

/// The projected Landweber iteration on an iterate. It lives on the back end: `step` allocates nothing, reads
/// nothing back unless the law has an α or the equation a part of the caller's, and changes nothing once the
/// stopping rule has been met.
class LandweberIteration {
 public:
  /// Chooses the norms, and step sizes that `step_scale` then shortens. The count goes on from
  /// `first_iteration`.
  LandweberIteration(Iterate& iterate, const Options& options, const Survey& survey, int first_iteration = 0,
                     double step_scale = 1);
  /// Goes on from where `save` was called.
  static std::unique_ptr<LandweberIteration> resume(Iterate& iterate, const Options& options,
                                                    Archive& archive);
  void save(Archive& archive);
  LandweberIteration(const LandweberIteration&) = delete;
  LandweberIteration& operator=(const LandweberIteration&) = delete;

  void step() const { replay_(); }
  [[nodiscard]] kernels::IterationState state() const { return state_.read()[0]; }
  /// Hands the constants and the law back to the iterate, whose fields are always current.
  /// Returns the network, which the iterate's basis only approximates if the hidden layers have moved.
  LawNetwork store() const;
  /// The output layers of the law's lines.
  [[nodiscard]] Vector outputs() const;

 private:
  /// Each block of unknowns has a step size of its own. The fields' follow the order of Role, and the
  /// constants' that of their kinds.
  enum Block : int {
    kPotential,
    kSource,
    kInitial,
    kMedium,
    kState,
    kLaw,
    kConstants,
    kBlocks = kConstants + static_cast<int>(ConstantKind::kinds)
  };
  using Steps = std::array<double, kBlocks>;

  /// All that the norms, the steps and the law's fixed parts come from.
  struct Origin {
    Survey survey;
    Vector law;
    Values constants;
    double step_scale = 1;
    std::optional<Steps> steps;

    void persist(Archive& archive) { archive(survey, law, constants, step_scale, steps); }
  };

  LandweberIteration(Iterate& iterate, const Options& options, Origin origin, int first_iteration);
  void persist_moving(Archive& archive) const;
  void set_norms(const Survey& survey);
  [[nodiscard]] int block_of_constant(Index constant) const;
  [[nodiscard]] Steps choose_steps();
  [[nodiscard]] Steps steps_for_each();
  double largest_eigenvalue(const Steps& steps, int passes);
  void set_rules(const Steps& steps, bool bounded) const;
  [[nodiscard]] kernels::Steer steering(const Survey& survey, double step_scale);

  [[nodiscard]] double* constants(const Buffer<double>& scalars) const {
    return scalars.data() + law_->size();
  }
  [[nodiscard]] Point point() const { return law_->point(constants(scalars_), diffusion_term_); }
  void take_gradient(Field direction, const kernels::Steer& steer, bool restrained) const;
  [[nodiscard]] kernels::Update field_update(const kernels::Domain& domain, Field point) const;
  [[nodiscard]] kernels::UpdateParameters scalar_update(const Buffer<double>& point, Index first,
                                                        Index end) const;
  void step_together(const kernels::Steer& steer) const;
  void sweep(const kernels::Steer& steer) const;

  Iterate& iterate_;
  Operator& op_;
  Backend& backend_;
  const Options& options_;
  Origin origin_;
  std::unique_ptr<TrainedLaw> law_;
  Reals diffusion_term_;
  Reals previous_;
  /// Where the state has bounds, zero at the points that they hold.
  Reals free_points_;
  kernels::Partition field_slices_;
  /// The network's parameters and then the constants.
  Buffer<double> scalars_;
  Buffer<double> previous_scalars_;
  Buffer<double> scalar_gradient_;
  Buffer<kernels::StepRule> slice_rules_;
  Buffer<kernels::StepRule> scalar_rules_;
  Buffer<double> occupancy_;
  Buffer<double> checkpoint_law_;
  Buffer<kernels::IterationState> state_;
  std::function<void()> replay_;
};

/// Iterates until the stopping rule is met.
Outcome landweber(Iterate& iterate, const Options& options);

}  // namespace pdeid
