#include "kernels/cpu/packed_axis.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace pdeid::kernels::cpu {
namespace {

/// A tile has this many rows of kTileVectors vectors for each parity, which about fills the registers.
constexpr int tile_rows(int vector_bytes) {
  return vector_bytes == 64 ? 4 : 3;
}
constexpr int kTileVectors = 2;
/// Along the fastest axis, the rows that use a panel of the basis while it is in cache.
constexpr int kBlockRows = 24;
constexpr int kPrefetchSteps = 96;
constexpr int kMostLanes = 16;

constexpr Index pieces(Index count, Index each) {
  return (count + each - 1) / each;
}

template <class Real, int kBytes>
class AxisKernel {
  using Vector [[gnu::vector_size(kBytes)]] = Real;
  static constexpr int kLanes = kBytes / sizeof(Real);
  static constexpr int kRows = tile_rows(kBytes);
  static constexpr int kPanel = kTileVectors * kLanes;
  static constexpr std::make_index_sequence<kLanes> kEachLane{};

  /// The factor whose entries are broadcast, at rows[row][k * step + parity * odd].
  struct Scalars {
    const Real* rows[kRows];
    Index step;
    Index odd;
    /// The basis of a long axis is used up faster than the processor fetches it unasked.
    bool streamed = false;
  };

 public:
  PDEID_POINT AxisKernel(const PackedAxis& axis, const AxisWork& work, CacheLine* scratch)
      : work_(work),
        basis_(reinterpret_cast<const Real*>((work.to_modes ? axis.to_modes : axis.from_modes).data())),
        scratch_(reinterpret_cast<Real*>(scratch)),
        stride_(axis.stride),
        size_(axis.size),
        extent_(axis.extent),
        depth_(work.to_modes ? axis.span() : axis.pairs()),
        outputs_(work.to_modes ? axis.pairs() : axis.span()),
        folded_(axis.folded) {}

  PDEID_POINT void run() const {
    if (stride_ == 1) {
      const Index rows = work_.points / extent_;
      const Index end = rows * (work_.part + 1) / work_.parts;
      for (Index row = rows * work_.part / work_.parts; row < end; row += kBlockRows) {
        along_rows(work_.in.as<Real>(row * extent_), work_.out.as<Real>(row * extent_),
                   static_cast<int>(std::min<Index>(kBlockRows, end - row)));
      }
      return;
    }
    const Index across = pieces(stride_, kPanel);
    const Index panels = work_.points / (stride_ * extent_) * across;
    const Index end = panels * (work_.part + 1) / work_.parts;
    for (Index panel = panels * work_.part / work_.parts; panel < end; ++panel) {
      const Index column = panel % across * kPanel;
      const Index offset = panel / across * stride_ * extent_ + column;
      along_columns(work_.in.as<Real>(offset), work_.out.as<Real>(offset),
                    static_cast<int>(std::min<Index>(kPanel, stride_ - column)));
    }
  }

 private:
  /// Loads may overhang a row, into lanes that are never used.
  PDEID_POINT static Vector load(const Real* from) {
    Vector value;
    std::memcpy(&value, from, kBytes);
    return value;
  }

  /// `room` is a multiple of kRowAlignment, so a vector fits wholly, by half or not at all.
  PDEID_POINT static void store(Real* to, const Vector& value, int room = kLanes) {
    if (room >= kLanes) {
      std::memcpy(to, &value, kBytes);
    } else if (room > 0) {
      const auto half = lower_half(value, std::make_index_sequence<kLanes / 2>{});
      std::memcpy(to, &half, sizeof half);
    }
  }

  template <std::size_t... kLane>
  PDEID_POINT static auto lower_half(const Vector& value, std::index_sequence<kLane...> /*lanes*/) {
    return __builtin_shufflevector(value, value, kLane...);
  }
  template <std::size_t... kLane>
  PDEID_POINT static Vector reversed(const Vector& value, std::index_sequence<kLane...> /*lanes*/) {
    return __builtin_shufflevector(value, value, (kLanes - 1 - kLane)...);
  }
  template <int kFirst, std::size_t... kLane>
  PDEID_POINT static Vector zipped(const Vector& even, const Vector& odd,
                                   std::index_sequence<kLane...> /*lanes*/) {
    return __builtin_shufflevector(even, odd, (kFirst + kLane / 2 + kLane % 2 * kLanes)...);
  }

