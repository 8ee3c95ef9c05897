// Runs the threads of a block as fibres. Each warp runs as far as it can before the next starts, and
// successive blocks take their warps in opposite orders, so that a missing barrier changes the answer.

#include <cuda_runtime.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <memory>
#include <span>
#include <vector>

dim3 threadIdx;
dim3 blockIdx;
dim3 blockDim;
dim3 gridDim;

namespace emulator {
namespace {

constexpr unsigned kWarp = 32;
constexpr std::size_t kStackBytes = 128 << 10;
constexpr unsigned char kGarbage = 0xff;

enum class Waiting { at_shuffle, at_barrier, for_next_block };

struct Fibre {
  std::jmp_buf context{};
  std::unique_ptr<char[]> stack;
  Waiting waiting = Waiting::for_next_block;
  double offered = 0;
  unsigned distance = 0;
  double received = 0;
};

std::array<Fibre, 1024> fibres;
std::jmp_buf scheduler;
const std::function<void()>* thread_body = nullptr;
unsigned char* shared_memory = nullptr;

/// Unlike swapcontext, this makes no system call.
void jump(std::jmp_buf& from, std::jmp_buf& to) {
  if (_setjmp(from) == 0) _longjmp(to, 1);
}

void suspend(Waiting why) {
  Fibre& fibre = fibres[threadIdx.x];
  fibre.waiting = why;
  jump(fibre.context, scheduler);
}

void fibre_main() {
  while (true) {
    (*thread_body)();
    suspend(Waiting::for_next_block);
  }
}

void start(Fibre& fibre) {
  fibre.stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
  ucontext_t context;
  getcontext(&context);
  // Staggered, so that the tops of the stacks do not compete for one set of the cache.
  context.uc_stack = {
      .ss_sp = fibre.stack.get(), .ss_flags = 0, .ss_size = kStackBytes - threadIdx.x % 61 * 1088};
  makecontext(&context, fibre_main, 0);
  if (_setjmp(scheduler) == 0) setcontext(&context);
}

void resume(unsigned thread) {
  threadIdx.x = thread;
  Fibre& fibre = fibres[thread];
  fibre.stack ? jump(scheduler, fibre.context) : start(fibre);
}

bool wait_alike(std::span<const Fibre> group) {
  return std::ranges::all_of(group,
                             [&](const Fibre& fibre) { return fibre.waiting == group.front().waiting; });
}

/// To the next barrier or the end. Returns false if only some lanes reach a shuffle.
bool run_warp(unsigned first) {
  const std::span warp(&fibres[first], kWarp);
  while (true) {
    for (unsigned lane = 0; lane < kWarp; ++lane) resume(first + lane);
    if (!wait_alike(warp)) return false;
    if (warp.front().waiting != Waiting::at_shuffle) return true;
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      const unsigned source = lane + warp[lane].distance;
      warp[lane].received = warp[source < kWarp ? source : lane].offered;
    }
  }
}

/// Returns the rule that the block broke, or null.
const char* run_block(std::size_t shared_bytes) {
  const std::size_t guard = kSharedCapacity - kSharedLimit;
  std::fill_n(shared_memory, shared_bytes + guard, kGarbage);
  const unsigned warps = blockDim.x / kWarp;
  do {
    for (unsigned turn = 0; turn < warps; ++turn) {
      if (!run_warp(kWarp * (blockIdx.x % 2 == 0 ? turn : warps - 1 - turn)))
        return "a warp diverged at a barrier";
    }
    if (!wait_alike({fibres.data(), blockDim.x})) return "only some warps reached a barrier";
  } while (fibres.front().waiting == Waiting::at_barrier);
  const bool intact =
      std::count(shared_memory + shared_bytes, shared_memory + shared_bytes + guard, kGarbage) == guard;
  return intact ? nullptr : "it wrote beyond its shared memory";
}

}  // namespace

void use_shared_memory(unsigned char* memory) {
  shared_memory = memory;
}

bool run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  thread_body = &thread;
  for (unsigned left = gridDim.x; left > 0; --left) {
    // Backwards, since a GPU promises no order.
    blockIdx.x = left - 1;
    if (const char* broken = run_block(config.dynamicSmemBytes)) {
      std::fprintf(stderr, "In block %u %s.\n", blockIdx.x, broken);
      for (Fibre& fibre : fibres) fibre.stack.reset();
      return false;
    }
  }
  return true;
}

}  // namespace emulator

// NOLINTBEGIN(bugprone-reserved-identifier)
void __syncthreads() {
  emulator::suspend(emulator::Waiting::at_barrier);
}

double __shfl_down_sync(unsigned /*mask*/, double value, unsigned distance) {
  emulator::Fibre& fibre = emulator::fibres[threadIdx.x];
  fibre.offered = value;
  fibre.distance = distance;
  emulator::suspend(emulator::Waiting::at_shuffle);
  return fibre.received;
}
// NOLINTEND(bugprone-reserved-identifier)
