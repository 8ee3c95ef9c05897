#include "io/problem/grid_table.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "io/formula.hpp"
#include "io/problem/keys.hpp"
#include "io/text.hpp"

namespace pdeid::io {
namespace {

constexpr std::string_view low = "_low";
constexpr std::string_view high = "_high";
constexpr std::array kKeysByFace{"boundary", "boundary_value", "boundary_transfer"};

}  // namespace

GridTable::GridTable(const Setting& table, std::size_t dimensions)
    : table_(&table), letters_(axis_letters.substr(0, dimensions + 1)) {
  for (const char letter : axis_letters.substr(letters_.size()))
    if (const Setting* extra = table.find({&letter, 1})) extra->reject("the data have no such axis");
  const auto allow = [&](const char* key, const std::vector<std::string>& keys) {
    const Setting* setting = table.find(key);
    if (setting && setting->is(Setting::Type::table)) setting->allow_keys(keys);
  };
  table.read("symmetry", symmetry_);
  Names axes_and_faces = each_letter(letters_.substr(1));
  for (const std::string& face : face_keys(letters_.substr(1))) axes_and_faces.push_back(face);
  for (const char* key : kKeysByFace) allow(key, axes_and_faces);
  for (const char* key : {"centering", "repeats_end"}) allow(key, each_letter(letters_.substr(1)));
  allow("crop", each_letter(letters_));
  require_use("boundary_value", false);
  require_use("repeats_end", true);
}

void GridTable::require_use(const char* key, bool on_periodic_axes) const {
  const Setting* setting = table_->find(key);
  if (!setting) return;
  const char* cause = on_periodic_axes ? "only a periodic axis can repeat its end point"
                                       : "a periodic axis takes no boundary value";
  bool used = false;
  for (std::size_t axis = 1; axis < letters_.size(); ++axis) {
    used = used || periodic(axis) == on_periodic_axes;
    for (const auto face : {low, high}) {
      const Setting* own = lookup(key, axis, face);
      if (own && own != setting && periodic(axis) != on_periodic_axes) own->reject("{}", cause);
    }
  }
  if (!used) setting->reject("{}", cause);
}

const Setting* GridTable::lookup(const char* key, std::size_t axis, std::string_view face) const {
  const Setting* setting = table_->find(key);
  if (!setting || !setting->is(Setting::Type::table)) return setting;
  const Setting* by_face = setting->find(letters_[axis] + std::string(face));
  return by_face ? by_face : setting->find(letters_.substr(axis, 1));
}

Boundary GridTable::kind(std::size_t axis, std::string_view face) const {
  const Setting& all = table_->require("boundary", R"(give "neumann", "dirichlet", "robin" or "periodic")");
  const Setting* setting = lookup("boundary", axis, face);
  if (!setting) all.reject("nothing is set for the face {}{}", letters_[axis], face);
  return setting->choice<Boundary>();
}

bool GridTable::periodic(std::size_t axis) const {
  if (axis == 0) return false;
  if (axis == 1 && symmetry_ != Symmetry::none) {
    if (kind(axis, high) == Boundary::periodic)
      table_->find("boundary")->reject("x is a radius, so it cannot be periodic");
    return false;
  }
  const bool wraps = kind(axis, low) == Boundary::periodic;
  if (wraps != (kind(axis, high) == Boundary::periodic))
    table_->find("boundary")->reject("{} must be periodic at both faces or at neither", letters_[axis]);
  return wraps;
}

Face GridTable::read_face(std::size_t axis, std::string_view face) const {
  Face result{.kind = kind(axis, face)};
  if (result.kind == Boundary::robin) {
    const Setting* transfer = lookup("boundary_transfer", axis, face);
    if (!transfer) table_->reject("the Robin face {}{} needs a boundary_transfer", letters_[axis], face);
    result.transfer = transfer->number();
  }
  const Setting* value = lookup("boundary_value", axis, face);
  if (!value || periodic(axis)) return result;
  if (value->is("unknown")) {
    if (result.kind != Boundary::dirichlet)
      value->reject("only the values on a Dirichlet face can be unknown");
  } else if (value->is(Setting::Type::text)) {
    result.value = value->blame([&] { return parse_field_formula(value->text(), letters_); });
  } else {
    result.value = value->number();
  }
  return result;
}

void GridTable::require_transfer_use(const std::vector<Axis>& axes) const {
  std::map<const Setting*, bool> used;
  for (std::size_t axis = 1; axis < letters_.size(); ++axis) {
    used[lookup("boundary_transfer", axis, low)] |= axes[axis - 1].low.kind == Boundary::robin;
    used[lookup("boundary_transfer", axis, high)] |= axes[axis - 1].high.kind == Boundary::robin;
  }
  for (const auto& [setting, is_used] : used)
    if (setting && !is_used) setting->reject("only a Robin face takes a transfer");
}

std::vector<Axis> GridTable::axes(const std::vector<std::vector<double>>& positions) const {
  std::vector<Axis> result;
  for (std::size_t axis = 1; axis < letters_.size(); ++axis) {
    const Setting* centering = lookup("centering", axis);
    Axis& added =
        result.emplace_back(Axis{.size = positions[axis].size(),
                                 .first = positions[axis].front(),
                                 .last = positions[axis].back(),
                                 .high = read_face(axis, high),
                                 .centering = centering ? centering->choice<Centering>() : Centering::node,
                                 .symmetry = axis == 1 ? symmetry_ : Symmetry::none});
    if (!added.starts_at_centre()) {
      added.low = read_face(axis, low);
      continue;
    }
    for (const char* key : kKeysByFace) {
      const Setting* own = lookup(key, axis, low);
      if (own != lookup(key, axis)) own->reject("x starts at the centre, which takes no boundary condition");
    }
  }
  require_transfer_use(result);
  return result;
}

std::optional<bool> GridTable::repeats_end(std::size_t axis) const {
  const Setting* setting = periodic(axis) ? lookup("repeats_end", axis) : nullptr;
  return setting ? std::optional(setting->flag()) : std::nullopt;
}

AxisLayout GridTable::select(std::size_t axis, std::vector<double>& positions) const {
  AxisLayout layout{.stored = positions.size(),
                    .descending = positions.back() < positions.front(),
                    .repeats_end = repeats_end(axis).value_or(false)};
  if (layout.descending) std::ranges::reverse(positions);
  if (layout.repeats_end) positions.pop_back();
  const Setting* crops = table_->find("crop");
  if (const Setting* crop = crops ? crops->find(letters_.substr(axis, 1)) : nullptr) {
    if (periodic(axis)) crop->reject("a cropped axis cannot be periodic");
    if (crop->list().size() != 2) crop->reject("expected [lowest, highest]");
    // A sample on the limit stays, however it was rounded.
    const double slack =
        1e-3 * (positions.back() - positions.front()) / static_cast<double>(positions.size());
    positions.erase(std::ranges::upper_bound(positions, crop->list()[1].number() + slack), positions.end());
    const auto first = std::ranges::lower_bound(positions, crop->list()[0].number() - slack);
    layout.begin = static_cast<std::size_t>(first - positions.begin());
    positions.erase(positions.begin(), first);
  }
  if (positions.empty()) table_->reject("no samples are left along {}", letters_[axis]);
  if (axis > 0 && positions.size() < 2)
    table_->reject("fewer than two samples are left along {}", letters_[axis]);
  layout.size = positions.size();
  return layout;
}

}  // namespace pdeid::io
