#include "solve/starts.hpp"

#include <utility>

#include "model/require.hpp"
#include "solve/smoothing.hpp"
#include "solve/spikes.hpp"
#include "solve/unseen_start.hpp"

namespace pdeid {
namespace {

/// The data's change from `base`, spread back over the nodes that the observation averages. Nodes that it
/// misses, or whose differences it takes, are NaN.
Samples spread_back(const Samples& samples, const Observer& observer, const Vector& base, const Grid& grid) {
  std::vector<std::size_t> shape = grid.frame_shape();
  shape.insert(shape.begin(), samples.data.frames());
  Samples spread{.data = make_movie(std::move(shape)), .noise = samples.noise};
  const Vector sums = observer(Vector::Ones(base.size()));
  const Vector of_base = observer(base);
  for (int n = 0; n < samples.data.frames(); ++n) {
    Vector changes = Vector::Zero(sums.size());
    Vector used = changes;
    for (Index row = 0, i = n * sums.size(); row < sums.size(); ++row, ++i) {
      if (std::isnan(samples.data.values[i]) || std::abs(sums(row)) < 0.3) continue;
      changes(row) = (samples.data.values[i] - of_base(row)) / square(sums(row));
      used(row) = 1 / sums(row);
    }
    changes = observer.transposed(changes);
    used = observer.transposed(used);
    const double enough = 0.25 * used.maxCoeff();
    for (Index i = 0; i < base.size(); ++i) {
      spread.data.values[n * base.size() + i] = used(i) > enough ? changes(i) / used(i) : kMissing;
    }
  }
  return spread;
}

/// The trial's initial state if that is known, or else nothing.
std::optional<Vector> known_initial(const Equation& raw, int m) {
  const int field = raw.trials()[m].initial;
  if (field == kernels::kNone || raw.fields()[field].unknown) return {};
  return to_vector(raw.grid().sample(raw.fields()[field].values));
}

/// The initial state, or zero, at every time.
Movie still_start(const Equation& raw, int m) {
  std::vector<std::size_t> shape = raw.grid().frame_shape();
  shape.insert(shape.begin(), raw.trials()[m].times.size());
  Movie start = make_movie(std::move(shape));
  if (const auto base = known_initial(raw, m)) start.values = to_values(base->replicate(start.frames(), 1));
  return start;
}

/// The starts of an experiment's sums become those of their species. What a sum has beyond the starts of its
/// summands is shared out among those that have no data to themselves.
void share_out_sums(const Equation& raw, int first, std::span<Movie> starts) {
  const auto entries = std::span(raw.problem().experiments).subspan(first, starts.size());
  const Index species = std::ssize(starts);
  if (std::ranges::all_of(entries, [](const Experiment& entry) { return entry.sum.empty(); })) return;
  std::vector<Movie> sums(species);
  Matrix weights = Matrix::Zero(species, species);
  Vector open = Vector::Zero(species);
  for (int s = 0; s < species; ++s) {
    open(s) = entries[s].data.empty() || !entries[s].sum.empty() ? 1 : 0;
    if (entries[s].sum.empty()) continue;
    weights.row(s) = to_vector(raw.trials()[first + s].seen);
    sums[s] = std::exchange(starts[s], still_start(raw, first + s));
  }
  const Matrix shares = least_squares(weights * open.asDiagonal(), Matrix::Identity(species, species), 1e-6);
  Vector state(species);
  Vector seen = Vector::Zero(species);
  for (Index i = 0; i < starts[0].size(); ++i) {
    for (Index s = 0; s < species; ++s) {
      state(s) = starts[s].values[i];
      if (!entries[s].sum.empty()) seen(s) = sums[s].values[i];
    }
    state += shares * (seen - weights * state);
    for (Index s = 0; s < species; ++s) starts[s].values[i] = state(s);
  }
}

/// Where the data do not show the whole state, what they do show changes a base: the initial state if that is
/// known, or else zero.
Movie start_from_base(const Equation& raw, int m, const Samples& samples) {
  const Problem& problem = raw.problem();
  const Trial& trial = raw.trials()[m];
  const Grid& grid = raw.grid();
  bool known = true;
  Vector base = Vector::Zero(grid.frame_size());
  for (int s = 0; s < raw.species(); ++s) {
    const std::optional<Vector> initial = known_initial(raw, raw.first_in_group(m) + s);
    if (initial) base += trial.seen[s] * *initial;
    known = known && (initial || trial.seen[s] == 0);
  }
  Samples changes =
      spread_back(samples, trial.observer ? *trial.observer : make_observer(problem.axes, {}), base, grid);
  for (int n = 0; n < changes.data.frames(); ++n) {
    Values faces(grid.points(), kMissing);
    if (problem.experiments[m].sum.empty()) raw.impose_boundary_values(m, trial.times[n], faces);
    faces = grid.sample(faces);
    for (Index i = 0; i < base.size(); ++i) {
      double& change = changes.data.values[n * base.size() + i];
      if (!std::isnan(faces[i])) change = faces[i] - base(i);
      if (known && n == 0) change = 0;
    }
  }
  changes.sum_weights();
  require(changes.count > 0,
          "{} observes only differences of the state, and neither its initial state nor a "
          "boundary value "
          "is given, so nothing says how large the state is",
          entry_name(problem, m));
  // Gaps in space come first: between two sensors, the nearest data are theirs and not the initial state's.
  for (int axis = 1; axis < changes.data.axes(); ++axis) fill_along(changes.data, axis, {}, true);
  changes.sum_weights();
  Movie start = smooth_and_fill(changes, problem.experiments[m].times, problem.axes);
  for (Index i = 0; i < start.size(); ++i) start.values[i] += base(i % base.size());
  return start;
}

}  // namespace

bool has_listed_data(const Experiment& experiment) {
  return experiment.observation && !std::holds_alternative<Blur>(*experiment.observation) &&
         !std::holds_alternative<Subdomain>(*experiment.observation);
}

std::vector<Movie> make_starts(const Problem& problem, const Discretisation& discretisation, bool robust,
                               std::vector<Samples>& samples) {
  std::optional<Equation> raw;
  std::vector<Movie> starts;
  for (int m = 0; m < std::ssize(samples); ++m) {
    const Experiment& experiment = problem.experiments[m];
    const bool seen = !experiment.data.empty();
    if (robust && seen && !experiment.count_unit && !has_listed_data(experiment))
      discount_spikes(samples[m], experiment.times);
    const bool direct = seen && !experiment.observation && experiment.sum.empty();
    if (direct && (is_unknown(initial_of(problem, m).term) || samples[m].frame_weights.front() > 0)) {
      starts.push_back(smooth_and_fill(samples[m], experiment.times, problem.axes));
      continue;
    }
    if (!raw) raw.emplace(problem, Grid(problem, discretisation), Scaling{}, false);
    if (seen) samples[m].scale({.range = raw->trials()[m].data_unit});
    starts.push_back(seen ? start_from_base(*raw, m, samples[m]) : still_start(*raw, m));
  }
  for (int first = 0; raw && first < std::ssize(starts); first += raw->species()) {
    const std::span<Movie> group = std::span(starts).subspan(first, raw->species());
    follow_known_law(*raw, first, group);
    share_out_sums(*raw, first, group);
  }
  return starts;
}

}  // namespace pdeid
