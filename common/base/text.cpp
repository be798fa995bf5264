#include "common/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/nowide/utf/utf.hpp>
#include <charconv>
#include <cmath>

namespace tsuite {
namespace {

struct Character {
  std::size_t length = 1;
  char32_t code = 0;
  bool valid = false;
};

Character first_character(std::string_view text) {
  namespace utf = boost::nowide::utf;
  const char* next = text.data();
  const utf::code_point code = utf::utf_traits<char>::decode(next, text.data() + text.size());
  if (code == utf::illegal || code == utf::incomplete) return {};
  return {static_cast<std::size_t>(next - text.data()), code, true};
}

/// Control codes, line separators, direction overrides, and what XML forbids.
bool is_harmful(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

/// Not wcwidth(), which depends on the locale: the same trace must give the same table everywhere.
std::size_t columns_of(char32_t code) {
  if ((code >= 0x300 && code <= 0x36f) || (code >= 0x200b && code <= 0x200f) ||
      (code >= 0xfe00 && code <= 0xfe0f)) {
    return 0;
  }
  const bool wide = (code >= 0x1100 && code <= 0x115f) || (code >= 0x2e80 && code <= 0xa4cf) ||
                    (code >= 0xac00 && code <= 0xd7a3) || (code >= 0xf900 && code <= 0xfaff) ||
                    (code >= 0xff00 && code <= 0xff60) || (code >= 0x1f300 && code <= 0x1faff) ||
                    (code >= 0x20000 && code <= 0x3fffd);
  return wide ? 2 : 1;
}

/// Calls `visit` with each character and its bytes, until that returns false.
template <typename Visit>
void for_each_character(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const Character character = first_character(text);
    if (!visit(character, text.substr(0, character.length))) return;
    text.remove_prefix(character.length);
  }
}

/// Nearly all text is, and streams write millions of rows.
bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

std::string three_digits(double value, std::string_view unit) {
  const double size = std::abs(value);
  std::array<char, 32> digits{};
  const auto written = std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed,
                                     size < 9.995 ? 2 : (size < 99.95 ? 1 : 0));
  return std::string(digits.begin(), written.ptr).append(1, ' ').append(unit);
}

}  // namespace

std::string format_duration(Nanos duration) {
  auto value = static_cast<double>(duration.count());
  if (std::abs(value) < 1000) return duration == 0_ns ? "0" : fmt::format("{} ns", duration.count());
  for (const std::string_view unit : {"us", "ms"}) {
    value /= 1000;
    if (std::abs(value) < 999.5) return three_digits(value, unit);
  }
  return three_digits(value / 1000, "s");
}

std::string format_timestamp(Nanos time) {
  return fmt::format("{}.{:06}", time.count() / 1'000'000'000, time.count() % 1'000'000'000 / 1000);
}

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto value = static_cast<double>(bytes);
  for (const std::string_view unit : {"KiB", "MiB", "GiB"}) {
    value /= 1024;
    if (value < 1023.5) return three_digits(value, unit);
  }
  return three_digits(value / 1024, "TiB");
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string more_of(std::uint64_t count, std::string_view plural) {
  if (count == 1) plural.remove_suffix(plural.ends_with("sses") || plural.ends_with("ches") ? 2 : 1);
  return fmt::format("... {} more {}", count, plural);
}

std::string format_share(double share) { return fmt::format("{:.1f}%", share * 100); }

std::string valid_utf8(std::string_view text) {
  if (is_plain_ascii(text)) return std::string(text);
  std::string result;
  for_each_character(text, [&](Character character, std::string_view bytes) {
    result += character.valid ? bytes : "\xef\xbf\xbd";
    return true;
  });
  return result;
}

std::string printable(std::string_view text) {
  if (is_plain_ascii(text)) return std::string(text);
  std::string result;
  for_each_character(text, [&](Character character, std::string_view bytes) {
    if (character.valid && !is_harmful(character.code)) {
      result += bytes;
    } else {
      for (const char byte : bytes) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
    return true;
  });
  return result;
}

std::string xml_escaped(std::string_view text) {
  std::string result;
  for (const char byte : printable(text)) {
    switch (byte) {
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '&': result += "&amp;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      default: result += byte;
    }
  }
  return result;
}

std::string csv_field(std::string_view text, std::string_view separator) {
  std::string field = printable(text);
  const std::size_t first = field.find_first_not_of(' ');
  if (first != std::string::npos && std::string_view("=+-@").find(field[first]) != std::string_view::npos) {
    field.insert(0, 1, '\'');
  }
  const auto needs_quotes = [](char byte) { return byte == ',' || byte == ';' || byte == '"'; };
  // Quoting the empty name tells it from a value that is not known.
  const bool plain = !field.empty() && std::ranges::none_of(field, needs_quotes) &&
                     field.find(separator) == std::string::npos && field.front() != ' ' &&
                     field.back() != ' ';
  if (plain) return field;
  std::string quoted = "\"";
  for (const char byte : field) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

std::size_t display_width(std::string_view text) {
  if (is_plain_ascii(text)) return text.size();
  std::size_t width = 0;
  for_each_character(text, [&](Character character, std::string_view) {
    width += columns_of(character.code);
    return true;
  });
  return width;
}

std::string shortened(std::string_view text, std::size_t width) {
  if (display_width(text) <= width) return std::string(text);
  const std::string_view dots = width > 2 ? ".." : "";
  std::string result;
  std::size_t used = dots.size();
  for_each_character(text, [&](Character character, std::string_view bytes) {
    used += columns_of(character.code);
    if (used <= width) result += bytes;
    return used <= width;
  });
  return result += dots;
}

std::string padded(std::string_view text, std::size_t width, bool align_right) {
  const std::size_t fill = width - std::min(width, display_width(text));
  std::string result(text.size() + fill, ' ');
  text.copy(&result[align_right ? fill : 0], text.size());
  return result;
}

std::string wrapped(std::string_view text, std::size_t width, std::size_t indent) {
  std::string result;
  std::size_t used = 0;
  while (!text.empty()) {
    // A word comes with the spaces before it.
    std::string_view word = text.substr(0, text.find(' ', text.find_first_not_of(' ')));
    text.remove_prefix(word.size());
    if (used > indent && used + display_width(word) > width) {
      word.remove_prefix(std::min(word.find_first_not_of(' '), word.size()));
      result.append(1, '\n').append(indent, ' ');
      used = indent;
    }
    result += word;
    used += display_width(word);
  }
  return result;
}

std::string with_commas(std::uint64_t value) {
  std::string text = std::to_string(value);
  for (std::size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, 1, ',');
  return text;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) {
    text += digits[static_cast<unsigned char>(byte) >> 4U];
    text += digits[static_cast<unsigned char>(byte) & 15U];
  }
  return text;
}

}  // namespace tsuite
