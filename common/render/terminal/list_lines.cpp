#include "common/render/terminal/list_lines.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite {
namespace {

constexpr std::string_view cursor_mark = "> ";
constexpr std::string_view no_mark = "  ";

}  // namespace

std::vector<std::string> list_lines(const Table& list, ListPosition& position, const ListStyle& style) {
  const std::size_t width = style.width;
  std::vector<std::string> lines{shortened(printable(list.title), width)};
  const std::vector<Row>& rows = list.rows;
  position.cursor = std::min(position.cursor, std::max<std::size_t>(rows.size(), 1) - 1);
  if (rows.empty()) return lines;

  std::size_t top = position.cursor;
  for (std::size_t used = 3 + rows[top].details.size(); top > position.first_row; --top) {
    used += 1 + rows[top - 1].details.size();
    if (used > style.height) break;
  }
  position.first_row = top;
  // Rows below the screen must not set the widths of the columns.
  const auto shown = std::span(rows).subspan(top, std::min(rows.size() - top, style.height));
  const Table visible{.columns = list.columns, .rows = {shown.begin(), shown.end()}};
  std::size_t cursor_line = 2;
  for (const Row& row : shown.first(position.cursor - top)) cursor_line += 1 + row.details.size();

  const std::string text = render_table(visible, {.width = width - std::min(width, no_mark.size())});
  for (const std::string_view line : split(text, '\n')) {
    if (lines.size() >= style.height) break;
    const bool marked = style.marks_cursor && lines.size() == cursor_line;
    std::string made = shortened(fmt::format("{}{}", marked ? cursor_mark : no_mark, line), width);
    if (style.colour && (marked || lines.size() == 1))
      made = fmt::format("\x1b[{}m{}\x1b[m", marked ? 1 : 7, padded(made, width));
    lines.push_back(std::move(made));
  }
  return lines;
}

}  // namespace tsuite
