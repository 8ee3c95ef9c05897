#pragma once

#include <functional>
#include <optional>

#include "solve/field_priors.hpp"
#include "solve/outcome.hpp"

namespace pdeid {

/// How far to minimise: into the right valley, near its floor, or to the minimum under the full weight β.
enum class Goal { valley, near, minimum };

/// Minimises the Tikhonov functional under given penalties. The linear systems keep a weight on the equation
/// that conjugate gradients can bear, and the method of multipliers makes up the rest of β.
class GaussNewton {
  /// First, since the members below are made from it.
  Survey survey_;

 public:
  /// Steps are counted and logged in `summary`, whose settings hold their limit.
  GaussNewton(Iterate& iterate, const Options& options, Summary& summary);

  /// Hands the members below to the functional, and evaluates it. Call it after changing any of them.
  void configure();
  LawPrior law_prior;
  FieldPriors field_priors;
  /// The noise's variance in units of the cost, and how much its correlation adds for smooth patterns.
  double variance = 1;
  double inflation = 1;
  /// On the default tolerance.
  double tightening = 1;

  /// Prepares a descent from afar. The way into the valley is under a light equation, where the state keeps
  /// to the data and the cost has few false minima.
  void prepare(Goal goal);
  /// Takes steps until the goal is met, or goes on with those that an archive interrupted. Returns false if
  /// the fit has to end instead.
  bool settle(Goal goal);
  /// Called before each step on the way to the minimum.
  std::function<void()> approaching = [] {};
  /// Called after each step from which the fit could go on.
  std::function<void()> stepped = [] {};
  /// At such a step.
  void persist(Archive& archive);
  /// Why the fit has to end, if it does.
  std::optional<StopReason> stop;

  /// The noise that the state absorbs makes the cost concave in D, and where the data leave D these variances
  /// the multipliers could not mend that. This then raises the equation's weight, and returns true.
  bool firm_up(const Vector& variances);

  /// Lets `change` replace the iterate's operator, for boundary layers of the width that it is given.
  void rediscretise(const std::function<void(double)>& change);
  /// Starts again from the first prior, after the law or its basis has been changed.
  void forget_law();
  void rebase(const std::vector<HiddenLayer>& hidden);
  /// Changes whenever one of these three makes what was measured of the cost obsolete.
  [[nodiscard]] int revision() const { return revision_; }

  [[nodiscard]] NormalEquations& equations() { return *equations_; }
  [[nodiscard]] const Survey& surveyed() const { return survey_; }
  /// About the largest value of f over the state's range.
  [[nodiscard]] double law_size() const;
  [[nodiscard]] double beta() const;
  [[nodiscard]] double first_diffusion(std::size_t index) const { return first_diffusion_[index]; }
  /// What the barriers against their collapse add to the diffusions' variances.
  [[nodiscard]] Vector barrier_variances(const Vector& variances) const;

 private:
  [[nodiscard]] bool single_precision() const {
    return iterate_.backend().width() == kernels::Width::float32;
  }
  [[nodiscard]] double stiffening() const;
  [[nodiscard]] double sufficient_gain(Goal goal) const;
  void resist_collapse();
  void follow_iterate();
  void regain_floor();
  double search_line(double predicted);
  void step(Goal goal);

  Iterate& iterate_;
  const Options& options_;
  Summary& summary_;
  std::optional<NormalEquations> equations_;
  int revision_ = 0;
  /// On the weight of the equation in the linear systems.
  double weight_factor_ = 1;
  double cost_ = 0;
  double last_share_ = 1;
  int enforcements_ = 0;
  /// The state of `settle`. The multipliers are `enforced` if they were updated before the last step.
  struct Course {
    int steps = 0;
    bool enforced = false;
    bool arrived = false;

    void persist(Archive& archive) { archive(steps, enforced, arrived); }
  };
  std::optional<Course> course_;
  /// The diffusions where the descent began, and where the equation was first tightened.
  Values first_diffusion_;
  Values slack_diffusion_;
};

}  // namespace pdeid