  /// One tile of the product with `panel[k][parity][column]`. Calls emit(row, column, even, odd) for each
  /// vector.
  template <int kVectors, class Emit>
  PDEID_POINT void multiply(const Scalars& scalars, const Real* panel, int rows, Emit emit) const {
    Vector sums[2][kRows][kVectors] = {};
    for (Index k = 0; k < depth_; ++k) {
      if (scalars.streamed) __builtin_prefetch(scalars.rows[0] + (k + kPrefetchSteps) * scalars.step);
      PDEID_UNROLL
      for (int parity = 0; parity < 2; ++parity) {
        PDEID_UNROLL
        for (int row = 0; row < kRows; ++row) {
          const Real scalar = scalars.rows[row][k * scalars.step + parity * scalars.odd];
          PDEID_UNROLL
          for (int v = 0; v < kVectors; ++v) {
            sums[parity][row][v] += scalar * load(panel + (2 * k + parity) * kPanel + v * kLanes);
          }
        }
      }
    }
    PDEID_UNROLL
    for (int row = 0; row < kRows; ++row) {
      PDEID_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        if (row < rows) emit(row, v * kLanes, sums[0][row][v], sums[1][row][v]);
      }
    }
  }

  template <class Emit>
  PDEID_POINT void tile(const Scalars& scalars, const Real* panel, int rows, int columns, Emit emit) const {
    if (columns > kLanes) {
      multiply<kTileVectors>(scalars, panel, rows, emit);
    } else {
      multiply<1>(scalars, panel, rows, emit);
    }
  }

  /// Writes each row's sums with its mirror image, and `half` further on the differences.
  PDEID_POINT void fold_rows(const Real* in, int rows, int half) const {
    for (Index row = 0; row < rows; ++row) {
      for (int i = 0; i < half; i += kLanes) {
        const Vector near = load(in + row * extent_ + i);
        const Vector far = reversed(load(in + row * extent_ + size_ - kLanes - i), kEachLane);
        store(scratch_ + 2 * row * half + i, near + far);
        store(scratch_ + (2 * row + 1) * half + i, near - far);
      }
    }
  }

  /// The fastest axis: the values are broadcast, and the panels are the basis's.
  PDEID_POINT void along_rows(const Real* in, Real* out, int rows) const {
    Index pitch = extent_;
    Scalars scalars{.rows = {}, .step = work_.to_modes ? 1 : 2, .odd = work_.to_modes ? 0 : 1};
    if (work_.to_modes && folded_) {
      scalars.odd = pieces(depth_, kLanes) * kLanes;
      fold_rows(in, rows, static_cast<int>(scalars.odd));
      in = scratch_;
      pitch = 2 * scalars.odd;
    }
    // The tiles need not reach the padding.
    for (Index row = 1; size_ < extent_ && row <= rows; ++row) {
      std::memset(out + row * extent_ - kRowAlignment, 0, kRowAlignment * sizeof(Real));
    }
    for (int first = 0; first < outputs_; first += kPanel) {
      const Real* panel = basis_ + Index{2} * first * depth_;
      for (int top = 0; top < rows; top += kRows) {
        PDEID_UNROLL
        for (int row = 0; row < kRows; ++row) scalars.rows[row] = in + std::min(top + row, rows - 1) * pitch;
        tile(scalars, panel, rows - top, outputs_ - first,
             [&](int row, int column, const Vector& even, const Vector& odd) {
               Real* line = out + Index{top + row} * extent_;
               const int i = first + column;
               if (work_.to_modes) {
                 store(line + 2 * i, zipped<0>(even, odd, kEachLane), extent_ - 2 * i);
                 store(line + 2 * i + kLanes, zipped<kLanes / 2>(even, odd, kEachLane),
                       extent_ - 2 * i - kLanes);
               } else {
                 store(line + i, even + odd, extent_ - i);
                 if (folded_) store(line + size_ - kLanes - i, reversed(even - odd, kEachLane));
               }
             });
      }
    }
  }

  /// Copies the columns into a panel, folded or split into even and odd modes.
  PDEID_POINT void fill_panel(const Real* in, int columns) const {
    for (Index k = 0; k < depth_; ++k) {
      for (int column = 0; column < columns; column += kLanes) {
        Vector even = load(in + (work_.to_modes ? k : 2 * k) * stride_ + column);
        Vector odd = even;
        if (!work_.to_modes) {
          odd = 2 * k + 1 < size_ ? load(in + (2 * k + 1) * stride_ + column) : Vector{};
        } else if (folded_) {
          const Vector far = load(in + (size_ - 1 - k) * stride_ + column);
          even += far;
          odd -= far;
        }
        store(scratch_ + 2 * k * kPanel + column, even);
        store(scratch_ + (2 * k + 1) * kPanel + column, odd);
      }
    }
  }

