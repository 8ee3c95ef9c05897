#pragma once
// From the text of a CSV file to rows of cells, and from a cell to a number.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pdeid::io::csv {

struct Row {
  std::size_t line = 0;
  /// The line began with a #, which is not among the cells.
  bool comment = false;
  std::vector<std::string> cells;
};

struct Sheet {
  char separator = ',';
  /// Without the blank lines.
  std::vector<Row> rows;
};

/// Splits at the separator that gives the most numbers.
Sheet split(std::string_view text);

/// An empty cell, or a word for a missing value.
bool is_missing(const std::string& cell);

/// Takes digits grouped in threes by a space, an apostrophe, or whichever of '.' and ',' is not the mark.
std::optional<double> parse_number(std::string cell, char decimal_mark);

/// With either decimal mark.
bool is_number(const std::string& cell);

}  // namespace pdeid::io::csv
