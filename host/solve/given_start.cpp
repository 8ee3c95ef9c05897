#include "solve/given_start.hpp"

#include "kernels/cpu/memory.hpp"
#include "model/terms.hpp"
#include "model/validate.hpp"
#include "solve/late_start.hpp"
#include "solve/resources.hpp"
#include "solve/rough_start.hpp"

namespace pdeid {
namespace {

constexpr const char* kFreedMark = "starts_freed";
constexpr const char* kLaterMark = "begins_later";
/// Of an experiment's duration.
constexpr double kMostSkipped = 0.13;

struct StartFindings {
  FreedStarts::Entry entry;
  bool measured = false;
  Jump jump = Jump::none;
  bool can_begin_later = false;
  /// Whether the later frames still reach the start's values, so that the law stays known there, and still
  /// show the jump spreading, which is what tells the diffusion from the law.
  bool loses_little = false;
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
  // Such a start is the user's mistake or the model's, and the fit must show it.
  if (found.entry.given && !found.measured && !early && !agrees_to_a_node(grid, start, samples)) return found;
  const bool noisy = found.measured || !found.entry.given;
  for (Index i = 0; i < std::ssize(start) && noisy; ++i) {
    if (samples.weight(i) == 0) start[i] = kMissing;
  }
  const int next = early ? 0 : 1;
  found.jump = find_jump(grid, start, samples, next);
  const double begin = experiment.start.value_or(experiment.times.front());
  found.can_begin_later = !experiment.count_unit && is_mostly_seen(samples, grid, next) &&
                          is_mostly_seen(samples, grid, next + 1) &&
                          experiment.times[next] - begin < kMostSkipped * (experiment.times.back() - begin);
  const Interval wanted = span_of(start);
  const Interval& kept = samples.frame_spans[next];
  const double slack = 0.03 * (wanted.upper - wanted.lower) + 2 * samples.noise;
  found.loses_little = found.can_begin_later && kept.lower < wanted.lower + slack &&
                       kept.upper > wanted.upper - slack && still_spreads(grid, samples, next);
  if (!early) found.entry.skipped = std::move(start);
  found.entry.noise = noisy ? samples.noise : 0;
  return found;
}

std::optional<FreedStarts> examine_starts(const Problem& problem, const Options& options) {
  const Grid grid(problem, {});
  // A factor in time counts from the start, and a norm that the caller chose is meant for it.
  const Checkpoint* resumed = options.checkpoints.resume;
  const bool movable = resumed != nullptr
                           ? resumed->entries.contains(kLaterMark)
                           : !problem.model.time_factor && options.norms.initial == FieldNorm::automatic &&
                                 !options.gamma.initial;
  std::optional<FreedStarts> freed;
  for (std::size_t first = 0; first < problem.experiments.size(); first += problem.species_count()) {
    std::vector<StartFindings> group;
    for (std::size_t m = first; m < first + problem.species_count(); ++m)
      group.push_back(examine_start(problem, grid, m, options.discretisation.stream));
    const bool later =
        movable &&
        std::ranges::any_of(
            group, [](const StartFindings& one) { return one.jump == Jump::fading && one.loses_little; }) &&
        std::ranges::all_of(group, &StartFindings::can_begin_later);
    for (StartFindings& found : group) {
      const bool jumps = later || (found.entry.given && !found.measured && found.jump != Jump::none &&
                                   found.can_begin_later && !starts_early(problem.experiments[first]));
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

bool has_loose_diffusion(const Result& result) {
  constexpr double kLoose = 0.2;
  const auto loose = [](const auto& found) {
    const auto& interval = found.diffusion_interval;
    return interval && interval->upper - interval->lower > kLoose * found.diffusion.value_or(0);
  };
  return loose(result.shared) || std::ranges::any_of(result.experiments, loose, &ExperimentResult::own);
}

}  // namespace

void doubt_kept_jump(const Problem& problem, const Options& options, Result& result) {
  if (result.summary.verdict != Verdict::sound || !has_loose_diffusion(result)) return;
  const Grid grid(problem, {});
  for (std::size_t m = 0; m < problem.experiments.size(); ++m) {
    try {
      if (examine_start(problem, grid, m, options.discretisation.stream).jump != Jump::fading) continue;
    } catch (const InputError&) {
      continue;  // Its first frames are empty.
    }
    return withhold_verdict(
        Verdict::unchecked,
        "The start has a jump that the grid cannot place between two nodes, and the later "
        "frames hardly fix the diffusion without it. The law may be off by more than its band. "
        "Give frames soon after the start, or the diffusion.",
        result);
  }
}

std::optional<FreedStarts> free_inexact_starts(const Problem& problem, const Options& options) {
  const Checkpoint* resumed = options.checkpoints.resume;
  if (resumed != nullptr ? !resumed->entries.contains(kFreedMark) : options.method != Method::tikhonov)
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

Options marked_as(const FreedStarts& freed, Options options) {
  mark_checkpoints(kFreedMark, options.checkpoints);
  if (freed.begins_later) mark_checkpoints(kLaterMark, options.checkpoints);
  return options;
}

void restore_starts(const FreedStarts& freed, Result& result) {
  for (const FreedStarts::Entry& entry : freed.entries) {
    ExperimentResult& found = result.experiments[entry.index];
    if (!entry.skipped.empty())
      prepend_start(entry.skipped, entry.noise, state_bounds_of(freed.problem, entry.index), found.state);
    if (!entry.given) continue;
    Array state = found.state;
    found.own.initial = drop_first_frame(state);
  }
  if (!freed.begins_later) return;
  result.summary.warnings.emplace_back(
      "The start has a jump that the grid cannot hold, so the fit begins at the next frame.");
}

}  // namespace pdeid
