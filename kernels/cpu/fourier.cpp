#include "kernels/cpu/fourier.hpp"

#include <algorithm>
#include <bit>
#include <complex>
#include <limits>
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
using Fft = pocketfft::detail::pocketfft_c<Real>;

/// Two packs of neighbouring lines, which go through one complex FFT as its real and imaginary parts. Along
/// the fastest axis they are read and written through a transposed copy.
template <class Real, int kBytes>
class Tile {
  using V = Vectors<Real, kBytes>;
  using Pack = typename V::Pack;
  using Quad = typename V::Quad;
  using Pair = pocketfft::detail::cmplx<Pack>;
  static constexpr int kWidth = V::kWidth;

 public:
  static constexpr int kLines = 2 * kWidth;

  Tile(const Transform& stage, int axis, CacheLine* scratch)
      : to_modes_(stage.to_modes),
        pass_(stage.basis.fourier[axis].pass(stage.to_modes)),
        length_(stage.basis.fourier[axis].length),
        modes_(stage.basis.fourier[axis].modes),
        lines_(axis_lines(stage.shape, axis)),
        profiles_(stage.basis.vectors[axis].as<Real>()),
        profile_count_(stage.basis.pitch[axis]),
        in_(axis_input(stage, axis).as<Real>()),
        out_(axis_output(stage, axis).as<Real>()),
        transposed_(reinterpret_cast<Real*>(scratch)),
        signal_(reinterpret_cast<Pair*>(scratch) + lines_.extent) {}

  void transform(const Fft<Real>& fft, Index first, int count) const {
    const bool along_rows = lines_.stride == 1;
    const Real* in = in_ + lines_.start(first);
    Real* out = out_ + lines_.start(first);
    const Index step = along_rows ? kLines : lines_.stride;
    const int lines = along_rows ? kLines : count;
    const Entries<const Real> source{along_rows ? transposed_ : in, step, lines};
    const Entries<Real> target{along_rows ? transposed_ : out, step, lines};
    if (along_rows) load_rows(in, count);

    Pair amounts[kMostProfiles] = {};
    read_profiles(source, amounts);
    const Scales scales = feed(source);
    pass_.forward ? scale_signal(scales) : join_spectra(scales);
    fft.exec(signal_, Real{1}, true);
    if (pass_.forward) part_spectra();

    const Real* next = in + (along_rows ? kLines * lines_.extent : kLines);
    const auto result = [signal = signal_, length = length_, parted = pass_.forward](int at) {
      return signal[parted ? place_of_part(at, length) : at];
    };
    for (int i = 0, extent = lines_.extent; i < extent; ++i) {
      // The next tile's lines are too far apart for the processor to foresee.
      __builtin_prefetch(next + i * step, 0, 2);
      if (kBytes == kMostPackBytes) __builtin_prefetch(next + i * step + kWidth, 0, 2);
      target.set(i, scales.undone(blend_at(pass_.after, i).of(result)));
    }
    write_profiles(amounts, target);
    if (along_rows) store_rows(out, count);
  }

 private:
  static constexpr int kMostProfiles = 2;

  /// Lanes beyond `lines` read as zero, since an FFT mixes them with those that count.
  template <class Value>
  struct Entries {
    Value* first;
    Index step;
    int lines;

    Pair operator()(Index i) const {
      const Real* from = first + i * step;
      if (lines == kLines) [[likely]]
        return {V::load(from), V::load(from + kWidth)};
      return {V::load_within(from, lines), V::load_within(from + kWidth, lines - kWidth)};
    }
    void set(Index i, const Pair& value) const {
      V::store(first + i * step, value.r, lines);
      if (lines > kWidth) V::store(first + i * step + kWidth, value.i, lines - kWidth);
    }
  };

  /// Powers of two that bring each line to a size of about one, since it gets its partner's rounding too. A
  /// line of zeros, such as the padding, stays exactly zero, and one that is not finite spoils only itself.
  class Scales {
   public:
    explicit Scales(const Pair& sizes) : r_(scale_for(sizes.r)), i_(scale_for(sizes.i)) {}

    [[nodiscard]] Pair applied(const Pair& entry) const {
      return {Pack(Bits(entry.r * r_.inverse) & r_.finite), Pack(Bits(entry.i * i_.inverse) & i_.finite)};
    }
    [[nodiscard]] Pair undone(const Pair& entry) const { return {entry.r * r_.power, entry.i * i_.power}; }

