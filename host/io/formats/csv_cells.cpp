#include "io/formats/csv_cells.hpp"

#include <csv.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "io/errors.hpp"
#include "io/text.hpp"

namespace pdeid::io::csv {
namespace {

constexpr std::size_t trial_bytes = 1 << 16;
constexpr std::string_view digits = "0123456789";

/// Spreadsheets in many languages write these for a space and a minus sign.
std::string plain(std::string cell) {
  for (const auto* space : {"\u00a0", "\u202f"}) cell = replace_all(std::move(cell), space, " ");
  cell = replace_all(std::move(cell), "\u2212", "-");
  cell.erase(cell.find_last_not_of(' ') + 1);
  return cell.erase(0, cell.find_first_not_of(' '));
}

/// A spreadsheet's error values begin with # too.
bool is_comment(std::string_view line) {
  constexpr std::array errors{"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  return line.starts_with('#') &&
         std::ranges::none_of(errors, [&](const char* error) { return line.starts_with(error); });
}

struct Splitter {
  Sheet sheet;
  Row row;
  /// The text ended inside quotes.
  bool unclosed = false;

  static void end_cell(void* text, std::size_t size, void* context) {
    auto& self = *static_cast<Splitter*>(context);
    if (size > 0 || self.sheet.separator != ' ')
      self.row.cells.push_back(plain(size > 0 ? std::string(static_cast<const char*>(text), size) : ""));
  }

  static void end_row(int /*terminator*/, void* context) {
    auto& self = *static_cast<Splitter*>(context);
    if (!self.row.cells.empty()) self.sheet.rows.push_back(std::exchange(self.row, {.line = self.row.line}));
  }

  Splitter(std::string_view text, char separator) : sheet{.separator = separator} {
    csv_parser parser{};
    csv_init(&parser, CSV_STRICT_FINI);
    const std::unique_ptr<csv_parser, decltype(&csv_free)> release(&parser, csv_free);
    csv_set_delim(&parser, separator);
    // libcsv counts no lines, so it is given one at a time.
    while (!text.empty()) {
      std::size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1) + 1;
      if (text.substr(end - 1).starts_with("\r\n")) ++end;
      std::string_view line = text.substr(0, end);
      text.remove_prefix(end);
      ++row.line;
      row.comment = is_comment(line);
      if (row.comment) line.remove_prefix(1);
      if (csv_parse(&parser, line.data(), line.size(), end_cell, end_row, this) != line.size())
        reject("line {}: {}", row.line, csv_strerror(csv_error(&parser)));
    }
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    unclosed = csv_fini(&parser, end_cell, end_row, this) != 0;
  }
};

/// Removes the separators from a leading 1,234,567.
void ungroup(std::string& cell, char decimal_mark) {
  const std::size_t start = cell.starts_with('-') ? 1 : 0;
  std::size_t at = cell.find_first_not_of(digits, start);
  if (at == start || at > start + 3 || cell[start] == '0') return;
  const char separator = cell[at];
  if (separator == decimal_mark || std::string_view(".,' ").find(separator) == std::string_view::npos) return;
  for (; at < cell.size() && cell[at] == separator; at += 3) {
    const std::size_t end = std::min(cell.find_first_not_of(digits, at + 1), cell.size());
    const bool exponent_follows = end < cell.size() && cell[end] != separator && cell[end] != decimal_mark;
    if (end != at + 4 || exponent_follows) return;
    cell.erase(at, 1);
  }
}

}  // namespace

Sheet split(std::string_view text) {
  if (text.starts_with("\ufeff")) text.remove_prefix(3);
  if (text.find('\0') != std::string_view::npos) reject("this is not UTF-8 text; save it as \"CSV UTF-8\"");
  const auto count_numbers = [&](char separator) {
    std::ptrdiff_t count = 0;
    const Splitter trial(text.substr(0, trial_bytes), separator);
    for (const Row& row : trial.sheet.rows) count += std::ranges::count_if(row.cells, is_number);
    return count;
  };
  // The first wins a tie: 1,5;2,5 is two numbers either way.
  constexpr std::array separators{';', '\t', '|', ',', ' '};
  std::array<std::ptrdiff_t, separators.size()> counts{};
  std::ranges::transform(separators, counts.begin(), count_numbers);
  Splitter whole(text, separators.at(std::ranges::max_element(counts) - counts.begin()));
  if (whole.unclosed) reject("a quotation mark is never closed");
  return std::move(whole.sheet);
}

bool is_missing(const std::string& cell) {
  constexpr auto words = std::to_array<std::string_view>({"", "nan", "-nan", "na", "n/a", "#n/a", "null"});
  return cell.size() <= 4 && std::ranges::find(words, lower_case(cell)) != words.end();
}

std::optional<double> parse_number(std::string cell, char decimal_mark) {
  if (cell.starts_with('+')) cell.erase(0, 1);
  ungroup(cell, decimal_mark);
  if (decimal_mark == ',' && cell.find('.') != std::string::npos) return std::nullopt;
  std::ranges::replace(cell, decimal_mark, '.');
  double value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (error != std::errc{} || end != cell.data() + cell.size() || std::isnan(value)) return std::nullopt;
  return value;
}

bool is_number(const std::string& cell) {
  return parse_number(cell, '.') || parse_number(cell, ',');
}

}  // namespace pdeid::io::csv
