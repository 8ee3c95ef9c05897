#pragma once

#include <map>
#include <memory>

#include "kernels/cpu/instruction_set.hpp"

namespace pdeid::kernels::cpu {

/// Transforms long axes by pocketfft, with two lines in each lane of a pack.
template <class Real>
class Fourier {
 public:
  explicit Fourier(InstructionSet set) : set_(set) {}

  /// Makes the plans, which threads then share. Returns the cache lines of scratch memory that each needs.
  Index prepare(const Transform& stage);

  /// Part `part` of `parts` of the lines. Returns false if memory ran out.
  [[nodiscard]] bool run(const Transform& stage, int axis, Index part, Index parts, CacheLine* scratch) const;

 private:
  struct Plan;
  InstructionSet set_;
  std::map<int, std::shared_ptr<const Plan>> plans_;
};

}  // namespace pdeid::kernels::cpu