   private:
    using Word = typename V::Word;
    using Bits = typename V::Bits;

    struct Scale {
      Pack power;
      Pack inverse;
      /// All bits, or none.
      Bits finite;
    };

    static Scale scale_for(const Pack& size) {
      constexpr auto kInfinity = std::bit_cast<Word>(std::numeric_limits<Real>::infinity());
      const Bits exponent = Bits(size) & kInfinity;
      return {Pack(exponent), Pack(2 * std::bit_cast<Word>(Real{1}) - exponent),
              (exponent - kInfinity) >> std::numeric_limits<Word>::digits};
    }

    Scale r_;
    Scale i_;
  };

  /// Two real spectra lie parted: each bin holds both real parts, and its mirror image both imaginary ones.
  static int place_of_part(int part, int length) { return part % 2 == 0 ? part / 2 : length - part / 2; }

  static const Blend<Real>& blend_at(const void* table, int i) {
    return static_cast<const Blend<Real>*>(table)[i];
  }

  [[nodiscard]] Scales feed(const Entries<const Real> source) const {
    Pair sizes{Pack{}, Pack{}};
    const bool parted = !pass_.forward;
    // Two imaginary parts are always zero: the first bin's, which lands in the spare entry, and that of the
    // last bin of an even length, which is left out.
    for (int i = 0, length = length_, end = parted ? length + 1 : length; i < end; ++i) {
      const Pair entry = blend_at(pass_.before, i).of(source);
      sizes += Pair{V::magnitude(entry.r), V::magnitude(entry.i)};
      signal_[parted ? place_of_part(i, length) : i] = entry;
    }
    return Scales(sizes);
  }

  void scale_signal(const Scales scales) const {
    for (int i = 0; i < length_; ++i) signal_[i] = scales.applied(signal_[i]);
  }

  /// From the parted spectra of a and b to that of a + i b. It is mirrored, so that a forward FFT inverts
  /// it and only half of pocketfft has to be compiled.
  void join_spectra(const Scales scales) const {
    signal_[0] = scales.applied(signal_[0]);
    if (length_ % 2 == 0) signal_[length_ / 2] = scales.applied(signal_[length_ / 2]);
    for (int bin = 1; 2 * bin < length_; ++bin) {
      const Pair real = scales.applied(signal_[bin]);
      const Pair imaginary = scales.applied(signal_[length_ - bin]);
      signal_[length_ - bin] = {real.r - imaginary.i, real.i + imaginary.r};
      signal_[bin] = {real.r + imaginary.i, real.i - imaginary.r};
    }
  }

  void part_spectra() const {
    for (int bin = 1; 2 * bin < length_; ++bin) {
      const Pair here = signal_[bin] * Real{0.5};
      const Pair mirror = signal_[length_ - bin] * Real{0.5};
      signal_[bin] = here + mirror;
      signal_[length_ - bin] = {here.i - mirror.i, mirror.r - here.r};
    }
  }

  [[nodiscard]] Real profile(int column, Index node) const {
    return profiles_[node * profile_count_ + column];
  }

  void read_profiles(const Entries<const Real>& source, Pair* amounts) const {
    for (int column = 0; column < profile_count_; ++column) {
      Pair amount = to_modes_ ? Pair{Pack{}, Pack{}} : source(modes_ + column);
      for (int i = 0; to_modes_ && i < lines_.extent; ++i) amount += source(i) * profile(column, i);
      amounts[column] = amount;
    }
  }

  void write_profiles(const Pair* amounts, const Entries<Real>& target) const {
    for (int column = 0; column < profile_count_; ++column) {
      if (to_modes_) target.set(modes_ + column, amounts[column]);
      for (int i = 0; !to_modes_ && i < lines_.extent; ++i)
        target.set(i, target(i) + amounts[column] * profile(column, i));
    }
  }

