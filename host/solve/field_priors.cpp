#include "solve/field_priors.hpp"

#include "solve/gauge.hpp"

namespace pdeid {
namespace {

/// Penalties relative to the data's weight: one beyond the first changes nothing more, and under one beyond
/// the second too little of a mode is left to learn from.
constexpr double kStrongestPenalty = 1e4;
constexpr double kStrongestSeenThrough = 100;
/// Of the logarithm of a medium, before the data have been heard.
constexpr double kMediumVariance = 0.1;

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

/// In the order of Role.
constexpr std::array kWeights{&Penalties::potential, &Penalties::source, &Penalties::initial,
                              &Penalties::diffusion_field};
constexpr std::array kNorms{&Norms::potential, &Norms::source, &Norms::initial, &Norms::diffusion_field};

const std::optional<double>& weight_of(const Penalties& penalties, Role role) {
  return penalties.*kWeights[static_cast<int>(role)];
}

/// A change of the medium acts through the state's gradient, whose wavenumber adds to its own.
double carrier(Role role, const TrialSurvey& trial) {
  return role == Role::medium ? trial.wavenumber_squared(1) / 4 : 0;
}

/// The norm's square weighs a mode by (1 + λ) to this power.
double power_of(FieldNorm norm) {
  return norm == FieldNorm::dual ? -1 : (norm == FieldNorm::l2 ? 0 : (norm == FieldNorm::h1 ? 1 : 2));
}

bool is_sobolev(FieldNorm norm) {
  return norm != FieldNorm::automatic && norm != FieldNorm::total_variation;
}

kernels::StepRule box_rule(double stiffness, const Unknown& box) {
  return {.step = is_bounded(box) ? stiffness : 0, .lower = box.lower, .upper = box.upper};
}

}  // namespace

FieldPriors::FieldPriors(const Iterate& iterate, const Survey& survey, const Options& options)
    : iterate_(iterate), options_(options) {
  const Equation& equation = iterate.equation();
  for (int m = 0; m < equation.trial_count(); ++m) {
    if (equation.trials()[m].initial == kernels::kNone) entries_.push_back({.experiments = {m}});
  }
  for (int f = 0; f < std::ssize(equation.fields()); ++f) {
    const CoefficientField& field = equation.fields()[f];
    if (!field.unknown) continue;
    const int first = field.experiments.front();
    entries_.push_back({.role = field.role,
                        .field = f,
                        .experiments = field.experiments,
                        .fixed_mean = first < equation.species() &&
                                      needs_gauge(equation, field.role, first) &&
                                      !is_bounded(*field.unknown)});
  }
  for (Entry& entry : entries_) {
    entry.norm = options.norms.*kNorms[static_cast<int>(entry.role)];
    entry.hidden = std::ranges::any_of(entry.experiments, [&](int m) { return equation.is_observed(m); });
    const auto& weight = weight_of(options.gamma, entry.role);
    if (weight && entry.norm != FieldNorm::total_variation) {
      entry.given = true;
      entry.roughness = {.amplitude = static_cast<double>(equation.grid().nodes()) / *weight,
                         .knee = 1,
                         .power = power_of(entry.norm)};
      continue;
    }
    // Until the data have spoken: features of a tenth of the box, as large as the state or as its rates.
    entry.roughness = {.knee = 300, .power = 1.5 + equation.grid().dimensions() / 2.0};
    double sum = 0;
    for (Index k = 0; k < iterate.op().points(); ++k) {
      sum += live_modes(entry)[k] * entry.roughness.variance(eigenvalues(entry)[k]);
    }
    const double size = entry.role == Role::initial || entry.role == Role::medium
                            ? (entry.role == Role::initial ? 1 : kMediumVariance)
                            : square(survey.speed) / coupling(entry, survey, entry.experiments[0], 0);
    entry.roughness.amplitude = size * static_cast<double>(equation.grid().nodes()) / sum;
    if (!is_sobolev(entry.norm)) continue;
    // A norm of the user's choice starts out with the same variance for such features.
    const Roughness shape{.knee = 1, .power = power_of(entry.norm)};
    const double knee = entry.roughness.knee;
    entry.roughness = {entry.roughness.variance(knee) / shape.variance(knee), shape.knee, shape.power};
  }
}

const Values& FieldPriors::eigenvalues(const Entry& entry) const {
  return entry.field == kernels::kNone ? iterate_.op().space().eigenvalues
                                       : iterate_.op().field_space().eigenvalues;
}

const Values& FieldPriors::live_modes(const Entry& entry) const {
  return entry.field == kernels::kNone ? iterate_.op().space().live_modes
                                       : iterate_.op().field_space().live_modes;
}

/// The mean square of what a mode of the field is multiplied by in the equation.
double FieldPriors::coupling(const Entry& entry, const Survey& survey, int experiment,
                             double eigenvalue) const {
  const TrialSurvey& trial = survey.trials[experiment];
  if (entry.role == Role::medium) {
    const double steepness = trial.steepness.sum() / trial.occupancy.sum();
    return square(iterate_.op().metrics()[experiment].diffusion) * steepness *
               (carrier(entry.role, trial) + eigenvalue / iterate_.op().grid().dimensions()) +
           1e-12;
  }
  if (entry.role != Role::potential) return 1;
  const double shift = iterate_.equation().shift(experiment);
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
      const ModeInformation mode = mode_information(
          iterate_, survey, m, masses, band_centre(band) + carrier(entry.role, survey.trials[m]));
      information[band] += entry.role == Role::initial
                               ? mode.initial
                               : mode.source * coupling(entry, survey, m, band_centre(band));
    }
    const auto& bounds = iterate_.op().level_bounds();
    frame_weight += *std::max_element(masses.begin() + bounds[m], masses.begin() + bounds[m + 1]);
  }
  // Shrinking the initial state biases D, for a smaller D explains the same data by a smaller start.
  // A wider prior keeps most of the smoothing and little of that.
  const double widening =
      entry.role == Role::initial && !entry.given && entry.norm == FieldNorm::automatic ? 8 : 1;
  entry.drag = 0;
  entry.information = entry.penalty = Values(spectrum.size(), 0.0);
  for (std::size_t k = 0; k < spectrum.size(); ++k) {
    // The profile of a free face takes no penalty of its own, but the preconditioner must know its roughness.
    const bool profile = entry.field == kernels::kNone && iterate_.op().space().free_modes[k] > 0;
    if (live_modes(entry)[k] == 0 && !profile) continue;
    entry.information[k] = live_modes(entry)[k] * information[band_of(spectrum[k])];
    const double strongest =
        kStrongestPenalty *
        (entry.role == Role::initial ? std::max(frame_weight, entry.information[k]) : information[0]);
    const double penalty = entry.noise_variance / (widening * entry.roughness.variance(spectrum[k]));
    // Where bounds stand in for a mean of zero, the penalty picks the least mean that they allow.
    const bool on_mean =
        entry.role != Role::initial &&
        (is_sobolev(entry.norm) || is_bounded(*iterate_.equation().fields()[entry.field].unknown));
    if (spectrum[k] > 0 || on_mean) entry.penalty[k] = entry.given ? penalty : std::min(penalty, strongest);
    if (entry.role != Role::initial || spectrum[k] == 0 || profile) continue;
    // The expected slope of the mode's cost: from the noise that it fits, and from the signal that it
    // shrinks.
    const int band = band_of(spectrum[k]);
    const double ratio = entry.information[k] / entry.penalty[k];
    const double fading = std::log((information[band] + 1e-300) / (information[band + 1] + 1e-300)) /
                          std::log(band_centre(band + 1) / band_centre(band));
    entry.drag += std::min(fading, 2.0) * ratio * (1 + ratio / widening) / square(1 + ratio);
  }
  entry.drag *= iterate_.op().grid().share_inside();
  if (entry.hidden) entry.drag = std::min(entry.drag, degrees_of_freedom(entry));
  if (entry.varies) entry.variation = variation_rule(entry, information);
}

