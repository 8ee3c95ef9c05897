#include "solve/setup.hpp"

#include "model/validate.hpp"
#include "model/validate_system.hpp"
#include "solve/a_priori.hpp"
#include "solve/counts.hpp"
#include "solve/first_guess.hpp"
#include "solve/late_start.hpp"
#include "solve/relations.hpp"
#include "solve/resources.hpp"
#include "solve/screen.hpp"
#include "solve/starts.hpp"
#include "solve/time_steps.hpp"

namespace pdeid {
namespace {

/// Float32 rounds the state by 1e-7 of its range, and differences magnify that: by the number of steps in
/// time, and by the number of nodes along an axis in the norm of W. The result must stay well below the
/// noise.
Precision precision_for(const Problem& problem, const Options& options, const std::vector<Samples>& samples) {
  if (options.method == Method::landweber) return Precision::float32;
  double magnification = 100;
  for (const Samples& one : samples) magnification = std::max<double>(magnification, one.data.frames());
  for (const Axis& axis : problem.axes) {
    magnification =
        std::max(magnification, static_cast<double>(refined_size(axis, options.discretisation.refine)));
  }
  for (std::size_t s = 0; s < problem.species_count(); ++s) {
    Interval span = kEmptySpan;
    double noise = 0;
    for (std::size_t m = s; m < samples.size(); m += problem.species_count()) {
      include(span, samples[m].span());
      noise = std::max(noise, samples[m].noise);
    }
    if (noise <= 3e-6 * magnification * (span.upper - span.lower)) return Precision::float64;
  }
  return Precision::float32;
}

/// The range of a species is that of its smoothed data, which outliers do not stretch.
Scaling scaling_for(const Problem& problem, std::size_t species, const std::vector<Movie>& starts,
                    const std::vector<Samples>& samples) {
  Interval span = kEmptySpan;
  for (std::size_t m = species; m < starts.size(); m += problem.species_count())
    include(span, span_of(starts[m].values));
  for (std::size_t m = species; m < starts.size(); m += problem.species_count()) {
    // A start that the observation has added little to does not show how far the state moves.
    const Interval seen = samples[m].span();
    if (has_listed_data(problem.experiments[m]))
      span.upper = std::max(span.upper, span.lower + (seen.upper - seen.lower) / 4);
    if (!problem.model.species.empty()) span.upper = std::max(span.upper, span.lower + samples[m].noise);
  }
  return {.duration = longest_duration(problem), .offset = span.lower, .range = span.upper - span.lower};
}

/// A species that starts flat and is not observed takes its range from its bounds, its size or the others.
std::vector<Scaling> scalings_for(const Problem& problem, const std::vector<Movie>& starts,
                                  const std::vector<Samples>& samples) {
  std::vector<Scaling> scalings;
  for (std::size_t s = 0; s < problem.species_count(); ++s)
    scalings.push_back(scaling_for(problem, s, starts, samples));
  const double widest = std::ranges::max(scalings, {}, &Scaling::range).range;
  if (!(widest > 0))
    throw InputError("the data are constant but for a few outliers, so they determine no law");
  for (std::size_t s = 0; s < scalings.size(); ++s) {
    Scaling& scaling = scalings[s];
    if (scalings.size() == 1 || scaling.range > 1e-9 * std::abs(scaling.offset)) continue;
    validate_flat_start(problem, s);
    const Unknown bounds = state_bounds_of(problem, s);
    scaling.range =
        std::min(bounds.upper - bounds.lower, scaling.offset != 0 ? std::abs(scaling.offset) : widest);
  }
  return scalings;
}

/// A known law of more than two inputs reaches the grid through the network, which must then follow it
/// closely.
int default_width(const Equation& equation) {
  if (!equation.has_joint_law()) return 32;
  return equation.input_count() > 2 && has_rigid_law(equation.problem().model) ? 192 : 96;
}

std::optional<Problem> validate_and_pad(const Problem& problem, const Options& options) {
  validate_fit(problem, options);
  return with_first_frames(problem, options.discretisation.stream);
}

}  // namespace

Setup::Setup(const Problem& given, Options options)
    : padded_(validate_and_pad(given, options)),
      problem_(padded_ ? *padded_ : given),
      options_(std::move(options)) {
  const Problem& problem = problem_;
  const auto reserve = [&](Precision automatic) {
    Discretisation chosen = options_.discretisation;
    const Clock::time_point opened = Clock::now();
    backend_ = open_backend(chosen, automatic);
    began_ += Clock::now() - opened;
    const Footprint needed = footprint(problem, options_, backend_->real_bytes());
    require_memory(*backend_, chosen.device, needed);
    bytes_needed_ = needed.device + needed.host;
    return chosen;
  };
  // Refuse what cannot fit in any precision before looking at the data.
  Discretisation chosen = reserve(Precision::float32);
  for (std::size_t m = 0; m < problem.experiments.size(); ++m)
    samples_.push_back(merge_replicates(problem, m, chosen.stream));
  screen(problem, samples_);
  if (precision_for(problem, options_, samples_) == Precision::float64) chosen = reserve(Precision::float64);
  options_.discretisation = chosen;
}

double Setup::seconds() const {
  return std::chrono::duration<double>(Clock::now() - began_).count();
}

std::vector<Movie> Setup::pose_equation() {
  const bool robust =
      options_.noise_model == NoiseModel::automatic || options_.noise_model == NoiseModel::robust;
  std::vector<Movie> starts = make_starts(problem_, options_.discretisation, robust, samples_);
  Grid grid(problem_, options_.discretisation);
  const std::vector<Scaling> scalings = scalings_for(problem_, starts, samples_);
  equation_.emplace(problem_, std::move(grid), scalings.front(), options_.method != Method::tikhonov,
                    std::vector(scalings.begin() + 1, scalings.end()));
  return starts;
}

Iterate& Setup::start() {
  const bool tikhonov = options_.method == Method::tikhonov;
  std::vector<Movie> starts = pose_equation();
  std::vector<Schedule> schedules;
  for (std::size_t m = 0; m < samples_.size(); ++m) {
    const Scaling& scaling = equation_->scaling(static_cast<int>(m));
    samples_[m].scale(scaling);
    scale_values(starts[m], scaling);
    schedules.push_back(first_schedule(equation_->trials()[m].times, options_.discretisation));
  }
  // Landweber keeps a law positive at every step, which one that is constant across a relation cannot be.
  if (tikhonov || !problem_.model.positive)
    equation_->set_blind_directions(linear_relations(*equation_, starts, samples_));
  // One step size serves all experiments in Landweber, so the others would stall beside a much heavier one.
  balance_noise(samples_, tikhonov ? kWidestNoiseRatio : 5);
  settle_rules(options_, equation_->has_joint_law(), std::sqrt(reference_variance(samples_)));
  iterate_.emplace(*backend_, *equation_, std::move(samples_), starts, std::move(schedules),
                   options_.network.empty() ? std::vector<HiddenLayer>{{.width = default_width(*equation_)}}
                                            : options_.network);
  starts.clear();
  weigh_counts(*iterate_);
  guess_law_and_diffusion(*iterate_, options_);
  return *iterate_;
}

}  // namespace pdeid
