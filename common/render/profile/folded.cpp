#include "common/render/profile/folded.hpp"

#include <iconv.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite {
namespace {

using Kind = ProfileFrame::Kind;

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::string_view blanks = " \t";
constexpr std::int64_t heaviest_total = Nanos::max().count() / 2;  // leaves room for a comparison's sums

/// The encoding of text that PowerShell or Notepad saved as UTF-16; null for any other.
const char* utf16_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff")) return "UTF-16BE";
  if (bytes.size() < 4 || (bytes[0] == 0) != (bytes[2] == 0) || (bytes[1] == 0) != (bytes[3] == 0))
    return nullptr;
  if ((bytes[0] == 0) == (bytes[1] == 0)) return nullptr;
  return bytes[0] == 0 ? "UTF-16BE" : "UTF-16LE";
}

std::string to_utf8(std::string bytes, const char* encoding) {
  iconv_t handle = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(handle) == -1)
    throw errno_error("cannot read UTF-16", "save it as UTF-8");
  const std::unique_ptr<void, decltype(&iconv_close)> cleanup(handle, iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(handle, &in, &in_left, &out, &out_left);
  if (in_left > 1) throw Error("it begins as UTF-16 but is not valid UTF-16", "save it as UTF-8");
  text.resize(text.size() - out_left);
  return text;
}

