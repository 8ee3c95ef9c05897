#include "solve/given_start.hpp"

#include "kernels/cpu/memory.hpp"
#include "model/validate.hpp"
#include "solve/late_start.hpp"
#include "solve/resources.hpp"
#include "solve/rough_start.hpp"

namespace pdeid {
namespace {

constexpr const char* kFreedMark = "starts_freed";

struct StartFindings {
  FreedStarts::Entry entry;
  bool measured = false;
  Jump jump = Jump::none;
  bool can_begin_later = false;
  /// Whether the later frames still reach the start's values, so that the law stays known there.
  bool keeps_range = false;
};

bool is_mostly_seen(const Samples& samples, const Grid& grid, int frame) {
  if (frame >= samples.data.frames()) return false;
  const auto seen = std::ranges::count_if(samples.data.frame(frame), [](double u) { return !std::isnan(u); });
  return static_cast<double>(2 * seen) > grid.share_inside() * static_cast<double>(grid.frame_size());
}

/// On the data's grid, and NaN outside the domain.
Values known_start(const Problem& problem, const Grid& grid, std::size_t entry) {
  const Experiment& experiment = problem.experiments[entry];
  const Problem alone{.axes = problem.axes,
                      .experiments = {{.times = {experiment.start.value_or(experiment.times.front()),
                                                 experiment.times.back()},
                                       .initial = initial_of(problem, entry).term}},
                      .domain = problem.domain};
  Values start = grid.sample(Equation(alone, grid, Scaling{}, false).fields().front().values);
  for (Index i = 0; i < std::ssize(start); ++i) {
    if (!grid.is_inside(grid.sample_offset(i))) start[i] = kMissing;
  }
  return start;
}

StartFindings examine_start(const Problem& problem, const Grid& grid, std::size_t m, void* stream) {
  const Experiment& experiment = problem.experiments[m];
  const auto [initial, shared] = initial_of(problem, m);
  const auto* unknown = std::get_if<Unknown>(&initial);
  const bool early = starts_early(experiment);
  StartFindings found{.entry = {.index = m, .given = unknown == nullptr}};
  if (experiment.data.empty() || experiment.observation || !experiment.sum.empty() ||
      experiment.times.size() < 2 || (unknown != nullptr && (shared || early || is_bounded(*unknown))))
    return found;
  const Samples samples = first_samples(problem, m, stream);
  const std::span<const double> first = samples.data.frame(0);
  Values start = unknown != nullptr ? Values(first.begin(), first.end()) : known_start(problem, grid, m);
  const double rounding = 1e-6 * (samples.span().upper - samples.span().lower);
  const auto same = [&](double given, double seen) {
    return std::isnan(given) || std::abs(given - seen) <= rounding;
  };
  found.measured = found.entry.given && !early && std::ranges::equal(start, first, same);
  const bool noisy = found.measured || !found.entry.given;
  for (Index i = 0; i < std::ssize(start) && noisy; ++i) {
    if (samples.weight(i) == 0) start[i] = kMissing;
  }
  const int next = early ? 0 : 1;
  found.jump = find_jump(grid, start, samples, next);
  found.can_begin_later = !experiment.count_unit && is_mostly_seen(samples, grid, next) &&
                          is_mostly_seen(samples, grid, next + 1);
  const Interval wanted = span_of(start);
  const Interval& kept = samples.frame_spans[next];
  const double slack = 0.03 * (wanted.upper - wanted.lower) + 2 * samples.noise;
  found.keeps_range = kept.lower < wanted.lower + slack && kept.upper > wanted.upper - slack;
  if (!early) found.entry.skipped = std::move(start);
  found.entry.noise = noisy ? samples.noise : 0;
  return found;
}

std::optional<FreedStarts> examine_starts(const Problem& problem, const Options& options) {
  const Grid grid(problem, {});
  // A factor in time counts from the start, and a norm that the caller chose is meant for it.
  const bool movable =
      !problem.model.time_factor && options.norms.initial == FieldNorm::automatic && !options.gamma.initial;
  std::optional<FreedStarts> freed;
  for (std::size_t first = 0; first < problem.experiments.size(); first += problem.species_count()) {
    std::vector<StartFindings> group;
    for (std::size_t m = first; m < first + problem.species_count(); ++m)
      group.push_back(examine_start(problem, grid, m, options.discretisation.stream));
    const bool later =
        movable &&
        std::ranges::any_of(
            group, [](const StartFindings& one) { return one.jump == Jump::fading && one.keeps_range; }) &&
        std::ranges::all_of(group, &StartFindings::can_begin_later);
    for (StartFindings& found : group) {
      const bool jumps = later || (found.entry.given && !found.measured && found.jump != Jump::none &&
                                   found.can_begin_later);
      if (!jumps && !found.measured) continue;
      if (!freed) freed = {.problem = problem};
      freed->any_jumps = freed->any_jumps || jumps;
      freed->begins_later = freed->begins_later || later;
      if (later) {
        begin_later(freed->problem, found.entry.index);
      } else {
        freed->problem.experiments[found.entry.index].initial = Unknown{};
        found.entry.skipped.clear();
      }
      if (!starts_early(problem.experiments[first])) freed->entries.push_back(std::move(found.entry));
    }
  }
  return freed;
}

}  // namespace

std::optional<FreedStarts> free_inexact_starts(const Problem& problem, const Options& options) {
  const Checkpoint* resumed = options.checkpoints.resume;
  if (options.method != Method::tikhonov || (resumed != nullptr && !resumed->entries.contains(kFreedMark)))
    return {};
  validate_fit(problem, options);
  // What is too large or has bad data is left for the fit to refuse. Empty first frames are no fault.
  if (footprint(problem, options, sizeof(float)).host >
      static_cast<double>(kernels::cpu::host_memory_limit()))
    return {};
  try {
    return examine_starts(problem, options);
  } catch (const InputError&) {
    return {};
  }
}

Options marked_as_freed(Options options) {
  mark_checkpoints(kFreedMark, options.checkpoints);
  return options;
}

void restore_starts(const FreedStarts& freed, Result& result) {
  for (const FreedStarts::Entry& entry : freed.entries) {
    ExperimentResult& found = result.experiments[entry.index];
    if (!entry.skipped.empty()) prepend_start(entry.skipped, entry.noise, found.state);
    if (!entry.given) continue;
    Array state = found.state;
    found.own.initial = drop_first_frame(state);
  }
  if (!freed.begins_later) return;
  result.summary.warnings.emplace_back(
      "The start has a jump that the grid cannot hold, so the fit begins at the next frame.");
}

}  // namespace pdeid
