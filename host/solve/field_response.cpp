#include "solve/field_response.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "solve/spectrum.hpp"

namespace pdeid {
namespace {

bool is_unknown_field(const Equation& equation, int field) {
  return field != kernels::kNone && equation.fields()[field].unknown;
}

std::vector<std::pair<int, int>> levels_with_trials(const Operator& op) {
  std::vector<std::pair<int, int>> pairs;
  for (int m = 0; m < op.equation().trial_count(); ++m) {
    for (int level = op.level_bounds()[m]; level < op.level_bounds()[m + 1]; ++level)
      pairs.emplace_back(level, m);
  }
  return pairs;
}

}  // namespace

FieldResponse::Sums::Sums(const Operator& op, int slices, Pairs pairs, double factor)
    : partition_(op.backend(), op.grid().shape(), {0, slices}), factor_(factor) {
  std::ranges::sort(pairs);
  std::vector<int> starts(slices + 1, 0);
  std::vector<int> sources;
  for (const auto& [target, origin] : pairs) {
    ++starts[target + 1];
    sources.push_back(origin);
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  starts_ = {op.backend(), starts};
  sources_ = {op.backend(), sources};
}

kernels::Collect FieldResponse::Sums::operator()(Field in, Field out, bool adds) const {
  return {.domain = partition_,
          .starts = starts_.data(),
          .sources = sources_.data(),
          .adds = adds,
          .factor = factor_,
          .in = in,
          .out = out};
}

FieldResponse::Links FieldResponse::link(int targets, int origins, Sums::Pairs pairs, double factor) const {
  Sums forward(op_, targets, pairs, factor);
  for (auto& [target, origin] : pairs) std::swap(target, origin);
  return {std::move(forward), {op_, origins, std::move(pairs), factor}};
}

Index FieldResponse::vectors_for(const Equation& equation) {
  Index count = 0;
  for (const Trial& trial : equation.trials()) {
    if (is_unknown_field(equation, trial.potential)) return 2;
    if (is_unknown_field(equation, trial.source)) count = 1;
  }
  return count;
}

FieldResponse::FieldResponse(const Iterate& iterate)
    : iterate_(iterate),
      op_(iterate.op()),
      backend_(iterate.backend()),
      response_(op_.make_vector()),
      levels_(link(op_.levels(), iterate.equation().trial_count(), levels_with_trials(op_), 1)),
      sources_(backend_, iterate.equation().trial_count() * op_.points()),
      scratch_(backend_, sources_.size()) {
  const Equation& equation = iterate.equation();
  const int fields = op_.slices() - op_.levels();
  std::map<double, Sums::Pairs> by_factor;
  Sums::Pairs varying;
  for (int m = 0; m < equation.trial_count(); ++m) {
    const Trial& trial = equation.trials()[m];
    if (is_unknown_field(equation, trial.source)) by_factor[1].emplace_back(m, trial.source);
    if (!is_unknown_field(equation, trial.potential)) continue;
    by_factor[-equation.shift(m)].emplace_back(m, trial.potential);
    for (int level = op_.level_bounds()[m]; level < op_.level_bounds()[m + 1]; ++level)
      varying.emplace_back(level, trial.potential);
  }
  for (const auto& [factor, pairs] : by_factor)
    steady_.push_back(link(equation.trial_count(), fields, pairs, factor));
  if (varying.empty()) return;
  potentials_ = link(op_.levels(), fields, varying, -1);
  varying_ = op_.make_vector();
}

/// The equation's pull on each mode under a steady source of one: the weight w / b times the transpose of
/// the mode's difference equation, applied to the steps' lengths.
void FieldResponse::write_coupling(const std::vector<kernels::NormLevel>& norm, const Reals& out) const {
  const Index points = op_.points();
  const kernels::Partition slice(backend_, op_.grid().shape(), {0, 1});
  const Values& eigenvalues = op_.space().eigenvalues;
  Values weights(points);
  Values decays(points);
  for (int m = 0; m < iterate_.equation().trial_count(); ++m) {
    const Metric& metric = op_.metrics()[m];
    for (Index k = 0; k < points; ++k) {
      weights[k] = metric.equation_weight / (metric.diffusion * eigenvalues[k] + metric.kappa);
      decays[k] = weights[k] * metric.diffusion * eigenvalues[k];
    }
    op_.write_slice(sources_, m, weights);
    op_.write_slice(scratch_, m, decays);
    const Values& times = op_.schedules()[m].times;
    for (int n = 0, last = static_cast<int>(times.size()) - 1; n <= last; ++n) {
      const int level = op_.level_bounds()[m] + n;
      const double span = (times[std::min(n + 1, last)] - times[std::max(n - 1, 0)]) / 2;
      backend_.run(
          kernels::Combine{.domain = slice,
                           .a = span * norm[level].rate.wide + (n == last ? 1 : 0) - (n == 0 ? 1 : 0),
                           .x = sources_.from(m * points),
                           .b = span,
                           .y = scratch_.from(m * points),
                           .out = out.from(level * points)});
    }
  }
}

Values FieldResponse::fit(const std::vector<kernels::NormLevel>& norm) {
  const Reals& coupling = op_.multipliers();
  write_coupling(norm, coupling);
  response_.copy_from(coupling);
  backend_.run(op_.time_solve_stage(response_, op_.residuals()));
  multiply(coupling, response_, coupling);
  backend_.run(levels_.backward(coupling, sources_, false));
  return softening(sources_.read());
}

/// `relief` is the curvature that following takes from each mode of each trial. The fields have other modes
/// than the state, so they meet in bands of eigenvalues.
Values FieldResponse::softening(const Values& relief) const {
  // Below this share, the difference is lost in rounding.
  constexpr double kSoftest = 1e-4;
  const Equation& equation = iterate_.equation();
  const Space& space = op_.space();
  const Index points = op_.points();
  Values shares(equation.fields().size() * points, 1.0);
  for (int f = 0; f < std::ssize(equation.fields()); ++f) {
    const CoefficientField& field = equation.fields()[f];
    if (!field.unknown || (field.role != Role::source && field.role != Role::potential)) continue;
    std::map<int, std::pair<double, double>> bands;
    for (Index k = 0; k < points; ++k) {
      if (space.live_modes[k] == 0) continue;
      auto& [rigid, relieved] = bands[band_of(space.eigenvalues[k])];
      for (const int m : field.experiments) {
        const Metric& metric = op_.metrics()[m];
        rigid += metric.equation_weight * op_.schedules()[m].times.back() /
                 (metric.diffusion * space.eigenvalues[k] + metric.kappa);
        relieved += relief[m * points + k];
      }
    }
    for (Index k = 0; k < points; ++k) {
      const auto above = bands.lower_bound(band_of(op_.field_space().eigenvalues[k]));
      const auto& [rigid, relieved] = (above == bands.end() ? std::prev(above) : above)->second;
      shares[f * points + k] = std::max(1 - relieved / rigid, kSoftest);
    }
  }
  return shares;
}

void FieldResponse::multiply(Field x, Field y, Field out) const {
  backend_.run(kernels::Product{.domain = op_.level_domain(), .x = x, .y = y, .out = out});
}

void FieldResponse::add(Field x, Field to) const {
  backend_.run(kernels::Combine{.domain = op_.level_domain(), .a = 1, .x = x, .b = 1, .y = to, .out = to});
}

void FieldResponse::pull(Field modes, Field spare, Field fields) const {
  const StoredBasis& basis = op_.space().residual_basis;
  const int trials = iterate_.equation().trial_count();
  // With the two the other way round, `spare` names where `from_modes` finds the modes.
  const Field weighted = potentials_ ? basis.spare(varying_, spare) : spare;
  multiply(modes, response_, weighted);
  backend_.run(levels_.backward(weighted, basis.spare(sources_, scratch_), false));
  basis.from_modes(trials, scratch_, sources_);
  for (const Links& links : steady_) backend_.run(links.backward(sources_, fields, true));
  if (!potentials_) return;
  basis.from_modes(op_.levels(), spare, varying_);
  multiply(varying_, iterate_.unknowns(), varying_);
  backend_.run(potentials_->backward(varying_, fields, true));
}

void FieldResponse::push(Field fields, Field spare, Field modes) const {
  const StoredBasis& basis = op_.space().residual_basis;
  for (const Links& links : steady_) backend_.run(links.forward(fields, sources_, &links != steady_.data()));
  const Field steady = basis.to_modes(iterate_.equation().trial_count(), sources_, scratch_, sources_);
  Field forcing = spare;
  if (potentials_) {
    backend_.run(potentials_->forward(fields, varying_, false));
    multiply(varying_, iterate_.unknowns(), varying_);
    forcing = basis.to_modes(op_.levels(), varying_, spare, varying_);
  }
  backend_.run(levels_.forward(steady, forcing, potentials_.has_value()));
  multiply(forcing, response_, forcing);
  add(forcing, modes);
}

}  // namespace pdeid
