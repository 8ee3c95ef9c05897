#include "model/grid.hpp"

#include <algorithm>
#include <cmath>

#include "model/parallel.hpp"
#include "model/require.hpp"
#include "model/terms.hpp"

namespace pdeid {
namespace {

End end_of(const Axis& axis, const Face& face) {
  const bool cell = axis.centering == Centering::cell;
  if (face.kind == Boundary::periodic) return End::periodic;
  if (face.kind != Boundary::dirichlet) return cell ? End::flux_beyond : End::flux_at_node;
  if (face.value_of(0) == nullptr) return End::free;
  return cell ? End::value_beyond : End::fixed;
}

bool has_zero_flux(const Face& face) {
  const bool sets_flux = face.kind == Boundary::neumann || face.kind == Boundary::robin;
  return sets_flux && face.transfer == 0 && has_zero_datum(face);
}

/// From the fastest. A face that the domain does not reach bounds nothing, so it is closed like the walls.
std::vector<Axis> effective_axes(const Problem& problem) {
  std::vector<Axis> axes(problem.axes.rbegin(), problem.axes.rend());
  if (!problem.domain) return axes;
  const Values& inside = problem.domain->values;
  std::size_t stride = 1;
  for (Axis& axis : axes) {
    const auto reaches = [&](std::size_t layer) {
      for (std::size_t row = layer * stride; row < inside.size(); row += axis.size * stride) {
        if (std::any_of(&inside[row], &inside[row] + stride, [](double mark) { return mark != 0; }))
          return true;
      }
      return false;
    };
    if (axis.low.kind != Boundary::periodic) {
      if (!reaches(0)) axis.low = {};
      if (!reaches(axis.size - 1)) axis.high = {};
    }
    stride *= axis.size;
  }
  return axes;
}

/// With uniform c and φ and nothing that carries u one way, the equation carries the symmetry of a zero-flux
/// face to all orders.
bool has_uniform_coefficients(const Problem& problem) {
  const Model& model = problem.model;
  const auto uniform = [](const Coefficient& field) { return std::holds_alternative<double>(field); };
  if (!model.velocity.empty() || model.known_part || model.gradient == GradientInput::components)
    return false;
  for (std::size_t m = 0; m < problem.experiments.size(); ++m) {
    if (!uniform(potential_of(problem, m).term) || !uniform(source_of(problem, m).term)) return false;
  }
  return true;
}

double data_spacing(const Axis& axis) {
  return (axis.last - axis.first) / static_cast<double>(axis.size - 1);
}

void add_transfer(const Axis& axis, char name, double length, Line& line) {
  // Beyond these the solvers slow down: a node on the face becomes stiff, or sinusoids fit the modes badly.
  constexpr double kMostInASpacing = 100;
  constexpr double kMostOnALongAxis = 10;
  for (int side = 0; side < 2; ++side) {
    const Face& face = side == 0 ? axis.low : axis.high;
    require(face.transfer == 0 || face.kind == Boundary::robin,
            "a face of axis {} has a boundary_transfer, but is not a Robin face", name);
    line.transfer[side] = face.transfer * length;
    require(face.transfer >= 0 && std::isfinite(line.transfer[side]),
            "a boundary_transfer of axis {} is {}; it must be zero or positive", name, face.transfer);
    require(
        line.overhang(side) > 0 || line.transfer[side] * line.spacing <= kMostInASpacing,
        "a boundary_transfer of axis {} is {}; the limit is {} over the spacing, which is {:.6g}. So large a "
        "transfer fixes u, so make the face a Dirichlet face",
        name, face.transfer, kMostInASpacing, line.spacing * length);
    require(line.size <= kLongestComputedLine || line.transfer[side] <= kMostOnALongAxis,
            "a boundary_transfer of axis {} is {}; on an axis of more than {} nodes the limit is {:.6g}",
            name, face.transfer, kLongestComputedLine, kMostOnALongAxis / length);
  }
}

void add_symmetry(const Axis& axis, char name, int dimensions, int refine, Line& line) {
  if (axis.symmetry == Symmetry::none) return;
  const bool radial = axis.symmetry == Symmetry::radial;
  require(name == 'x', "axis {} has a symmetry, but only x can be a radius", name);
  require(dimensions <= (radial ? 2 : 1), "the grid has {} axes, but {}", dimensions,
          radial ? "radial symmetry leaves two at most" : "spherical symmetry leaves one");
  require(!line.periodic(), "x is a radius, so it cannot be periodic");
  require(line.size <= kLongestComputedLine, "x is a radius of {} nodes; the limit is {}", line.size,
          kLongestComputedLine);
  line.curved_directions = radial ? 1 : 2;
  // A curved face is no mirror, but the centre is one.
  line.even = {axis.starts_at_centre(), false};
  if (axis.starts_at_centre()) {
    require(has_zero_flux(axis.low), "x starts at the centre, which takes no boundary condition");
    line.first_radius = line.overhang(0);
    return;
  }
  const double inner = axis.inner_radius() * refine;
  require(
      inner > 0.99,
      "x is a radius whose inner boundary lies at {:.6g}; it must lie at zero, or at least a spacing from "
      "it. Samples that start half a spacing from the centre are cell-centred",
      axis.inner_radius() * data_spacing(axis));
  line.first_radius = inner + (axis.centering == Centering::cell ? 0.5 : 0);
}

}  // namespace

Index refined_size(const Axis& axis, int refine) {
  const auto size = static_cast<Index>(axis.size);
  const bool ends_on_samples = axis.low.kind != Boundary::periodic && axis.centering == Centering::node;
  return ends_on_samples ? (size - 1) * refine + 1 : size * refine;
}

Grid::Grid(const Problem& problem, const Discretisation& discretisation)
    : axes_(effective_axes(problem)), refine_(discretisation.refine), length_(0) {
  // The fourth-order closure rests on five nodes at each end.
  constexpr int kShortestForOrderFour = 7;
  for (const Axis& axis : axes_) length_ = std::max(length_, axis.last - axis.first);
  const auto& medium = problem.model.diffusion_field;
  const bool varies = medium && !std::holds_alternative<double>(*medium);
  // The walls of a domain are no better than mirrors, and a mirror may meet them anywhere. In a medium only a
  // mirror keeps the mass.
  const bool uniform = problem.domain || varies || has_uniform_coefficients(problem);
  shape_.dimensions = static_cast<int>(axes_.size());
  for (int a = 0; a < dimensions(); ++a) {
    const Axis& axis = axes_[a];
    const int size = static_cast<int>(refined_size(axis, refine_));
    lines_.push_back({.size = size,
                      .spacing = data_spacing(axis) / refine_ / length_,
                      .order = size < kShortestForOrderFour ? 2 : discretisation.order,
                      .ends = {end_of(axis, axis.low), end_of(axis, axis.high)},
                      .even = {uniform && has_zero_flux(axis.low), uniform && has_zero_flux(axis.high)}});
    Line& line = lines_.back();
    const char name = "xyz"[dimensions() - 1 - a];
    add_transfer(axis, name, length_, line);
    add_symmetry(axis, name, dimensions(), refine_, line);
    // Order 6 has no closure, so it needs ends that wrap or mirror.
    const bool mirrored = line.even[0] && line.even[1];
    if (!line.periodic() && !mirrored) line.order = std::min(line.order, 4);
    // In a medium, a wide closure that reads the boundary's datum loses its order and can be unstable.
    const auto reads_datum = [&](int side) { return !line.even[side] && !line.holds_value(side); };
    if (varies && !line.periodic() && (reads_datum(0) || reads_datum(1))) line.order = 2;
    first_sample_[a] = axis.centering == Centering::cell && !lines_[a].periodic() ? refine_ / 2 : 0;
    shape_.extent[a] = size;
  }
  shape_.extent[0] = kernels::aligned(size(0));
  for_each_node([&](const Node& node, Index offset) {
    for (int a = 0; a < dimensions(); ++a) {
      if (refine_ > 1 && node[a] % refine_ != first_sample_[a]) return;
    }
    sample_offsets_.push_back(offset);
  });
  nodes_ = Index{size(0)} * size(1) * size(2);
  if (problem.domain) mark_inside(*problem.domain);
}

/// A node goes with its nearest sample.
void Grid::mark_inside(const Array& domain) {
  inside_.assign(points(), 0.0);
  for_each_node([&](const Node& node, Index offset) {
    Index sample = 0;
    for (int a = dimensions() - 1; a >= 0; --a) {
      const auto samples = static_cast<Index>(axes_[a].size);
      sample = sample * samples + (node[a] - first_sample_[a] + refine_ / 2) / refine_ % samples;
    }
    inside_[offset] = domain.values[sample] != 0 ? 1 : 0;
  });
  nodes_ = std::ranges::count(inside_, 1.0);
}

double Grid::share_inside() const {
  return static_cast<double>(nodes_) / size(0) / size(1) / size(2);
}

Values Grid::extended(Values slice) const {
  std::vector<bool> reached(slice.size());
  std::vector<Node> queue;
  for_each_node([&](const Node& node, Index offset) {
    reached[offset] = is_inside(offset) && !std::isnan(slice[offset]);
    if (reached[offset]) queue.push_back(node);
  });
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (int direction = 0; direction < 2 * dimensions(); ++direction) {
      Node node = queue[next];
      const int axis = direction / 2;
      node[axis] = std::clamp(node[axis] + direction % 2 * 2 - 1, 0, size(axis) - 1);
      if (reached[offset_of(node)]) continue;
      reached[offset_of(node)] = true;
      slice[offset_of(node)] = slice[offset_of(queue[next])];
      queue.push_back(node);
    }
  }
  return slice;
}

