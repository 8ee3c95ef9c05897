#include "solve/stepper.hpp"

#include <fmt/core.h>

namespace pdeid {

Stepper::Stepper(Backend& backend, const Equation& equation, JointLaw law, std::vector<Movie> faces,
                 double longest_step)
    : backend_(backend),
      equation_(equation),
      faces_(std::move(faces)),
      longest_step_(longest_step),
      tolerance_(backend.width() == kernels::Width::float32 ? 1e-5 : 1e-7),
      op_(backend, equation, std::vector(equation.species(), Schedule{.times = {0, 1}}), 1),
      unknowns_(op_.make_vector()),
      diffusion_(backend, equation.first_constants()),
      slice_(backend, op_.grid().shape(), {0, 1}),
      inverse_(backend, equation.species() * op_.points()),
      sum_(backend, 1),
      inside_(backend, op_.grid().inside()),
      law_(op_, unknowns_, std::move(law)) {
  for (int f = 0; f < std::ssize(equation.fields()); ++f) {
    const CoefficientField& field = equation.fields()[f];
    op_.write_slice(unknowns_, op_.field_slice(f), field.values);
    if (field.role == Role::medium) densest_medium_ = std::ranges::max(equation.medium(field.values));
  }
  for (int s = 0; s < equation.species(); ++s) {
    Values slice = equation.fields()[equation.trials()[s].initial].values;
    equation.impose_boundary_values(s, 0, slice);
    state_.insert(state_.end(), slice.begin(), slice.end());
  }
  rate_ = bend_ = Values(state_.size(), 0.0);
  write_level(1, state_);
  law_.cover(state_);
}

void Stepper::write_level(int level, const Values& state) const {
  for (int s = 0; s < equation_.species(); ++s)
    unknowns_.write(std::span(state).subspan(s * op_.points(), op_.points()), (2 * s + level) * op_.points());
}

/// Rounding is relative to the state's size, however small its range.
double Stepper::allowed_error(int species) const {
  const auto [lower, upper] = law_.ranges()[species];
  const bool single = backend_.width() == kernels::Width::float32;
  return tolerance_ * std::max(upper - lower, single ? std::max(-lower, upper) : 0);
}

void Stepper::impose_faces(double time, Values& state) const {
  for (int s = 0; s < equation_.species(); ++s) {
    const std::span slice = std::span(state).subspan(s * op_.points(), op_.points());
    if (!faces_[s].values.empty()) {
      const auto [frame, share] = bracket(equation_.trials()[0].times, time);
      const Values before = op_.grid().interpolate(faces_[s].frame(static_cast<int>(frame)));
      const Values after = op_.grid().interpolate(faces_[s].frame(static_cast<int>(frame) + 1));
      for (std::size_t i = 0; i < slice.size(); ++i) {
        if (op_.space().free_nodes[i] > 0) slice[i] = std::lerp(before[i], after[i], share);
      }
    }
    equation_.impose_boundary_values(s, time, slice);
  }
}

/// The corrections converge under any value above half the largest diffusion.
double Stepper::typical_diffusion(int species, double time, const Values& state) const {
  const Model& model = equation_.problem().model;
  double diffusion = densest_medium_ * equation_.diffusions()[equation_.trials()[species].diffusion].value;
  if (model.timed != Timed::reaction) diffusion *= time_factor_at(model, time * equation_.scaling().duration);
  if (!model.diffusion_factor) return (model.diffusion_field ? 0.7 : 1) * diffusion;
  const auto [lowest, highest] = span_of(op_.grid().sample(state));
  const double largest = Vector::LinSpaced(16, lowest, highest)
                             .unaryExpr([&](double v) { return equation_.known_diffusion_factor(v); })
                             .maxCoeff();
  return 0.7 * largest * diffusion;
}

double Stepper::correct(int species) {
  const Index offset = (2 * species + 1) * op_.points();
  const Field next = unknowns_.from(offset);
  const Field correction = op_.multipliers();
  const Field modes =
      op_.space().residual_basis.to_modes(1, op_.residuals().from(offset), op_.scratch(), correction);
  backend_.run(kernels::Product{
      .domain = slice_, .x = modes, .y = inverse_.from(species * op_.points()), .out = modes});
  op_.space().state_basis.from_modes(1, op_.scratch(), correction);
  if (inside_.size() > 0)
    backend_.run(kernels::Product{.domain = slice_, .x = correction, .y = inside_, .out = correction});
  backend_.run(kernels::Combine{.domain = slice_, .a = -1, .x = correction, .b = 1, .y = next, .out = next});
  backend_.run(kernels::Product{.domain = slice_, .x = correction, .y = correction, .sums = sum_.data()});
  return std::sqrt(sum_.read()[0] / static_cast<double>(op_.grid().nodes())) / allowed_error(species);
}

/// Corrects the prediction in `state` by the inverse of 1 / τ + D A / 2, until that no longer moves it.
bool Stepper::solve_step(double step, Values& state) {
  constexpr int kMostCorrections = 25;
  op_.retime(std::vector(equation_.species(), Schedule{.times = {time_, time_ + step}}));
  write_level(0, state_);
  write_level(1, state);
  law_.cover(state);
  law_.follow(0);
  for (int s = 0; s < equation_.species(); ++s) {
    const double diffusion = typical_diffusion(s, time_ + step, state);
    Values inverse = op_.space().eigenvalues;
    for (double& value : inverse) value = 1 / (1 / step + diffusion * value / 2);
    op_.write_slice(inverse_, s, inverse);
  }
  for (int pass = 0; pass < kMostCorrections; ++pass) {
    law_.follow(1);
    op_.residual(law_.point(diffusion_.data()));
    double squares = 0;
    for (int s = 0; s < equation_.species(); ++s) squares += square(correct(s));
    if (!std::isfinite(squares)) return false;
    if (squares >= square(0.05)) continue;
    for (int s = 0; s < equation_.species(); ++s)
      unknowns_.read_into(std::span(state).subspan(s * op_.points(), op_.points()),
                          (2 * s + 1) * op_.points());
    return true;
  }
  return false;
}

const Values& Stepper::advance_to(double time) {
  constexpr double kShortestStep = 1e-13;
  constexpr double kLargestState = 1e100;
  constexpr int kMostAttempts = 2'000'000;
  for (int attempt = 0; time_ < time; ++attempt) {
    if (attempt == kMostAttempts) {
      throw InputError(
          fmt::format("the state changes too fast: {} steps did not reach the next time", attempt));
    }
    if (step_ < kShortestStep || half_widths(law_.ranges()).maxCoeff() > kLargestState) {
      throw InputError(
          fmt::format("the state blows up near t = {:.6g}",
                      equation_.problem().experiments[0].times[0] + time_ * equation_.scaling().duration));
    }
    const double count = std::ceil((time - time_) / std::min(step_, longest_step_) - 1e-9);
    const double step = (time - time_) / std::max(count, 1.0);
    Values predicted = state_;
    for (std::size_t i = 0; i < predicted.size(); ++i)
      predicted[i] += step * (rate_[i] + (step + last_step_) * bend_[i]);
    impose_faces(time_ + step, predicted);
    Values next = predicted;
    const bool solved = solve_step(step, next);
    // The corrector's error is about a thirteenth of its distance from the quadratic predictor.
    const Vector distances = (to_vector(next) - to_vector(predicted)).cwiseAbs();
    double error = 0;
    for (int s = 0; s < equation_.species(); ++s)
      error = std::max(error,
                       distances.segment(s * op_.points(), op_.points()).maxCoeff() / 13 / allowed_error(s));
    if (!solved || !(error < 4)) {
      step_ = step / 3;
      continue;
    }
    for (std::size_t i = 0; i < next.size(); ++i) {
      // Nothing would correct a prediction outside the domain.
      const bool moves = op_.grid().is_inside(static_cast<Index>(i) % op_.points());
      const double rate = moves ? (next[i] - state_[i]) / step : 0;
      bend_[i] = last_step_ > 0 ? (rate - rate_[i]) / (step + last_step_) : 0;
      rate_[i] = rate;
    }
    state_ = std::move(next);
    last_step_ = step;
    time_ = count > 1 ? time_ + step : time;
    step_ = step * std::min(1.6, 0.9 / std::cbrt(error + 1e-12));
  }
  return state_;
}

}  // namespace pdeid