/// Without a given weight, a jump around a patch a fifth of the box wide costs as much as the noise would
/// gain by it. The softness is the slope that the noise leaves undecided across such a patch.
kernels::VariationRule FieldPriors::variation_rule(const Entry& entry, const Values& information) const {
  constexpr double kPatch = 0.2;
  const Grid& grid = iterate_.op().grid();
  const int dimensions = grid.dimensions();
  double cell = 1;
  for (int a = 0; a < dimensions; ++a) cell *= grid.line(a).spacing;
  const auto nodes = static_cast<double>(grid.nodes());
  const double side = kPatch * std::pow(nodes * cell, 1.0 / dimensions);
  const double in_patch = nodes * std::pow(kPatch, dimensions);
  const double curvature =
      in_patch *
      information[std::min<std::size_t>(band_of(dimensions * square(2 / side)), information.size() - 1)];
  const auto& given = weight_of(options_.gamma, entry.role);
  return {.weight = given ? *given * entry.noise_variance / (2 * nodes)
                          : std::sqrt(entry.noise_variance * curvature) / (in_patch * 2 * dimensions / side),
          .softness = std::sqrt(entry.noise_variance / curvature) / side};
}

int FieldPriors::slice_of(const Entry& entry) const {
  const Operator& op = iterate_.op();
  return entry.field == kernels::kNone ? op.level_bounds()[entry.experiments[0]]
                                       : op.field_slice(entry.field);
}

