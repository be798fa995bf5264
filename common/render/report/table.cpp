#include "common/render/report/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/render/report/abbreviation.hpp"

namespace tsuite {
namespace {

constexpr std::size_t narrowest_text = 8;
constexpr std::size_t usual_line = 128;

std::string bold(const std::string& text, bool colour) {
  return colour ? "\x1b[1m" + text + "\x1b[0m" : text;
}

bool lists_host_ids(const std::vector<Column>& columns, const CsvStyle& style) {
  return style.host_ids && std::ranges::any_of(columns, &Column::holds_ids);
}

/// Measures the columns, and takes what is over the width from the widest columns of text.
void fit(std::vector<Column>& columns, const Table& table, std::size_t rows, std::size_t width) {
  std::size_t total = 0;
  std::size_t shown = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Column& column = columns[i];
    if (column.title.empty()) continue;
    const auto measure = [&](const std::vector<Cell>& cells) {
      if (i < cells.size()) column.width = std::max(column.width, display_width(cells[i].display()));
    };
    column.width = std::max(column.width, display_width(column.title));
    for (std::size_t row = 0; row < rows; ++row) measure(table.rows[row].cells);
    measure(table.totals);
    total += column.width;
    ++shown;
  }
  const std::uint8_t gutter = total + 2 * shown > width + 2 && shown > 6 ? 1 : 2;
  for (Column& column : columns) column.gutter = gutter;
  total += gutter * shown;
  const auto slack = [](const Column& column) {
    const bool text = column.align == Column::Align::left && !column.title.empty();
    return text && column.width > std::max(narrowest_text, column.title.size()) ? column.width : 0;
  };
  for (; total > width + gutter; --total) {
    const auto widest =
        std::max_element(columns.begin(), columns.end(),
                         [&](const Column& a, const Column& b) { return slack(a) < slack(b); });
    if (slack(*widest) == 0) break;
    --widest->width;
  }
}

}  // namespace

std::string table_line(const std::vector<Column>& columns, const std::vector<Cell>& cells, bool cut_last) {
  std::string line;
  line.reserve(usual_line);
  for (std::size_t i = 0; i < std::min(columns.size(), cells.size()); ++i) {
    const Column& column = columns[i];
    if (column.title.empty()) continue;
    const bool right = column.align == Column::Align::right;
    const bool whole = right || (!cut_last && i + 1 == columns.size());
    std::string text = cells[i].display();
    if (!whole && text.size() > column.width) text = abbreviated(text, column.width);
    const std::size_t fill = column.width - std::min(column.width, display_width(text));
    line.append(right ? fill : 0, ' ').append(text).append((right ? 0 : fill) + column.gutter, ' ');
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

std::string table_heading(const std::vector<Column>& columns, bool colour) {
  std::vector<Cell> titles;
  titles.reserve(columns.size());
  for (const Column& column : columns) {
    std::string title = column.title;
    for (char& letter : title) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    titles.emplace_back(std::move(title));
  }
  return bold(table_line(columns, titles, false), colour) + '\n';
}

std::string detail_lines(const Row& row, std::size_t width) {
  std::string text;
  for (const std::string& detail : row.details) text += abbreviated(printable(detail), width) + '\n';
  return text;
}

std::string render_table(const Table& table, const TableStyle& style) {
  const std::size_t made = table.rows.size();
  const std::size_t all = made + table.rows_not_made;
  const std::size_t rows = table.row_noun.empty() ? made : std::min(made, style.max_rows.value_or(made));
  std::vector<Column> columns = table.columns;
  fit(columns, table, rows, style.width);
  const bool headed =
      std::any_of(columns.begin(), columns.end(), [](const Column& c) { return !c.title.empty(); });

  std::string text;
  if (!table.title.empty()) text += bold(wrapped(printable(table.title), style.width), style.colour) + '\n';
  if (headed) text += table_heading(columns, style.colour);
  for (std::size_t i = 0; i < rows; ++i) {
    if (headed) text += table_line(columns, table.rows[i].cells, true) + '\n';
    text += detail_lines(table.rows[i], style.width);
  }
  if (rows < all) text += fmt::format("{} (-E {} shows all)\n", more_of(all - rows, table.row_noun), all);
  if (!table.totals.empty()) text += bold(table_line(columns, table.totals, true), style.colour) + '\n';
  return text;
}

std::string csv_heading(const std::vector<Column>& columns, const CsvStyle& style) {
  std::vector<std::string> keys;
  for (const Column& column : columns) {
    if (!column.key.empty()) keys.push_back(csv_field(column.key, style.separator));
  }
  if (lists_host_ids(columns, style)) keys.emplace_back("host_ids");
  return join(keys, style.separator) + '\n';
}

[[gnu::flatten]] std::string csv_line(const std::vector<Column>& columns, const std::vector<Cell>& cells,
                                      const CsvStyle& style) {
  std::string line;
  line.reserve(usual_line);
  std::vector<std::string> host_ids;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].key.empty()) continue;
    if (i < cells.size()) line += cells[i].csv(style.separator);
    line += style.separator;
    if (i < cells.size() && cells[i].is_host_id()) host_ids.push_back(columns[i].key);
  }
  if (lists_host_ids(columns, style))
    return line + Cell::known(join(host_ids, " ")).csv(style.separator) + '\n';
  line.resize(line.size() - std::min(line.size(), style.separator.size()));
  return line += '\n';
}

std::string render_csv(const Table& table, std::optional<std::size_t> max_rows, const CsvStyle& style) {
  std::string text = csv_heading(table.columns, style);
  const std::size_t rows = std::min(table.rows.size(), max_rows.value_or(table.rows.size()));
  for (std::size_t i = 0; i < rows; ++i) text += csv_line(table.columns, table.rows[i].cells, style);
  return text;
}

}  // namespace tsuite
