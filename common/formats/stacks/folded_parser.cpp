// A line of "root;...;leaf COUNT" for each stack.
#include <algorithm>
#include <vector>

#include "common/base/strings.hpp"
#include "common/formats/stacks/parsers.hpp"

namespace tsuite::text {
namespace {

/// Takes the count from the end of `line`, if a stack comes before it.
std::optional<std::int64_t> take_weight(std::string_view& line) {
  constexpr std::string_view blanks = " \t";
  const std::size_t blank = line.find_last_of(blanks);
  if (blank == std::string_view::npos) return std::nullopt;
  const std::size_t last = line.find_last_not_of(blanks, blank);
  const std::optional<std::int64_t> weight = parse_weight(line.substr(blank + 1));
  if (!weight || last == std::string_view::npos) return std::nullopt;
  line = line.substr(0, last + 1);
  return weight;
}

class FoldedParser final : public StackParser {
 public:
  FoldedParser(StackSink& sink, bool two_counts) : sink_(sink), two_counts_(two_counts) {}

  void read(std::string_view line) override {
    line = trim(line);
    if (line.starts_with('#') && !is_folded_stack(line)) return;
    const std::optional<std::int64_t> last = take_weight(line);
    std::string_view shorter = line;
    const std::optional<std::int64_t> first = take_weight(shorter);
    if (!last || (two_counts_ && !first) || line.find('\0') != std::string_view::npos) return sink_.reject();
    split_frames(two_counts_ ? shorter : line);
    sink_.add({frames_, *last, two_counts_ ? *first : 0});
    if (first) ++sink_.summary.with_two_counts;
  }

 private:
  void split_frames(std::string_view stack) {
    frames_.clear();
    for (std::size_t at = 0; at < stack.size();) {
      const std::size_t end = std::min(stack.find(';', at), stack.size());
      // The first is a thread, whose name may be empty.
      if (end != at || at == 0) frames_.push_back(trim(stack.substr(at, end - at)));
      sink_.check_depth(frames_.size());
      at = end + 1;
    }
  }

  StackSink& sink_;
  bool two_counts_;
  std::vector<std::string_view> frames_;
};

}  // namespace

bool is_folded_stack(std::string_view line) {
  return line.find(';') != std::string_view::npos && take_weight(line);
}

std::unique_ptr<StackParser> folded_parser(StackSink& sink, bool two_counts) {
  return std::make_unique<FoldedParser>(sink, two_counts);
}

}  // namespace tsuite::text
