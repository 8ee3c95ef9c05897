#include "solve/survey.hpp"

#include <array>

#include "kernels/math/vector.hpp"

namespace pdeid {
namespace {

/// A node with an equation, and the offsets to a neighbour along each axis.
struct Probe {
  Index offset = 0;
  std::array<Index, 3> neighbour{};
};

std::vector<Probe> choose_probes(const Operator& op) {
  constexpr Index kEnough = 2048;
  const Grid& grid = op.grid();
  const auto rarity = static_cast<std::uint64_t>(grid.nodes() / kEnough + 1);
  std::vector<Probe> probes;
  grid.for_each_node([&](const Node& node, Index offset) {
    if (op.space().quadrature[offset] == 0 || kernels::scramble(offset) % rarity != 0) return;
    Probe& probe = probes.emplace_back(Probe{.offset = offset});
    for (int a = 0; a < grid.dimensions(); ++a)
      probe.neighbour[a] = grid.shape().stride(a) * (node[a] > 0 ? -1 : 1);
  });
  return probes;
}

class Surveyor {
 public:
  Surveyor(const Iterate& iterate, const Vector& law_at_knots)
      : iterate_(iterate),
        op_(iterate.op()),
        probes_(choose_probes(op_)),
        share_(1.0 / static_cast<double>(probes_.size())),
        slopes_(knot_slopes(iterate.basis().grid(), iterate.basis().sink() - law_at_knots)) {}

  TrialSurvey operator()(int m, Interval& range) {
    const Values& times = op_.schedules()[m].times;
    const int potential = op_.field_slice(iterate_.equation().trials()[m].potential);
    potential_ = potential == kernels::kNone ? Values(op_.points(), 0.0)
                                             : op_.read_slice(iterate_.unknowns(), potential);
    last_values_ = last_speeds_ = Values(probes_.size());
    TrialSurvey trial{.acceleration = Values(times.size(), 0.0),
                      .occupancy = Vector::Zero(slopes_.size()),
                      .steepness = Vector::Zero(slopes_.size())};
    for (int n = 0; n < std::ssize(times); ++n) {
      const Values slice = op_.read_slice(iterate_.unknowns(), op_.level_bounds()[m] + n);
      op_.grid().for_each_node([&](const Node& /*node*/, Index offset) { include(range, slice[offset]); });
      const double span =
          (times[std::min<Index>(n + 1, std::ssize(times) - 1)] - times[std::max(n - 1, 0)]) / 2;
      add_level(slice, span, times.back(), trial);
      add_motion(slice, times, n, trial);
    }
    trial.slope = std::sqrt(trial.slope);
    return trial;
  }

 private:
  void add_level(const Values& slice, double span, double duration, TrialSurvey& trial) const {
    const Grid& grid = op_.grid();
    const kernels::Knots& knots = iterate_.basis().grid().knots;
    const double weight = share_ * span;
    double mean = 0;
    double mean_square = 0;
    for (const Probe& probe : probes_) {
      const double u = slice[probe.offset];
      const double position = (u - knots.start.wide) * knots.inverse_spacing.wide + 1.5;
      const auto knot =
          static_cast<Index>(position > 1 ? std::min<double>(position, knots.intervals + 1) : 1);
      const double slope = slopes_(knot) + potential_[probe.offset];
      mean += share_ * slope;
      mean_square += share_ * slope * slope;
      trial.mean += weight / duration * u;
      trial.mean_square += weight / duration * u * u;
      trial.occupancy(knot) += weight;
      for (int a = 0; a < grid.dimensions(); ++a) {
        trial.steepness(knot) +=
            weight * square((slice[probe.offset + probe.neighbour[a]] - u) / grid.line(a).spacing);
      }
    }
    trial.mean_slope.push_back(mean);
    trial.slope_variance.push_back(std::max(mean_square - mean * mean, 0.0));
    trial.slope += span / duration * mean_square;
  }

  void add_motion(const Values& slice, const Values& times, int n, TrialSurvey& trial) {
    double speed = 0;
    double change = 0;
    for (std::size_t p = 0; p < probes_.size(); ++p) {
      const double u = slice[probes_[p].offset];
      const double rate = n > 0 ? (u - last_values_[p]) / (times[n] - times[n - 1]) : 0;
      speed += share_ * square(rate);
      change += share_ * square(rate - last_speeds_[p]);
      last_values_[p] = u;
      last_speeds_[p] = rate;
    }
    if (n > 0) trial.speed.push_back(std::sqrt(speed));
    if (n > 1) trial.acceleration[n - 1] = 2 * std::sqrt(change) / (times[n] - times[n - 2]);
  }

  const Iterate& iterate_;
  const Operator& op_;
  std::vector<Probe> probes_;
  double share_;
  Vector slopes_;
  Values potential_;
  Values last_values_;
  Values last_speeds_;
};

}  // namespace

Vector Survey::occupancy() const {
  Vector total = Vector::Zero(trials.front().occupancy.size());
  for (const TrialSurvey& trial : trials) total += trial.occupancy;
  return total / total.sum();
}

Survey survey(const Iterate& iterate, const Vector& law_at_knots) {
  Surveyor surveyor(iterate, law_at_knots);
  Survey result{.range = kEmptySpan};
  double duration = 0;
  for (int m = 0; m < iterate.equation().trial_count(); ++m) {
    const TrialSurvey& trial = result.trials.emplace_back(surveyor(m, result.range));
    const Values& times = iterate.op().schedules()[m].times;
    // The mean of the speed, not of its square, which a rough start would dominate.
    for (std::size_t n = 0; n < trial.speed.size(); ++n)
      result.speed += (times[n + 1] - times[n]) * trial.speed[n];
    duration += times.back();
  }
  result.speed /= duration;
  return result;
}

}  // namespace pdeid
