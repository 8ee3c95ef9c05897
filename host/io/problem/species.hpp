#pragma once
// In a system, a key that describes one species holds one value for all, or a table by species.

#include <cstddef>

#include "io/problem/setting.hpp"

namespace pdeid::io {

/// Whether it is a letter and then letters and digits, and not too long.
bool is_species_name(const std::string& name);

class SpeciesNames {
 public:
  /// Reads `species`, and refuses a name that a table's key or a formula would take for something else.
  explicit SpeciesNames(const Setting& model);

  /// Empty unless it is a system.
  [[nodiscard]] const Names& names() const { return names_; }
  [[nodiscard]] std::size_t count() const { return names_.empty() ? 1 : names_.size(); }

  /// Whether it is a table by species. Refuses one with a key that is no species.
  [[nodiscard]] bool splits(const Setting* value) const;
  /// What a value says of one species. Null if it is null, or leaves the species out.
  [[nodiscard]] const Setting* pick(const Setting* value, std::size_t species) const;
  /// [grid], [model] or an [[experiment]], as it would be for this species alone.
  [[nodiscard]] Setting project(const Setting& table, std::size_t species) const;

  /// Runs `action`, and in a system names the species in any InputError.
  template <class Action>
  [[nodiscard]] std::invoke_result_t<Action> blame(std::size_t species, const Action& action) const {
    return names_.empty() ? action() : within("species " + names_[species], action);
  }

 private:
  Names names_;
};

}  // namespace pdeid::io
