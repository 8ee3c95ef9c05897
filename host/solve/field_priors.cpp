#include "solve/field_priors.hpp"

#include "solve/gauge.hpp"

namespace pdeid {
namespace {

/// Penalties relative to the data's weight: one beyond the first changes nothing more, and under one beyond
/// the second too little of a mode is left to learn from.
constexpr double kStrongestPenalty = 1e4;
constexpr double kStrongestSeenThrough = 100;

/// What one experiment's data say of a mode of the initial state, and of a steady source in that mode.
struct ModeInformation {
  double initial = 0;
  double source = 0;
};

ModeInformation mode_information(const Iterate& iterate, const Survey& survey, int m, const Values& masses,
                                 double eigenvalue) {
  // Only small parts of a state can grow for long.
  constexpr double kMostGrowth = 3;
  const Values& times = iterate.op().schedules()[m].times;
  const double* mass = &masses[iterate.op().level_bounds()[m]];
  double free = 1;
  double forced = 0;
  double overlap = 0;
  ModeInformation information{.initial = mass[0]};
  for (std::size_t n = 1; n < times.size(); ++n) {
    const double step = times[n] - times[n - 1];
    const double decay = (iterate.diffusion_of(m) * eigenvalue + survey.trials[m].mean_slope[n]) * step;
    const double kept = std::exp(-std::max(decay, -1.0));
    free = std::min(free * kept, kMostGrowth);
    forced = std::min(forced * kept + step * (std::abs(decay) > 1e-6 ? (1 - kept) / decay : 1),
                      kMostGrowth * times[n]);
    information.initial += mass[n] * free * free;
    information.source += mass[n] * forced * forced;
    overlap += mass[n] * free * forced;
  }
  if (iterate.equation().trials()[m].initial == kernels::kNone && information.initial > 0) {
    information.source =
        std::max(information.source - square(overlap) / information.initial, 0.1 * information.source);
  }
  return information;
}

const std::optional<double>& weight_of(const Penalties& penalties, Role role) {
  return role == Role::initial ? penalties.initial
                               : (role == Role::source ? penalties.source : penalties.potential);
}

}  // namespace

FieldPriors::FieldPriors(const Iterate& iterate, const Survey& survey, const Penalties& given)
    : iterate_(iterate), field_space_(iterate.backend(), iterate.op().grid()) {
  const Equation& equation = iterate.equation();
  for (int m = 0; m < equation.trial_count(); ++m) {
    if (equation.trials()[m].initial == kernels::kNone) entries_.push_back({.experiments = {m}});
  }
  for (int f = 0; f < std::ssize(equation.fields()); ++f) {
    const CoefficientField& field = equation.fields()[f];
    if (!field.unknown) continue;
    entries_.push_back({.role = field.role,
                        .field = f,
                        .experiments = field.experiments,
                        .fixed_mean = needs_gauge(equation, field.role) && field.experiments.front() == 0});
  }
  for (Entry& entry : entries_) {
    if (const auto& weight = weight_of(given, entry.role)) {
      // The mean square of the Laplacian, but for the very lowest modes.
      entry.given = true;
      entry.roughness = {
          .amplitude = static_cast<double>(equation.grid().nodes()) / *weight, .knee = 1, .power = 2};
      continue;
    }
    // Until the data have spoken: features of a tenth of the box, as large as the state or as its rates.
    entry.roughness = {.knee = 300, .power = 1.5 + equation.grid().dimensions() / 2.0};
    double sum = 0;
    for (Index k = 0; k < iterate.op().points(); ++k) {
      sum += live_modes(entry)[k] * entry.roughness.variance(eigenvalues(entry)[k]);
    }
    const double size = entry.role == Role::initial
                            ? 1
                            : square(survey.speed) / coupling(entry, survey, entry.experiments[0]);
    entry.roughness.amplitude = size * static_cast<double>(equation.grid().nodes()) / sum;
  }
}

const Values& FieldPriors::eigenvalues(const Entry& entry) const {
  return entry.field == kernels::kNone ? iterate_.op().space().eigenvalues : field_space_.eigenvalues;
}

const Values& FieldPriors::live_modes(const Entry& entry) const {
  return entry.field == kernels::kNone ? iterate_.op().space().live_modes : field_space_.live_modes;
}

/// The mean square of what the field is multiplied by in the equation.
double FieldPriors::coupling(const Entry& entry, const Survey& survey, int experiment) const {
  if (entry.role != Role::potential) return 1;
  const TrialSurvey& trial = survey.trials[experiment];
  const double shift = iterate_.equation().shift();
  return trial.mean_square + shift * (2 * trial.mean + shift) + 1e-6;
}

/// Sets each mode's information and penalty, in units of the cost.
void FieldPriors::weigh(Entry& entry, const Survey& survey) const {
  const Values& spectrum = eigenvalues(entry);
  Values masses;
  for (const kernels::NormLevel& level : fitted_norm(iterate_, survey)) masses.push_back(level.mass.wide);
  Values information(band_of(std::ranges::max(spectrum)) + 2, 0.0);
  double frame_weight = 0;
  for (const int m : entry.experiments) {
    for (int band = 0; band < std::ssize(information); ++band) {
      const ModeInformation mode = mode_information(iterate_, survey, m, masses, band_centre(band));
      information[band] +=
          entry.role == Role::initial ? mode.initial : mode.source * coupling(entry, survey, m);
    }
    const auto& bounds = iterate_.op().level_bounds();
    frame_weight += *std::max_element(masses.begin() + bounds[m], masses.begin() + bounds[m + 1]);
  }
  // Shrinking the initial state biases D, for a smaller D explains the same data by a smaller start.
  // A wider prior keeps most of the smoothing and little of that.
  const double widening = entry.role == Role::initial && !entry.given ? 8 : 1;
  entry.drag = 0;
  entry.information = entry.penalty = Values(spectrum.size(), 0.0);
  for (std::size_t k = 0; k < spectrum.size(); ++k) {
    if (live_modes(entry)[k] == 0) continue;
    entry.information[k] = information[band_of(spectrum[k])];
    const double strongest =
        kStrongestPenalty *
        (entry.role == Role::initial ? std::max(frame_weight, entry.information[k]) : information[0]);
    const double penalty = entry.noise_variance / (widening * entry.roughness.variance(spectrum[k]));
    if (spectrum[k] > 0) entry.penalty[k] = entry.given ? penalty : std::min(penalty, strongest);
    if (entry.role != Role::initial || spectrum[k] == 0) continue;
    // The expected slope of the mode's cost: from the noise that it fits, and from the signal that it
    // shrinks.
    const int band = band_of(spectrum[k]);
    const double ratio = entry.information[k] / entry.penalty[k];
    const double fading = std::log((information[band] + 1e-300) / (information[band + 1] + 1e-300)) /
                          std::log(band_centre(band + 1) / band_centre(band));
    entry.drag += std::min(fading, 2.0) * ratio * (1 + ratio / widening) / square(1 + ratio);
  }
}

void FieldPriors::apply(const Survey& survey, double variance, double inflation, NormalEquations& equations) {
  const Operator& op = iterate_.op();
  const Index points = op.points();
  FieldPenalties penalties{.fields = Values((op.slices() - op.levels()) * points, 0.0),
                           .initial_states = std::vector<Values>(survey.trials.size())};
  Values inverses = penalties.fields;
  for (Entry& entry : entries_) {
    entry.noise_variance = variance * (entry.role == Role::initial || entry.given ? 1 : inflation);
    weigh(entry, survey);
    if (entry.field == kernels::kNone) {
      penalties.initial_states[entry.experiments[0]] = entry.penalty;
      continue;
    }
    Values curvature = entry.penalty;
    for (const int m : entry.experiments) {
      const Metric& metric = op.metrics()[m];
      const double weight =
          metric.equation_weight * op.schedules()[m].times.back() * coupling(entry, survey, m);
      for (Index k = 0; k < points; ++k) {
        curvature[k] += entry.role == Role::initial
                            ? metric.equation_weight
                            : weight / (metric.diffusion * field_space_.eigenvalues[k] + metric.kappa);
      }
    }
    for (Index k = 0; k < points; ++k) {
      penalties.fields[entry.field * points + k] = entry.penalty[k];
      inverses[entry.field * points + k] =
          k == 0 && entry.fixed_mean ? 0 : field_space_.live_modes[k] / curvature[k];
    }
  }
  equations.set_field_penalties(penalties, inverses);
}

/// An initial state's modes come from A u, which the operator's residuals still hold. They are then free of
/// the slowly decaying modes of its boundary values.
Values FieldPriors::modes(const Entry& entry) const {
  const Operator& op = iterate_.op();
  if (entry.field != kernels::kNone) {
    return field_space_.basis.read_modes(iterate_.unknowns().from(op.field_slice(entry.field) * op.points()));
  }
  Values values = op.space().residual_basis.read_modes(
      op.residuals().from(op.level_bounds()[entry.experiments[0]] * op.points()));
  for (Index k = 0; k < op.points(); ++k) values[k] /= std::max(eigenvalues(entry)[k], 1.0);
  return values;
}

/// With `shrunk`, the modes are first restored to what they would be without the penalty.
void FieldPriors::refit(Entry& entry, const Survey& survey, bool shrunk) const {
  const Values values = modes(entry);
  const Values& spectrum = eigenvalues(entry);
  std::vector<Band> bands(band_of(std::ranges::max(spectrum)) + 1);
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (entry.penalty[k] == 0 || entry.penalty[k] > kStrongestSeenThrough * entry.information[k]) continue;
    Band& band = bands[band_of(spectrum[k])];
    ++band.count;
    band.sum_of_squares += square(values[k] * (shrunk ? 1 + entry.penalty[k] / entry.information[k] : 1));
    band.noise = entry.noise_variance / entry.information[k];
  }
  if (std::ranges::count_if(bands, [](const Band& band) { return band.sum_of_squares > 0; }) < 3) return;
  entry.roughness = likeliest_roughness(bands);
  weigh(entry, survey);
}

