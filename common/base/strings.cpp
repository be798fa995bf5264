#include "common/base/strings.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>

#include "common/base/ranges.hpp"

namespace tsuite {
namespace {

/// The decimal `number` times `unit`, without the rounding of floating point.
std::optional<std::int64_t> scale_decimal(std::string_view number, std::int64_t unit) {
  const std::size_t point = std::min(number.find('.'), number.size());
  const std::string_view fraction = number.substr(std::min(point + 1, number.size()));
  if (point == 0 && fraction.empty()) return std::nullopt;
  const auto whole = point == 0 ? 0 : parse_integer<std::int64_t>(number.substr(0, point));
  if (!whole || *whole >= Nanos::max().count() / unit) return std::nullopt;
  std::int64_t part = 0;
  for (auto digit = fraction.rbegin(); digit != fraction.rend(); ++digit) {
    if (*digit == '.') return std::nullopt;
    part = (part + (*digit - '0') * unit) / 10;
  }
  return *whole * unit + part;
}

std::size_t number_length(std::string_view text) {
  return std::min(text.find_first_not_of("0123456789."), text.size());
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_blank = [](char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
  };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(separator), text.size());
    if (length > 0) pieces.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (i > 0) text += separator;
    text += pieces[i];
  }
  return text;
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view without_deleted(std::string_view path) {
  constexpr std::string_view mark = " (deleted)";
  return path.substr(0, path.size() - (path.ends_with(mark) ? mark.size() : 0));
}

std::string with_offset(std::string_view name, std::uint64_t offset) {
  return offset == 0 ? std::string(name) : fmt::format("{}+{:#x}", name, offset);
}

bool glob_matches(const std::string& pattern, std::string_view text) {
  return pattern == text || fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
}

std::optional<Nanos> parse_duration(std::string_view text, Nanos bare_unit) {
  const std::size_t length = number_length(text);
  const std::pair<std::string_view, Nanos> units[] = {{"", bare_unit}, {"ns", 1_ns},  {"us", 1_us},
                                                      {"µs", 1_us},    {"ms", 1_ms},  {"s", 1_s},
                                                      {"m", 60_s},     {"min", 60_s}, {"h", 3600_s}};
  for (const auto& [suffix, unit] : units) {
    if (text.substr(length) != suffix) continue;
    if (const auto count = scale_decimal(text.substr(0, length), unit.count())) return Nanos(*count);
  }
  return std::nullopt;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const std::size_t length = number_length(text);
  std::string suffix(text.substr(length));
  for (char& letter : suffix) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  std::int64_t unit = 1;
  for (const std::string prefix : {"", "K", "M", "G", "T"}) {
    if (suffix == prefix || suffix == prefix + "B" || (unit > 1 && suffix == prefix + "IB")) {
      if (const auto bytes = scale_decimal(text.substr(0, length), unit)) {
        return static_cast<std::uint64_t>(*bytes);
      }
    }
    unit *= 1024;
  }
  return std::nullopt;
}

std::optional<std::vector<std::uint32_t>> parse_ranges(std::string_view text, std::uint32_t largest) {
  std::vector<std::uint32_t> numbers;
  for (const std::string_view piece : split(trim(text), ',')) {
    const std::size_t dash = piece.find('-');
    const auto first = parse_integer<std::uint32_t>(piece.substr(0, dash));
    const auto last =
        dash == std::string_view::npos ? first : parse_integer<std::uint32_t>(piece.substr(dash + 1));
    if (!first || !last || *last < *first || *last > largest) return std::nullopt;
    for (std::uint64_t n = *first; n <= *last; ++n) numbers.push_back(static_cast<std::uint32_t>(n));
  }
  if (numbers.empty()) return std::nullopt;
  sort_unique(numbers);
  return numbers;
}

}  // namespace tsuite
