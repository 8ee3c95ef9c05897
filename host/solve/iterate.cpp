#include "solve/iterate.hpp"

#include <utility>

namespace pdeid {
namespace {

double table_tolerance(const Backend& backend) {
  return backend.width() == kernels::Width::float32 ? 3e-7 : 1e-9;
}

}  // namespace

Iterate::Iterate(Backend& backend, const Equation& equation, std::vector<Samples> data,
                 const std::vector<Movie>& starts, std::vector<Schedule> schedules,
                 std::vector<HiddenLayer> hidden)
    : samples(std::move(data)),
      backend_(&backend),
      equation_(&equation),
      hidden_(std::move(hidden)),
      basis_(equation, hidden_, {0, 1}, table_tolerance(backend)) {
  law = Vector::Zero(basis_.size());
  for (const DiffusionValue& value : equation.diffusions()) diffusion.push_back(value.value);

  std::vector<Values> frame_times;
  for (const Trial& trial : equation.trials()) frame_times.push_back(trial.times);
  const auto start = [&](int m, Index frame) {
    return equation.grid().interpolate(starts[m].frame(static_cast<int>(frame)));
  };
  lay_out(std::move(schedules), 0.1, frame_times, start);
  for (int f = 0; f < std::ssize(equation.fields()); ++f) {
    const CoefficientField& field = equation.fields()[f];
    if (!field.unknown) {
      op_->write_slice(unknowns_, op_->field_slice(f), field.values);
    } else if (field.role == Role::initial) {
      op_->write_slice(unknowns_, op_->field_slice(f), start(field.experiments.front(), 0));
    }
  }
}

template <class Source>
void Iterate::lay_out(std::vector<Schedule> schedules, double layer_width,
                      const std::vector<Values>& source_times, Source source) {
  op_.reset();
  op_ = std::make_unique<Operator>(*backend_, *equation_, std::move(schedules), layer_width);
  unknowns_ = op_->make_vector();
  Values slice(op_->points());
  for (int m = 0; m < equation_->trial_count(); ++m) {
    const Schedule& schedule = op_->schedules()[m];
    Index held = 0;
    Values before = source(m, 0);
    Values after = source(m, 1);
    for (int n = 0; n < schedule.levels(); ++n) {
      const auto [interval, share] = bracket(source_times[m], schedule.times[n]);
      for (; held < interval; ++held) before = std::exchange(after, source(m, held + 2));
      for (Index i = 0; i < std::ssize(slice); ++i) slice[i] = before[i] + share * (after[i] - before[i]);
      equation_->impose_boundary_values(m, schedule.times[n], slice);
      op_->write_slice(unknowns_, op_->level_bounds()[m] + n, slice);
    }
    for (int frame = 0; frame < samples[m].data.frames(); ++frame)
      op_->set_data(m, frame, samples[m].data.frame(frame));
  }
  upload_weights(samples, *op_);
}

void Iterate::reschedule(std::vector<Schedule> schedules, double layer_width) {
  const Reals old = unknowns_;
  const std::vector<int> old_bounds = op_->level_bounds();
  const Index points = op_->points();
  std::vector<Values> old_times;
  for (const Schedule& schedule : op_->schedules()) old_times.push_back(schedule.times);
  lay_out(std::move(schedules), layer_width, old_times,
          [&](int m, Index level) { return old.read((old_bounds[m] + level) * points, points); });
  unknowns_.write(old.read(old_bounds.back() * points, std::ssize(equation_->fields()) * points),
                  op_->levels() * points);
}

void Iterate::rebase(std::vector<HiddenLayer> hidden, const Interval& range) {
  hidden_ = std::move(hidden);
  LawBasis moved(*equation_, hidden_, range, table_tolerance(*backend_));
  // Beyond its old range the law is continued along its tangent.
  const Interval old = basis_.grid().range;
  const Vector inside = moved.nodes().cwiseMax(old.lower).cwiseMin(old.upper);
  const Vector slopes = knot_slopes(basis_.grid(), law_at_knots());
  const Vector beyond = moved.nodes() - inside;
  law = moved.project(basis_.at(inside) * law + beyond.cwiseMin(0) * slopes(0) +
                      beyond.cwiseMax(0) * slopes(slopes.size() - 1));
  basis_ = std::move(moved);
}

Iterate::Snapshot Iterate::snapshot() const {
  Snapshot copy{op_->make_vector(), op_->schedules(), basis_, law, diffusion};
  copy.unknowns.copy_from(unknowns_);
  return copy;
}

void Iterate::restore(const Snapshot& snapshot, double layer_width) {
  reschedule(snapshot.schedules, layer_width);
  unknowns_.copy_from(snapshot.unknowns);
  basis_ = snapshot.basis;
  law = snapshot.law;
  diffusion = snapshot.diffusion;
}

Movie Iterate::frames(const Reals& vector, int experiment) const {
  Movie movie;
  movie.shape = samples[experiment].data.shape;
  movie.values.reserve(samples[experiment].data.size());
  for (const int level : op_->schedules()[experiment].frame_levels) {
    const Values frame = op_->grid().sample(op_->read_slice(vector, op_->level_bounds()[experiment] + level));
    movie.values.insert(movie.values.end(), frame.begin(), frame.end());
  }
  return movie;
}

}  // namespace pdeid