  /// The other axes: the basis is broadcast, and the panel is the values'.
  PDEID_POINT void along_columns(const Real* in, Real* out, int columns) const {
    fill_panel(in, columns);
    for (int top = 0; top < outputs_; top += kRows) {
      Scalars scalars{.rows = {}, .step = 2 * kRows, .odd = kRows, .streamed = true};
      PDEID_UNROLL
      for (int row = 0; row < kRows; ++row) scalars.rows[row] = basis_ + Index{2} * top * depth_ + row;
      tile(scalars, scratch_, outputs_ - top, columns,
           [&](int row, int column, const Vector& even, const Vector& odd) {
             const auto put = [&](Index at, const Vector& value) {
               store(out + at * stride_ + column, value, columns - column);
             };
             const int i = top + row;
             if (work_.to_modes) {
               put(2 * i, even);
               if (2 * i + 1 < size_) put(2 * i + 1, odd);
             } else {
               put(i, even + odd);
               if (folded_) put(size_ - 1 - i, even - odd);
             }
           });
    }
  }

  AxisWork work_;
  const Real* basis_;
  Real* scratch_;
  Index stride_;
  int size_;
  int extent_;
  int depth_;
  int outputs_;
  bool folded_;
};

/// Lays out entry(k, parity, output) as [panel][k][parity][output within the panel].
template <class Real, class Entry>
PackedAxis::Memory pack_panels(int depth, int outputs, int width, Entry entry) {
  const Index count = pieces(outputs, width) * width * 2 * depth;
  PackedAxis::Memory memory(pieces(count * Index{sizeof(Real)}, sizeof(CacheLine)));
  Real* next = reinterpret_cast<Real*>(memory.data());
  for (int first = 0; first < outputs; first += width) {
    for (int k = 0; k < 2 * depth; ++k) {
      for (int output = first; output < first + width; ++output) *next++ = entry(k / 2, k % 2, output);
    }
  }
  return memory;
}

template <class Entry>
bool modes_alternate_in_symmetry(int size, Entry entry) {
  for (int node = 0; 2 * node < size; ++node) {
    for (int mode = 0; mode < size; ++mode) {
      if (entry(size - 1 - node, mode) != (mode % 2 == 0 ? 1 : -1) * entry(node, mode)) return false;
    }
  }
  return true;
}

}  // namespace

template <class Real>
PackedAxis pack_axis(const Shape& shape, const Basis& basis, int axis, int size, int vector_bytes) {
  const auto entry = [&](int node, int mode) {
    return node < size && mode < size ? *basis.vectors[axis].as<Real>(Index{node} * basis.pitch[axis] + mode)
                                      : 0;
  };
  const int lanes = vector_bytes / static_cast<int>(sizeof(Real));
  // A row shorter than a vector has no room for the mirrored store.
  PackedAxis packed{.vector_bytes = vector_bytes,
                    .size = size,
                    .extent = shape.extent[axis],
                    .stride = shape.stride(axis),
                    .folded = (axis > 0 || size >= lanes) && modes_alternate_in_symmetry(size, entry)};
  const int width = axis == 0 ? kTileVectors * lanes : tile_rows(vector_bytes);
  packed.to_modes =
      pack_panels<Real>(packed.span(), packed.pairs(), width, [&](int node, int parity, int pair) {
        const bool counted_twice = packed.folded && 2 * node + 1 == size;
        return entry(node, 2 * pair + parity) / (counted_twice ? 2 : 1);
      });
  packed.from_modes =
      pack_panels<Real>(packed.pairs(), packed.span(), width,
                        [&](int pair, int parity, int node) { return entry(node, 2 * pair + parity); });
  return packed;
}

Index axis_scratch_lines(int extent) {
  constexpr Index kPerNode = std::max<Index>(2 * kTileVectors, pieces(kBlockRows * sizeof(double), 64));
  return (extent + 2 * kMostLanes) * kPerNode;
}

template <class Real>
void transform_axis(const PackedAxis& axis, const AxisWork& work, CacheLine* scratch) {
  const auto tiles = [&](auto bytes) { AxisKernel<Real, bytes>(axis, work, scratch).run(); };
  axis.vector_bytes == kMostPackBytes ? run_avx512(tiles) : run_avx2(tiles);
}

template PackedAxis pack_axis<float>(const Shape&, const Basis&, int, int, int);
template PackedAxis pack_axis<double>(const Shape&, const Basis&, int, int, int);
template void transform_axis<float>(const PackedAxis&, const AxisWork&, CacheLine*);
template void transform_axis<double>(const PackedAxis&, const AxisWork&, CacheLine*);

}  // namespace pdeid::kernels::cpu
