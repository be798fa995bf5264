#include "common/formats/text/json_trace.hpp"

#include <algorithm>
#include <utility>

#include "common/base/strings.hpp"
#include "common/base/utf8.hpp"

namespace tsuite::text {

bool JsonTrace::opens_object(std::string_view start) {
  start = trim(start);
  while (start.starts_with("```") || start.starts_with("//") || start.starts_with('#'))
    start = trim(start.substr(std::min(start.find_first_of("\r\n"), start.size())));
  return start.starts_with('{') && trim(start.substr(1)).starts_with('"');
}

void JsonTrace::unwrap(std::string_view json, std::string& trace) {
  for (const char next : json) {
    if (place_ == Place::in_value) {
      if (next == '"') place_ = Place::after_value;
      if (next == '\\') place_ = Place::in_escape;
      if (place_ == Place::in_value) trace += next;
    } else if (place_ == Place::in_escape) {
      escape_ += next;
      if (escape_.front() != 'u' || escape_.size() == 5) end_escape(trace);
    } else if (place_ != Place::after_value) {
      seek(next);
    }
  }
}

/// The key cannot be taken for a part of another string, where its last quote would be escaped.
void JsonTrace::seek(char next) {
  constexpr std::string_view key = "\"systemTraceEvents\"";
  if (place_ == Place::before_key) {
    matched_ = next == key[matched_] ? matched_ + 1 : (next == key[0] ? 1 : 0);
    if (matched_ == key.size()) place_ = Place::before_value;
  } else if (std::string_view(": \t\r\n").find(next) == std::string_view::npos) {
    place_ = next == '"' ? Place::in_value : Place::before_key;
    matched_ = 0;
  }
}

void JsonTrace::end_escape(std::string& trace) {
  constexpr std::string_view letters = "bfnrt";
  const char16_t high = std::exchange(high_surrogate_, 0);
  if (escape_.front() != 'u') {
    const std::size_t control = letters.find(escape_.front());
    trace += control == std::string_view::npos ? escape_.front() : "\b\f\n\r\t"[control];
  } else if (const char16_t unit = parse_integer<std::uint16_t>(escape_.substr(1), 16).value_or(0xfffd);
             is_high_surrogate(unit)) {
    high_surrogate_ = unit;
  } else {
    trace += to_utf8(high != 0 ? std::u16string{high, unit} : std::u16string{unit});
  }
  escape_.clear();
  place_ = Place::in_value;
}

}  // namespace tsuite::text
