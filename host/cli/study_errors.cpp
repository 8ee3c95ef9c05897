#include "cli/study_errors.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "cli/study_law.hpp"
#include "io/problem/domain.hpp"
#include "io/problem/result_arrays.hpp"
#include "io/result/forward_problem.hpp"
#include "model/terms.hpp"

namespace pdeid::cli {
namespace {

class Error {
 public:
  void add(double found, double wanted) {
    miss_ += (found - wanted) * (found - wanted);
    size_ += wanted * wanted;
    ++count_;
  }

  void report(const std::string& name, std::vector<NamedError>& errors) const {
    if (count_ > 0) errors.push_back({name, std::sqrt(miss_ / (size_ > 0 ? size_ : count_))});
  }

 private:
  double miss_ = 0;
  double size_ = 0;
  double count_ = 0;
};

/// The part of the law's error that an unknown source or potential makes up for: constant + slope u.
struct Gauge {
  double constant = 0;
  double slope = 0;
};

Gauge gauge_of(const std::vector<LawPoint>& points, bool with_constant, bool with_slope) {
  const auto mean = [&](const auto& of) {
    return std::transform_reduce(points.begin(), points.end(), 0.0, std::plus{}, of) /
           static_cast<double>(points.size());
  };
  const double centre = with_constant ? mean([](const LawPoint& p) { return p.u; }) : 0;
  const double spread = mean([&](const LawPoint& p) { return (p.u - centre) * (p.u - centre); });
  Gauge gauge;
  if (with_slope && spread > 0)
    gauge.slope = mean([&](const LawPoint& p) { return (p.u - centre) * (p.found - p.wanted); }) / spread;
  if (with_constant)
    gauge.constant = mean([](const LawPoint& p) { return p.found - p.wanted; }) - gauge.slope * centre;
  return gauge;
}

double value_at(const Coefficient& term, const std::vector<Axis>& axes, double time, std::size_t node) {
  if (const auto* array = std::get_if<Array>(&term)) return array->values[node];
  if (const auto* constant = std::get_if<double>(&term)) return *constant;
  std::array<double, 3> at{};
  for (std::size_t a = axes.size(); a-- > 0; node /= axes[a].size)
    at.at(a) = std::lerp(axes[a].first, axes[a].last,
                         static_cast<double>(node % axes[a].size) / static_cast<double>(axes[a].size - 1));
  return std::get<Function>(term).evaluate(time, at[0], at[1], at[2]);
}

/// The mean of a learnt factor over that of the true one. What it multiplies is smaller by as much.
double excess(const std::optional<LearntFactor>& learnt, const std::optional<Factor>& truth) {
  if (!learnt) return 1;
  const std::vector<double>& points = learnt->curve.u;
  const auto sum = [&](const KnownFactor& factor) {
    return std::transform_reduce(points.begin(), points.end(), 0.0, std::plus{}, factor);
  };
  return sum(learnt->network) / sum(std::get<KnownFactor>(truth.value()));
}

/// Of one species.
struct SpeciesErrors {
  Error reaction;
  Error diffusion;
  Error potential;
  Error source;
  Error initial;
  Error state;
};

/// A fit and its truth, with what the data cannot tell apart taken out.
class Comparison {
 public:
  Comparison(const Result& result, const Problem& problem, const Problem& truth)
      : result_(result), problem_(problem), truth_(truth), in_field_(field_excess()) {
    const Model& model = truth.model;
    const double in_time = excess(result.time_factor, model.time_factor);
    in_reaction_ = model.timed == Timed::diffusion ? 1 : in_time;
    in_diffusion_ = in_field_ * excess(result.diffusion_factor, model.diffusion_factor) *
                    (model.timed == Timed::reaction ? 1 : in_time);
  }

  [[nodiscard]] SpeciesErrors of_species(std::size_t species, std::vector<LawPoint> points,
                                         const std::vector<Array>& true_states) const {
    SpeciesErrors errors;
    for (LawPoint& point : points) point.found *= in_reaction_;
    const Gauge gauge = gauge_of(points, found_everywhere(species, &Estimates::source),
                                 found_everywhere(species, &Estimates::potential));
    for (const auto& [u, found, wanted] : points)
      errors.reaction.add(found - gauge.constant - gauge.slope * u, wanted);
    for (std::size_t entry = species; entry < true_states.size(); entry += problem_.species_count()) {
      if (is_unknown(diffusion_of(problem_, entry).term))
        errors.diffusion.add(in_diffusion_ * estimate(entry, &Estimates::diffusion).value_or(0),
                             std::get<double>(diffusion_of(truth_, entry).term));
      const auto compare = [&](Error& error, std::optional<Array> Estimates::* field, const auto& term_of,
                               double shift) {
        const auto& array = estimate(entry, field);
        if (array && is_unknown(term_of(problem_, entry).term))
          for_each_node(*array, term_of(truth_, entry).term, problem_.experiments[entry].times.front(),
                        [&](double found, double wanted) { error.add(found + shift, wanted); });
      };
      compare(errors.potential, &Estimates::potential, potential_of, -gauge.slope);
      compare(errors.source, &Estimates::source, source_of, gauge.constant);
      compare(errors.initial, &Estimates::initial, initial_of, 0);
      const Array& state = result_.experiments[entry].state;
      for (std::size_t i = 0; i < state.values.size(); ++i)
        if (io::is_inside(problem_.domain, i))
          errors.state.add(state.values[i], true_states[entry].values[i]);
    }
    return errors;
  }

