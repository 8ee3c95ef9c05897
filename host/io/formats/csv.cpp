// Finds the table in a sheet of cells, and offers it as named columns or as a matrix.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <memory>
#include <span>

#include "io/errors.hpp"
#include "io/formats/csv_cells.hpp"
#include "io/formats/formats.hpp"
#include "io/text.hpp"

namespace pdeid::io {
namespace {

using csv::Row;

/// A cell takes about this many times its length in memory.
constexpr double memory_per_byte = 8;

bool is_text(const std::string& cell) {
  return !csv::is_missing(cell) && !csv::is_number(cell);
}

std::size_t count_filled(const Row& row) {
  return row.cells.size() - static_cast<std::size_t>(std::ranges::count(row.cells, ""));
}

/// The index after the last cell that holds something.
std::size_t filled_width(const Row& row) {
  std::size_t width = row.cells.size();
  while (width > 0 && row.cells[width - 1].empty()) --width;
  return width;
}

/// A note or a row of totals, if it comes under the table.
bool is_footer(const Row& row) {
  const auto first = std::ranges::find_if_not(row.cells, &std::string::empty);
  if (row.comment || first == row.cells.end()) return true;
  const std::string word = lower_case(*first);
  if (count_filled(row) == 1) return is_text(word) && std::isalpha(static_cast<unsigned char>(word.front()));
  return word == "total" || word == "sum" || word == "mean" || word == "average";
}

class Table {
 public:
  explicit Table(csv::Sheet sheet) : rows_(std::move(sheet.rows)) {
    has_spacing_ = std::ranges::any_of(
        rows_, [](const Row& row) { return count_filled(row) == 0 && row.cells.size() > 1; });
    survey_cells(sheet.separator);
    take_header();
    while (!rows_.empty() && is_footer(rows_.back())) rows_.pop_back();
    std::erase_if(rows_, [&](const Row& row) {
      return row.comment || count_filled(row) == 0 || row.cells == header_.cells;
    });
    if (rows_.empty()) reject("the file has no rows of numbers");
    measure_width();
    has_spacing_ = has_spacing_ || first_column_ > 0 || rows_.front().cells.size() > end_column_;
  }

  /// Its cells are empty if there is none.
  [[nodiscard]] const Row& header() const { return header_; }
  [[nodiscard]] std::span<const Row> rows() const { return rows_; }
  [[nodiscard]] std::size_t first_column() const { return first_column_; }
  [[nodiscard]] std::size_t end_column() const { return end_column_; }

  /// Whether rows, or columns at an edge, were dropped for having only empty cells.
  [[nodiscard]] bool has_spacing() const { return has_spacing_; }

  [[nodiscard]] double number(const Row& row, std::size_t column) const {
    if (column >= row.cells.size())
      reject("line {} ends after {} of {} cells; is the file truncated?", row.line, row.cells.size(),
             end_column_);
    const std::string& cell = row.cells[column];
    if (csv::is_missing(cell)) return std::nan("");
    const auto value = csv::parse_number(cell, decimal_mark_);
    if (!value)
      reject("line {}: \"{:.40}\" is not a number with the decimal mark '{}'; leave a missing sample empty",
             row.line, cell, decimal_mark_);
    const bool doubtful = mark_is_guess_ && cell.find_first_of(doubtful_marks_) != std::string::npos;
    if (doubtful && csv::parse_number(cell, ',').value_or(*value) != *value)
      reject(
          "line {}: \"{}\" could have decimals or thousands; save the file with commas between cells and "
          "no thousands separators",
          row.line, cell);
    return *value;
  }

 private:
  /// Finds the decimal mark, and the columns in which more than a quarter of the cells are numbers.
  void survey_cells(char separator) {
    std::size_t only_point = 0;
    std::size_t only_comma = 0;
    for (const Row& row : rows_) {
      if (row.comment) continue;
      numeric_votes_.resize(std::max(numeric_votes_.size(), row.cells.size()));
      for (std::size_t column = 0; column < row.cells.size(); ++column) {
        if (csv::is_missing(row.cells[column])) continue;
        const bool point = csv::parse_number(row.cells[column], '.').has_value();
        const bool comma = csv::parse_number(row.cells[column], ',').has_value();
        if (point != comma) ++(point ? only_point : only_comma);
        numeric_votes_[column] += point || comma ? 3 : -1;
      }
    }
    decimal_mark_ = only_comma > only_point ? ',' : '.';
    mark_is_guess_ = only_point + only_comma == 0;
    doubtful_marks_ = separator == ';' ? ".," : ",";
  }

