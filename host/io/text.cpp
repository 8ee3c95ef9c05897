#include "io/text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <system_error>

#include "io/arrays.hpp"
#include "io/errors.hpp"

namespace pdeid::io {

std::ifstream open_input(const std::filesystem::path& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) reject("cannot be read: {}", error.message());
  if (size == 0) reject("the file is empty");
  std::ifstream stream(path, std::ios::binary);
  if (!stream) reject("cannot be read: {}", std::generic_category().message(errno));
  return stream;
}

std::string read_text(const std::filesystem::path& path) {
  auto stream = open_input(path);
  const auto size = std::filesystem::file_size(path);
  require_memory(static_cast<double>(size), "the file");
  std::string text(size, '\0');
  if (!stream.read(text.data(), std::ssize(text))) reject("cannot be read to its end");
  return text;
}

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

std::vector<std::string> each_letter(std::string_view letters) {
  std::vector<std::string> words;
  for (const char letter : letters) words.emplace_back(1, letter);
  return words;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

std::string describe_bytes(double bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, units[unit]);
}

}  // namespace pdeid::io