  /// Lanes past `count` repeat the last row.
  void load_rows(const Real* in, int count) const {
    for (int half = 0; half < 2; ++half) {
      Pack* entries = reinterpret_cast<Pack*>(transposed_) + half;
      const Real* rows[kWidth];
      for (int line = 0; line < kWidth; ++line)
        rows[line] = in + Index{std::min(half * kWidth + line, count - 1)} * lines_.extent;
      for (int i = 0; i < lines_.extent; i += 4) {
        Pack four[4];
        V::to_packs([&](int line) { return rows[line] + i; }, four);
        PDEID_UNROLL
        for (int k = 0; k < 4; ++k) entries[2 * (i + k)] = four[k];
      }
    }
  }

  void store_rows(Real* out, int count) const {
    const Pack* entries = reinterpret_cast<const Pack*>(transposed_);
    for (; count > 0; count -= kWidth, out += Index{kWidth} * lines_.extent, ++entries) {
      for (int i = 0; i < lines_.extent; i += 4) {
        Quad quads[kWidth];
        Pack four[4] = {entries[2 * i], entries[2 * i + 2], entries[2 * i + 4], entries[2 * i + 6]};
        V::to_quads(four, quads);
        PDEID_UNROLL
        for (int line = 0; line < kWidth; ++line) {
          if (line < count) *reinterpret_cast<Quad*>(out + Index{line} * lines_.extent + i) = quads[line];
        }
      }
    }
  }

  bool to_modes_;
  FourierPass pass_;
  int length_;
  int modes_;
  Lines lines_;
  const Real* profiles_;
  int profile_count_;
  const Real* in_;
  Real* out_;
  Real* transposed_;
  /// With one entry to spare, for the mirror image of the first.
  Pair* signal_;
};

/// A tile's lines lie side by side, so along the slower axes it ends where their rows do.
template <class Real, int kBytes>
void transform_lines(const Fft<Real>& fft, const Transform& stage, int axis, Index part, Index parts,
                     CacheLine* scratch) {
  constexpr int kLines = Tile<Real, kBytes>::kLines;
  const Tile<Real, kBytes> tile(stage, axis, scratch);
  const Index lines = line_count(stage, axis);
  const Index abreast = axis == 0 ? lines : stage.shape.stride(axis);
  const Index across = (abreast + kLines - 1) / kLines;
  const Index tiles = lines == 0 ? 0 : lines / abreast * across;
  for (Index at = tiles * part / parts; at < tiles * (part + 1) / parts; ++at) {
    const Index first = at % across * kLines;
    tile.transform(fft, at / across * abreast + first,
                   static_cast<int>(std::min<Index>(abreast - first, kLines)));
  }
}

/// Narrower packs keep the tiles of long lines in the second-level cache.
InstructionSet set_for(InstructionSet best, int length) {
  constexpr int kLongestWide = 2048;
  return length > kLongestWide ? std::min(best, InstructionSet::avx2) : best;
}

}  // namespace

template <class Real>
struct Fourier<Real>::Plan {
  Fft<Real> fft;
};

template <class Real>
Index Fourier<Real>::prepare(const Transform& stage) {
  Index lines = 0;
  for (int axis = 0; axis < stage.shape.dimensions; ++axis) {
    const int length = stage.basis.fourier[axis].length;
    if (length == 0) continue;
    if (!plans_[length]) plans_[length] = std::make_shared<const Plan>(Plan{Fft<Real>(length)});
    const Index pairs = Index{stage.shape.extent[axis]} + length + 1;
    lines = std::max(lines, pairs * 2 * pack_bytes(set_for(set_, length)) / Index{sizeof(CacheLine)});
  }
  return lines;
}

template <class Real>
bool Fourier<Real>::run(const Transform& stage, int axis, Index part, Index parts, CacheLine* scratch) const {
  const int length = stage.basis.fourier[axis].length;
  const InstructionSet set = set_for(set_, length);
  const Fft<Real>& fft = plans_.at(length)->fft;
  const auto lines = [&](auto bytes) {
    transform_lines<Real, bytes>(fft, stage, axis, part, parts, scratch);
  };
  try {
    if (set == InstructionSet::portable) {
      lines(std::integral_constant<int, pack_bytes(InstructionSet::portable)>{});
    } else {
      set == InstructionSet::avx512 ? run_avx512(lines) : run_avx2(lines);
    }
  } catch (const std::bad_alloc&) {
    return false;
  }
  return true;
}

template class Fourier<float>;
template class Fourier<double>;

}  // namespace pdeid::kernels::cpu
