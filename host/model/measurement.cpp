#include "model/measurement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pdeid {
namespace {

/// Takes a padded slice of the solver's grid to a frame.
SparseMap sampling(const Grid& grid) {
  Values offsets(grid.points());
  std::iota(offsets.begin(), offsets.end(), 0.0);
  const Values sampled = grid.sample(offsets);
  return selection(std::vector<Index>(sampled.begin(), sampled.end()), grid.points());
}

}  // namespace

SparseMap selection(std::span<const Index> entries, Index size) {
  SparseMap map(std::ssize(entries), size);
  map.reserve(Eigen::VectorXi::Ones(map.rows()));
  for (Index row = 0; row < map.rows(); ++row) map.insert(row, entries[row]) = 1;
  return map;
}

StoredMap::StoredMap(Backend& backend, SparseMap map) {
  map.makeCompressed();
  const auto entries = static_cast<int>(map.nonZeros());
  starts_ = {backend, std::vector(map.outerIndexPtr(), map.outerIndexPtr() + map.rows() + 1)};
  indices_ = {backend, std::vector(map.innerIndexPtr(), map.innerIndexPtr() + entries)};
  values_ = {backend, std::span<const double>(map.valuePtr(), entries)};
  stage_ = {.rows = static_cast<int>(map.rows()),
            .columns = static_cast<int>(map.cols()),
            .entries = entries,
            .starts = starts_.data(),
            .indices = indices_.data(),
            .values = values_};
}

kernels::SparseProduct StoredMap::product(Index count, Field in, Field out) const {
  kernels::SparseProduct stage = stage_;
  stage.count = count;
  stage.in = in;
  stage.out = out;
  return stage;
}

Measurement::Measurement(Backend& backend, const Equation& equation, int experiment, const Schedule& schedule,
                         int first_level)
    : backend_(&backend),
      frames_(static_cast<int>(schedule.frame_levels.size())),
      counts_(equation.problem().experiments[experiment].count_unit.has_value()),
      shift_(equation.shift(experiment)) {
  const Grid& grid = equation.grid();
  const Trial& trial = equation.trials()[experiment];
  const Observer& observer = *trial.observer;
  for (int s = 0; s < equation.species(); ++s) {
    const Index distance = (s - experiment % equation.species()) * grid.points() * schedule.levels();
    if (trial.seen[s] != 0) summands_.push_back({distance, trial.seen[s]});
  }
  row_shifts_ = observer(Vector::Constant(grid.frame_size(), trial.seen_shift));
  pitch_ = kernels::aligned(static_cast<int>(row_shifts_.size()));

  std::vector<SparseMap> maps = observer.factors;
  maps.front() = SparseMap(maps.front() * sampling(grid));
  maps.back().conservativeResize(pitch_, maps.back().cols());
  for (const SparseMap& map : maps) {
    factors_.emplace_back(backend, map);
    transposes_.emplace_back(backend, map.transpose());
    stages_.emplace_back(backend, frames_ * map.cols());
  }

  std::vector<int> levels = schedule.frame_levels;
  for (int& level : levels) level += first_level;
  std::vector<int> counting(frames_ + 1);
  std::iota(counting.begin(), counting.end(), 0);
  std::vector<int> before(schedule.levels() + 1);
  for (int n = 0; n <= schedule.levels(); ++n) {
    before[n] =
        static_cast<int>(std::ranges::lower_bound(schedule.frame_levels, n) - schedule.frame_levels.begin());
  }
  frame_levels_ = {backend, levels};
  counting_ = {backend, counting};
  frames_before_ = {backend, before};
  first_point_ = first_level * grid.points();
  frame_slices_ = {backend, grid.shape(), {0, frames_}};
  level_slices_ = {backend, grid.shape(), {0, schedule.levels()}};
  data_slices_ = {backend, {.extent = {pitch_, 1, 1}}, {0, frames_}};

  const Index size = Index{frames_} * pitch_;
  data_ = {backend, Values(size, std::numeric_limits<double>::quiet_NaN())};
  weights_ = {backend, Values(size, 1.0)};
  shifts_ = {backend, Index{pitch_}};
  shifts_.write(to_values(row_shifts_));
  for (Reals* values : {&predicted_, &change_, &pull_}) *values = {backend, size};
}

void Measurement::set_data(int frame, std::span<const double> values) {
  Values stored(values.size());
  for (Index i = 0; i < std::ssize(values); ++i) {
    stored[i] = values[i] + shift_ - row_shifts_(i);
    if (std::isnan(values[i])) continue;
    count_sum_ += values[i] + shift_;
    ++samples_;
  }
  data_.write(stored, Index{frame} * pitch_);
}

void Measurement::set_weights(int frame, std::span<const double> weights) const {
  weights_.write(weights, Index{frame} * pitch_);
}

void Measurement::observe(Field vector, const Reals& out) const {
  for (const Summand& summand : summands_) {
    backend_->run(kernels::Collect{.domain = frame_slices_,
                                   .starts = counting_.data(),
                                   .sources = frame_levels_.data(),
                                   .adds = &summand != summands_.data(),
                                   .factor = summand.weight,
                                   .in = backend_->advance(vector, summand.distance),
                                   .out = stages_[0]});
  }
  for (std::size_t k = 0; k < factors_.size(); ++k) {
    backend_->run(factors_[k].product(frames_, stages_[k], k + 1 < factors_.size() ? stages_[k + 1] : out));
  }
}

kernels::Compare Measurement::compare_stage(bool linear, double weight, double* sum) const {
  const double typical = counts_ ? count_sum_ / samples_ : 0;
  return {.domain = data_slices_,
          .predicted = predicted_,
          .change = linear ? Field(change_) : Field{},
          .data = data_,
          .weights = weights_,
          .weight = weight,
          .typical_count = typical,
          .shifts = shifts_,
          .floor = kCountFloor * typical,
          .out = pull_,
          .sums = sum};
}

void Measurement::compare(Field unknowns, Field direction, double weight, Field gradient, double* sum) const {
  observe(direction ? direction : unknowns, direction ? change_ : predicted_);
  backend_->run(compare_stage(static_cast<bool>(direction), weight, sum));
  for (std::size_t k = factors_.size(); k-- > 0;) {
    backend_->run(
        transposes_[k].product(frames_, k + 1 < factors_.size() ? stages_[k + 1] : pull_, stages_[k]));
  }
  for (const Summand& summand : summands_) {
    backend_->run(kernels::Collect{.domain = level_slices_,
                                   .starts = frames_before_.data(),
                                   .sources = counting_.data(),
                                   .adds = true,
                                   .factor = summand.weight,
                                   .in = stages_[0],
                                   .out = backend_->advance(gradient, first_point_ + summand.distance)});
  }
}

Values Measurement::whitened(Field direction, double weight) const {
  observe(direction, change_);
  backend_->run(compare_stage(true, weight, nullptr));
  Values values = change_.read();
  const Values pull = pull_.read();
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = std::copysign(std::sqrt(values[i] * pull[i]), values[i]);
  return values;
}

}  // namespace pdeid
