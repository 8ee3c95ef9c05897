// What the boundary data add to the scaled equation.

#include "model/equation.hpp"

namespace pdeid {
namespace {

const Face& face_of(const Axis& axis, int side) {
  return side == 0 ? axis.low : axis.high;
}

}  // namespace

double Equation::face_datum(int experiment, int axis, int side, const Node& node, double user_time) const {
  const Face& face = face_of(grid_.data_axis(axis), side);
  const Scaling& own = scaling(experiment);
  const FaceValue* given = face.value_of(experiment % species());
  // The scaled state has an offset, which the transfer acts on too.
  const double from_offset = face.transfer * own.offset;
  const auto scaled_flux = [&](double value) { return (value - from_offset) * grid_.length() / own.range; };
  if (given == nullptr) return scaled_flux(0);
  const auto* function = std::get_if<Function>(given);
  const double value = function != nullptr ? evaluate(*function, "boundary_value", user_time,
                                                      grid_.face_position(node, axis, side))
                                           : std::get<double>(*given);
  return face.kind == Boundary::dirichlet ? own.scaled(value) : scaled_flux(value);
}

Values Equation::lift(int experiment, double time) const {
  const double t = user_time(experiment, time);
  Values slice;
  for (int a = 0; a < grid_.dimensions(); ++a) {
    for (int side = 0; side < 2; ++side) {
      const Face& face = face_of(grid_.data_axis(a), side);
      if (face.value_of(0) == nullptr && face.transfer == 0) continue;
      for (const auto& entry : lifts_[a][side]) {
        slice.resize(grid_.points());
        grid_.for_each_node_at(a, entry.first, [&](const Node& node, Index offset) {
          slice[offset] += entry.second * face_datum(experiment, a, side, node, t);
        });
      }
    }
  }
  return slice;
}

bool Equation::face_depends_on_time(int axis, int side) const {
  for (int s = 0; s < species(); ++s) {
    const auto* function = std::get_if<Function>(face_of(grid_.data_axis(axis), side).value_of(s));
    if (function != nullptr && function->depends_on_time) return true;
  }
  return false;
}

bool Equation::boundary_depends_on_time() const {
  for (int face = 0; face < 2 * grid_.dimensions(); ++face) {
    if (face_depends_on_time(face / 2, face % 2)) return true;
  }
  return false;
}

bool Equation::lift_depends_on_time() const {
  for (int face = 0; face < 2 * grid_.dimensions(); ++face) {
    if (!lifts_[face / 2][face % 2].empty() && face_depends_on_time(face / 2, face % 2)) return true;
  }
  return false;
}

void Equation::impose_boundary_values(int experiment, double time, std::span<double> slice) const {
  const double t = user_time(experiment, time);
  for (int a = 0; a < grid_.dimensions(); ++a) {
    for (int side = 0; side < 2; ++side) {
      if (grid_.line(a).ends[side] != End::fixed) continue;
      grid_.for_each_node_at(a, grid_.line(a).node(side, 0), [&](const Node& node, Index offset) {
        slice[offset] = face_datum(experiment, a, side, node, t);
      });
    }
  }
}

}  // namespace pdeid
