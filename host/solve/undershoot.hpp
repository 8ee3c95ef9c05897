#pragma once

// Where a diffusion that depends on u fades, nothing fills a dip below zero. A wide stencil digs one at a
// steep front, and a law that is negative at zero deepens it. A fit can use that to follow a few frames, with
// a model that then predicts nothing.

#include "solve/iterate.hpp"
#include "solve/refit.hpp"

namespace pdeid {

/// Whether the result has such a dip, although no sample is negative.
bool undershoots(const Iterate& iterate, const Result& result);

/// Whether the state only comes close to zero, under a wide stencil and a learnt factor that fades there.
/// The factor and the law can then bend until they fill the dip.
bool may_hide_dip(const Iterate& iterate, const Result& result);

/// In either case, fits again with the nearest neighbours alone, and with f(0) ≥ 0 unless other terms act at
/// zero. The first fit stands if the data clearly need its dip. Else the second does if it converged, with a
/// warning either way; one that still dips is then not sound. Without a dip, the first also stands if the two
/// agree.
void mend_undershoot(const Problem& problem, Options options, Fitted& fitted);

}  // namespace pdeid
