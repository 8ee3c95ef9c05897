#pragma once

// A known start counts as exact. But one that is the first frame has that frame's noise, which a growing law
// magnifies, and one with a jump is not the state that the grid would need. Where the data show the whole
// state, a fit does better to estimate the first and to begin after the second.

#include "solve/refit.hpp"

namespace pdeid {

struct FreedStarts {
  /// The one to fit in place of the caller's.
  Problem problem;
  struct Entry {
    std::size_t index = 0;
    bool given = false;
    /// The start, if the fit leaves out its frame, and its noise.
    Values skipped;
    double noise = 0;
  };
  std::vector<Entry> entries;
  bool any_jumps = false;
  bool begins_later = false;
};

/// Nothing if there is no such start, or if the options resume a fit of the problem as it is.
std::optional<FreedStarts> free_inexact_starts(const Problem& problem, const Options& options);

/// For the fit of that problem.
Options marked_as(const FreedStarts& freed, Options options);

/// Makes the result of that fit one of the caller's problem.
void restore_starts(const FreedStarts& freed, Result& result);

/// For a fit that began at the start. The band knows nothing of a jump's error, which is large where the data
/// leave D loose.
void doubt_kept_jump(const Problem& problem, const Options& options, Result& result);

}  // namespace pdeid
