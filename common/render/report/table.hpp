// Rows and columns as text or CSV. Reports describe theirs with Fields.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/units.hpp"
#include "common/render/report/cell.hpp"

namespace tsuite {

struct Column {
  enum class Align : std::uint8_t { right, left };
  std::string title;  // shown in capitals; empty: the column is only in CSV
  std::string key;    // its CSV heading, such as "runtime_ns"; empty: the column is only in tables
  /// Left-aligned columns hold text, and are shortened when the table would not fit.
  Align align = Align::right;
  /// The least width. Streamed rows cannot be measured first, and keep to this.
  std::size_t width = 0;
  bool holds_ids = false;
  std::uint8_t gutter = 2;  // the spaces after it; a crowded table has fewer
};

struct Row {
  std::vector<Cell> cells;
  /// Lines under the row, in tables only. They are made printable and shortened to fit.
  std::vector<std::string> details;
};

/// With no columns, a table is a titled list of its rows' details.
struct Table {
  std::string title;
  std::vector<Column> columns;
  std::vector<Row> rows;
  std::vector<Cell> totals;  // a last row, in tables only
  /// What a row is, for "12 more threads". Empty: rows are never left out.
  std::string row_noun;
  /// Rows after `rows` that were never made, since they would not be shown.
  std::size_t rows_not_made = 0;

  /// Whether one more is within `limit`. If not, it is counted as never made.
  bool admits_row(std::optional<std::size_t> limit) {
    const bool full = rows.size() == limit;
    rows_not_made += full ? 1U : 0U;
    return !full;
  }
};

struct TableStyle {
  std::size_t width = 100;
  std::optional<std::size_t> max_rows;
  bool colour = false;
};

struct CsvStyle {
  std::string separator = ",";
  /// Where there are ids, adds a last column, `host_ids`: the row's columns that hold the host's.
  bool host_ids = false;
};

std::string render_csv(const Table& table, std::optional<std::size_t> max_rows, const CsvStyle& style = {});
std::string render_table(const Table& table, const TableStyle& style);

// Their single lines, for streaming. Columns have their final widths; only table_line() omits the newline.
std::string table_heading(const std::vector<Column>& columns, bool colour);
/// Unless `cut_last`, text in the last column runs on.
std::string table_line(const std::vector<Column>& columns, const std::vector<Cell>& cells, bool cut_last);
std::string detail_lines(const Row& row, std::size_t width);
std::string csv_heading(const std::vector<Column>& columns, const CsvStyle& style);
std::string csv_line(const std::vector<Column>& columns, const std::vector<Cell>& cells,
                     const CsvStyle& style);

}  // namespace tsuite
