#pragma once

// The samples of a jump do not say where between two nodes it lies, and no grid carries it forward rightly. A
// fit that starts there bends the law to make up for the first moments. By the next frame, diffusion has
// smoothed the jump.

#include "solve/samples.hpp"

namespace pdeid {

/// The samples of an entry's first few frames, without spikes.
Samples first_samples(const Problem& problem, std::size_t entry, void* stream);

enum class Jump { none, fading, lasting };

/// Whether `start` has a feature that is too narrow for the grid, and whether that frame of the samples is
/// much smoother.
Jump find_jump(const Grid& grid, std::span<const double> start, const Samples& samples, int later_frame);

/// Whether the first frame is `start`, but for noise and for where between two nodes a jump lies.
bool agrees_to_a_node(const Grid& grid, std::span<const double> start, const Samples& samples);

/// Whether this frame is plainly steeper than the next. A front that has found its shape is not.
bool still_spreads(const Grid& grid, const Samples& samples, int frame);

/// Makes an entry begin at its first frame after the start, from an unknown state.
void begin_later(Problem& problem, std::size_t entry);

/// Puts `start` before the frames of `state`. Where it is NaN, or within the noise of the next frame, it
/// takes that one's values, which are free of noise.
void prepend_start(const Values& start, double noise, const Unknown& bounds, Array& state);

}  // namespace pdeid
