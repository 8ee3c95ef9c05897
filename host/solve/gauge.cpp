#include "solve/gauge.hpp"

#include "model/joint_law.hpp"

namespace pdeid {
namespace {

bool is_of(const Equation& equation, const CoefficientField& field, Role role, int species) {
  return field.role == role && field.experiments.front() % equation.species() == species;
}

bool unknown_everywhere(const Equation& equation, Role role, int species) {
  Index experiments = 0;
  for (const CoefficientField& field : equation.fields()) {
    if (is_of(equation, field, role, species) && field.unknown) experiments += std::ssize(field.experiments);
  }
  return experiments == equation.group_count();
}

/// The samples of a slice that lie in the domain.
Vector inside_samples(const Grid& grid, const Values& slice) {
  Values values;
  for (Index i = 0; i < grid.frame_size(); ++i) {
    if (grid.is_inside(grid.sample_offset(i))) values.push_back(slice[grid.sample_offset(i)]);
  }
  return to_vector(values);
}

/// Subtracts the mean of all fields of a role from each, or as much of it as their bounds allow, and returns
/// it.
double centre(const Iterate& iterate, Role role, int species) {
  const Operator& op = iterate.op();
  const std::vector<CoefficientField>& fields = iterate.equation().fields();
  double mean = 0;
  Unknown allowed;
  for (int f = 0; f < std::ssize(fields); ++f) {
    if (!is_of(iterate.equation(), fields[f], role, species)) continue;
    const Vector frame = inside_samples(op.grid(), op.read_slice(iterate.unknowns(), op.field_slice(f)));
    mean +=
        frame.mean() * static_cast<double>(fields[f].experiments.size()) / iterate.equation().group_count();
    allowed = {std::max(allowed.lower, frame.maxCoeff() - fields[f].unknown->upper),
               std::min(allowed.upper, frame.minCoeff() - fields[f].unknown->lower)};
  }
  mean = std::clamp(mean, std::min(allowed.lower, 0.0), std::max(allowed.upper, 0.0));
  for (int f = 0; f < std::ssize(fields); ++f) {
    if (!is_of(iterate.equation(), fields[f], role, species)) continue;
    Values slice = op.read_slice(iterate.unknowns(), op.field_slice(f));
    op.grid().for_each_node([&](const Node& /*node*/, Index offset) { slice[offset] -= mean; });
    op.write_slice(iterate.unknowns(), op.field_slice(f), slice);
  }
  return mean;
}

}  // namespace

bool needs_gauge(const Equation& equation, Role role, int species) {
  if (role == Role::medium) return true;
  // A law of known form has no freedom to trade with a field.
  if (!is_learnt_freely(equation.problem().model, species)) return false;
  if (role == Role::initial || !unknown_everywhere(equation, role, species)) return false;
  const std::vector<Pin>& pins = equation.problem().model.pins;
  if (role == Role::source) return pins.empty();
  // The first pin goes to an unknown source, and one at u = 0 says nothing of a multiple of u.
  if (unknown_everywhere(equation, Role::source, species)) return pins.size() < 2;
  return std::ranges::all_of(pins, [](const Pin& pin) { return pin.u == 0; });
}

Matrix fix_gauge(const Iterate& iterate) {
  const Equation& equation = iterate.equation();
  const Matrix& nodes = iterate.basis().nodes();
  Matrix gain = Matrix::Zero(nodes.rows(), equation.species());
  // What moved into f would be multiplied by a factor in time.
  const Model& model = equation.problem().model;
  if (model.time_factor && model.timed != Timed::diffusion) return iterate.basis().project(gain);
  const std::vector<Pin>& pins = model.pins;
  for (int s = 0; s < equation.species(); ++s) {
    // Beside a pin away from zero, a multiple of u cannot move into f alone.
    if (needs_gauge(equation, Role::potential, s) && (pins.empty() || pins[0].u == 0))
      gain.col(s).array() -= centre(iterate, Role::potential, s) * (nodes.col(s).array() + equation.shift(s));
    if (needs_gauge(equation, Role::source, s)) gain.col(s).array() += centre(iterate, Role::source, s);
  }
  return iterate.basis().project(gain);
}

}  // namespace pdeid