  [[nodiscard]] Error of_diffusion_field() const {
    Error error;
    if (const auto& field = result_.shared.diffusion_field)
      for_each_node(*field, truth_.model.diffusion_field.value(), 0,
                    [&](double found, double wanted) { error.add(found / in_field_, wanted); });
    return error;
  }

 private:
  template <class Value>
  [[nodiscard]] const std::optional<Value>& estimate(std::size_t entry,
                                                     std::optional<Value> Estimates::* member) const {
    const auto& own = result_.experiments[entry].own.*member;
    return own ? own : io::shared_by(result_, entry).*member;
  }

  [[nodiscard]] bool found_everywhere(std::size_t species, std::optional<Array> Estimates::* field) const {
    for (std::size_t entry = species; entry < result_.experiments.size(); entry += problem_.species_count())
      if (!estimate(entry, field)) return false;
    return true;
  }

  template <class Visit>
  void for_each_node(const Array& found, const Coefficient& wanted, double time, const Visit& visit) const {
    for (std::size_t node = 0; node < found.values.size(); ++node)
      if (io::is_inside(problem_.domain, node))
        visit(found.values[node], value_at(wanted, problem_.axes, time, node));
  }

  /// The geometric mean of the learnt b(x) over that of the true one, unless a known D fixes its size.
  [[nodiscard]] double field_excess() const {
    const auto& field = result_.shared.diffusion_field;
    if (!field) return 1;
    for (std::size_t entry = 0; entry < problem_.experiments.size(); ++entry)
      if (const auto* known = std::get_if<double>(&diffusion_of(problem_, entry).term); known && *known > 0)
        return 1;
    double mean = 0;
    double count = 0;
    for_each_node(*field, truth_.model.diffusion_field.value(), 0,
                  [&](double found, double wanted) { mean += (std::log(found / wanted) - mean) / ++count; });
    return std::exp(mean);
  }

  const Result& result_;
  const Problem& problem_;
  const Problem& truth_;
  double in_field_;
  double in_reaction_ = 1;
  double in_diffusion_ = 1;
};

Error error_of(const std::vector<Constant>& asked, const std::vector<Estimate>& found,
               const std::vector<Constant>& wanted, Error error = {}) {
  for (std::size_t i = 0; i < asked.size(); ++i)
    if (is_unknown(asked[i])) error.add(found[i].value, std::get<double>(wanted[i]));
  return error;
}

}  // namespace

std::vector<NamedError> errors_of(const Result& result, const Problem& problem, const io::Truth& truth,
                                  const std::vector<Array>& true_states) {
  const Comparison comparison(result, problem, truth.problem);
  std::vector<SpeciesErrors> by_species;
  for (auto& points : compare_laws(result, problem, truth, true_states))
    by_species.push_back(comparison.of_species(by_species.size(), std::move(points), true_states));
  Error alpha;
  for (std::size_t entry = 0; entry < true_states.size(); entry += problem.species_count())
    alpha = error_of(problem.experiments[entry].alpha, result.experiments[entry].alpha,
                     truth.problem.experiments[entry].alpha, alpha);

  std::vector<NamedError> errors;
  const io::Names species = io::species_names(problem);
  const auto report = [&](const std::string& name, Error SpeciesErrors::* kind) {
    for (std::size_t s = 0; s < by_species.size(); ++s)
      (by_species[s].*kind).report(species.empty() ? name : name + "_" + species[s], errors);
  };
  report("reaction", &SpeciesErrors::reaction);
  report("diffusion", &SpeciesErrors::diffusion);
  comparison.of_diffusion_field().report("diffusion_field", errors);
  error_of(problem.model.velocity, result.shared.velocity, truth.problem.model.velocity)
      .report("velocity", errors);
  alpha.report("alpha", errors);
  report("potential", &SpeciesErrors::potential);
  report("source", &SpeciesErrors::source);
  report("initial", &SpeciesErrors::initial);
  report("state", &SpeciesErrors::state);
  return errors;
}

}  // namespace pdeid::cli