void FieldPriors::add_state_terms(double variance, FieldPenalties& penalties) const {
  constexpr double kSoftness = 0.05;
  const Operator& op = iterate_.op();
  const double weight = variance * options_.gamma.state.value_or(1) / static_cast<double>(op.grid().nodes());
  if (options_.norms.state == StateNorm::bochner) penalties.state_weight = weight;
  for (int m = 0; m < iterate_.equation().trial_count(); ++m) {
    const Values& times = op.schedules()[m].times;
    const double density = data_density(iterate_, m, op.metrics()[m].misfit_weight);
    for (int n = 0, last = static_cast<int>(times.size()) - 1; n <= last; ++n) {
      const double span = (times[std::min(n + 1, last)] - times[std::max(n - 1, 0)]) / 2;
      const int slice = op.level_bounds()[m] + n;
      // At the ends the state has a weight of its own, however short the steps are.
      const double reach = n == 0 || n == last ? times.back() / 10 : span;
      penalties.boxes[slice] = box_rule(density * reach, iterate_.equation().state_box(m, n));
      if (options_.norms.state != StateNorm::total_variation) continue;
      penalties.variations[slice] = {.weight = weight * span / 2,
                                     .softness = kSoftness,
                                     .inverse_step = n < last ? 1 / (times[n + 1] - times[n]) : 0};
    }
  }
}

void FieldPriors::apply(const Survey& survey, double variance, double inflation, NormalEquations& equations) {
  const Operator& op = iterate_.op();
  const Index points = op.points();
  const Index size = iterate_.equation().has_unknown_fields() ? (op.slices() - op.levels()) * points : 0;
  FieldPenalties penalties{.fields = Values(size, 0.0),
                           .curvatures = Values(size, HUGE_VAL),
                           .initial_states = std::vector<Values>(survey.trials.size()),
                           .variations = std::vector<kernels::VariationRule>(op.slices()),
                           .boxes = std::vector<kernels::StepRule>(op.slices()),
                           .face_stiffness = face_stiffness(survey, variance)};
  add_state_terms(variance, penalties);
  for (Entry& entry : entries_) {
    entry.noise_variance = variance * (entry.role == Role::initial || entry.given ? 1 : inflation);
    weigh(entry, survey);
    Values penalty = entry.penalty;
    if (entry.varies) {
      std::fill(penalty.begin() + 1, penalty.end(), 0.0);
      penalties.variations[slice_of(entry)] = entry.variation;
    }
    if (entry.field == kernels::kNone) {
      penalties.initial_states[entry.experiments[0]] = penalty;
      continue;
    }
    std::ranges::copy(penalty, &penalties.fields[entry.field * points]);
    double* curvature = &penalties.curvatures[entry.field * points];
    std::ranges::copy(penalty, curvature);
    for (const int m : entry.experiments) {
      const Metric& metric = op.metrics()[m];
      const double weight = metric.equation_weight * op.schedules()[m].times.back();
      const double added = carrier(entry.role, survey.trials[m]);
      const double uniform = coupling(entry, survey, m, 0);
      const double growth = coupling(entry, survey, m, 1) - uniform;
      const Values& spectrum = eigenvalues(entry);
      for (Index k = 0; k < points; ++k) {
        curvature[k] += entry.role == Role::initial
                            ? metric.equation_weight
                            : weight * (uniform + growth * spectrum[k]) /
                                  (metric.diffusion * (spectrum[k] + added) + metric.kappa);
      }
    }
    if (entry.fixed_mean) curvature[0] = HUGE_VAL;
    penalties.boxes[slice_of(entry)] =
        box_rule(entry.information[0], *iterate_.equation().fields()[entry.field].unknown);
  }
  if (std::ranges::all_of(penalties.variations, [](const auto& rule) { return rule.weight.wide == 0; }))
    penalties.variations.clear();
  if (std::ranges::all_of(penalties.boxes, [](const auto& rule) { return rule.step.wide == 0; }))
    penalties.boxes.clear();
  equations.set_field_penalties(penalties);
}

