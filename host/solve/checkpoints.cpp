#include "solve/checkpoints.hpp"

#include <cmath>

#include "model/joint_law.hpp"
#include "model/require.hpp"

namespace pdeid {
namespace {

/// A sum of some of the values, under weights that tell their places apart.
double digest(std::span<const double> values) {
  double sum = 0;
  for (Index i = 0; i < std::ssize(values); i += sampling_step(std::ssize(values))) {
    if (!std::isnan(values[i])) sum += values[i] * static_cast<double>(1 + i % 101);
  }
  return sum;
}

/// Numbers that differ between problems, in the user's units, so that no choice of a release enters them.
Values fingerprint(const Iterate& iterate) {
  const Equation& equation = iterate.equation();
  const Problem& problem = equation.problem();
  Values print;
  for (const Axis& axis : problem.axes) {
    print.insert(print.end(), {static_cast<double>(axis.size), axis.first, axis.last,
                               static_cast<double>(axis.centering)});
    // Symmetries and transfers enter only where there are any, so that stored checkpoints still match.
    if (axis.symmetry != Symmetry::none) print.push_back(static_cast<double>(axis.symmetry));
    for (const Face& face : {axis.low, axis.high}) {
      print.insert(print.end(), {static_cast<double>(face.kind), face.value_of(0) != nullptr ? 1.0 : 0.0});
      if (face.kind == Boundary::robin) print.push_back(face.transfer);
    }
  }
  for (const ConstantValue& constant : equation.constants())
    print.push_back(constant.unknown ? -1 : constant.unscaled(constant.value));
  for (const CoefficientField& field : equation.fields()) {
    if (field.unknown && field.role == Role::initial) continue;
    Values frame = field.unknown ? Values{-1} : equation.grid().sample(field.values);
    for (double& value : frame)
      value = field.unknown ? value : equation.unscaled(field.role, field.experiments.front(), value);
    print.push_back(digest(frame));
  }
  if (equation.has_joint_law())
    print.push_back(
        static_cast<double>(iterate.basis().lines() * kernels::kMostInputs + equation.input_count()));
  for (const Pin& pin : problem.model.pins) print.insert(print.end(), {pin.u, pin.f});
  for (int m = 0; m < equation.trial_count(); ++m) {
    const Values& data = iterate.samples[m].data.values;
    Values some;
    for (Index i = 0; i < std::ssize(data); i += sampling_step(std::ssize(data)))
      some.push_back(equation.scaling(m).unscaled(data[i]));
    print.insert(print.end(), {digest(problem.experiments[m].times),
                               static_cast<double>(iterate.samples[m].count), digest(some)});
  }
  return print;
}

/// All else that the solver's members depend on. The limit on the iterations is free to change.
Values settings_of(const Iterate& iterate, Options options) {
  Checkpoint scratch;
  Archive archive = Archive::writing(iterate.backend(), scratch);
  double layout = Archive::kLayout;
  const Equation& equation = iterate.equation();
  Scaling scaling = equation.scaling();
  Values terms{digest(to_values(iterate.basis().sink())), equation.problem().model.positive ? 1.0 : 0.0};
  for (int m = 0; m < equation.trial_count(); ++m) {
    const double end = equation.trials()[m].times.back();
    Values faces(iterate.op().points(), 0.0);
    equation.impose_boundary_values(m, end, faces);
    const Unknown box = equation.state_box(m, 0);
    terms.insert(terms.end(),
                 {digest(faces), digest(equation.lift(m, end)),
                  equation.has_forcing(m) ? digest(equation.forcing(m, end)) : 0,
                  iterate.samples[m].total_weight(), iterate.samples[m].noise, box.lower, box.upper});
  }
  for (const CoefficientField& field : equation.fields())
    terms.insert(terms.end(), {field.given_bounds.lower, field.given_bounds.upper});
  for (const ConstantValue& constant : equation.constants()) {
    if (constant.unknown) terms.insert(terms.end(), {constant.unknown->lower, constant.unknown->upper});
  }
  // The first guess depends on all that is left: observations, counts and the caller's functions.
  terms.insert(terms.end(), {digest(to_values(iterate.law_at_knots())), digest(iterate.constants)});
  auto& [device, precision, order, refine, time_steps, stream] = options.discretisation;
  auto& [plain, stopping, factor, kaczmarz, alpha_order, state_order] = options.landweber;
  auto& [reaction, sobolev_order, potential, source, initial, state, medium] = options.norms;
  Penalties& gamma = options.gamma;
  archive(layout, scaling.offset, scaling.range, terms, options.method, precision, order, time_steps,
          options.network, options.noise_model, options.kappa, options.beta, gamma.reaction, gamma.potential,
          gamma.source, gamma.initial, gamma.state, plain, kaczmarz, alpha_order, state_order, reaction,
          sobolev_order, potential, source, initial, state, medium, gamma.diffusion_field,
          options.weights.lower, options.weights.upper);
  return values_of(scratch, "solver");
}

bool alike(const Values& a, const Values& b, double tolerance) {
  return std::ranges::equal(
      a, b, [&](double x, double y) { return x == y || std::abs(x - y) <= tolerance * std::abs(x); });
}

/// The state's levels and the fields go from these scalings of the species to the equation's.
void rescale(const Iterate& iterate, const std::vector<Scaling>& scalings) {
  const Equation& equation = iterate.equation();
  const Operator& op = iterate.op();
  for (int slice = 0, m = 0; slice < op.slices(); ++slice) {
    const CoefficientField* field = slice < op.levels() ? nullptr : &equation.fields()[slice - op.levels()];
    const Role role = field != nullptr ? field->role : Role::initial;
    m = field != nullptr ? field->experiments.front() : m + (slice == op.level_bounds()[m + 1] ? 1 : 0);
    const Scaling& from = scalings[m % scalings.size()];
    const Scaling& to = equation.scaling(m);
    if (from.offset == to.offset && from.range == to.range) continue;
    Values values = op.read_slice(iterate.unknowns(), slice);
    op.grid().for_each_node([&](const Node& /*node*/, Index offset) {
      if (role == Role::initial) values[offset] = to.scaled(from.unscaled(values[offset]));
      if (role == Role::source) values[offset] *= from.range / to.range;
    });
    op.write_slice(iterate.unknowns(), slice, values);
  }
}

void write_unknowns(const Iterate& iterate, Checkpoint& checkpoint) {
  const Equation& equation = iterate.equation();
  const LawBasis& basis = iterate.basis();
  auto& entries = checkpoint.entries;
  Values scalings{equation.scaling().duration};
  for (int s = 0; s < equation.species(); ++s)
    scalings.insert(scalings.end(), {equation.scaling(s).offset, equation.scaling(s).range});
  entries["scaling"] = scalings;
  entries["fields"] = download(iterate.backend(), iterate.unknowns());
  Values roles;
  for (const CoefficientField& field : equation.fields()) roles.push_back(static_cast<double>(field.role));
  entries["field_roles"] = roles;
  for (int m = 0; m < equation.trial_count(); ++m)
    entries[fmt::format("times_{}", m)] = iterate.op().schedules()[m].times;
  entries["constants"] = iterate.constants;
  entries["law_u"] = to_values(basis.nodes().reshaped());
  entries["law_f"] = to_values(
      Matrix(basis.at(basis.nodes()) * basis.lines_of(iterate.law) * basis.to_species()).reshaped());
}

Schedule schedule_through(const Values& times, const Values& frame_times) {
  Schedule schedule{.times = times};
  for (const double time : frame_times) {
    const auto level = std::ranges::lower_bound(times, time - 1e-14);
    require(level != times.end() && *level <= time + 1e-14 &&
                std::ranges::adjacent_find(times, std::greater_equal()) == times.end(),
            "the checkpoint's times do not increase through those of the data");
    schedule.frame_levels.push_back(static_cast<int>(level - times.begin()));
  }
  return schedule;
}

/// Without the solver's members, the law comes from its values.
void read_law(const Checkpoint& checkpoint, const std::vector<Scaling>& from, Iterate& iterate) {
  const Equation& equation = iterate.equation();
  const Vector points = to_vector(values_of(checkpoint, "law_u"));
  const Vector values = to_vector(values_of(checkpoint, "law_f"));
  const Matrix to_species = iterate.basis().to_species();
  const Index count = points.size() / equation.input_count();
  require(count >= 2 && points.size() == count * equation.input_count() &&
              values.size() == count * to_species.cols() && points.allFinite(),
          "the checkpoint's law has {} values at {} points", values.size(), count);
  Matrix nodes = points.reshaped(count, equation.input_count());
  const std::vector<Scaling> old = input_scalings(equation, from);
  const std::vector<Scaling> to = input_scalings(equation);
  Ranges ranges;
  for (Index i = 0; i < nodes.cols(); ++i) {
    nodes.col(i) = nodes.col(i).unaryExpr([&](double node) { return to[i].scaled(old[i].unscaled(node)); });
    const double margin = 0.1 * (nodes.col(i).maxCoeff() - nodes.col(i).minCoeff());
    require(margin > 0, "the checkpoint's law has all its values at one point");
    ranges.push_back({nodes.col(i).minCoeff() + margin, nodes.col(i).maxCoeff() - margin});
  }
  iterate.rebase(iterate.hidden(), ranges);
  Matrix stored = values.reshaped(count, to_species.cols());
  for (int column = 0; column < stored.cols(); ++column)
    stored.col(column) *= from[column % from.size()].range / equation.scaling(column).range;
  const Matrix lines = least_squares(to_species.transpose(), stored.transpose()).transpose();
  iterate.law = least_squares(iterate.basis().at(nodes), lines, 1e-6).reshaped();
}

}  // namespace

Checkpoints::Checkpoints(Iterate& iterate, const Options& options) : iterate_(iterate), options_(options) {
  if (!options.checkpoints.save && options.checkpoints.resume == nullptr) return;
  problem_ = fingerprint(iterate);
  settings_ = settings_of(iterate, options);
}

std::optional<Archive> Checkpoints::resume() {
  if (options_.checkpoints.resume == nullptr) return {};
  const Checkpoint& checkpoint = *options_.checkpoints.resume;
  const Equation& equation = iterate_.equation();
  require(alike(values_of(checkpoint, "problem"), problem_, 1e-6),
          "the checkpoint belongs to another problem: its grid, its data or its known terms differ");
  const Values& scaling = values_of(checkpoint, "scaling");
  const Values& constants = values_of(checkpoint, "constants");
  require(std::ssize(scaling) == 1 + 2 * equation.species() && constants.size() == iterate_.constants.size(),
          "the checkpoint's unknowns are damaged");
  require(values_of(checkpoint, "field_roles").size() == equation.fields().size(),
          "the checkpoint belongs to the other method");
  std::vector<Schedule> schedules;
  for (int m = 0; m < equation.trial_count(); ++m) {
    schedules.push_back(
        schedule_through(values_of(checkpoint, fmt::format("times_{}", m)), equation.trials()[m].times));
  }

  std::optional<Archive> archive;
  if (alike(values_of(checkpoint, "settings"), settings_, 1e-12))
    archive = Archive::reading(iterate_.backend(), checkpoint);
  std::vector<Scaling> from;
  for (std::size_t at = 1; at < scaling.size(); at += 2)
    from.push_back({scaling[0], scaling[at], scaling[at + 1]});
  archive ? iterate_.persist(*archive) : read_law(checkpoint, from, iterate_);
  iterate_.load(std::move(schedules), entry_of(checkpoint, "fields"));
  for (const Index k : equation.unknown_constants()) {
    iterate_.constants[k] = std::clamp(constants[k], equation.constants()[k].unknown->lower,
                                       equation.constants()[k].unknown->upper);
  }
  if (!archive) rescale(iterate_, from);
  return archive;
}

bool Checkpoints::due(bool cancelled) const {
  const Checkpointing& wanted = options_.checkpoints;
  return wanted.save &&
         (cancelled || std::chrono::duration<double>(Clock::now() - last_).count() >= wanted.seconds);
}

void Checkpoints::save(const Persist& persist) {
  Checkpoint checkpoint{{{"problem", problem_}, {"settings", settings_}}};
  write_unknowns(iterate_, checkpoint);
  Archive archive = Archive::writing(iterate_.backend(), checkpoint);
  iterate_.persist(archive);
  persist(archive);
  options_.checkpoints.save(checkpoint);
  last_ = Clock::now();
}

}  // namespace pdeid
