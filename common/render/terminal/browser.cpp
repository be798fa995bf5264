#include "common/render/terminal/browser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite {
namespace {

constexpr Nanos look_interval = 10_ms;
/// Further than any list or page is long.
constexpr std::size_t far = 1U << 30U;

void append_lines(std::vector<std::string>& lines, const std::string& text, std::size_t width) {
  for (const std::string_view line : split(text, '\n')) lines.push_back(shortened(line, width));
}

}  // namespace

Browser::Browser(bool read_keys, const TableStyle& style, std::string title, Opener open)
    : terminal_(read_keys),
      read_keys_(read_keys),
      style_(style),
      open_(std::move(open)),
      list_{.title = std::move(title)} {
  draw();
}

void Browser::show(Table list, std::vector<std::string> names, const std::vector<std::string>& warnings) {
  list_ = std::move(list);
  list_.rows.resize(std::min(list_.rows.size(), style_.max_rows.value_or(far)));
  names.resize(list_.rows.size());
  if (cursor_moved_ && position_.cursor < names_.size()) {
    const auto same = std::ranges::find(names, names_[position_.cursor]);
    if (same != names.end()) position_.cursor = static_cast<std::size_t>(same - names.begin());
  }
  names_ = std::move(names);
  warnings_.clear();
  for (const std::string& warning : warnings) warnings_ += "  ! " + warning;
  draw();
}

bool Browser::attend() {
  if (monotonic_now() < next_look_) return !quitting_;
  next_look_ = monotonic_now() + look_interval;
  const bool stale = terminal_.refresh();
  const std::string pressed = terminal_.keys();
  for (std::string_view rest = pressed; !rest.empty();) {
    press(take_key(rest));
    draw();
  }
  if (stale) draw();
  return !quitting_;
}

Browser::Key Browser::take_key(std::string_view& bytes) {
  using enum Key;
  // A terminal sends ESC [ or ESC O before the same letters, by its mode.
  constexpr std::pair<std::string_view, Key> sequences[] = {
      {"A", up},  {"B", down},  {"C", open}, {"D", back},     {"H", home},
      {"F", end}, {"1~", home}, {"4~", end}, {"5~", page_up}, {"6~", page_down}};
  constexpr std::pair<std::string_view, Key> letters[] = {
      {"k", up},    {"j", down},    {"g", home},    {"G", end},   {"\n", open}, {"\r", open},
      {"\b", back}, {"\x7f", back}, {"\x1b", back}, {" ", pause}, {"q", quit},  {"Q", quit}};
  const bool is_sequence = bytes.starts_with("\x1b[") || bytes.starts_with("\x1bO");
  if (is_sequence) bytes.remove_prefix(2);
  const std::size_t parameters =
      is_sequence ? std::min(bytes.find_first_not_of("0123456789;"), bytes.size()) : 0;
  const std::string_view word = bytes.substr(0, parameters + 1);
  bytes.remove_prefix(word.size());
  using Spellings = std::span<const std::pair<std::string_view, Key>>;
  for (const auto& [spelling, key] : is_sequence ? Spellings(sequences) : Spellings(letters)) {
    if (spelling == word) return key;
  }
  return none;
}

void Browser::press(Key key) {
  std::size_t& position = page_ ? first_line_ : position_.cursor;
  const std::size_t before = position;
  switch (key) {
    case Key::up: position -= std::min<std::size_t>(position, 1); break;
    case Key::down: ++position; break;
    case Key::page_up: position -= std::min(position, height()); break;
    case Key::page_down: position += height(); break;
    case Key::home: position = 0; break;
    case Key::end: position = far; break;
    case Key::open:
      if (!page_ && position_.cursor < list_.rows.size()) page_ = open_(position_.cursor);
      first_line_ = 0;
      return;
    case Key::back: page_.reset(); return;
    case Key::pause: paused_ = !paused_; break;
    case Key::quit: quitting_ = true; break;
    case Key::none: break;
  }
  if (!page_ && position != before) cursor_moved_ = position != 0;
}

std::size_t Browser::height() const { return std::max<std::size_t>(terminal_.size().rows, 2) - 1; }

void Browser::draw() {
  const ListStyle style{terminal_.size().columns, height(), read_keys_, style_.colour};
  std::vector<std::string> lines = page_ ? page_lines() : list_lines(list_, position_, style);
  lines.resize(height());
  lines.push_back(shortened(printable(status()), terminal_.size().columns));
  terminal_.draw(lines);
}

std::vector<std::string> Browser::page_lines() {
  const std::size_t width = terminal_.size().columns;
  std::vector<std::string> lines;
  for (const Table& table : page_->tables) {
    append_lines(lines, render_table(table, {.width = width}), width);
    lines.emplace_back();
  }
  for (const std::string& note : page_->notes) append_lines(lines, wrapped(printable(note), width), width);
  for (const Warning& warning : page_->warnings)
    append_lines(lines, wrapped(printable("Warning: " + warning.text()), width), width);
  first_line_ = std::min(first_line_, lines.size() - std::min(lines.size(), height()));
  lines.erase(lines.begin(), lines.begin() + static_cast<std::ptrdiff_t>(first_line_));
  return lines;
}

std::string Browser::status() const {
  if (page_) return "q: quit  Esc: back  arrows: scroll";
  if (!read_keys_) return "Ctrl-C: quit" + warnings_;
  return fmt::format("{}q: quit  space: pause  Enter: open{}", paused_ ? "Paused  " : "", warnings_);
}

}  // namespace tsuite