void FieldPriors::learn_from_start(const Survey& survey) {
  for (Entry& entry : entries_) {
    if (!entry.given && entry.role == Role::initial) refit(entry, survey, false);
  }
}

FieldPriors::Change FieldPriors::learn(const Survey& survey) {
  // What the data say of the law must be measured again after any change for c or φ, so small ones are not
  // made.
  constexpr double kWorthwhile = 0.25;
  Change change;
  for (Entry& entry : entries_) {
    if (entry.given) continue;
    const Entry before = entry;
    refit(entry, survey, true);
    const double size =
        std::abs(std::log((degrees_of_freedom(entry) + 3) / (degrees_of_freedom(before) + 3)));
    if (entry.role == Role::initial) {
      change.initial = std::max(change.initial, size);
    } else if (size > kWorthwhile) {
      change.coefficients = true;
    } else {
      entry = before;
    }
  }
  return change;
}

double FieldPriors::degrees_of_freedom(const Entry& entry) {
  double sum = 0;
  for (std::size_t k = 0; k < entry.penalty.size(); ++k) {
    if (entry.information[k] > 0) sum += entry.information[k] / (entry.information[k] + entry.penalty[k]);
  }
  return sum;
}

double FieldPriors::degrees_of_freedom() const {
  double sum = 0;
  for (const Entry& entry : entries_) sum += degrees_of_freedom(entry);
  return sum;
}

Vector FieldPriors::drag() const {
  Vector total = Vector::Zero(std::ssize(iterate_.diffusion));
  for (const Entry& entry : entries_)
    total(iterate_.equation().trials()[entry.experiments[0]].diffusion) += entry.drag;
  return total;
}

/// A fitted spectrum is reported by the weight on the Laplacian that halves the same mode.
Penalties FieldPriors::weights() const {
  Penalties result;
  for (const Entry& entry : entries_) {
    const Values& spectrum = eigenvalues(entry);
    std::size_t halved = 0;
    const auto distance = [&](std::size_t k) {
      return entry.penalty[k] > 0 ? std::abs(std::log(entry.information[k] / entry.penalty[k])) : 1e300;
    };
    for (std::size_t k = 1; k < spectrum.size(); ++k) halved = distance(k) < distance(halved) ? k : halved;
    const double weight = entry.penalty[halved] / entry.noise_variance / square(1 + spectrum[halved]) *
                          static_cast<double>(iterate_.op().grid().nodes());
    if (weight > 0)
      (entry.role == Role::initial ? result.initial
                                   : (entry.role == Role::source ? result.source : result.potential)) =
          weight;
  }
  return result;
}

}  // namespace pdeid
