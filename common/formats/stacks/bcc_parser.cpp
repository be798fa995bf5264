// What offcputime, profile, stackcount, offwaketime and wakeuptime print without -f: a line for each frame,
// leaf first, then the thread, then the count.
#include <algorithm>
#include <vector>

#include "common/base/strings.hpp"
#include "common/formats/stacks/parsers.hpp"
#include "common/formats/text/pattern.hpp"
#include "common/formats/text/stack_lines.hpp"

namespace tsuite::text {
namespace {

bool is_count(std::string_view text) { return parse_integer<std::uint64_t>(text).has_value(); }

/// "app" of "app (100)", "app [100]" or "app 100".
std::string_view without_id(std::string_view thread) {
  const std::size_t blank = thread.rfind(' ');
  if (blank == std::string_view::npos) return thread;
  std::string_view id = thread.substr(blank + 1);
  if (id.size() > 2 && (id.ends_with(')') || id.ends_with(']'))) id = id.substr(1, id.size() - 2);
  return is_count(id) ? trim(thread.substr(0, blank)) : thread;
}

/// Some versions print names as Python's byte strings.
std::string_view unquoted(std::string_view name) {
  return name.size() > 2 && name.starts_with("b'") && name.ends_with('\'') ? name.substr(2, name.size() - 3)
                                                                           : name;
}

/// The name that the same tool's -f gives.
std::string_view frame_in(std::string_view text) {
  if (text == "--") return "-";
  const std::string_view label = text.substr(0, text.find(' '));
  const std::string_view rest = trim(text.substr(label.size()));
  if (label.starts_with('-') && label == rest) return "--";
  if ((label == "-" || label == "waker:" || label == "target:") && !rest.empty())
    return unquoted(without_id(rest));
  return function_in(unquoted(text.ends_with(']') ? without_id(text) : text));
}

class BccParser final : public StackParser {
 public:
  explicit BccParser(StackSink& sink) : sink_(sink) {}

  void read(std::string_view line) override {
    const std::string_view text = trim(line);
    if (!is_blank(line.front())) {
      if (read_banner(line, sink_.summary)) return;
      sink_.reject();
      spoiled_ = !names_.empty();
    } else if (!is_count(text)) {
      names_.emplace_back(frame_in(text));
      sink_.check_depth(names_.size());
    } else {
      if (names_.empty()) names_.emplace_back("[unknown]");
      const std::vector<std::string_view> frames(names_.rbegin(), names_.rend());
      if (!spoiled_) sink_.add({frames, *parse_weight(text)});
      names_.clear();
      spoiled_ = false;
    }
  }

  void finish() override {
    if (!names_.empty()) sink_.reject();
  }

 private:
  StackSink& sink_;
  std::vector<std::string> names_;  // leaf first
  bool spoiled_ = false;            // by a line in their midst
};

}  // namespace

bool is_bcc_count(std::string_view line_above, std::string_view line) {
  const std::size_t indent = line.find_first_not_of(' ');
  const std::size_t indent_above = line_above.find_first_not_of(' ');
  // perf's lines can be bare numbers too: addresses, and the periods that follow a stack.
  return indent >= 4 && indent != std::string_view::npos && is_count(line.substr(indent)) &&
         indent_above != 0 && indent_above <= std::min<std::size_t>(indent, 8) &&
         line.size() < 16 + indent_above && !parse_integer<std::uint64_t>(trim(line_above), 16) &&
         !is_source_line(line_above);
}

std::unique_ptr<StackParser> bcc_parser(StackSink& sink) { return std::make_unique<BccParser>(sink); }

}  // namespace tsuite::text
