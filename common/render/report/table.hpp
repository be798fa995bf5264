// Rows and columns, as a value, and as text or CSV.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/base/histogram.hpp"
#include "common/base/units.hpp"
#include "common/render/report/json.hpp"

namespace tsuite {

/// A typed value: scaled for people in a table, and exact in CSV and JSON. The default is "not known".
class Cell {
 public:
  Cell() = default;
  /// Text straight from the trace is fine: the renderers make it harmless.
  static Cell text(std::string_view value) { return Cell(std::string(value)); }
  template <typename Integer>
  static Cell count(Integer value) {
    return Cell(static_cast<std::int64_t>(value));
  }
  template <typename Integer>
  static Cell count(std::optional<Integer> value) {
    return value ? count(*value) : Cell();
  }
  /// `at_least` marks an open-ended duration, with a ">" in tables.
  static Cell duration(std::optional<Nanos> value, bool at_least = false) {
    return value ? Cell(Duration{*value, at_least}) : Cell();
  }
  static Cell timestamp(std::optional<Nanos> value) { return value ? Cell(Timestamp{*value}) : Cell(); }
  static Cell bytes(std::uint64_t value) { return Cell(Bytes{value}); }
  /// From 0 to 1; a percentage in tables.
  static Cell share(double value) { return Cell(value); }

  /// For a table: printable, and "-" if not known.
  std::string display() const;
  std::string csv(std::string_view separator = ",") const;
  Json json() const;

 private:
  struct Duration {
    Nanos value;
    bool at_least;
  };
  struct Timestamp {
    Nanos value;
  };
  struct Bytes {
    std::uint64_t value;
  };
  using Value = std::variant<std::monostate, std::string, std::int64_t, double, Duration, Timestamp, Bytes>;
  explicit Cell(Value value) : value_(std::move(value)) {}
  Value value_;
};

struct Column {
  enum class Align : std::uint8_t { right, left };
  std::string title;  // empty: the column is only in CSV
  std::string key;    // its CSV heading, such as "runtime_ns"; empty: the column is only in tables
  /// Left-aligned columns hold text, and are shortened when the table would not fit.
  Align align = Align::right;
  /// The least width. Streamed rows cannot be measured first, and keep to this.
  std::size_t width = 0;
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
};

struct TableStyle {
  std::size_t width = 100;
  std::optional<std::size_t> max_rows;
  bool colour = false;
};

std::string render_table(const Table& table, const TableStyle& style);
std::string render_csv(const Table& table, std::optional<std::size_t> max_rows,
                       std::string_view separator = ",");

// Their single lines, for streaming. Columns have their final widths; only table_line() omits the newline.
std::string table_heading(const std::vector<Column>& columns, bool colour);
/// Unless `cut_last`, text in the last column runs on.
std::string table_line(const std::vector<Column>& columns, const std::vector<Cell>& cells, bool cut_last);
std::string detail_lines(const Row& row, std::size_t width);
std::string csv_heading(const std::vector<Column>& columns, std::string_view separator);
std::string csv_line(const std::vector<Column>& columns, const std::vector<Cell>& cells,
                     std::string_view separator);

/// A distribution as bars, one for each power of two.
Table histogram_table(std::string title, const Histogram& histogram);
/// The same bars as an array of {low_ns, high_ns, count}.
Json histogram_json(const Histogram& histogram);

}  // namespace tsuite
