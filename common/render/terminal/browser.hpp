// A list that keeps changing, on the whole terminal, with a page behind each row.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/render/report/report.hpp"
#include "common/render/terminal/list_lines.hpp"
#include "common/render/terminal/terminal.hpp"

namespace tsuite {

class Browser {
 public:
  /// Gives the page of a row of the list that is showing. Its tables and notes are drawn.
  using Opener = std::function<Report(std::size_t row)>;

  /// It takes the terminal. `style` gives the colour and the most rows; `title` shows until the first list.
  Browser(bool read_keys, const TableStyle& style, std::string title, Opener open);

  /// While paused, or on a page, it takes no new list.
  bool frozen() const { return paused_ || page_.has_value(); }
  /// `names` tell the rows apart, so that a cursor that has been moved stays on its row.
  void show(Table list, std::vector<std::string> names, const std::vector<std::string>& warnings);
  /// Call it often. False once the user has asked to quit.
  bool attend();

 private:
  enum class Key : std::uint8_t { none, up, down, page_up, page_down, home, end, open, back, pause, quit };

  static Key take_key(std::string_view& bytes);
  void press(Key key);
  void draw();
  std::size_t height() const;
  std::vector<std::string> page_lines();
  std::string status() const;

  Terminal terminal_;
  bool read_keys_;
  TableStyle style_;
  Opener open_;
  Table list_;
  std::vector<std::string> names_;
  std::string warnings_;
  ListPosition position_;
  bool cursor_moved_ = false;
  std::optional<Report> page_;
  std::size_t first_line_ = 0;  // of the page
  bool paused_ = false;
  bool quitting_ = false;
  Nanos next_look_;
};

}  // namespace tsuite
