#include "model/observer.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "kernels/types.hpp"
#include "model/require.hpp"
#include "model/slope.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid {
namespace {

using kernels::Index;
using Entry = Eigen::Triplet<double>;
using Axes = std::vector<Axis>;

constexpr double kMostEntries = 1 << 30;
/// Positions may be off by this share of a spacing, as rounded decimals are.
constexpr double kPositionSlack = 1e-2;

int size_of(const Axis& axis) {
  return static_cast<int>(axis.size);
}

bool wraps(const Axis& axis) {
  return axis.low.kind == Boundary::periodic;
}

double spacing(const Axis& axis) {
  return (axis.last - axis.first) / (size_of(axis) - 1);
}

/// In spacings beyond the outer nodes.
double overhang(const Axis& axis) {
  return axis.centering == Centering::cell ? 0.5 : 0;
}

void require_entries(double count) {
  require(count <= kMostEntries, "the observation has {:.0f} entries; the limit is {:.0f}", count,
          kMostEntries);
}

SparseMap sparse(Index rows, Index columns, const std::vector<Entry>& entries) {
  SparseMap map(rows, columns);
  map.setFromTriplets(entries.begin(), entries.end());
  return map;
}

/// Appends the Kronecker product of the maps, from row `first_row` on, and returns its number of rows.
Index append_product(const std::vector<SparseMap>& maps, Index first_row, std::vector<Entry>& entries) {
  std::vector<Entry> product{{0, 0, 1.0}};
  Index rows = 1;
  for (const SparseMap& map : maps) {
    require_entries(static_cast<double>(product.size()) * static_cast<double>(map.nonZeros()) +
                    static_cast<double>(entries.size()));
    std::vector<Entry> longer;
    longer.reserve(product.size() * map.nonZeros());
    for (const Entry& outer : product) {
      for (Index row = 0; row < map.rows(); ++row) {
        for (SparseMap::InnerIterator inner(map, row); inner; ++inner) {
          longer.emplace_back(outer.row() * map.rows() + row, outer.col() * map.cols() + inner.col(),
                              outer.value() * inner.value());
        }
      }
    }
    product = std::move(longer);
    rows *= map.rows();
  }
  for (const Entry& entry : product)
    entries.emplace_back(first_row + entry.row(), entry.col(), entry.value());
  return rows;
}

SparseMap product_of(const std::vector<SparseMap>& maps) {
  std::vector<Entry> entries;
  const Index rows = append_product(maps, 0, entries);
  Index columns = 1;
  for (const SparseMap& map : maps) columns *= map.cols();
  return sparse(rows, columns, entries);
}

SparseMap selection(int first, int count, int size) {
  std::vector<Entry> entries;
  entries.reserve(count);
  for (int i = 0; i < count; ++i) entries.emplace_back(i, first + i, 1.0);
  return sparse(count, size, entries);
}

std::vector<SparseMap> identities(const Axes& axes) {
  std::vector<SparseMap> maps;
  for (const Axis& axis : axes) maps.push_back(selection(0, size_of(axis), size_of(axis)));
  return maps;
}

/// One row: the value or the slope, `at` spacings from the first node, of the polynomial through the nearest.
SparseMap interpolation(const Axis& axis, double at, bool slope) {
  const int size = size_of(axis);
  const int count = std::min(size, slope ? 5 : 6);
  int first = static_cast<int>(std::floor(at)) - (count - 1) / 2;
  if (!wraps(axis)) first = std::clamp(first, 0, size - count);
  std::vector<Entry> entries;
  int node = first;
  for (const double weight : lagrange_weights(first, count, at, slope)) {
    if (weight != 0)
      entries.emplace_back(0, (node % size + size) % size, slope ? weight / spacing(axis) : weight);
    ++node;
  }
  return sparse(1, size, entries);
}

/// Beyond a face nothing is seen, and the weights inside are scaled up to make up for it.
SparseMap blur_along(const Axis& axis, double width, int pixel) {
  const int size = size_of(axis);
  const double deviation = width / spacing(axis);
  const int reach =
      static_cast<int>(std::min<double>(std::ceil(5 * deviation), wraps(axis) ? 3 * size : size));
  require_entries((2.0 * reach + 1) * size);
  std::vector<Entry> entries;
  for (int i = 0; i < size; ++i) {
    const int first = wraps(axis) ? i - reach : std::max(i - reach, 0);
    const int last = wraps(axis) ? i + reach : std::min(i + reach, size - 1);
    Vector weights = Vector::LinSpaced(last - first + 1, first - i, last - i);
    weights = reach == 0 ? Vector::Ones(1) : Vector((-0.5 * (weights / deviation).array().square()).exp());
    weights /= weights.sum() * pixel;
    for (int k = first; k <= last; ++k)
      entries.emplace_back(i / pixel, (k % size + size) % size, weights(k - first));
  }
  return sparse(size / pixel, size, entries);
}

Index node_count(const Axes& axes) {
  Index count = 1;
  for (const Axis& axis : axes) count *= size_of(axis);
  return count;
}

Observer list_of(const Axes& axes, Index rows, const std::vector<Entry>& entries) {
  return {{static_cast<std::size_t>(rows)}, {sparse(rows, node_count(axes), entries)}};
}

Observer block_of(const std::vector<SparseMap>& maps) {
  Observer observer{.factors = {product_of(maps)}};
  for (const SparseMap& map : maps) observer.shape.push_back(map.rows());
  return observer;
}

Observer observer_of(const Axes& axes, const Subdomain& box) {
  require(box.lower.size() == axes.size() && box.upper.size() == axes.size(),
          "the subdomain has {} lower and {} upper ends, but the grid has {} axes", box.lower.size(),
          box.upper.size(), axes.size());
  std::vector<SparseMap> maps;
  for (std::size_t a = 0; a < axes.size(); ++a) {
    const Axis& axis = axes[a];
    const double first =
        std::max(std::ceil((box.lower[a] - axis.first) / spacing(axis) - kPositionSlack), 0.0);
    const double last = std::min(std::floor((box.upper[a] - axis.first) / spacing(axis) + kPositionSlack),
                                 size_of(axis) - 1.0);
    require(first <= last, "the subdomain runs from {} to {} along {}, where the grid has no node",
            box.lower[a], box.upper[a], "xyz"[a]);
    maps.push_back(selection(static_cast<int>(first), static_cast<int>(last - first) + 1, size_of(axis)));
  }
  return block_of(maps);
}

Observer observer_of(const Axes& axes, const Trace& trace) {
  std::vector<Side> faces = trace.faces;
  for (int a = 0; a < std::ssize(axes) && trace.faces.empty(); ++a) {
    if (!wraps(axes[a])) faces.insert(faces.end(), {{a, false}, {a, true}});
  }
  require(!faces.empty(), "the boundary is observed, but every axis is periodic");
  std::vector<Entry> entries;
  Index rows = 0;
  for (const Side& face : faces) {
    require(face.axis >= 0 && face.axis < std::ssize(axes),
            "an observed face has the axis {}; the grid has 0 to {}", face.axis, axes.size() - 1);
    const Axis& axis = axes[face.axis];
    require(!wraps(axis), "a face of {} is observed, but that axis is periodic", "xyz"[face.axis]);
    std::vector<SparseMap> maps = identities(axes);
    maps[face.axis] =
        interpolation(axis, face.high ? size_of(axis) - 1 + overhang(axis) : -overhang(axis), trace.flux);
    if (trace.flux && !face.high) maps[face.axis] *= -1;
    rows += append_product(maps, rows, entries);
  }
  return list_of(axes, rows, entries);
}

Observer observer_of(const Axes& axes, const Sensors& sensors) {
  require(!sensors.positions.empty(), "there are no sensors");
  std::vector<Entry> entries;
  Index rows = 0;
  for (const auto& position : sensors.positions) {
    std::vector<SparseMap> maps;
    for (std::size_t a = 0; a < axes.size(); ++a) {
      const Axis& axis = axes[a];
      const double at = (position[a] - axis.first) / spacing(axis);
      const double beyond = (wraps(axis) ? 1 : overhang(axis)) + kPositionSlack;
      require(at >= -beyond && at <= size_of(axis) - 1 + beyond,
              "sensor {} lies at {} = {}, outside the grid, which runs from {} to {}", rows, "xyz"[a],
              position[a], axis.first, axis.last);
      maps.push_back(interpolation(axis, at, false));
    }
    rows += append_product(maps, rows, entries);
  }
  return list_of(axes, rows, entries);
}

Observer observer_of(const Axes& axes, const Blur& blur) {
  Observer observer;
  std::vector<SparseMap> maps = identities(axes);
  for (std::size_t a = 0; a < axes.size(); ++a) {
    require(blur.width[a] >= 0 && blur.width[a] <= axes[a].last - axes[a].first,
            "the blur along {} is {}; it must be from zero to the length of that axis", "xyz"[a],
            blur.width[a]);
    require(blur.pixel[a] >= 1 && size_of(axes[a]) % blur.pixel[a] == 0,
            "a pixel covers {} nodes along {}; that must divide the {} nodes of the axis", blur.pixel[a],
            "xyz"[a], axes[a].size);
    maps[a] = blur_along(axes[a], blur.width[a], blur.pixel[a]);
    observer.factors.push_back(product_of(maps));
    const int pixels = size_of(axes[a]) / blur.pixel[a];
    maps[a] = selection(0, pixels, pixels);
    observer.shape.push_back(pixels);
  }
  return observer;
}

Observer observer_of(const Axes& axes, const SparseMatrix& matrix) {
  const std::size_t count = matrix.values.size();
  require(matrix.rows.size() == count && matrix.columns.size() == count,
          "the observation's matrix lists {} rows, {} columns and {} values; they must be equally many",
          matrix.rows.size(), matrix.columns.size(), count);
  require(std::ranges::any_of(matrix.values, [](double value) { return value != 0; }),
          "the observation's matrix is zero");
  require_entries(static_cast<double>(std::max(count, matrix.row_count)));
  const auto columns = static_cast<std::size_t>(node_count(axes));
  std::vector<Entry> entries;
  for (std::size_t k = 0; k < count; ++k) {
    require(
        matrix.rows[k] < matrix.row_count && matrix.columns[k] < columns && std::isfinite(matrix.values[k]),
        "the observation's matrix has {} at ({}, {}); it needs finite values within {} rows and {} columns, "
        "counted from zero",
        matrix.values[k], matrix.rows[k], matrix.columns[k], matrix.row_count, columns);
    entries.emplace_back(matrix.rows[k], matrix.columns[k], matrix.values[k]);
  }
  return list_of(axes, static_cast<Index>(matrix.row_count), entries);
}

}  // namespace

