#pragma once

#include <omp.h>

#include <algorithm>

#include "kernels/cpu/subnormals.hpp"
#include "kernels/types.hpp"

namespace pdeid::kernels::cpu {

/// Shares work out among a fixed number of slots, and runs the slots side by side or one after another, with
/// the same result. Where other programs hold the cores, threads that wait for each other after every few
/// microseconds of work are hundreds of times slower than one, so a crew that loses time works alone for a
/// while.
class Crew {
 public:
  /// How many slots work on this many points should have.
  [[nodiscard]] int slots_for(Index points) const {
    return static_cast<int>(std::clamp<Index>(points / kPointsPerSlot, 1, size_));
  }
  [[nodiscard]] int size() const { return size_; }

  /// Whether `run` gives the slot no task after this one.
  [[nodiscard]] static bool ends_run(int slots, Index tasks, int slot, Index task) {
    return task + 1 == tasks * (slot + 1) / slots;
  }

  /// Calls work(slot, task) for every task, which must not throw. Each slot takes a run of consecutive tasks.
  template <class Work>
  void run(int slots, Index tasks, Work work) {
    const auto run_slot = [&](int slot) {
      [[maybe_unused]] const WithoutSubnormals guard;
      for (Index task = tasks * slot / slots; task < tasks * (slot + 1) / slots; ++task) work(slot, task);
    };
    // One thread for each slot keeps OpenBLAS from starting its own.
    if (slots == 1 || omp_get_wtime() < alone_until_) {
      const int callers_threads = omp_get_max_threads();
      omp_set_num_threads(1);
      for (int slot = 0; slot < slots; ++slot) run_slot(slot);
      omp_set_num_threads(callers_threads);
      return;
    }
    const double start = omp_get_wtime();
    double busy = 0;
#pragma omp parallel for schedule(static) reduction(+ : busy) num_threads(size_)
    for (int slot = 0; slot < slots; ++slot) {
      omp_set_num_threads(1);
      const double began = omp_get_wtime();
      run_slot(slot);
      busy += omp_get_wtime() - began;
    }
    const double now = omp_get_wtime();
    lost_ = std::max(lost_ + (now - start) - busy, -kForgiven);
    if (lost_ < kForgiven) return;
    alone_until_ = now + std::min(20 * lost_, 1.0);
    lost_ = 0;
  }

 private:
  static constexpr Index kPointsPerSlot = 4096;
  static constexpr double kForgiven = 0.005;

  int size_ = omp_get_max_threads();
  /// Seconds by which running together has been slower than running alone.
  double lost_ = 0;
  double alone_until_ = 0;
};

}  // namespace pdeid::kernels::cpu
