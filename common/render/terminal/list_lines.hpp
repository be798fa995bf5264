// The part of a table that fits a screen, with a cursor on one row.
#pragma once

#include <string>
#include <vector>

#include "common/render/report/report.hpp"

namespace tsuite {

struct ListPosition {
  std::size_t cursor = 0;
  std::size_t first_row = 0;
};

struct ListStyle {
  std::size_t width = 0;
  std::size_t height = 0;
  bool marks_cursor = false;
  bool colour = false;
};

/// The title and the heading stay. `position` is brought onto a row, and scrolled as far as it takes to show
/// that.
std::vector<std::string> list_lines(const Table& list, ListPosition& position, const ListStyle& style);

}  // namespace tsuite
