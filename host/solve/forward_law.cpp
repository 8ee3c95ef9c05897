#include "solve/forward_law.hpp"

#include "model/joint_law.hpp"
#include "model/plane.hpp"
#include "solve/movie.hpp"

namespace pdeid {
namespace {

double margin_of(const Interval& span) {
  return std::max({span.upper - span.lower, 1.0, 0.1 * std::abs(span.upper)}) / 4;
}

/// Doubles the knots along the input that needs them more.
Plane plane_for(const Ranges& ranges, const Ranges& spans, const PlaneLaw& law) {
  constexpr int kMostDoublings = 4;
  PlaneCounts counts{160, 160};
  Index worse = 0;
  for (int doubling = 0; doubling < kMostDoublings; ++doubling) {
    if (plane_errors(plane_over(ranges, counts), spans, law).maxCoeff(&worse) < 1e-6) break;
    counts[worse] *= 2;
  }
  return plane_over(ranges, counts);
}

}  // namespace

ForwardLaw::ForwardLaw(const Operator& op, const Reals& unknowns, JointLaw law)
    : op_(op),
      equation_(op.equation()),
      unknowns_(unknowns),
      law_(std::move(law)),
      ranges_(equation_.input_count()) {
  op.grid().for_each_node([&](const Node& /*node*/, Index offset) {
    if (op.grid().is_inside(offset)) nodes_.push_back(offset);
  });
  if (equation_.input_count() > 2) values_ = op.make_vector();
}

Matrix ForwardLaw::inputs_at(int level) const {
  const std::span<const Reals> gradient = op_.gradient_inputs(unknowns_);
  Matrix inputs(std::ssize(nodes_), equation_.input_count());
  for (int i = 0; i < inputs.cols(); ++i) {
    const auto [species, plane] = equation_.input(i);
    const Reals& vector = plane == kernels::kNone ? unknowns_ : gradient[plane];
    inputs.col(i) = to_vector(op_.read_slice(vector, 2 * species + level))(nodes_);
  }
  return inputs;
}

void ForwardLaw::cover(const Values& state) {
  Ranges spans(ranges_.size(), kEmptySpan);
  for (int s = 0; s < equation_.species(); ++s) {
    for (const Index offset : nodes_) include(spans[s], state[s * op_.points() + offset]);
  }
  if (equation_.gradient_inputs() > 0) {
    const Matrix inputs = inputs_at(1);
    for (int i = equation_.species(); i < inputs.cols(); ++i)
      spans[i] = {inputs.col(i).minCoeff(), inputs.col(i).maxCoeff()};
  }
  // A plane has too few knots to spare for a range that the state has left.
  const double widest = equation_.has_joint_law() ? 12 : HUGE_VAL;
  const bool covered = std::ranges::equal(spans, ranges_, [&](const Interval& span, const Interval& held) {
    const double margin = margin_of(span);
    return span.lower - margin / 2 > held.lower && span.upper + margin / 2 < held.upper &&
           held.upper - held.lower < widest * margin;
  });
  if (!covered) tabulate(spans);
}

void ForwardLaw::tabulate(const Ranges& spans) {
  std::ranges::transform(spans, ranges_.begin(), [](const Interval& span) {
    return Interval{span.lower - margin_of(span), span.upper + margin_of(span)};
  });
  if (ranges_.size() > 2) return;
  if (ranges_.size() == 2) {
    const auto law = [&](const Matrix& points) {
      return joint_values(equation_, law_, points, centre_of(spans), "the reaction");
    };
    const Plane plane = plane_for(ranges_, spans, law);
    table_ = {op_.backend(), plane, equation_.species()};
    table_.set(law(plane_points(plane)).reshaped());
    return;
  }
  const Scaling& scaling = equation_.scaling();
  const auto law = [&](double v) {
    const double u = scaling.unscaled(v);
    double f = 0;
    law_({&u, 1}, {&f, 1});
    return f / scaling.rate();
  };
  const auto sink = [&](double v) { return equation_.sink(v); };
  // A state that rests on the edge of a formula's domain strays over it by rounding.
  const Interval needed{spans[0].lower + margin_of(spans[0]) / 100,
                        spans[0].upper - margin_of(spans[0]) / 100};
  const auto net_sink = [&](const Vector& points) {
    return Vector(finite_values(sink, points, needed, "known_sink", scaling) -
                  finite_values(law, points, needed, "the reaction", scaling));
  };
  const KnotGrid knots = knots_for(ranges_[0], net_sink, 1e-9);
  table_ = {op_.backend(), knots.knots, net_sink(knots.positions)};
  table_.refresh();
}

void ForwardLaw::follow(int level) const {
  if (values_.size() == 0) return;
  const Matrix rates = joint_values(equation_, law_, inputs_at(level), centre_of(ranges_), "the reaction");
  const Model& model = equation_.problem().model;
  const double time = op_.schedules().front().times[level] * equation_.scaling().duration;
  const double factor = model.timed == Timed::diffusion ? 1 : time_factor_at(model, time);
  Vector slice = Vector::Zero(op_.points());
  for (int s = 0; s < rates.cols(); ++s) {
    slice(nodes_) = factor * rates.col(s);
    op_.write_slice(values_, 2 * s + level, to_values(slice));
  }
}

Point ForwardLaw::point(const double* constants) const {
  return {.unknowns = unknowns_,
          .diffusion = constants,
          .knots = table_.layout().knots[0],
          .table = table_.table(),
          .law = values_,
          .joint = table_.layout()};
}

}  // namespace pdeid
