#include "kernels/backend.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <string>

#include "kernels/cpu/dense.hpp"
#include "kernels/cpu/march.hpp"
#include "kernels/cpu/memory.hpp"
#include "kernels/cpu/network.hpp"
#include "kernels/cpu/sparse.hpp"
#include "kernels/math/all.hpp"

namespace pdeid::kernels {
namespace {

template <class Real>
cpu::VectorCode<Real> code_for([[maybe_unused]] InstructionSet set) {
#ifdef PDEID_X86_SETS
  if (set == InstructionSet::avx512) return cpu::vector_code<InstructionSet::avx512, Real>();
  if (set == InstructionSet::avx2) return cpu::vector_code<InstructionSet::avx2, Real>();
#endif
  return cpu::vector_code<InstructionSet::portable, Real>();
}

template <class Real>
class CpuBackend final : public Backend {
 public:
  CpuBackend(Width width, InstructionSet set)
      : Backend(width),
        set_(set),
        code_(code_for<Real>(set)),
        wide_code_(code_for<double>(set)),
        marcher_(crew_, code_),
        fourier_(set) {}

  [[nodiscard]] std::string name() const override {
    const int threads = crew_.size();
    return std::to_string(threads) + (threads == 1 ? " thread" : " threads");
  }

  [[nodiscard]] Index free_bytes() const override { return cpu::host_memory_limit(); }

  [[nodiscard]] int segments_for(const Shape& shape, int slices) const override {
    const Index tiles = shape.points() / (Index{cpu::kTilePacks} * code_.lanes) + 1;
    return static_cast<int>(std::clamp<Index>(crew_.size() / tiles, 1, std::max(slices / 8, 1)));
  }

  /// Measured with AVX-512, alike in both precisions. The tiles fold mirrored modes.
  [[nodiscard]] int fourier_crossover(bool mirrored) const override { return mirrored ? 64 : 36; }

  void upload(void* to, const void* from, std::size_t bytes) override { copy(to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) override { copy(to, from, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to));
  }
  void zero(void* to, std::size_t bytes) override { std::memset(to, 0, bytes); }

  [[nodiscard]] std::shared_ptr<const PackedAxis> pack(const Shape& shape, const Basis& basis, int axis,
                                                       int size) const override {
    if (set_ == InstructionSet::portable) return nullptr;
    return std::make_shared<PackedAxis>(
        cpu::pack_axis<Real>(shape, basis, axis, size, cpu::pack_bytes(set_)));
  }

  void run(const Stage& stage) override {
    std::visit([this](const auto& chosen) { this->execute(chosen); }, stage);
  }

  [[nodiscard]] std::function<void()> record(std::function<void()> body) override { return body; }

 private:
  static constexpr std::align_val_t kAlignment{alignof(cpu::CacheLine)};

  [[nodiscard]] void* acquire(std::size_t bytes) override { return ::operator new(bytes, kAlignment); }
  void release(void* memory, std::size_t /*bytes*/) noexcept override {
    ::operator delete(memory, kAlignment);
  }

  template <Marches Marching>
  void execute(const Marching& stage) {
    marcher_.run(stage);
  }
  template <Itemised Small>
  void execute(const Small& stage) {
    for (int item = 0; item < item_count(stage); ++item) run_item<Real>(stage, item);
  }
  static void execute(const Steer& stage) { steer<Real>(stage, TeamOfOne{}); }
  void execute(const Transform& stage) { cpu::transform<Real>(crew_, stage, fourier_, transform_scratch_); }
  void execute(const SparseProduct& stage) { cpu::multiply<Real>(crew_, stage); }
  static void execute(const MatrixVector& stage) { cpu::multiply(stage); }
  void execute(const EvaluateNetwork& stage) {
    stage.wide ? cpu::evaluate_network(crew_, wide_code_, stage) : cpu::evaluate_network(crew_, code_, stage);
  }

  InstructionSet set_;
  cpu::VectorCode<Real> code_;
  cpu::VectorCode<double> wide_code_;
  cpu::Crew crew_;
  cpu::Marcher<Real> marcher_;
  cpu::Fourier<Real> fourier_;
  PackedAxis::Memory transform_scratch_;
};

}  // namespace

InstructionSet best_instruction_set() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return InstructionSet::portable;
  const bool wide = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw");
  return wide ? InstructionSet::avx512 : InstructionSet::avx2;
#else
  return InstructionSet::portable;
#endif
}

std::unique_ptr<Backend> make_cpu_backend(Width width, InstructionSet set) {
  if (width == Width::float32) return std::make_unique<CpuBackend<float>>(width, set);
  return std::make_unique<CpuBackend<double>>(width, set);
}

std::unique_ptr<Backend> make_cpu_backend(Width width) {
  return make_cpu_backend(width, best_instruction_set());
}

}  // namespace pdeid::kernels
