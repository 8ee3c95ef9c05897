#include "solve/survey.hpp"

#include "solve/joint_survey.hpp"

namespace pdeid {
namespace {

/// h' - f' at the knots of each table. That of a joint law is added afterwards.
Matrix table_slopes(const LawBasis& basis, const Vector& law_at_knots) {
  if (basis.joint()) return Vector::Zero(basis.grid().positions.size());
  const Matrix law = law_at_knots.reshaped(basis.sink().size(), basis.equation().table_count());
  return knot_slopes(basis.grid(), Matrix(-law).colwise() + basis.sink());
}

class Surveyor {
 public:
  Surveyor(const Iterate& iterate, const Probes& probes, const Readings& sample, const Vector& law_at_knots)
      : iterate_(iterate),
        op_(iterate.op()),
        sample_(sample),
        probes_(probes.all()),
        share_(1.0 / static_cast<double>(probes_.size())),
        table_slopes_(table_slopes(iterate.basis(), law_at_knots)) {}

  TrialSurvey operator()(int m) {
    const Values& times = op_.schedules()[m].times;
    const int potential = op_.field_slice(iterate_.equation().trials()[m].potential);
    potential_ = potential == kernels::kNone ? nullptr : sample_.slice(potential);
    slopes_ = table_slopes_.col(m % table_slopes_.cols());
    TrialSurvey trial{.acceleration = Values(times.size(), 0.0),
                      .occupancy = Vector::Zero(slopes_.size()),
                      .steepness = Vector::Zero(slopes_.size())};
    for (int n = 0; n < std::ssize(times); ++n) {
      const double* slice = sample_.slice(op_.level_bounds()[m] + n);
      const double span =
          (times[std::min<Index>(n + 1, std::ssize(times) - 1)] - times[std::max(n - 1, 0)]) / 2;
      add_level(slice, span, times.back(), trial);
    }
    add_motion(m, times, trial);
    const double carried = advective_rate_squared(trial);
    for (double& variance : trial.slope_variance) variance += carried;
    trial.slope = std::sqrt(trial.slope + carried);
    return trial;
  }

 private:
  /// The norms know advection only as a rate that varies.
  [[nodiscard]] double advective_rate_squared(const TrialSurvey& trial) const {
    const auto [first, count] = iterate_.equation().block(ConstantKind::velocity);
    return to_vector(iterate_.constants).segment(first, count).squaredNorm() *
           trial.wavenumber_squared(op_.grid().dimensions());
  }

  void add_level(const double* slice, double span, double duration, TrialSurvey& trial) const {
    const Grid& grid = op_.grid();
    const kernels::Knots& knots = iterate_.basis().grid().knots;
    const double weight = share_ * span;
    double mean = 0;
    double mean_square = 0;
    for (const Probe& probe : probes_) {
      const double u = slice[probe.at];
      const double position = (u - knots.start.wide) * knots.inverse_spacing.wide + 1.5;
      const auto knot =
          static_cast<Index>(position > 1 ? std::min<double>(position, knots.intervals + 1) : 1);
      const double slope = slopes_(knot) + (potential_ != nullptr ? potential_[probe.at] : 0);
      mean += share_ * slope;
      mean_square += share_ * slope * slope;
      trial.mean += weight / duration * u;
      trial.mean_square += weight / duration * u * u;
      trial.occupancy(knot) += weight;
      for (int a = 0; a < grid.dimensions(); ++a) {
        trial.steepness(knot) += weight * square((slice[probe.neighbour[a]] - u) / grid.line(a).spacing);
      }
    }
    trial.mean_slope.push_back(mean);
    trial.slope_variance.push_back(std::max(mean_square - mean * mean, 0.0));
    trial.slope += span / duration * mean_square;
  }

