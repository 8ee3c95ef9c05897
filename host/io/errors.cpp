#include "io/errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <span>

namespace pdeid::io {
namespace {

constexpr std::size_t max_listed_choices = 24;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const unsigned char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j - 1]));
      const std::size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view word, const std::vector<std::string>& choices) {
  const auto nearest =
      std::ranges::min_element(choices, {}, [&](const auto& choice) { return edit_distance(word, choice); });
  if (nearest != choices.end() && 2 * edit_distance(word, *nearest) <= std::max(word.size(), nearest->size()))
    return fmt::format("did you mean \"{}\"?", *nearest);
  const auto listed = std::span(choices).first(std::min(choices.size(), max_listed_choices));
  return fmt::format("the choices are {}{}", fmt::join(listed, ", "),
                     listed.size() < choices.size() ? ", ..." : "");
}

}  // namespace pdeid::io
