#include "solve/iterate.hpp"

#include "model/require.hpp"

#include <numeric>
#include <utility>

#include "model/view.hpp"

namespace pdeid {

Iterate::Iterate(Backend& backend, const Equation& equation, std::vector<Samples> data,
                 const std::vector<Movie>& starts, std::vector<Schedule> schedules,
                 std::vector<HiddenLayer> hidden)
    : samples(std::move(data)), backend_(&backend), equation_(&equation), hidden_(std::move(hidden)) {
  constants = equation.first_constants();

  const auto start = [&](int m, Index frame) {
    return equation.grid().interpolate(starts[m].frame(static_cast<int>(frame)));
  };
  lay_out(std::move(schedules), 0.1);
  for (int m = 0; m < equation.trial_count(); ++m) {
    const Values& times = equation.trials()[m].times;
    std::vector<int> slices;
    for (Index frame = 0; frame < std::ssize(times); ++frame) {
      Values slice = start(m, frame);
      equation.impose_boundary_values(m, times[frame], slice);
      slices.push_back(op_->level_bounds()[m] + op_->schedules()[m].frame_levels[frame]);
      op_->write_slice(unknowns_, slices.back(), slice);
    }
    interpolate_levels(m, unknowns_, slices, times);
  }
  for (int f = 0; f < std::ssize(equation.fields()); ++f) {
    const CoefficientField& field = equation.fields()[f];
    if (!field.unknown) {
      op_->write_slice(unknowns_, op_->field_slice(f), field.values);
    } else if (field.role == Role::initial) {
      op_->write_slice(unknowns_, op_->field_slice(f), start(field.experiments.front(), 0));
    }
  }
  basis_ = {equation, hidden_, first_ranges(), backend.width()};
  law = Vector::Zero(basis_.size());
}

/// The scaling has put the start of each species between zero and one.
Ranges Iterate::first_ranges() const {
  Ranges ranges = equation_->gradient_inputs() > 0 ? input_ranges() : Ranges(equation_->species());
  std::fill_n(ranges.begin(), equation_->species(), Interval{0, 1});
  return ranges;
}

Ranges Iterate::input_ranges() const {
  // A joint law needs some room along each input, however still that keeps.
  constexpr double kNarrowest = 0.1;
  std::vector<Field> vectors{unknowns_};
  if (equation_->has_joint_law())
    std::ranges::copy(op_->gradient_inputs(unknowns_), std::back_inserter(vectors));
  const Index points = op_->points();
  Ranges ranges(equation_->input_count(), kEmptySpan);
  for (int plane = kernels::kNone; plane + 1 < std::ssize(vectors); ++plane) {
    backend_->run(
        kernels::Extremes{.domain = op_->run_domain(), .values = vectors[plane + 1], .out = op_->scratch()});
    const Values extremes = op_->scratch().read(0, 2 * points * equation_->trial_count());
    for (int slice = 0; slice < 2 * equation_->trial_count(); ++slice) {
      Interval& range = ranges[equation_->index_of({slice / 2 % equation_->species(), plane})];
      op_->grid().for_each_node([&](const Node& /*node*/, Index offset) {
        if (op_->grid().is_inside(offset)) include(range, extremes[slice * points + offset]);
      });
    }
  }
  for (Interval& range : ranges) {
    const double lack =
        equation_->has_joint_law() ? std::max(kNarrowest - (range.upper - range.lower), 0.0) : 0;
    range = {range.lower - lack / 2, range.upper + lack / 2};
  }
  return ranges;
}

Point Iterate::point(const LawTable& table, const double* stored_constants, Field diffusion_term) const {
  return {.unknowns = unknowns_,
          .diffusion = stored_constants,
          .knots = table.layout().knots[0],
          .table = table.table(),
          .diffusion_term = diffusion_term,
          .joint = table.layout()};
}

void Iterate::lay_out(std::vector<Schedule> schedules, double layer_width) {
  op_.reset();
  layer_width_ = layer_width;
  op_ = std::make_unique<Operator>(*backend_, *equation_, std::move(schedules), layer_width);
  unknowns_ = op_->make_vector();
  for (int m = 0; m < equation_->trial_count(); ++m) {
    for (int frame = 0; frame < samples[m].data.frames(); ++frame)
      op_->set_data(m, frame, samples[m].data.frame(frame));
  }
  upload_weights(samples, *op_);
}

void Iterate::interpolate_levels(int experiment, const Reals& source, const std::vector<int>& slices,
                                 const Values& times) const {
  const Schedule& schedule = op_->schedules()[experiment];
  const Index points = op_->points();
  const kernels::Partition one_slice(*backend_, op_->grid().shape(), {0, 1});
  for (int n = 0; n < schedule.levels(); ++n) {
    const auto [before, share] = bracket(times, schedule.times[n]);
    const int level = op_->level_bounds()[experiment] + n;
    backend_->run(kernels::Combine{.domain = one_slice,
                                   .a = 1 - share,
                                   .x = source.from(slices[before] * points),
                                   .b = share,
                                   .y = source.from(slices[before + 1] * points),
                                   .out = unknowns_.from(level * points)});
    // Values that do not change in time come through the interpolation.
    if (!equation_->boundary_depends_on_time()) continue;
    Values slice = op_->read_slice(unknowns_, level);
    equation_->impose_boundary_values(experiment, schedule.times[n], slice);
    op_->write_slice(unknowns_, level, slice);
  }
}

void Iterate::reschedule(std::vector<Schedule> schedules, double layer_width) {
  const Reals old = unknowns_;
  const std::vector<int> old_bounds = op_->level_bounds();
  const std::vector<Schedule> old_schedules = op_->schedules();
  lay_out(std::move(schedules), layer_width);
  for (int m = 0; m < equation_->trial_count(); ++m) {
    std::vector<int> slices(old_schedules[m].levels());
    std::iota(slices.begin(), slices.end(), old_bounds[m]);
    interpolate_levels(m, old, slices, old_schedules[m].times);
  }
  const Index points = op_->points();
  if (equation_->fields().empty()) return;
  backend_->copy(unknowns_.from(op_->levels() * points).data, old.from(old_bounds.back() * points).data,
                 equation_->fields().size() * points * backend_->real_bytes());
}

void Iterate::rebase(std::vector<HiddenLayer> hidden, const Ranges& ranges, const std::optional<Turn>& turn) {
  hidden_ = std::move(hidden);
  PlaneCounts counts = basis_.plane_for(constants);
  if (turn) counts = turn->species == 0 ? PlaneCounts{168, 12} : PlaneCounts{12, 168};
  LawBasis moved(*equation_, hidden_, ranges, backend_->width(), counts, turn ? turn : basis_.turn());
  law = moved.continued(basis_, basis_.lines_of(law)).reshaped();
  basis_ = std::move(moved);
}

void Iterate::persist(Archive& archive) {
  Ranges needed = basis_.needed();
  PlaneCounts counts = basis_.plane_counts();
  Turn turn = basis_.turn().value_or(Turn{.species = kernels::kNone});
  archive(hidden_, needed, counts[0], counts[1], turn.species, turn.at, law, layer_width_, applications);
  require(std::ssize(needed) == equation_->input_count() && std::ranges::min(counts) >= 8 &&
              std::ranges::max(counts) <= 256 && turn.species < equation_->species() &&
              std::isfinite(turn.at),
          "the checkpoint's law is damaged");
  if (archive.loads())
    basis_ = {*equation_,        hidden_, needed,
              backend_->width(), counts,  turn.species < 0 ? std::nullopt : std::optional(turn)};
  require(law.size() == basis_.size(), "the checkpoint's law has {} coefficients where the fit needs {}",
          law.size(), basis_.size());
  for (Samples& one : samples) {
    archive(one.weights, one.noise, one.given_noise, one.least_noise);
    if (!archive.loads()) continue;
    require(one.weights.empty() || std::ssize(one.weights) == one.data.size(),
            "the checkpoint's weights are damaged");
    if (one.exposures) one.given_weights = one.weights;
    one.sum_weights();
  }
}

void Iterate::load(std::vector<Schedule> schedules, const Checkpoint::Numbers& fields) {
  unknowns_ = {};
  lay_out(std::move(schedules), layer_width_);
  upload(*backend_, fields, unknowns_);
}

Iterate::Snapshot Iterate::snapshot() const {
  return {download(*backend_, unknowns_), op_->schedules(), basis_, law, constants};
}

void Iterate::restore(const Snapshot& snapshot, double layer_width) {
  layer_width_ = layer_width;
  load(snapshot.schedules, snapshot.unknowns);
  basis_ = snapshot.basis;
  law = snapshot.law;
  constants = snapshot.constants;
}

void Iterate::read_states(const Reals& vector, int experiment, Index first, std::span<double> values) const {
  const Grid& grid = op_->grid();
  const std::vector<int>& levels = op_->schedules()[experiment].frame_levels;
  Values slice(grid.slice_is_frame() ? 0 : grid.points());
  for (Index n = 0; n < std::ssize(values) / grid.frame_size(); ++n) {
    const std::span<double> frame = values.subspan(n * grid.frame_size(), grid.frame_size());
    vector.read_into(grid.slice_is_frame() ? frame : slice,
                     (op_->level_bounds()[experiment] + levels[first + n]) * grid.points());
    if (!grid.slice_is_frame()) grid.sample(slice, frame);
  }
}

void Iterate::read_frames(const Reals& vector, int experiment, Index first, std::span<double> values) const {
  if (!equation_->is_observed(experiment)) return read_states(vector, experiment, first, values);
  const Trial& trial = equation_->trials()[experiment];
  const Observer& observer = *trial.observer;
  const Index size = samples[experiment].data.frame_size();
  Values state(op_->grid().frame_size());
  for (Index n = 0; n < std::ssize(values) / size; ++n) {
    Vector sum = Vector::Constant(std::ssize(state), trial.seen_shift);
    for (int s = 0; s < equation_->species(); ++s) {
      if (trial.seen[s] == 0) continue;
      read_states(vector, equation_->first_in_group(experiment) + s, first + n, state);
      sum += trial.seen[s] * to_vector(state);
    }
    const Vector seen = observer(sum).array() - equation_->shift(experiment);
    std::ranges::copy(seen, &values[n * size]);
  }
}

Movie Iterate::frames(const Reals& vector, int experiment) const {
  Movie movie = make_movie(samples[experiment].data.shape);
  read_frames(vector, experiment, 0, movie.values);
  return movie;
}

Movie Iterate::states(const Reals& vector, int experiment) const {
  std::vector<std::size_t> shape = op_->grid().frame_shape();
  shape.insert(shape.begin(), op_->schedules()[experiment].frame_levels.size());
  Movie movie = make_movie(std::move(shape));
  read_states(vector, experiment, 0, movie.values);
  return movie;
}

Movie Iterate::frames(const Reals& vector, int experiment, const Lattice& lattice) const {
  if (lattice.whole()) return frames(vector, experiment);
  if (equation_->is_observed(experiment)) return lattice.pick(frames(vector, experiment));
  const Grid& grid = op_->grid();
  const std::vector<int>& levels = op_->schedules()[experiment].frame_levels;
  std::vector<Index> offsets(element_count(lattice.shape()));
  for_each_index(std::ssize(offsets), [&](Index k) {
    offsets[k] = (op_->level_bounds()[experiment] + levels[lattice[k] / grid.frame_size()]) * grid.points() +
                 grid.sample_offset(lattice[k] % grid.frame_size());
  });
  return {{.shape = lattice.shape(), .values = vector.gather(offsets)}};
}

}  // namespace pdeid
