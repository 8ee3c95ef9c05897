// The scalars of the scaled equation.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/equation.hpp"
#include "model/factor.hpp"

namespace pdeid {
namespace {

double start_of(const Unknown& unknown, double usual) {
  if (unknown.start) return *unknown.start;
  if (usual >= unknown.lower && usual <= unknown.upper) return usual;
  const double between = std::midpoint(unknown.lower, unknown.upper);
  return std::isfinite(between) ? between : std::clamp(usual, unknown.lower, unknown.upper);
}

ConstantValue scaled_constant(const Constant& constant, double offset, double unit) {
  const auto scaled = [&](double value) { return (value - offset) / unit; };
  const auto* bounds = std::get_if<Unknown>(&constant);
  if (bounds == nullptr) return {.value = scaled(std::get<double>(constant)), .offset = offset, .unit = unit};
  return {.unknown = Unknown{scaled(bounds->lower), scaled(bounds->upper)},
          .value = scaled(std::clamp(bounds->start.value_or(offset), bounds->lower, bounds->upper)),
          .offset = offset,
          .unit = unit};
}

}  // namespace

int Equation::add_diffusion(int experiment) {
  const auto [diffusion, shared] = diffusion_of(*problem_, experiment);
  const int own = experiment % species();
  const auto found =
      !shared ? constants_.end() : std::ranges::find_if(constants_, [&](const ConstantValue& other) {
        return other.shared && other.species == own;
      });
  if (found != constants_.end()) return static_cast<int>(found - constants_.begin());
  ConstantValue& added = constants_.emplace_back(scaled_constant(diffusion, 0, diffusion_unit()));
  added.shared = shared;
  added.species = own;
  if (added.unknown) added.unknown->lower = std::max(added.unknown->lower, 0.0);
  return static_cast<int>(constants_.size()) - 1;
}

/// Each entry is scaled so that its given values and starts run from -1 to 1.
void Equation::add_alphas() {
  std::vector<std::vector<Constant>> alphas;
  for (const Experiment& experiment : problem_->experiments) alphas.push_back(experiment.alpha);
  std::vector<std::array<double, 2>> spans(alpha_size(), {HUGE_VAL, -HUGE_VAL});
  for (int i = 0; i < alpha_size(); ++i) {
    const auto cover = [&](double value) {
      spans[i] = {std::min(spans[i][0], value), std::max(spans[i][1], value)};
    };
    for (const std::vector<Constant>& alpha : alphas) {
      if (const auto* known = std::get_if<double>(&alpha[i])) cover(*known);
    }
    const double middle = std::midpoint(spans[i][0], spans[i][1]);
    for (std::vector<Constant>& alpha : alphas) {
      if (auto* unknown = std::get_if<Unknown>(&alpha[i]))
        cover(*(unknown->start = start_of(*unknown, middle)));
    }
  }
  for (int m = 0; m < trial_count(); ++m) {
    if (m != first_in_group(m)) {
      trials_[m].alpha = trials_[m - 1].alpha;
      continue;
    }
    trials_[m].alpha = static_cast<int>(constants_.size());
    for (int i = 0; i < alpha_size(); ++i) {
      const auto [lowest, highest] = spans[i];
      auto& box = constants_
                      .emplace_back(scaled_constant(alphas[m][i], std::midpoint(lowest, highest),
                                                    highest > lowest ? (highest - lowest) / 2 : 1))
                      .unknown;
      constants_.back().kind = ConstantKind::alpha;
      if (box) box = {std::max(box->lower, -kAlphaReach), std::min(box->upper, kAlphaReach)};
    }
  }
}

void Equation::add_other_constants() {
  const Model& model = problem_->model;
  const auto add_sized_by_start = [&](ConstantKind kind, const std::vector<Constant>& given) {
    for (const Constant& constant : given) {
      const auto* unknown = std::get_if<Unknown>(&constant);
      const double size = unknown != nullptr ? std::abs(unknown->start.value_or(1)) : 1;
      constants_.emplace_back(scaled_constant(constant, 0, size > 0 ? size : 1)).kind = kind;
    }
  };
  if (model.known_part) add_sized_by_start(ConstantKind::parameter, model.known_part->parameters);
  if (model.known_law) add_sized_by_start(ConstantKind::law, model.known_law->constants);
  for (const Constant& entry : model.velocity) {
    constants_.emplace_back(scaled_constant(entry, 0, grid_.length() / scaling().duration)).kind =
        ConstantKind::velocity;
  }
  const auto add_factor = [&](ConstantKind kind, const std::optional<Factor>& factor) {
    for (int j = 0; factor && std::holds_alternative<Unknown>(*factor) && j < kernels::kFactorTerms; ++j) {
      constants_.push_back({.kind = kind, .unknown = Unknown{}, .spread = FactorNetwork::spread(j)});
    }
  };
  add_factor(ConstantKind::diffusion_factor, model.diffusion_factor);
  add_factor(ConstantKind::time_factor, model.time_factor);
}

Equation::Block Equation::block(ConstantKind kind) const {
  const auto found = std::ranges::equal_range(constants_, kind, {}, &ConstantValue::kind);
  return {static_cast<int>(found.begin() - constants_.begin()), static_cast<int>(found.size())};
}

Values Equation::law_constants(const Values& constants) const {
  const auto [first, count] = block(ConstantKind::law);
  Values given;
  for (int k = first; k < first + count; ++k) given.push_back(constants_[k].unscaled(constants[k]));
  return given;
}

bool Equation::has_unknown_diffusion() const {
  return std::ranges::any_of(diffusions(),
                             [](const ConstantValue& value) { return value.unknown.has_value(); });
}

Values Equation::first_constants() const {
  Values values;
  for (const ConstantValue& constant : constants_) values.push_back(constant.value);
  return values;
}

std::vector<Index> Equation::unknown_constants() const {
  std::vector<Index> indices;
  for (Index k = 0; k < std::ssize(constants_); ++k) {
    if (constants_[k].unknown) indices.push_back(k);
  }
  return indices;
}

}  // namespace pdeid
