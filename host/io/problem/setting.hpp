#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "io/errors.hpp"
#include "io/names.hpp"

namespace pdeid::io {

/// A value in a TOML file that knows where it stands, so that every complaint names its line and key.
class Setting {
 public:
  enum class Type : std::uint8_t { flag, number, text, list, table, date };

  /// Complaints name no line if `with_lines` is false, as suits a text that a program has written.
  static Setting parse(std::string_view toml, bool with_lines = true);

  [[nodiscard]] bool is(Type type) const { return type_ == type; }
  [[nodiscard]] bool is(std::string_view word) const { return is(Type::text) && text_ == word; }

  [[nodiscard]] bool flag() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] int integer() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] const std::vector<Setting>& list() const;
  /// A list's entries, or else this value as the only one.
  [[nodiscard]] std::span<const Setting> entries() const;

  /// Refuses anything but a table whose keys are all among these.
  void allow_keys(const std::vector<std::string>& keys) const;
  /// A table's keys.
  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] const Setting* find(std::string_view key) const;
  /// `advice` says what a missing key should hold.
  [[nodiscard]] const Setting& require(std::string_view key, std::string_view advice) const;

  /// Puts `value` in place of a table's key, or removes the key if it is null. Complaints name where it
  /// stood.
  void replace(std::string_view key, const Setting* value);

  /// Sets `target` from the key, if the table has it.
  template <class T>
  void read(std::string_view key, T& target) const {
    if (const Setting* setting = find(key)) setting->assign(target);
  }

  template <class Enum>
  [[nodiscard]] Enum choice() const {
    return blame([name = text()] { return named<Enum>(name); });
  }

  template <class... Arguments>
  [[noreturn]] void reject(fmt::format_string<Arguments...> cause, Arguments&&... arguments) const {
    const std::string message = fmt::format(cause, std::forward<Arguments>(arguments)...);
    throw InputError(place().empty() ? message : place() + ": " + message);
  }

  /// Runs `action`, and lays any InputError at this setting's door.
  template <class Action>
  std::invoke_result_t<Action> blame(const Action& action) const {
    return within(place(), action);
  }

 private:
  friend struct SettingBuilder;

  [[nodiscard]] std::string place() const;
  void expect(Type type) const;

  template <class T>
  void assign(std::optional<T>& target) const {
    if (!is("auto")) assign(target.emplace());
  }
  template <class Enum>
  void assign(Enum& target) const {
    target = choice<Enum>();
  }
  void assign(bool& target) const { target = flag(); }
  void assign(int& target) const { target = integer(); }
  void assign(double& target) const { target = number(); }

  Type type_ = Type::table;
  std::string key_;
  /// Such as experiment[0].data.
  std::string path_;
  /// From 1, or 0 for none.
  std::uint32_t line_ = 0;
  double number_ = 0;
  std::string text_;
  std::vector<Setting> children_;
};

}  // namespace pdeid::io