Vector Observer::operator()(Vector frame) const {
  for (const SparseMap& factor : factors) frame = Vector(factor * frame);
  return frame;
}

Vector Observer::transposed(Vector values) const {
  for (const SparseMap& factor : std::views::reverse(factors)) values = Vector(factor.transpose() * values);
  return values;
}

double Observer::gain(const Axes& axes) const {
  const Index nodes = node_count(axes);
  const auto size = [&](const Vector& frame) {
    const Vector values = (*this)(frame);
    return std::sqrt(values.squaredNorm() / static_cast<double>(values.size()));
  };
  // Half a wave across the box, in two phases, stands for the states that a derivative sees.
  Vector phase = Vector::Zero(nodes);
  Index stride = nodes;
  for (const Axis& axis : axes) {
    stride /= size_of(axis);
    for (Index i = 0; i < nodes; ++i)
      phase(i) += std::numbers::pi * static_cast<double>(i / stride % size_of(axis)) / size_of(axis);
  }
  const double of_waves = std::hypot(size(phase.array().cos()), size(phase.array().sin()));
  const double of_constant = size(Vector::Ones(nodes));
  return of_constant > 0.5 * of_waves ? of_constant : of_waves;
}

Observer make_observer(const Axes& axes, const std::optional<Observation>& observation) {
  require(!axes.empty() && axes.size() <= 3, "the grid has {} axes; it needs 1, 2 or 3", axes.size());
  double nodes = 1;
  for (const Axis& axis : axes) {
    require(axis.size >= 2 && axis.first < axis.last,
            "an axis has {} samples from {} to {}; they must increase", axis.size, axis.first, axis.last);
    nodes *= static_cast<double>(axis.size);
  }
  require_entries(nodes);
  if (!observation) return block_of(identities(axes));
  return std::visit([&](const auto& chosen) { return observer_of(axes, chosen); }, *observation);
}

std::vector<std::size_t> observed_shape(const Axes& axes, const Observation& observation) {
  return make_observer(axes, observation).shape;
}

Array observe(const Axes& axes, const Observation& observation, const Array& states) {
  const Observer observer = make_observer(axes, observation);
  const Index nodes = node_count(axes);
  require(
      !states.shape.empty() &&
          std::ranges::equal(states.shape | std::views::drop(1), axes, {}, {}, &Axis::size) &&
          states.values.size() == states.shape[0] * nodes,
      "the states to observe have the shape ({}) and {} values; they need the times and then the grid's axes",
      fmt::join(states.shape, ", "), states.values.size());
  Array data{.shape = observer.shape};
  data.shape.insert(data.shape.begin(), states.shape[0]);
  for (std::size_t n = 0; n < states.shape[0]; ++n) {
    const Vector frame = observer(Eigen::Map<const Vector>(&states.values[n * nodes], nodes));
    data.values.insert(data.values.end(), frame.begin(), frame.end());
  }
  return data;
}

}  // namespace pdeid
