#include "solve/regulariser.hpp"

namespace pdeid {

using kernels::Confine;

namespace {

/// The operator has these in its own passes.
void set_operator_penalties(Operator& op, const FieldPenalties& penalties) {
  op.set_face_stiffness(penalties.face_stiffness);
  const Values& eigenvalues = op.space().eigenvalues;
  for (int m = 0; m < op.equation().trial_count(); ++m) {
    if (op.equation().trials()[m].initial != kernels::kNone) {
      const Values tie(op.points(), op.metrics()[m].equation_weight);
      op.set_initial_weights(m, tie, tie);
      continue;
    }
    // The first residual is A u, whose modes are λ times the state's.
    Values weights = penalties.initial_states[m];
    for (std::size_t k = 0; k < weights.size(); ++k)
      weights[k] = weights[k] > 0 ? weights[k] / square(eigenvalues[k]) : 0;
    op.set_initial_weights(m, weights, penalties.initial_states[m]);
  }
}

}  // namespace

Regulariser::Regulariser(const Iterate& iterate)
    : iterate_(iterate),
      op_(iterate.op()),
      backend_(iterate.backend()),
      field_count_(iterate.equation().has_unknown_fields() ? op_.slices() - op_.levels() : 0),
      sums_(backend_, op_.schedules().size()) {
  for (Reals* slices : {&penalties_, &inverses_, &scratch_, &filtered_})
    *slices = {backend_, field_count_ * op_.points()};
}

void Regulariser::set(const FieldPenalties& penalties) {
  set_operator_penalties(iterate_.op(), penalties);
  weights_ = penalties.fields;
  curvatures_ = penalties.curvatures;
  if (field_count_ > 0) penalties_.write(penalties.fields);

  state_weight_ = penalties.state_weight;
  if (state_weight_ > 0 && modes_.size() == 0) {
    eigenvalues_ = {backend_, op_.field_space().eigenvalues};
    modes_ = op_.make_vector();
  }

  variations_ = penalties.variations;
  stored_variations_ = {backend_, variations_};
  if (!variations_.empty() && variation_weights_.size() == 0) variation_weights_ = op_.make_vector();

  boxes_ = penalties.boxes;
  if (confines() && multipliers_.size() == 0) {
    Values nodes(op_.points(), 0.0);
    op_.grid().for_each_node([&](const Node& /*node*/, Index offset) { nodes[offset] = 1; });
    nodes_ = {backend_, nodes};
    multipliers_ = op_.make_vector();
    stored_boxes_ = {backend_, boxes_.size()};
  }
  store_boxes();
}

void Regulariser::persist(Archive& archive) {
  archive(firmness_);
  archive.contents(multipliers_);
  store_boxes();
}

void Regulariser::store_boxes() const {
  std::vector<kernels::StepRule> boxes = boxes_;
  for (kernels::StepRule& box : boxes) box.step = firmness_ * box.step.wide;
  if (confines()) stored_boxes_.write(boxes);
}

Field Regulariser::fields_of(Field vector) const {
  return backend_.advance(vector, op_.levels() * op_.points());
}

/// Multiplies the modes of the fields in `in` by `weights`, into `filtered_`.
void Regulariser::filter_fields(Field in, const Reals& weights) const {
  const StoredBasis& basis = op_.field_space().basis;
  const Field modes = basis.to_modes(field_count_, fields_of(in), scratch_, filtered_);
  backend_.run(kernels::Product{.domain = op_.field_domain(), .x = modes, .y = weights, .out = modes});
  basis.from_modes(field_count_, scratch_, filtered_);
}

kernels::Lattice Regulariser::lattice() const {
  kernels::Lattice lattice{.rules = stored_variations_.data()};
  for (int a = 0; a < op_.grid().dimensions(); ++a) {
    const Line& line = op_.grid().line(a);
    lattice.size[a] = line.size;
    lattice.periodic[a] = line.periodic();
    lattice.inverse_spacing[a] = 1 / line.spacing;
  }
  return lattice;
}

Confine Regulariser::confinement(Confine::Task task, Field out) const {
  return {.domain = op_.vector_domain(),
          .task = task,
          .rules = stored_boxes_.data(),
          .nodes = nodes_,
          .point = iterate_.unknowns(),
          .multipliers = multipliers_,
          .out = out,
          .sums = sums_.data()};
}

void Regulariser::add_state_norm(Field varied, Field out) {
  const StoredBasis& basis = op_.field_space().basis;
  const Field modes = basis.to_modes(op_.levels(), varied, op_.multipliers(), modes_);
  backend_.run(kernels::TimeNorm{.timeline = op_.timeline(op_.run_domain()),
                                 .weight = state_weight_,
                                 .eigenvalues = eigenvalues_,
                                 .values = modes,
                                 .sums = sums_.data()});
  basis.from_modes(op_.levels(), op_.multipliers(), modes_);
  backend_.run(
      kernels::Combine{.domain = op_.level_domain(), .a = 1, .x = modes_, .b = 1, .y = out, .out = out});
}

double Regulariser::add_gradient(Field direction, Field out, bool summed) {
  // Of the last stage.
  const auto sum = [&](Index groups = 1) { return summed ? to_vector(sums_.read()).head(groups).sum() : 0; };
  const Field varied = direction ? direction : iterate_.unknowns();
  double cost = 0;
  if (state_weight_ > 0) {
    add_state_norm(varied, out);
    cost += sum(std::ssize(sums_));
  }
  if (field_count_ > 0) {
    filter_fields(varied, penalties_);
    const kernels::Domain& domain = op_.field_domain();
    backend_.run(kernels::Combine{
        .domain = domain, .a = 1, .x = filtered_, .b = 1, .y = fields_of(out), .out = fields_of(out)});
    if (summed)
      backend_.run(
          kernels::Product{.domain = domain, .x = fields_of(varied), .y = filtered_, .sums = sums_.data()});
    cost += sum();
  }
  if (!variations_.empty()) {
    if (!direction) {
      backend_.run(
          kernels::Steepness{op_.vector_domain(), lattice(), varied, variation_weights_, sums_.data()});
      cost += sum();
    }
    backend_.run(
        kernels::Flatten{op_.vector_domain(), lattice(), varied, variation_weights_, out, sums_.data()});
    if (direction) cost += sum();
  }
  if (confines() && !released_) {
    Confine stage = confinement(Confine::Task::differentiate, out);
    stage.direction = direction;
    backend_.run(stage);
    cost += sum();
  }
  return cost;
}

void Regulariser::refresh(const Values& softening) {
  if (field_count_ == 0) return;
  const FieldSpace& space = op_.field_space();
  Values inverses(curvatures_.size());
  for (int f = 0; f < field_count_; ++f) {
    double mean_weight = 0;
    if (!variations_.empty() && variations_[op_.field_slice(f)].weight.wide > 0) {
      mean_weight = to_vector(op_.read_slice(variation_weights_, op_.field_slice(f))).mean();
    }
    for (Index k = 0, at = f * op_.points(); k < op_.points(); ++k, ++at) {
      const double share = softening.empty() ? 1 : softening[at];
      const double curvature = share * curvatures_[at] + (1 - share) * weights_[at];
      inverses[at] = space.live_modes[k] / (curvature + mean_weight * space.eigenvalues[k]);
    }
  }
  inverses_.write(inverses);
}

void Regulariser::precondition(Field in, Field out) {
  const std::size_t bytes = (op_.slices() - op_.levels()) * op_.points() * backend_.real_bytes();
  if (field_count_ == 0) return backend_.zero(fields_of(out).data, bytes);
  filter_fields(in, inverses_);
  backend_.copy(fields_of(out).data, Field(filtered_).data, bytes);
}

Values Regulariser::whitened(Field direction) const {
  Values values = weights_;
  for (int f = 0; f < field_count_; ++f) {
    const Values modes =
        op_.field_space().basis.read_modes(backend_.advance(fields_of(direction), f * op_.points()));
    for (Index k = 0, at = f * op_.points(); k < op_.points(); ++k, ++at)
      values[at] = std::sqrt(values[at]) * modes[k];
  }
  return values;
}

/// The preconditioner does not know the bounds, so they stay soft enough for conjugate gradients.
void Regulariser::tighten() {
  constexpr double kFirmest = 1000;
  if (!confines()) return;
  const double firmer = std::min(3 * firmness_, kFirmest);
  Confine stage = confinement(Confine::Task::update, multipliers_);
  stage.carried = firmness_ / firmer;
  backend_.run(stage);
  firmness_ = firmer;
  store_boxes();
}

void Regulariser::clip() const {
  if (confines()) backend_.run(confinement(Confine::Task::clip, iterate_.unknowns()));
}

}  // namespace pdeid
