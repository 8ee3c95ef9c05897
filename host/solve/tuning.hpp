#pragma once

// Rules for the norms, which both solvers use.

#include <vector>

#include "solve/survey.hpp"

namespace pdeid {

/// κ follows the reaction's rate. The equation's weight is the data's density times β, but at most what keeps
/// the linear systems well conditioned.
std::vector<Metric> metrics_for(const Iterate& iterate, const Survey& survey,
                                const std::optional<double>& kappa, const std::optional<double>& beta);

/// Whether the operator's B is still near the one that the iterate calls for.
bool metrics_hold(const Iterate& iterate, const Survey& survey, const std::optional<double>& kappa);

inline bool far_apart(double a, double b, double factor) {
  return a > factor * b || b > factor * a;
}

/// How much harder than a value an observation can pull on its nodes, as a difference does. At least one.
double sharpness(const Trial& trial);
/// The data's weight for each node and unit of time, which β is relative to. It is the mean over a
/// system's species, whose equations act on each other and so weigh alike.
double data_density(const Iterate& iterate, int experiment, double misfit_weight);

/// The first experiment's equation weight over that density: β as the options give it.
double relative_equation_weight(const Iterate& iterate);

/// The norm that matches the cost's curvature in the state, but for the variation in space of its terms.
std::vector<kernels::NormLevel> fitted_norm(const Iterate& iterate, const Survey& survey);

/// For each unknown diffusion, about how many samples' noise the state can absorb by leaving the equation.
/// A smaller D lets it absorb more, so this bounds how hard noise drags log D down, in noise variances.
Vector absorbed_noise(const Iterate& iterate);

/// How far an unknown boundary value reaches into the box.
double layer_width(const std::vector<Metric>& metrics);

/// The weight that smooths unknown boundary values in time.
double face_stiffness(const Survey& survey, double variance);

/// An estimate of the equation's curvature in the law's coefficients, with the state held fixed.
Matrix law_curvature(const Iterate& iterate, const Survey& survey);
/// The same in each diffusion and each entry of α.
Vector constant_curvatures(const Iterate& iterate, const Survey& survey);

}  // namespace pdeid
