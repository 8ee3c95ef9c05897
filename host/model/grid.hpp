#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "model/line.hpp"
#include "pdeid/options.hpp"
#include "pdeid/problem.hpp"

namespace pdeid {

using Values = std::vector<double>;
using Node = std::array<int, 3>;

/// The solver's spatial grid, with lengths scaled by the longest side, and how the data's grid lies in it.
/// Axes count from the fastest, which is the problem's last. A slice is padded; a frame is as the data are.
class Grid {
 public:
  Grid(const Problem& problem, const Discretisation& discretisation);

  [[nodiscard]] int dimensions() const { return shape_.dimensions; }
  [[nodiscard]] const kernels::Shape& shape() const { return shape_; }
  [[nodiscard]] Index points() const { return shape_.points(); }
  /// Those in the domain, and their share of the box.
  [[nodiscard]] Index nodes() const { return nodes_; }
  [[nodiscard]] double share_inside() const;
  /// A slice that is one in an irregular domain and zero outside it, or nothing.
  [[nodiscard]] const Values& inside() const { return inside_; }
  [[nodiscard]] bool is_inside(Index offset) const { return inside_.empty() || inside_[offset] > 0; }
  [[nodiscard]] double length() const { return length_; }
  [[nodiscard]] const Line& line(int axis) const { return lines_[axis]; }
  [[nodiscard]] const Axis& data_axis(int axis) const { return axes_[axis]; }
  /// The slice with the nearest value inside the domain at each node outside it. NaN inside counts as
  /// outside.
  [[nodiscard]] Values extended(Values slice) const;
  void keep_to_nearest_neighbours();
  /// A bound on those of A.
  [[nodiscard]] double largest_eigenvalue() const;
  [[nodiscard]] bool has_free_faces() const;
  /// Whether the bases depend on how far diffusion reaches.
  [[nodiscard]] bool needs_layer_width() const;

  [[nodiscard]] Index frame_size() const { return std::ssize(sample_offsets_); }
  [[nodiscard]] std::vector<std::size_t> frame_shape() const;
  /// Where a frame's sample lies in a slice.
  [[nodiscard]] Index sample_offset(Index sample) const { return sample_offsets_[sample]; }
  /// Whether slices have neither padding nor nodes between the samples.
  [[nodiscard]] bool slice_is_frame() const { return frame_size() == points(); }

  [[nodiscard]] Index offset_of(const Node& node) const {
    return node[0] + node[1] * shape_.stride(1) + node[2] * shape_.stride(2);
  }

  /// Visits every node that is not padding, with its offset in a slice.
  template <class Visit>
  void for_each_node(Visit visit) const {
    for_each_node_in({0, 0, 0}, {size(0), size(1), size(2)}, visit);
  }
  /// Visits the nodes whose coordinate along `axis` is `at`.
  template <class Visit>
  void for_each_node_at(int axis, int at, Visit visit) const {
    Node begin{0, 0, 0};
    Node end{size(0), size(1), size(2)};
    begin[axis] = at;
    end[axis] = at + 1;
    for_each_node_in(begin, end, visit);
  }

  /// The user's x, y and z at a node, or at its projection on a face.
  [[nodiscard]] std::array<double, 3> position(const Node& node) const;
  [[nodiscard]] std::array<double, 3> face_position(const Node& node, int axis, int side) const;

  /// A slice with the frame's samples in their places, and `elsewhere` between them.
  [[nodiscard]] Values embed(std::span<const double> frame, double elsewhere) const;
  /// A slice that interpolates the frame.
  [[nodiscard]] Values interpolate(std::span<const double> frame) const;
  [[nodiscard]] Values sample(std::span<const double> slice) const;
  void sample(std::span<const double> slice, std::span<double> frame) const;
  /// The slice of products or sums of one value from each axis.
  [[nodiscard]] Values outer_product(const std::array<Values, 3>& factors) const;
  [[nodiscard]] Values outer_sum(const std::array<Values, 3>& terms) const;

 private:
  [[nodiscard]] int size(int axis) const { return axis < dimensions() ? lines_[axis].size : 1; }
  void mark_inside(const Array& domain);
  [[nodiscard]] Values outer(const std::array<Values, 3>& parts, double (*join)(double, double)) const;

  template <class Visit>
  void for_each_node_in(const Node& begin, const Node& end, Visit visit) const {
    for (int k = begin[2]; k < end[2]; ++k) {
      for (int j = begin[1]; j < end[1]; ++j) {
        const Index row = k * shape_.stride(2) + j * shape_.stride(1);
        for (int i = begin[0]; i < end[0]; ++i) visit(Node{i, j, k}, row + i);
      }
    }
  }

  kernels::Shape shape_;
  std::vector<Axis> axes_;
  std::vector<Line> lines_;
  /// The node of the first sample along each axis.
  Node first_sample_{};
  int refine_ = 1;
  double length_ = 1;
  std::vector<Index> sample_offsets_;
  Index nodes_ = 0;
  Values inside_;
};

/// The solver's nodes along an axis.
Index refined_size(const Axis& axis, int refine);

}  // namespace pdeid
