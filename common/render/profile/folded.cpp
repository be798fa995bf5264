#include "common/render/profile/folded.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "common/base/ranges.hpp"
#include "common/base/text.hpp"

namespace tsuite {
namespace {

/// The length of the control character that valid UTF-8 `text` begins with, or 0.
std::size_t control_length(std::string_view text) {
  const auto byte = [&](std::size_t index) { return static_cast<unsigned char>(text[index]); };
  if (byte(0) < 0x20 || byte(0) == 0x7f) return 1;
  if (byte(0) == 0xc2 && byte(1) < 0xa0) return 2;
  // Line separators and direction overrides: U+2028 to U+202E, and U+2066 to U+2069.
  if (text.starts_with("\xe2\x80") && byte(2) >= 0xa8 && byte(2) <= 0xae) return 3;
  if (text.starts_with("\xe2\x81") && byte(2) >= 0xa6 && byte(2) <= 0xa9) return 3;
  return 0;
}

std::string folded_name(const ProfileFrame& frame) {
  const std::string valid = valid_utf8(frame.name);
  std::string name;
  for (std::string_view rest = valid; !rest.empty();) {
    const std::size_t control = control_length(rest);
    name += control != 0 ? ' ' : (rest.front() == ';' ? ':' : rest.front());
    rest.remove_prefix(std::max<std::size_t>(control, 1));
  }
  if (frame.in_kernel()) name += "_[k]";
  return name;
}

struct Line {
  std::string stack;
  std::int64_t weight = 0;
};

std::vector<Line> sorted_lines(const CallTree& tree) {
  std::vector<std::string> names;
  names.reserve(tree.frames().size());
  for (const ProfileFrame& frame : tree.frames()) names.push_back(folded_name(frame));

  std::vector<Line> lines;
  for (CallTree::Index index = 1; index < tree.nodes().size(); ++index) {
    if (tree.nodes()[index].self == 0) continue;
    const std::vector<CallTree::Index> path = tree.frames_from_leaf(index);
    Line line{names[path.back()], tree.nodes()[index].self};
    for (auto frame = path.rbegin() + 1; frame != path.rend(); ++frame) {
      line.stack.append(";").append(names[*frame]);
    }
    lines.push_back(std::move(line));
  }
  std::sort(lines.begin(), lines.end(), [](const Line& a, const Line& b) { return a.stack < b.stack; });
  return lines;
}

}  // namespace

std::string render_folded(const CallTree& tree, std::int64_t divisor, std::optional<std::size_t> most_lines) {
  std::vector<Line> lines = sorted_lines(tree);
  if (most_lines && *most_lines < lines.size()) {
    sort_largest_first(lines, &Line::weight);
    lines.resize(*most_lines);
    std::ranges::sort(lines, {}, &Line::stack);
  }
  std::string text;
  std::int64_t exact = 0;
  std::int64_t written = 0;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    exact += lines[index].weight;
    // Different names can be spelled alike once they are made safe.
    if (index + 1 < lines.size() && lines[index + 1].stack == lines[index].stack) continue;
    const std::int64_t count = (exact + divisor / 2) / divisor - written;
    if (count == 0) continue;
    written += count;
    text.append(lines[index].stack).append(" ").append(std::to_string(count)).append("\n");
  }
  return text;
}

}  // namespace tsuite