/// An initial state's modes come from A u, which the operator's residuals still hold. They are then free of
/// the slowly decaying modes of its boundary values.
Values FieldPriors::modes(const Entry& entry) const {
  const Operator& op = iterate_.op();
  if (entry.field != kernels::kNone) {
    return iterate_.op().field_space().basis.read_modes(
        iterate_.unknowns().from(op.field_slice(entry.field) * op.points()));
  }
  Values values = op.space().residual_basis.read_modes(
      op.residuals().from(op.level_bounds()[entry.experiments[0]] * op.points()));
  for (Index k = 0; k < op.points(); ++k) values[k] /= std::max(eigenvalues(entry)[k], 1.0);
  return values;
}

/// With `shrunk`, the modes are first restored to what they would be without the penalty.
void FieldPriors::refit(Entry& entry, const Survey& survey, bool shrunk) const {
  if (entry.hidden && shrunk) return;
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
  entry.roughness =
      is_sobolev(entry.norm) ? with_likeliest_amplitude(entry.roughness, bands) : likeliest_roughness(bands);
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
    if (entry.given || entry.varies) continue;
    const Entry before = entry;
    refit(entry, survey, true);
    // A total variation sharpens the smooth field that the first descent has found.
    if (entry.norm == FieldNorm::total_variation) {
      entry.varies = change.coefficients = true;
      continue;
    }
    const double growth = std::log((degrees_of_freedom(entry) + 3) / (degrees_of_freedom(before) + 3));
    if (entry.role == Role::initial) {
      change.initial = std::max(change.initial, std::abs(growth));
    } else if (growth < -kWorthwhile || (growth > kWorthwhile && !entry.shrinking)) {
      // What a shrinking field has yet to lose would pass for signal, and the prior would swing back and
      // forth.
      change.coefficients = true;
      entry.shrinking = growth < 0;
    } else {
      entry = before;
    }
  }
  return change;
}

double FieldPriors::degrees_of_freedom(const Entry& entry) const {
  double sum = 0;
  for (std::size_t k = 0; k < entry.penalty.size(); ++k) {
    if (entry.information[k] > 0) sum += entry.information[k] / (entry.information[k] + entry.penalty[k]);
  }
  sum *= iterate_.op().grid().share_inside();
  if (!entry.hidden) return sum;
  // A sensor sees only a few modes, however many frames it takes.
  double sensors = 0;
  for (const int m : entry.experiments) sensors += static_cast<double>(iterate_.samples[m].data.frame_size());
  return std::min(sum, sensors * std::min(2.0, iterate_.samples[entry.experiments[0]].data.frames() / 4.0));
}

double FieldPriors::degrees_of_freedom() const {
  double sum = 0;
  for (const Entry& entry : entries_) sum += degrees_of_freedom(entry);
  return sum;
}

Vector FieldPriors::drag() const {
  Vector total = Vector::Zero(std::ssize(iterate_.equation().diffusions()));
  for (const Entry& entry : entries_)
    total(iterate_.equation().trials()[entry.experiments[0]].diffusion) += entry.drag;
  return total;
}

/// A fitted spectrum is reported by the weight on the Laplacian that halves the same mode.
Penalties FieldPriors::weights() const {
  Penalties result;
  if (options_.norms.state != StateNorm::none) result.state = options_.gamma.state.value_or(1);
  const auto nodes = static_cast<double>(iterate_.op().grid().nodes());
  for (const Entry& entry : entries_) {
    const Values& spectrum = eigenvalues(entry);
    std::size_t halved = 0;
    const auto distance = [&](std::size_t k) {
      return entry.penalty[k] > 0 ? std::abs(std::log(entry.information[k] / entry.penalty[k])) : 1e300;
    };
    for (std::size_t k = 1; k < spectrum.size(); ++k) halved = distance(k) < distance(halved) ? k : halved;
    const double weight =
        nodes / entry.noise_variance *
        (entry.varies ? 2 * entry.variation.weight.wide
                      : entry.penalty[halved] / std::pow(1 + spectrum[halved], power_of(entry.norm)));
    if (weight > 0) result.*kWeights[static_cast<int>(entry.role)] = weight;
  }
  return result;
}

}  // namespace pdeid
