#pragma once

// The inner loops that are compiled once for each instruction set, in files of their own. They own nothing
// and inline all that they call, so the linker cannot take any of their code for another set's.

#include "kernels/cpu/instruction_set.hpp"

namespace pdeid::kernels::cpu {

constexpr int kTilePacks = 128;
constexpr int kNetworkPacks = 8;

/// One thread's bins for the gradient in the knots. They start as zeros, and a flush leaves them so.
struct SpreadBins {
  /// Neighbours on a plateau would otherwise wait for each other's additions.
  static constexpr int kCopies = 8;

  /// kCopies times four reals for each knot.
  CacheLine* memory = nullptr;
  int knots = 0;
  bool by_whole_packs = false;
};

/// At most kTilePacks neighbouring packs in one segment. Each row starts a new pack.
struct MarchTile {
  int segment = 0;
  Index first_pack = 0;
  int packs = 0;
  double* sums = nullptr;
  SpreadBins* bins = nullptr;
  /// If given, the bins are emptied into these afterwards.
  double* knot_sums = nullptr;
};

/// kNetworkPacks packs, from the point `first` on.
template <class Real>
struct NetworkWork {
  const Real* weights = nullptr;
  CacheLine* scratch = nullptr;
  double* gradient = nullptr;
  Index first = 0;
};

template <class Real>
struct VectorCode {
  int lanes = 0;
  /// By the index of the stage.
  void (*marches[std::variant_size_v<Stage>])(const Stage& stage, const MarchTile& tile) = {};
  void (*network)(const EvaluateNetwork& stage, const NetworkWork<Real>& work) = nullptr;
};

template <InstructionSet kSet, class Real>
VectorCode<Real> vector_code();

}  // namespace pdeid::kernels::cpu