void Grid::keep_to_nearest_neighbours() {
  for (Line& line : lines_) line.order = 2;
}

double Grid::largest_eigenvalue() const {
  double sum = 0;
  for (const Line& line : lines_) sum += 6 / (line.spacing * line.spacing);
  return sum;
}

bool Grid::has_free_faces() const {
  return std::ranges::any_of(lines_,
                             [](const Line& line) { return std::ranges::count(line.ends, End::free) > 0; });
}

bool Grid::needs_layer_width() const {
  return has_free_faces() || !std::ranges::all_of(lines_, &Line::plain);
}

std::vector<std::size_t> Grid::frame_shape() const {
  std::vector<std::size_t> sizes;
  for (const Axis& axis : axes_) sizes.insert(sizes.begin(), axis.size);
  return sizes;
}

std::array<double, 3> Grid::position(const Node& node) const {
  std::array<double, 3> place{};
  for (int a = 0; a < dimensions(); ++a) {
    place[dimensions() - 1 - a] = axes_[a].first + (node[a] - first_sample_[a]) * lines_[a].spacing * length_;
  }
  return place;
}

std::array<double, 3> Grid::face_position(const Node& node, int axis, int side) const {
  const Axis& along = axes_[axis];
  const double overhang = along.centering == Centering::cell ? data_spacing(along) / 2 : 0;
  std::array<double, 3> place = position(node);
  place[dimensions() - 1 - axis] = side == 0 ? along.first - overhang : along.last + overhang;
  return place;
}