  [[nodiscard]] bool is_data(const Row& row) const {
    bool has_value = false;
    for (std::size_t column = 0; !row.comment && column < row.cells.size(); ++column) {
      if (numeric_votes_[column] <= 0) continue;
      if (is_text(row.cells[column])) return false;
      has_value = has_value || !row.cells[column].empty();
    }
    return has_value;
  }

  /// The header is the fullest row above the data. Titles come before it, and units after.
  void take_header() {
    auto body = std::ranges::find_if(rows_, [&](const Row& row) { return is_data(row); });
    if (body == rows_.end()) reject("the file has no rows of numbers");
    const std::size_t filled = count_filled(*body);
    auto header = std::ranges::max_element(rows_.begin(), body, {}, [&](const Row& row) {
      return row.comment && count_filled(row) != filled ? 0 : count_filled(row);
    });
    if (header != body &&
        (header->comment ? count_filled(*header) == filled : 2 * count_filled(*header) > filled)) {
      header_ = *header;
      // A first row with a typing error is still data, so that the error is reported.
      body = std::find_if(header + 1, body, [](const Row& row) {
        return !row.comment && std::ranges::any_of(row.cells, csv::is_number);
      });
    }
    rows_.erase(rows_.begin(), body);
  }

  void measure_width() {
    first_column_ = numeric_votes_.size();
    const auto include = [&](const Row& row) {
      const auto first = std::ranges::find_if_not(row.cells, &std::string::empty) - row.cells.begin();
      first_column_ = std::min(first_column_, static_cast<std::size_t>(first));
      end_column_ = std::max(end_column_, filled_width(row));
    };
    if (!header_.cells.empty()) include(header_);
    for (const Row& row : rows_) {
      if (!header_.cells.empty() && filled_width(row) > header_.cells.size())
        reject("line {} has {} cells, but the header has {}", row.line, filled_width(row),
               header_.cells.size());
      include(row);
    }
  }

  std::vector<Row> rows_;
  Row header_;
  std::vector<std::ptrdiff_t> numeric_votes_;
  char decimal_mark_ = '.';
  bool mark_is_guess_ = false;
  std::string_view doubtful_marks_;
  bool has_spacing_ = false;
  std::size_t first_column_ = 0;
  std::size_t end_column_ = 0;
};

using TablePointer = std::shared_ptr<const Table>;

/// The cells of some rows, from one column up to another.
Entry block(std::string name, const TablePointer& table, std::span<const Row> rows, std::size_t first,
            std::size_t end) {
  const Shape shape = end - first == 1 ? Shape{rows.size()} : Shape{rows.size(), end - first};
  return {.name = std::move(name), .shape = shape, .read = [=] {
            Array array{shape, {}};
            for (const Row& row : rows)
              for (std::size_t column = first; column < end; ++column)
                array.values.push_back(table->number(row, column));
            return array;
          }};
}

}  // namespace

std::vector<Entry> open_csv(const std::filesystem::path& path) {
  require_memory(memory_per_byte * static_cast<double>(std::filesystem::file_size(path)), "the file");
  const auto table = std::make_shared<const Table>(csv::split(read_text(path)));
  const std::size_t first = table->first_column();
  const std::size_t end = table->end_column();
  const auto rows = table->rows();
  const bool headed = !table->header().cells.empty();
  const Row& top = headed ? table->header() : rows.front();
  const bool labelled =
      end > first + 1 && top.cells.size() >= end && !csv::is_number(top.cells[first]) &&
      (headed || (top.cells[first].empty() && rows.size() > 1)) &&
      std::ranges::all_of(std::span(top.cells).first(end).subspan(first + 1), csv::is_number);
  if (labelled) {
    const auto body = rows.subspan(headed ? 0 : 1);
    return {{.defect = "the first row and column seem to be labels, since the first cell is not a number; "
                       "read FILE:values, FILE:row_labels and FILE:column_labels, or write NaN in that cell"},
            block("values", table, body, first + 1, end),
            block("row_labels", table, body, first, first + 1),
            block("column_labels", table, {&top, 1}, first + 1, end)};
  }
  if (!headed && table->has_spacing())
    return {{.defect = "some rows or columns have only empty cells, which may be spacing or missing samples; "
                       "write NaN in them, or read FILE:filled to leave them out"},
            block("filled", table, rows, first, end)};
  if (!headed) return {block("", table, rows, first, end)};
  std::vector<Entry> entries;
  for (std::size_t column = first; column < end; ++column) {
    const std::string& name = top.cells[column];
    entries.push_back(
        block(name.empty() ? fmt::format("column_{}", column + 1) : name, table, rows, column, column + 1));
  }
  return entries;
}

}  // namespace pdeid::io
