#pragma once

#include <type_traits>

#include "kernels/math/march.hpp"

namespace pdeid::kernels {

/// The table leaves out the bulk rows.
PDEID_POINT const StencilRow& explicit_row(const AxisStencil& axis, int node) {
  return axis.rows[node < axis.bulk_begin ? node : node - (axis.bulk_end - axis.bulk_begin)];
}

/// One explicit row, for a pack or for a single lane. `at(offset)` reads a neighbour.
template <class Real, class Value, class Read>
PDEID_POINT Value apply_row(const StencilRow& row, const Value& centre, Read at) {
  Value sum = row.self.as<Real>() * centre;
  for (int tap = 0; tap < row.taps; ++tap) {
    sum = sum + row.weight[tap].as<Real>() * (at(row.offset[tap]) - centre);
  }
  return sum;
}

template <class Real, class Pack, class Read>
PDEID_POINT Pack apply_bulk(const AxisStencil& axis, const Pack& centre, Read at) {
  const auto pair = [&](int distance) { return (at(distance) - centre) + (at(-distance) - centre); };
  const Pack sum = axis.near.as<Real>() * pair(1) + axis.far.as<Real>() * pair(2);
  return axis.farthest.narrow == 0 ? sum : sum + axis.farthest.as<Real>() * pair(3);
}

/// A source is a pointer to a pack's values, or an expression of several fields: `source(at, here)`, where
/// both read such a pointer, at a neighbour and at the point itself.
template <class Source, class At, class Here>
PDEID_POINT auto read_source(Source source, At at, [[maybe_unused]] Here here) {
  if constexpr (std::is_pointer_v<Source>) {
    return at(source);
  } else {
    return source(at, here);
  }
}

/// `bulk`, but for the lanes that have explicit rows along the fastest axis.
template <class L, class Source>
PDEID_POINT typename L::Pack with_edges(const AxisStencil& axis, int first, Source source,
                                        const typename L::Pack& centre, typename L::Pack bulk) {
  using Real = typename L::Real;
  if (axis.all_bulk(first, L::kWidth)) return bulk;
  if constexpr (requires { L::kAppliesEdges; }) {
    return L::apply_edge(axis, first, centre, bulk, [&](int node) {
      return read_source(
          source, [&](const Real* values) { return L::all(values[node]); },
          [](const Real* values) { return L::load(values); });
    });
  } else {
    PDEID_UNROLL
    for (int lane = 0; lane < L::kWidth; ++lane) {
      const auto at = [&](int offset) {
        return read_source(
            source, [&](const Real* values) { return values[lane + offset]; },
            [&](const Real* values) { return values[lane]; });
      };
      if (axis.is_explicit(first + lane))
        bulk[lane] = apply_row<Real>(explicit_row(axis, first + lane), centre[lane], at);
    }
    return bulk;
  }
}

/// The stencil at a pack. Without `kBulk`, the bulk rows are taken to be zero.
template <class L, bool kBulk = true, class Source>
PDEID_POINT typename L::Pack apply_stencil(const Stencil& stencil, const Shape& shape, const Place& place,
                                           Source source) {
  using Real = typename L::Real;
  using Pack = typename L::Pack;
  const auto here = [](const Real* values) { return L::load(values); };
  const Pack centre = read_source(source, here, here);

  Pack sum = L::all(0);
  if constexpr (kBulk) {
    sum = apply_bulk<Real>(stencil.axes[0], centre, [&](int offset) {
      return read_source(source, [&](const Real* values) { return L::load_shifted(values + offset); }, here);
    });
  }
  sum = with_edges<L>(stencil.axes[0], place.at[0], source, centre, sum);

  PDEID_UNROLL
  for (int a = 1; a < 3; ++a) {
    if (a < shape.dimensions) {
      const AxisStencil& axis = stencil.axes[a];
      const auto at = [&](int offset) {
        return read_source(
            source, [&](const Real* values) { return L::load(values + offset * shape.stride(a)); }, here);
      };
      if (place.at[a] < axis.bulk_begin || place.at[a] >= axis.bulk_end) {
        sum = sum + apply_row<Real>(explicit_row(axis, place.at[a]), centre, at);
      } else if constexpr (kBulk) {
        sum = sum + apply_bulk<Real>(axis, centre, at);
      }
    }
  }
  return sum;
}

}  // namespace pdeid::kernels
