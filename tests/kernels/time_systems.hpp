#pragma once

#include "tests/kernels/support.hpp"

namespace pdeid::test {

/// Random tridiagonal systems in time, one for each mode: assembled from the quadratic form that TimeSolve
/// documents, and interleaved as cuSPARSE wants them.
class TimeSystems {
 public:
  static constexpr int kModes = 296;
  static constexpr int kLevels = 37;

  TimeSystems() {
    for (int n = 0; n < kLevels; ++n) {
      const double step = n > 0 ? random_(0.01, 0.05) : 0;
      levels_.push_back({.step = step, .inverse_step = n > 0 ? 1 / step : 0});
      norm_.push_back({.rate = random_(-3, 3), .mass = random_(0, 1), .rate_variance = random_(0, 2)});
    }
    for (int mode = 0; mode < kModes; ++mode) assemble(mode);
  }

  struct Solution {
    Values values;
    double energy = 0;
  };

  [[nodiscard]] Solution sweep(kernels::Backend& backend) const {
    const kernels::Partition whole(backend, {.extent = {kModes, 1, 1}}, {0, kLevels}, kLevels);
    const kernels::Buffer levels(backend, levels_);
    const kernels::Buffer runs(backend, std::vector{run_});
    const kernels::Buffer norm(backend, norm_);
    const kernels::Buffer<double> energy(backend, 1);
    const kernels::Reals values(backend, right);
    const kernels::Reals scratch(backend, values.size());
    const kernels::Reals eigenvalues(backend, eigenvalues_);
    const kernels::Reals initial_weights(backend, initial_weights_);
    const kernels::Reals stiffness(backend, stiffness_);
    backend.run(kernels::TimeSolve{.timeline = {whole, levels.data(), runs.data()},
                                   .norm = norm.data(),
                                   .eigenvalues = eigenvalues,
                                   .initial_weights = initial_weights,
                                   .face_stiffness = stiffness,
                                   .values = values,
                                   .scratch = scratch,
                                   .sums = energy.data()});
    return {values.read(), energy.read()[0]};
  }

  Values lower = Values(Index{kModes} * kLevels);
  Values diagonal = lower;
  Values upper = lower;
  Values right = Random().values(Index{kModes} * kLevels);

 private:
  void assemble(int mode) {
    const double decay = run_.metric_diffusion.wide * eigenvalues_[mode];
    diagonal[mode] = initial_weights_[mode];
    for (int n = 0; n < kLevels; ++n) diagonal[n * kModes + mode] += norm_[n].mass.wide;
    for (int n = 1; n < kLevels; ++n) {
      const double step = levels_[n].step.wide;
      const double weight = run_.equation_weight.wide * step / (decay + run_.kappa.wide);
      const double old_factor = -1 / step + (decay + norm_[n - 1].rate.wide) / 2;
      const double new_factor = 1 / step + (decay + norm_[n].rate.wide) / 2;
      const double spring = stiffness_[mode] / step;
      const int at = n * kModes + mode;
      diagonal[at - kModes] +=
          weight * (old_factor * old_factor + norm_[n - 1].rate_variance.wide / 2) + spring;
      diagonal[at] += weight * (new_factor * new_factor + norm_[n].rate_variance.wide / 2) + spring;
      lower[at] = upper[at - kModes] = weight * old_factor * new_factor - spring;
    }
  }

  Random random_;
  kernels::Run run_{.end_level = kLevels, .metric_diffusion = 0.3, .kappa = 2.0, .equation_weight = 1.7};
  std::vector<kernels::Level> levels_;
  std::vector<kernels::NormLevel> norm_;
  Values eigenvalues_ = random_.values(kModes, 0, 500);
  Values initial_weights_ = random_.values(kModes, 0, 2);
  Values stiffness_ = random_.values(kModes, 0, 0.1);
};

}  // namespace pdeid::test
