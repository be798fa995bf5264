#include "common/formats/text/stack_lines.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>

#include "common/base/limits.hpp"
#include "common/base/strings.hpp"
#include "common/frames/names.hpp"

namespace tsuite::text {
namespace {

constexpr std::string_view unknown = "[unknown]";

std::optional<std::uint64_t> hexadecimal(std::string_view text) {
  return parse_integer<std::uint64_t>(text.substr(text.starts_with("0x") ? 2 : 0), 16);
}

/// Where the parenthesis opens that ends `text`. Both a function and a path may have parentheses of their
/// own.
std::size_t opening_parenthesis(std::string_view text) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0 && text.ends_with(')');) {
    depth += text[at] == ')' ? 1 : (text[at] == '(' ? -1 : 0);
    if (depth == 0) return at == 0 || is_blank(text[at - 1]) ? at : std::string_view::npos;
  }
  return std::string_view::npos;
}

bool is_kernel_image(std::string_view module) {
  return module.starts_with("[kernel") || base_name(module).starts_with("vmlinux");
}

bool is_jit_map(std::string_view module) {
  return base_name(module).starts_with("perf-") && module.ends_with(".map");
}

/// The first place from `at` that is blank, or is not; else the end. find_first_of() would cost a call a
/// letter.
std::size_t next_place(std::string_view line, std::size_t at, bool blank) {
  while (at < line.size() && is_blank(line[at]) != blank) ++at;
  return at;
}

/// Where the address ends that the line begins with; 0 if it begins with none.
std::size_t end_of_address(std::string_view line) {
  const std::size_t begin = next_place(line, 0, false);
  const std::size_t end = next_place(line, begin, true);
  return parse_integer<std::uint64_t>(line.substr(begin, end - begin), 16) ? end : 0;
}

}  // namespace

// A chain's address has sixteen columns after a tab, or after the spaces that it has become.
bool is_indented_frame(std::string_view line) {
  const std::size_t end = end_of_address(line);
  return end > 17 || (end != 0 && line.substr(0, end).find('\t') != std::string_view::npos);
}

bool is_frame_with_module(std::string_view line) { return line.ends_with(')') && end_of_address(line) != 0; }

bool is_source_line(std::string_view line) {
  if (line.size() > 1 && line[0] == '|' && is_digit(line[1])) return true;
  if (!line.starts_with("  ") || line.size() < 3 || is_blank(line[2])) return false;
  if (const std::size_t open = opening_parenthesis(line); open != std::string_view::npos)
    line = trim(line.substr(0, open));
  if (line.find(": ") != std::string_view::npos) return false;
  if (!line.ends_with(']')) return parse_integer<std::uint32_t>(line.substr(line.rfind(':') + 1)).has_value();
  line.remove_suffix(1);
  const std::size_t open = line.rfind('[');
  return open != std::string_view::npos && open > 0 && !is_blank(line[open - 1]) &&
         hexadecimal(line.substr(open + 1));
}

bool StackLines::parse_perf(std::string_view line, Parts& parts) {
  const std::size_t blank = next_place(line, 0, true);
  const std::optional<std::uint64_t> address = hexadecimal(line.substr(0, blank));
  if (!address) return false;
  std::string_view rest = trim(line.substr(blank));
  // A name such as "dd" passes for an address, in an event's line that was not understood.
  if (!rest.empty() && is_digit(rest.front()) && (rest.ends_with(':') || rest.find(": ") != rest.npos))
    return false;
  if (const std::size_t open = opening_parenthesis(rest); open != std::string_view::npos) {
    parts.module = rest.substr(open + 1, rest.size() - open - 2);
    rest = trim(rest.substr(0, open));
  }
  parts.address = *address;
  parts.function = rest;
  parts.kernel = *address >> 63U != 0 || is_kernel_image(parts.module) || parts.module.ends_with(".ko");
  return true;
}

void StackLines::parse_ftrace(std::string_view line, Parts& parts) {
  parts.kernel = !in_user_;
  if (match_(line, "<%x>") || (line.starts_with("0x") && match_(line, "%x"))) {
    parts.address = match_.bits(0);
  } else if (in_user_ && match_(line, "%s[+%x]")) {
    parts.module = match_.text(0);
    parts.address = match_.bits(1);
  } else if (const auto address = line.size() == 16 ? hexadecimal(line) : std::nullopt) {
    parts.address = *address;
  } else if (line != "??") {
    parts.function = line.substr(0, line.find(' '));
    if (match_(line, "%w (%x)")) parts.address = match_.bits(1);
    if (match_(line, "%w [%s]")) parts.module = line.substr(line.find('['));
  }
}

bool StackLines::add(std::string_view line, bool keep) {
  line = trim(line);
  Parts parts;
  if (line.starts_with("=>")) {
    parse_ftrace(trim(line.substr(2)), parts);
  } else if (!parse_perf(line, parts)) {
    return false;
  }
  if (++lines_ == limits::stack_depth + 1) {
    ++cut_short;
    quality_ = Stack::Quality::truncated;
  }
  if (keep && lines_ <= limits::stack_depth) add_frame(parts);
  return true;
}

void StackLines::add_frame(Parts parts) {
  for (const Stack::Quality quality : {Stack::Quality::truncated, Stack::Quality::inferred}) {
    if (parts.function != quality_mark(quality)) continue;
    quality_ = quality;
    return;
  }
  if (parts.function == unknown) parts.function = {};
  if (parts.module == unknown || parts.module == "inlined") parts.module = {};
  if (parts.function.empty() && parts.module.empty() && parts.address == 0) return;
  if (parts.kernel && parts.function.empty()) {
    const std::array<std::uint64_t, 2> chain = {PERF_CONTEXT_KERNEL, parts.address};
    const Stack named = catalog_.stack(symbolizer_.resolve({.callchain = chain}).stack);
    frames_.insert(frames_.end(), named.frames.begin(), named.frames.end());
    return;
  }
  Frame frame{.address = parts.address};
  if (const std::size_t plus = parts.function.rfind("+0x"); plus != std::string_view::npos) {
    const std::string_view offset = parts.function.substr(plus + 1);
    frame.offset = static_cast<std::uint32_t>(hexadecimal(offset.substr(0, offset.find('/'))).value_or(0));
    parts.function = parts.function.substr(0, plus);
  }
  if (parts.kernel) {
    if (frames_.empty() && is_tracer_function(parts.function)) return;
    if (parts.module.empty() || is_kernel_image(parts.module)) parts.module = "[kernel]";
    frame.space = Frame::Space::kernel;
  } else if (is_jit_map(parts.module)) {
    frame.space = Frame::Space::jit;
  }
  if (!parts.function.empty()) frame.function = catalog_.intern(parts.function);
  if (!parts.module.empty()) frame.module = catalog_.intern(parts.module);
  frames_.push_back(catalog_.intern(frame));
}

StackId StackLines::take(StackId inner) {
  std::reverse(frames_.begin(), frames_.end());
  const Stack known = catalog_.stack(inner);
  if (known.frames.size() <= limits::stack_depth)
    frames_.insert(frames_.end(), known.frames.begin(), known.frames.end());
  const StackId stack = catalog_.intern(Stack{frames_, quality_});
  clear();
  return stack;
}

void StackLines::clear() {
  frames_.clear();
  lines_ = 0;
  quality_ = Stack::Quality::whole;
  in_user_ = false;
}

}  // namespace tsuite::text
