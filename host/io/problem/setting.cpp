#include "io/problem/setting.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace pdeid::io {
namespace {

/// Refuses a TOML key of very many dotted parts, on which toml++ would overflow the stack.
void require_shallow_keys(std::string_view toml) {
  constexpr int most_parts = 256;
  std::size_t line = 1;
  int parts = 1;
  for (std::size_t at = 0; at < toml.size(); ++at) {
    const char letter = toml[at];
    if (letter == '\n') ++line;
    if (letter == '\n' || letter == ',') parts = 1;
    if (letter == '.' && ++parts > most_parts)
      reject("line {}: a key nests more than {} deep", line, most_parts);
    if (letter != '"' && letter != '\'' && letter != '#') continue;
    // Skips quoted text or a comment, but never the end of its line.
    const auto goes_on = [&] { return at + 1 < toml.size() && toml[at + 1] != '\n'; };
    while (goes_on() && (toml[++at] != letter || letter == '#'))
      if (letter == '"' && toml[at] == '\\' && goes_on()) ++at;
  }
}

}  // namespace

struct SettingBuilder {
  bool with_lines;

  [[nodiscard]] Setting build(const toml::node& node, std::string key, std::string path) const {
    Setting setting;
    setting.key_ = std::move(key);
    setting.path_ = std::move(path);
    setting.line_ = with_lines ? node.source().begin.line : 0;
    if (const auto* table = node.as_table()) {
      const std::string prefix = setting.path_.empty() ? "" : setting.path_ + ".";
      for (const auto& [name, child] : *table)
        setting.children_.push_back(build(child, std::string(name), prefix + std::string(name)));
    } else if (const auto* list = node.as_array()) {
      setting.type_ = Setting::Type::list;
      for (const auto& child : *list)
        setting.children_.push_back(
            build(child, "", fmt::format("{}[{}]", setting.path_, setting.children_.size())));
    } else if (const auto* text = node.as_string()) {
      setting.type_ = Setting::Type::text;
      setting.text_ = text->get();
    } else if (const auto* flag = node.as_boolean()) {
      setting.type_ = Setting::Type::flag;
      setting.number_ = flag->get() ? 1 : 0;
    } else if (node.is_number()) {
      setting.type_ = Setting::Type::number;
      setting.number_ =
          node.is_integer() ? static_cast<double>(node.as_integer()->get()) : node.as_floating_point()->get();
    } else {
      setting.type_ = Setting::Type::date;
    }
    return setting;
  }
};

Setting Setting::parse(std::string_view toml, bool with_lines) {
  require_shallow_keys(toml);
  try {
    return SettingBuilder{with_lines}.build(toml::parse(toml), "", "");
  } catch (const toml::parse_error& error) {
    io::reject("line {}: not valid TOML: {}", error.source().begin.line, error.description());
  }
}

std::string Setting::place() const {
  return path_.empty() || line_ == 0 ? path_ : fmt::format("line {}: {}", line_, path_);
}

void Setting::expect(Type type) const {
  constexpr std::array words{"true or false", "a number", "text in quotes", "a list", "a table", "a date"};
  if (!is(type))
    reject("expected {}, but found {}", words.at(static_cast<std::size_t>(type)),
           words.at(static_cast<std::size_t>(type_)));
}

bool Setting::flag() const {
  expect(Type::flag);
  return number_ != 0;
}

double Setting::number() const {
  expect(Type::number);
  if (!std::isfinite(number_)) reject("expected a finite number, but found {}", number_);
  return number_;
}

int Setting::integer() const {
  if (number() != std::floor(number_) || number_ < 0 || number_ > std::numeric_limits<int>::max())
    reject("expected a whole number from 0 to {}, but found {}", std::numeric_limits<int>::max(), number_);
  return static_cast<int>(number_);
}

const std::string& Setting::text() const {
  expect(Type::text);
  return text_;
}

const std::vector<Setting>& Setting::list() const {
  expect(Type::list);
  return children_;
}

std::span<const Setting> Setting::entries() const {
  return is(Type::list) ? std::span(children_) : std::span(this, 1);
}

void Setting::allow_keys(const std::vector<std::string>& keys) const {
  expect(Type::table);
  for (const Setting& child : children_)
    if (std::ranges::find(keys, child.key_) == keys.end())
      child.reject("unknown key; {}", suggest(child.key_, keys));
}

std::vector<std::string> Setting::keys() const {
  expect(Type::table);
  std::vector<std::string> names;
  for (const Setting& child : children_) names.push_back(child.key_);
  return names;
}

const Setting* Setting::find(std::string_view key) const {
  expect(Type::table);
  const auto found = std::ranges::find(children_, key, &Setting::key_);
  return found == children_.end() ? nullptr : &*found;
}

void Setting::replace(std::string_view key, const Setting* value) {
  std::erase_if(children_, [&](const Setting& child) { return child.key_ == key; });
  if (value) children_.emplace_back(*value).key_ = key;
}

const Setting& Setting::require(std::string_view key, std::string_view advice) const {
  const Setting* setting = find(key);
  if (!setting) reject("\"{}\" is missing: {}", key, advice);
  return *setting;
}

}  // namespace pdeid::io