  /// The root mean square over the probes of what `of_speeds` makes of speed(from, to), between two levels.
  template <class OfSpeeds>
  [[nodiscard]] double typical(int m, const Values& times, OfSpeeds of_speeds) const {
    const int first = op_.level_bounds()[m];
    double sum = 0;
    for (const Probe& probe : probes_) {
      sum += square(of_speeds([&](int from, int to) {
        return (sample_.slice(first + to)[probe.at] - sample_.slice(first + from)[probe.at]) /
               (times[to] - times[from]);
      }));
    }
    return std::sqrt(share_ * sum);
  }

  /// Crank-Nicolson hardly damps a stiff mode that alternates from step to step, so the noise that the state
  /// absorbs there would pass for acceleration. Differences over two steps are blind to it.
  void add_motion(int m, const Values& times, TrialSurvey& trial) const {
    const auto acceleration = [&](int n, int reach) {
      return typical(m, times, [&](auto speed) {
        return 2 * (speed(n, n + reach) - speed(n - reach, n)) / (times[n + reach] - times[n - reach]);
      });
    };
    const int last = static_cast<int>(times.size()) - 1;
    for (int n = 0; n < last; ++n) {
      trial.speed.push_back(typical(m, times, [&](auto speed) { return speed(n, n + 1); }));
      if (n == 0) continue;
      trial.acceleration[n] = acceleration(n, 1);
      if (last >= 4)
        trial.acceleration[n] = std::min(trial.acceleration[n], acceleration(std::clamp(n, 2, last - 2), 2));
    }
  }

  const Iterate& iterate_;
  const Operator& op_;
  const Readings& sample_;
  const std::vector<Probe>& probes_;
  double share_;
  Matrix table_slopes_;
  Vector slopes_;
  const double* potential_ = nullptr;
};

}  // namespace

double TrialSurvey::wavenumber_squared(int dimensions) const {
  return spread() > 0 ? 4 * steepness.sum() / spread() / dimensions : 0;
}

Vector Survey::occupancy() const {
  Vector total = Vector::Zero(trials.front().occupancy.size());
  for (const TrialSurvey& trial : trials) total += trial.occupancy;
  return total / total.sum();
}

Vector Survey::table_occupancy() const {
  Matrix total = Matrix::Zero(trials.front().occupancy.size(), tables);
  for (Index m = 0; m < std::ssize(trials); ++m) total.col(m % tables) += trials[m].occupancy;
  return total.reshaped() / total.sum();
}

Survey survey(const Iterate& iterate, const Vector& law_at_knots) {
  const Operator& op = iterate.op();
  const Probes probes(op);
  std::vector<Readings> readings{probes.read(iterate.unknowns(), op.slices())};
  if (iterate.basis().joint()) {
    for (const Reals& input : op.gradient_inputs(iterate.unknowns()))
      readings.push_back(probes.read(input, op.levels()));
  }
  Surveyor surveyor(iterate, probes, readings.front(), law_at_knots);
  Survey result{.ranges = iterate.input_ranges(), .tables = iterate.equation().table_count()};
  double duration = 0;
  for (int m = 0; m < iterate.equation().trial_count(); ++m) {
    const TrialSurvey& trial = result.trials.emplace_back(surveyor(m));
    const Values& times = iterate.op().schedules()[m].times;
    // The mean of the speed, not of its square, which a rough start would dominate.
    for (std::size_t n = 0; n < trial.speed.size(); ++n)
      result.speed += (times[n + 1] - times[n]) * trial.speed[n];
    duration += times.back();
  }
  result.speed /= duration;
  if (iterate.basis().joint()) survey_joint_law(iterate, probes, readings, result);
  return result;
}

double mean_square_law(const Iterate& iterate, const Survey& survey) {
  if (!iterate.basis().joint()) return survey.table_occupancy().dot(iterate.law_at_knots().cwiseAbs2());
  const Matrix lines = iterate.basis().table_lines(iterate.law, iterate.constants);
  double sum = 0;
  for (Index table = 0; table < lines.cols(); ++table)
    sum += lines.col(table).dot(survey.grams[table / iterate.equation().species()] * lines.col(table));
  return std::max(sum, 0.0) / static_cast<double>(lines.cols());
}

}  // namespace pdeid
