// Taking text apart.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/units.hpp"

namespace tsuite {

std::string_view trim(std::string_view text);
/// The pieces between separators, empty ones left out.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
/// What follows the last '/'.
std::string_view base_name(std::string_view path);
/// A mapped file's path, without the mark that /proc adds once the file has been removed.
std::string_view without_deleted(std::string_view path);
/// "name", or "name+0x40".
std::string with_offset(std::string_view name, std::uint64_t offset);
/// Shell-style matching, with `*`, `?` and `[...]`.
bool glob_matches(const std::string& pattern, std::string_view text);

/// The integer that is the whole of `text`.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value, base);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

/// "10", "1.5s", "500ms", "20us", "2m", "1h", read exactly. A bare number counts in `bare_unit`.
std::optional<Nanos> parse_duration(std::string_view text, Nanos bare_unit = 1_s);
/// "4096", "64K", "16M", "1G", in bytes.
std::optional<std::uint64_t> parse_size(std::string_view text);
/// "0,2-5", sorted and without repeats. No number may pass `largest`.
std::optional<std::vector<std::uint32_t>> parse_ranges(std::string_view text, std::uint32_t largest);

}  // namespace tsuite
