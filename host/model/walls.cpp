#include "model/walls.hpp"

#include <algorithm>

namespace pdeid {
namespace {

constexpr int kReach = 3;
/// The nodes that the polynomial at a face rests on.
constexpr int kClosure = 5;
/// Between neighbours. At 25, a thin layer makes the stencil of order 6 indefinite.
constexpr double kLargestJump = 9;

class Neighbourhood {
 public:
  Neighbourhood(const Grid& grid, const Values& medium) : grid_(grid), medium_(medium) {}

  [[nodiscard]] bool suits(const Node& node, int axis) const {
    const double here = at(node);
    const double next = at(moved(node, axis, 1));
    if (here > 0 && next > 0 && std::max(here / next, next / here) > kLargestJump) return false;
    for (int distance = 2; distance <= kReach && here > 0; ++distance) {
      if (at(moved(node, axis, distance)) > 0 && !joined(node, axis, distance)) return false;
    }
    const Line& line = grid_.line(axis);
    if (line.periodic() || node[axis] + 1 == line.size || (here > 0) == (next > 0)) return true;
    return (line.even[0] || node[axis] >= kClosure) &&
           (line.even[1] || node[axis] + 1 + kClosure < line.size);
  }

 private:
  [[nodiscard]] Node moved(Node node, int axis, int distance) const {
    const Line& line = grid_.line(axis);
    node[axis] = line.periodic() ? (node[axis] + distance + line.size) % line.size : node[axis] + distance;
    return node;
  }

  /// Zero beyond the box.
  [[nodiscard]] double at(const Node& node) const {
    for (int a = 0; a < grid_.dimensions(); ++a) {
      if (node[a] < 0 || node[a] >= grid_.line(a).size) return 0;
    }
    return medium_[grid_.offset_of(node)];
  }

  [[nodiscard]] bool open(const Node& from, int axis, int distance) const {
    for (int step = 0; step <= distance; ++step) {
      if (at(moved(from, axis, step)) == 0) return false;
    }
    return true;
  }

  /// Along their own row, or past the bump that a curved wall makes in it.
  [[nodiscard]] bool joined(const Node& from, int axis, int distance) const {
    for (int other = 0; other < grid_.dimensions(); ++other) {
      for (const int side : {-1, 1}) {
        if (open(other == axis ? from : moved(from, other, side), axis, distance)) return true;
      }
    }
    return false;
  }

  const Grid& grid_;
  const Values& medium_;
};

}  // namespace

bool suits_wide_stencils(const Grid& grid, const Values& medium) {
  const Neighbourhood around(grid, medium);
  bool suits = true;
  grid.for_each_node([&](const Node& node, Index /*offset*/) {
    for (int a = 0; a < grid.dimensions(); ++a) suits = suits && around.suits(node, a);
  });
  return suits;
}

}  // namespace pdeid