Values Grid::embed(std::span<const double> frame, double elsewhere) const {
  if (slice_is_frame()) return {frame.begin(), frame.begin() + frame_size()};
  Values slice(points(), elsewhere);
  for_each_index(frame_size(), [&](Index i) { slice[sample_offsets_[i]] = frame[i]; });
  return slice;
}

void Grid::sample(std::span<const double> slice, std::span<double> frame) const {
  for_each_index(frame_size(), [&](Index i) { frame[i] = slice[sample_offsets_[i]]; });
}

Values Grid::sample(std::span<const double> slice) const {
  Values frame(frame_size());
  sample(slice, frame);
  return frame;
}

/// Cubic along each axis in turn. A pass leaves nonsense off the lines of samples, which later passes
/// replace.
Values Grid::interpolate(std::span<const double> frame) const {
  Values slice = embed(frame, 0);
  if (refine_ == 1) return slice;
  for (int a = 0; a < dimensions(); ++a) {
    const int samples = static_cast<int>(axes_[a].size);
    const int used = std::min(samples, 4);
    for_each_node([&](const Node& node, Index offset) {
      if (node[a] % refine_ == first_sample_[a]) return;
      const double at = static_cast<double>(node[a] - first_sample_[a]) / refine_;
      int first = static_cast<int>(std::floor(at)) - 1;
      if (!lines_[a].periodic()) first = std::clamp(first, 0, samples - used);
      slice[offset] = 0;
      for (int k = first; k < first + used; ++k) {
        double weight = 1;
        for (int other = first; other < first + used; ++other)
          weight *= other == k ? 1 : (at - other) / (k - other);
        const int source = (k + samples) % samples * refine_ + first_sample_[a];
        slice[offset] += weight * slice[offset + (source - node[a]) * shape_.stride(a)];
      }
    });
  }
  return slice;
}

Values Grid::outer(const std::array<Values, 3>& parts, double (*join)(double, double)) const {
  Values slice(parts[0].begin(), parts[0].begin() + shape_.extent[0]);
  for (int a = 1; a < dimensions(); ++a) {
    Values grown;
    grown.reserve(slice.size() * shape_.extent[a]);
    for (int j = 0; j < shape_.extent[a]; ++j) {
      for (const double value : slice) grown.push_back(join(value, parts[a][j]));
    }
    slice = std::move(grown);
  }
  return slice;
}

Values Grid::outer_product(const std::array<Values, 3>& factors) const {
  return outer(factors, [](double a, double b) { return a * b; });
}

Values Grid::outer_sum(const std::array<Values, 3>& terms) const {
  return outer(terms, [](double a, double b) { return a + b; });
}

}  // namespace pdeid