/// Takes the next line from `text`, whether it ends in LF, CRLF or CR.
std::string_view take_line(std::string_view& text) {
  const auto end = std::find_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line(text.begin(), end);
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

std::optional<std::int64_t> parse_weight(std::string_view word) {
  double count = 0;
  const auto result = std::from_chars(word.data(), word.data() + word.size(), count);
  if (result.ec != std::errc() || result.ptr != word.data() + word.size()) return std::nullopt;
  if (!std::isfinite(count) || count < 0) return std::nullopt;
  const double weight = count * weight_per_folded_count;
  if (weight >= static_cast<double>(heaviest_total)) return heaviest_total;
  const std::optional<std::int64_t> exact = parse_integer<std::int64_t>(word);
  return exact ? *exact * weight_per_folded_count : std::llround(weight);
}

/// Takes the count from the end of `line`, if a stack comes before it.
std::optional<std::int64_t> take_weight(std::string_view& line) {
  const std::size_t blank = line.find_last_of(blanks);
  if (blank == std::string_view::npos) return std::nullopt;
  const std::size_t last = line.find_last_not_of(blanks, blank);
  const std::optional<std::int64_t> weight = parse_weight(line.substr(blank + 1));
  if (!weight || last == std::string_view::npos) return std::nullopt;
  line = line.substr(0, last + 1);
  return weight;
}

bool is_comment(std::string_view line) {
  return line.starts_with('#') && (line.find(';') == std::string_view::npos || !take_weight(line));
}

bool has_offcpu_frames(std::string_view text) {
  const auto names = {pseudo_frame::run_queue, pseudo_frame::preempted, pseudo_frame::on_cpu,
                      pseudo_frame::no_stack};
  return std::any_of(names.begin(), names.end(),
                     [&](std::string_view name) { return text.find(name) != std::string_view::npos; });
}

struct Name {
  std::string_view text;
  Kind kind = Kind::user;
};

/// The marks are those of flamegraph.pl: kernel, waker, JIT and inlined.
Name classify(std::string_view text, bool in_waker) {
  if (text.size() > 4 && text.ends_with(']') && text.substr(text.size() - 4).starts_with("_[")) {
    const char mark = text[text.size() - 2];
    const std::string_view bare = text.substr(0, text.size() - 4);
    if (mark == 'k') return {bare, in_waker ? Kind::waker_kernel : Kind::kernel};
    if (mark == 'w') return {bare, Kind::waker_user};
    if (mark == 'j' || mark == 'i') return {bare, in_waker ? Kind::waker_user : Kind::user};
  }
  if (text == pseudo_frame::run_queue || text == pseudo_frame::preempted) return {text, Kind::run_queue};
  if (text == pseudo_frame::on_cpu) return {text, Kind::on_cpu};
  if (text == pseudo_frame::waker_boundary || text == pseudo_frame::kernel_boundary ||
      (text.starts_with('[') && text.ends_with(']'))) {
    return {text, Kind::label};
  }
  return {text, in_waker ? Kind::waker_user : Kind::user};
}

class FoldedReader {
 public:
  FoldedReader(const FoldedReading& reading, CallTree& tree) : reading_(reading), tree_(tree) {}

  FoldedSummary read(std::string_view text) {
    summary_.from_offcpu = has_offcpu_frames(text);
    summary_.binary = text.substr(0, 256).find('\0') != std::string_view::npos;
    for (std::uint64_t number = 1; !text.empty(); ++number) {
      std::string_view line = take_line(text);
      // Files that were joined with cat have a mark at each seam, and DOS ends one with Ctrl-Z.
      if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
      if (line.ends_with('\x1a')) line.remove_suffix(1);
      line = trim(line);
      if (line.empty() || is_comment(line) || add_line(line)) continue;
      if (summary_.unreadable++ == 0) summary_.first_unreadable = number;
    }
    return summary_;
  }

 private:
  bool add_line(std::string_view line) {
    if (line.find('\0') != std::string_view::npos) return false;
    const std::optional<std::int64_t> last = take_weight(line);
    std::string_view shorter = line;
    const std::optional<std::int64_t> first = take_weight(shorter);
    const bool both = reading_.side == FoldedReading::Side::both;
    if (!last || (both && !first)) return false;

    const std::int64_t weight = *last + (both ? *first : 0);
    if (weight >= heaviest_total - total_)
      throw Error("its counts are too large to add up", "divide them by 1000");
    total_ += weight;
    CallTree::Node& node = tree_.node(add_stack(both ? shorter : line));
    (reading_.side == FoldedReading::Side::before ? node.before : node.self) += *last;
    if (both) node.before += *first;
    ++summary_.stacks;
    if (first) ++summary_.with_two_counts;
    return true;
  }

  CallTree::Index add_stack(std::string_view stack) {
    names_.clear();
    if (stack.starts_with(';')) names_.push_back({"", Kind::thread});  // a thread with the empty name
    bool in_waker = false;
    for (const std::string_view text : split(stack, ';')) {
      names_.push_back(classify(trim(text), in_waker));
      in_waker = in_waker || names_.back().text == pseudo_frame::waker_boundary;
    }
    if (summary_.from_offcpu) names_.front().kind = Kind::thread;
    if (summary_.from_offcpu && in_waker) names_.back().kind = Kind::thread;
    if (reading_.reverse) std::reverse(names_.begin(), names_.end());
    CallTree::Index node = CallTree::root;
    for (const Name& name : names_) node = tree_.child(node, name.text, name.kind);
    return node;
  }

  FoldedReading reading_;
  CallTree& tree_;
  FoldedSummary summary_;
  std::vector<Name> names_;
  std::int64_t total_ = 0;
};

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

std::string render_folded(const CallTree& tree, std::int64_t divisor) {
  const std::vector<Line> lines = sorted_lines(tree);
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

FoldedSummary read_folded(std::string_view bytes, const FoldedReading& reading, CallTree& tree) {
  FoldedReader reader(reading, tree);
  const char* encoding = utf16_encoding(bytes);
  return encoding == nullptr ? reader.read(bytes) : reader.read(to_utf8(std::string(bytes), encoding));
}

void normalize_before(CallTree& tree) {
  double before = 0;
  double after = 0;
  for (const CallTree::Node& node : tree.nodes()) {
    before += static_cast<double>(node.before);
    after += static_cast<double>(node.self);
  }
  if (before == 0 || after == 0) return;
  for (CallTree::Index index = 0; index < tree.nodes().size(); ++index) {
    tree.node(index).before = std::llround(static_cast<double>(tree.node(index).before) * after / before);
  }
}

}  // namespace tsuite
