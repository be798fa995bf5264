#include "common/formats/text/pattern.hpp"

#include <algorithm>
#include <charconv>

#include "common/event/ids.hpp"

namespace tsuite::text {
namespace {

/// The length of the number that `text` starts with; 0 if there is none.
[[gnu::flatten]] std::size_t read_number(std::string_view text, int base, std::uint64_t& value) {
  const bool negative = base == 10 && text.starts_with('-');
  const std::size_t prefix = negative ? 1 : (base == 16 && text.starts_with("0x") ? 2 : 0);
  const char* const begin = text.data() + prefix;
  const char* const end = text.data() + text.size();
  // With a constant base it is several times as fast.
  const auto result =
      base == 10 ? std::from_chars(begin, end, value, 10) : std::from_chars(begin, end, value, 16);
  if (negative) value = 0 - value;
  return result.ec == std::errc() ? static_cast<std::size_t>(result.ptr - text.data()) : 0;
}

/// Moves `at` past it. A space matches a run of blanks.
bool take_literal(std::string_view text, std::size_t& at, std::string_view literal) {
  if (!literal.ends_with(' ') && text.substr(at).starts_with(literal)) {
    at += literal.size();
    return true;
  }
  for (const char wanted : literal) {
    if (at == text.size() || (wanted == ' ' ? !is_blank(text[at]) : text[at] != wanted)) return false;
    ++at;
    while (wanted == ' ' && at < text.size() && is_blank(text[at])) ++at;
  }
  return true;
}

}  // namespace

bool Match::operator()(std::string_view text, std::string_view pattern) {
  // No event that a pattern describes is longer than a path and a few fields.
  if (text.size() > 8192) return false;
  // The kernel's limit on a name settles most ambiguity. But a name grows where its bytes were escaped.
  longest_name_ = longest_comm;
  if (match(text, pattern, 0)) return true;
  longest_name_ = 64;
  return pattern.find("%n") != std::string_view::npos && match(text, pattern, 0);
}

bool Match::match_free_text(std::string_view text, std::string_view pattern, std::size_t piece,
                            std::size_t longest) {
  if (pattern.empty()) {
    pieces_[piece] = text;
    return true;
  }
  for (std::size_t size = 0; size <= longest && size < text.size(); ++size) {
    // A name keeps its trailing spaces, so it ends at the last of a run.
    if (text[size] != pattern.front() || (text[size] == ' ' && text.substr(size + 1).starts_with(' ')))
      continue;
    pieces_[piece] = text.substr(0, size);
    if (match(text.substr(size), pattern, piece + 1)) return true;
  }
  return false;
}

bool Match::match(std::string_view text, std::string_view pattern, std::size_t piece) {
  std::size_t at = 0;
  while (!pattern.empty()) {
    const std::size_t mark = pattern.find('%');
    if (!take_literal(text, at, pattern.substr(0, mark))) return false;
    if (mark == std::string_view::npos) break;
    const char kind = pattern[mark + 1];
    pattern.remove_prefix(mark + 2);
    const std::string_view rest = text.substr(at);
    if (kind == 'n' || kind == 's')
      return match_free_text(rest, pattern, piece, kind == 'n' ? longest_name_ : rest.size());
    const std::size_t size = kind == 'w' ? std::min(rest.find(' '), rest.size())
                                         : read_number(rest, kind == 'x' ? 16 : 10, values_[piece]);
    if (size == 0) return false;
    pieces_[piece++] = rest.substr(0, size);
    at += size;
  }
  return at == text.size() || is_blank(text[at]);
}

}  // namespace tsuite::text
