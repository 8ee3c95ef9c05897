#include "kernels/cpu/fourier.hpp"

#include <algorithm>
#include <complex>
#include <new>

#include "kernels/cpu/vectors.hpp"
#include "kernels/transform_plan.hpp"

// Its passes must be inlined to be built for each instruction set.
#define noinline
#define POCKETFFT_NO_MULTITHREADING
#include <pocketfft_hdronly.h>
#undef noinline

namespace pdeid::kernels::cpu {
namespace {

template <class Real>
using Fft = pocketfft::detail::pocketfft_r<Real>;

/// A few neighbouring lines, with a pack for each entry. Along the fastest axis they go through a transposed
/// copy.
template <class Real, int kBytes>
class Tile {
  using V = Vectors<Real, kBytes>;
  using Pack = typename V::Pack;
  using Quad = typename V::Quad;

 public:
  static constexpr int kLines = V::kWidth;

  Tile(const Transform& stage, int axis, CacheLine* scratch)
      : to_modes_(stage.to_modes),
        fourier_(stage.basis.fourier[axis]),
        lines_(axis_lines(stage.shape, axis)),
        profiles_(stage.basis.vectors[axis].as<Real>()),
        profile_count_(stage.basis.pitch[axis]),
        in_(axis_input(stage, axis).as<Real>()),
        out_(axis_output(stage, axis).as<Real>()),
        transposed_(reinterpret_cast<Real*>(scratch)),
        spectrum_(reinterpret_cast<Pack*>(scratch) + lines_.extent) {}

  void transform(const Fft<Real>& fft, Index first, int count) const {
    const FourierPass pass = fourier_.pass(to_modes_);
    const bool along_rows = lines_.stride == 1;
    const Real* in = in_ + lines_.start(first);
    Real* out = out_ + lines_.start(first);
    const Index step = along_rows ? kLines : lines_.stride;
    const Entries<const Real> source{along_rows ? transposed_ : in, step};
    const Entries<Real> target{along_rows ? transposed_ : out, step, along_rows ? kLines : count};
    if (along_rows) load_rows(in, count);

    Pack amounts[kMostProfiles] = {};
    read_profiles(source, amounts);
    // pocketfft leaves out the imaginary part of the first bin, so its array starts one entry later.
    Pack* signal = spectrum_ + 1;
    Pack* fed = pass.forward ? signal : spectrum_;
    const int entries = spectrum_reals(fourier_.length);
    for (int i = 0; i < entries; ++i) fed[i] = blend_at(pass.before, i).of(source);
    if (!pass.forward) signal[0] = spectrum_[0];
    fft.exec(signal, Real{1}, pass.forward);
    spectrum_[0] = signal[0];

    const Pack* result = pass.forward ? spectrum_ : signal;
    const Real* next = in + (along_rows ? kLines * lines_.extent : kLines);
    for (int i = 0, extent = lines_.extent; i < extent; ++i) {
      // The next tile's lines are too far apart for the processor to foresee.
      __builtin_prefetch(next + i * step, 0, 2);
      target.set(i, blend_at(pass.after, i).of([&](int from) { return result[from]; }));
    }
    write_profiles(amounts, target);
    if (along_rows) store_rows(out, count);
  }

 private:
  static constexpr int kMostProfiles = 2;

  template <class Value>
  struct Entries {
    Value* first;
    Index step;
    int lines = kLines;

    Pack operator()(Index i) const { return V::load(first + i * step); }
    void set(Index i, const Pack& value) const { V::store(first + i * step, value, lines); }
  };

  static const Blend<Real>& blend_at(const void* table, int i) {
    return static_cast<const Blend<Real>*>(table)[i];
  }

  [[nodiscard]] Real profile(int column, Index node) const {
    return profiles_[node * profile_count_ + column];
  }

  void read_profiles(const Entries<const Real>& source, Pack* amounts) const {
    for (int column = 0; column < profile_count_; ++column) {
      Pack amount = to_modes_ ? Pack{} : source(fourier_.modes + column);
      for (int i = 0; to_modes_ && i < lines_.extent; ++i) amount += profile(column, i) * source(i);
      amounts[column] = amount;
    }
  }

  void write_profiles(const Pack* amounts, const Entries<Real>& target) const {
    for (int column = 0; column < profile_count_; ++column) {
      if (to_modes_) target.set(fourier_.modes + column, amounts[column]);
      for (int i = 0; !to_modes_ && i < lines_.extent; ++i)
        target.set(i, target(i) + profile(column, i) * amounts[column]);
    }
  }

