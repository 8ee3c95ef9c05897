#pragma once

#include <vector>

#include "solve/normal_equations.hpp"
#include "solve/spectrum.hpp"

namespace pdeid {

/// The penalties and bounds on the state and on unknown c, φ, media and initial states. Each field has a
/// spectrum, which is fitted by evidence in a model that treats the modes as independent.
class FieldPriors {
 public:
  FieldPriors(const Iterate& iterate, const Survey& survey, const Options& options);

  /// Fits the initial states' spectra to the start. Under a weaker penalty, the gaps in a first frame would
  /// fill with noise that `learn` then takes for signal. The functional must have been evaluated.
  void learn_from_start(const Survey& survey);
  struct Change {
    /// The largest relative change in the number of an initial state's modes that the data decide.
    double initial = 0;
    bool coefficients = false;
  };
  /// Refits the spectra to the iterate, which must minimise the cost under the last penalties applied.
  Change learn(const Survey& survey);
  /// Says that the minimum under those has been reached closely.
  void minimised() {
    for (Entry& entry : entries_) entry.shrinking = false;
  }
  /// Correlated noise has `inflation` times its variance in smooth fields.
  void apply(const Survey& survey, double variance, double inflation, NormalEquations& equations);

  /// How many modes of all fields the data decide.
  [[nodiscard]] double degrees_of_freedom() const;
  /// For each diffusion, how hard the penalties on initial states drag its logarithm down, in noise
  /// variances.
  [[nodiscard]] Vector drag() const;
  /// The weight of the roughness of each kind, in the form that the options take.
  [[nodiscard]] Penalties weights() const;

  void persist(Archive& archive) {
    for (Entry& entry : entries_) archive(entry);
  }

 private:
  struct Entry {
    Role role = Role::initial;
    /// In the equation's fields, or kNone for the state at the first time.
    int field = kernels::kNone;
    std::vector<int> experiments;
    bool fixed_mean = false;
    bool given = false;
    FieldNorm norm = FieldNorm::automatic;
    /// Whether an observation stands between the field and the data, so that its modes are not independent.
    bool hidden = false;
    /// Whether the total variation has taken over from the spectrum, and its rule then.
    bool varies = false;
    kernels::VariationRule variation;
    /// Whether the field may not yet have given way to a stronger penalty.
    bool shrinking = false;
    Roughness roughness;
    double noise_variance = 1;
    Values information;
    Values penalty;
    double drag = 0;

    void persist(Archive& archive) {
      archive(varies, variation, roughness.amplitude, roughness.knee, roughness.power, noise_variance,
              information, penalty, drag, shrinking);
    }
  };

  [[nodiscard]] const Values& eigenvalues(const Entry& entry) const;
  [[nodiscard]] const Values& live_modes(const Entry& entry) const;
  [[nodiscard]] Values modes(const Entry& entry) const;
  [[nodiscard]] double coupling(const Entry& entry, const Survey& survey, int experiment,
                                double eigenvalue) const;
  void refit(Entry& entry, const Survey& survey, bool shrunk) const;
  void weigh(Entry& entry, const Survey& survey) const;
  [[nodiscard]] double degrees_of_freedom(const Entry& entry) const;
  [[nodiscard]] kernels::VariationRule variation_rule(const Entry& entry, const Values& information) const;
  [[nodiscard]] int slice_of(const Entry& entry) const;
  void add_state_terms(double variance, FieldPenalties& penalties) const;

  const Iterate& iterate_;
  const Options& options_;
  std::vector<Entry> entries_;
};

}  // namespace pdeid
