#include "solve/trained_law.hpp"

namespace pdeid {
namespace {

Buffer<double> store_by_rows(Backend& backend, const Matrix& matrix) {
  return {backend, to_values(Matrix(matrix.transpose()).reshaped())};
}

}  // namespace

TrainedLaw::TrainedLaw(const Iterate& iterate, bool all_weights)
    : iterate_(iterate),
      backend_(iterate.backend()),
      network_(iterate.basis().network(iterate.law)),
      all_weights_(all_weights),
      direct_(network_.has_kinks()),
      layout_(backend_, network_),
      table_(backend_, iterate.basis().grid().knots, iterate.basis().sink()),
      sink_table_(backend_, iterate.basis().grid().knots, iterate.basis().sink()),
      change_table_(backend_, iterate.basis().grid().knots, Vector::Zero(iterate.basis().sink().size())),
      knots_(backend_, to_values(iterate.basis().grid().positions)),
      knot_gradient_(backend_, knots_.size()),
      weight_gradient_(backend_, static_cast<std::size_t>(size())) {
  sink_table_.refresh();
  if (direct_) {
    values_ = iterate.op().make_vector();
    slopes_ = iterate.op().make_vector();
  }
  if (all_weights) return;
  // This process's covariance is the Riesz map of H², here on the functions that keep the pins.
  const LawBasis& basis = iterate.basis();
  const Matrix factor = basis.process({.family = Smoothness::Family::matern_3_2, .length = 0.1});
  const Matrix half = basis.to_output() * basis.pinned(factor).factor;
  const Matrix features = network_.features(basis.grid().positions);
  features_ = store_by_rows(backend_, features);
  riesz_ = store_by_rows(backend_, half * (direct_ ? half : Matrix(features * half)).transpose());
}

kernels::EvaluateNetwork TrainedLaw::on_knots(const double* parameters) const {
  return {.layout = layout_,
          .parameters = parameters,
          .wide = true,
          .count = static_cast<Index>(knots_.size()),
          .inputs = {knots_.data()},
          .cotangent = {knot_gradient_.data()}};
}

kernels::EvaluateNetwork TrainedLaw::on_state(const double* parameters) const {
  return {.layout = layout_,
          .parameters = parameters,
          .count = iterate_.op().levels() * iterate_.op().points(),
          .inputs = iterate_.unknowns(),
          .cotangent = values_};
}

void TrainedLaw::evaluate(const double* parameters) const {
  if (all_weights_) {
    kernels::EvaluateNetwork stage = on_knots(parameters);
    stage.values = {table_.law().data()};
    backend_.run(stage);
  } else {
    backend_.run(kernels::MatrixVector{.rows = static_cast<int>(knots_.size()),
                                       .columns = static_cast<int>(network_.output_size()),
                                       .matrix = features_.data(),
                                       .in = parameters + output_start(),
                                       .out = table_.law().data()});
  }
  if (direct_) {
    kernels::EvaluateNetwork stage = on_state(parameters);
    stage.values = values_;
    stage.slopes = slopes_;
    backend_.run(stage);
  } else {
    table_.refresh();
  }
}

Point TrainedLaw::point(const double* diffusion, Field diffusion_term) const {
  return {.unknowns = iterate_.unknowns(),
          .diffusion = diffusion,
          .knots = iterate_.basis().grid().knots,
          .table = (direct_ ? sink_table_ : table_).table(),
          .law = values_,
          .law_slope = slopes_,
          .diffusion_term = diffusion_term};
}

/// The values of f are spent once the residual is known, so their gradient takes their place.
Gradient TrainedLaw::gradient(Field fields) const {
  return {.fields = fields, .knots = direct_ ? nullptr : knot_gradient_.data(), .points = values_};
}

void TrainedLaw::descend(const double* parameters, double* direction) const {
  if (all_weights_ || direct_) {
    kernels::EvaluateNetwork stage = direct_ ? on_state(parameters) : on_knots(parameters);
    stage.gradient = all_weights_ ? direction : weight_gradient_.data();
    backend_.run(stage);
  }
  if (all_weights_) return;
  const int rows = static_cast<int>(network_.output_size());
  backend_.run(
      kernels::MatrixVector{.rows = rows,
                            .columns = static_cast<int>(riesz_.size()) / rows,
                            .matrix = riesz_.data(),
                            .in = direct_ ? weight_gradient_.data() + output_start() : knot_gradient_.data(),
                            .out = direction + output_start()});
}

Field TrainedLaw::tabulate_change(const Vector& change) const {
  const Vector& knots = iterate_.basis().grid().positions;
  const double share = all_weights_ ? 1e-6 / (change.norm() + 1e-300) : 1;
  LawNetwork moved = network_;
  moved.parameters += share * change;
  change_table_.set((moved(knots) - network_(knots)) / share);
  return change_table_.table();
}

}  // namespace pdeid