  /// Lanes past `count` repeat the last row.
  void load_rows(const Real* in, int count) const {
    Pack* entries = reinterpret_cast<Pack*>(transposed_);
    const Real* rows[kLines];
    for (int line = 0; line < kLines; ++line)
      rows[line] = in + Index{std::min(line, count - 1)} * lines_.extent;
    for (int i = 0; i < lines_.extent; i += 4) {
      Pack four[4];
      V::to_packs([&](int line) { return rows[line] + i; }, four);
      PDEID_UNROLL
      for (int k = 0; k < 4; ++k) entries[i + k] = four[k];
    }
  }

  void store_rows(Real* out, int count) const {
    const Pack* entries = reinterpret_cast<const Pack*>(transposed_);
    for (int i = 0; i < lines_.extent; i += 4) {
      Quad quads[kLines];
      Pack four[4] = {entries[i], entries[i + 1], entries[i + 2], entries[i + 3]};
      V::to_quads(four, quads);
      PDEID_UNROLL
      for (int line = 0; line < kLines; ++line) {
        if (line < count) *reinterpret_cast<Quad*>(out + Index{line} * lines_.extent + i) = quads[line];
      }
    }
  }

  bool to_modes_;
  FourierAxis fourier_;
  Lines lines_;
  const Real* profiles_;
  int profile_count_;
  const Real* in_;
  Real* out_;
  Real* transposed_;
  Pack* spectrum_;
};

struct Share {
  int axis = 0;
  Index part = 0;
  Index parts = 1;
  CacheLine* scratch = nullptr;
};

/// A tile's lines lie side by side, so along the slower axes it ends where their rows do.
template <class Real, int kBytes>
void transform_lines(const Fft<Real>& fft, const Transform& stage, const Share& share) {
  constexpr int kLines = Tile<Real, kBytes>::kLines;
  const Tile<Real, kBytes> tile(stage, share.axis, share.scratch);
  const Index lines = line_count(stage, share.axis);
  const Index abreast = share.axis == 0 ? lines : stage.shape.stride(share.axis);
  const Index across = (abreast + kLines - 1) / kLines;
  const Index tiles = lines == 0 ? 0 : lines / abreast * across;
  for (Index at = tiles * share.part / share.parts; at < tiles * (share.part + 1) / share.parts; ++at) {
    const Index first = at % across * kLines;
    tile.transform(fft, at / across * abreast + first,
                   static_cast<int>(std::min<Index>(abreast - first, kLines)));
  }
}

template <class Real>
PDEID_FOR_AVX512 void run_avx512(const Fft<Real>& fft, const Transform& stage, const Share& share) {
  transform_lines<Real, pack_bytes(InstructionSet::avx512)>(fft, stage, share);
}

template <class Real>
PDEID_FOR_AVX2 void run_avx2(const Fft<Real>& fft, const Transform& stage, const Share& share) {
  transform_lines<Real, pack_bytes(InstructionSet::avx2)>(fft, stage, share);
}

}  // namespace

template <class Real>
struct Fourier<Real>::Plan {
  Fft<Real> fft;
};

template <class Real>
Index Fourier<Real>::prepare(const Transform& stage) {
  Index packs = 0;
  for (int axis = 0; axis < stage.shape.dimensions; ++axis) {
    const int length = stage.basis.fourier[axis].length;
    if (length == 0) continue;
    if (!plans_[length]) plans_[length] = std::make_shared<const Plan>(Plan{Fft<Real>(length)});
    packs = std::max(packs, Index{stage.shape.extent[axis]} + spectrum_reals(length) + 1);
  }
  return packs;
}

template <class Real>
bool Fourier<Real>::run(const Transform& stage, int axis, Index part, Index parts, CacheLine* scratch) const {
  const auto run_lines = set_ == InstructionSet::avx512 ? run_avx512<Real>
                         : set_ == InstructionSet::avx2
                             ? run_avx2<Real>
                             : transform_lines<Real, pack_bytes(InstructionSet::portable)>;
  try {
    run_lines(plans_.at(stage.basis.fourier[axis].length)->fft, stage, {axis, part, parts, scratch});
  } catch (const std::bad_alloc&) {
    return false;
  }
  return true;
}

template class Fourier<float>;
template class Fourier<double>;

}  // namespace pdeid::kernels::cpu
