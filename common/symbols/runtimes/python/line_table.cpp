#include "common/symbols/runtimes/python/line_table.hpp"

namespace tsuite::python {
namespace {

using Line = std::int64_t;

/// 3.9: each pair moves on by some bytes, and the code from there on by some lines.
Line line_by_starts(std::string_view table, Line line, std::uint64_t offset) {
  std::uint64_t start = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    start += static_cast<std::uint8_t>(table[0]);
    if (start > offset) break;
    line += static_cast<std::int8_t>(table[1]);
  }
  return line;
}

/// 3.10: each pair is the length of a range, and how far its line is from the last.
Line line_by_ranges(std::string_view table, Line line, std::uint64_t offset) {
  constexpr std::int8_t no_line = -128;
  std::uint64_t end = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const auto step = static_cast<std::int8_t>(table[1]);
    if (step != no_line) line += step;
    end += static_cast<std::uint8_t>(table[0]);
    if (end > offset) return step == no_line ? 0 : line;
  }
  return 0;
}

/// Six bits to a byte, lowest first, with the sign in the lowest bit.
Line signed_varint(std::string_view bytes) {
  constexpr std::size_t longest = 6;
  std::uint64_t value = 0;
  unsigned shift = 0;
  for (const char each : bytes.substr(0, longest)) {
    const auto byte = static_cast<std::uint8_t>(each);
    value |= std::uint64_t{byte & 0x3fU} << shift;
    shift += 6;
    if ((byte & 0x40U) == 0) break;
  }
  const auto size = static_cast<Line>(value >> 1U);
  return (value & 1U) != 0 ? -size : size;
}

/// From 3.11: only an entry's first byte has its top bit set, and it gives the entry's form and length.
Line line_by_locations(std::string_view table, Line line, std::uint64_t offset) {
  constexpr unsigned same_line = 10;  // and the two after it are for the next two lines
  constexpr unsigned first_long_form = 13;
  constexpr unsigned no_location = 15;
  std::uint64_t end = 0;
  for (; !table.empty(); table.remove_prefix(1)) {
    const unsigned first = static_cast<std::uint8_t>(table[0]);
    if ((first & 0x80U) == 0) continue;
    const unsigned form = first >> 3U & 15U;
    if (form > same_line && form != no_location)
      line += form < first_long_form ? Line{form - same_line} : signed_varint(table.substr(1));
    end += std::uint64_t{(first & 7U) + 1} * 2;
    if (end > offset) return form == no_location ? 0 : line;
  }
  return 0;
}

}  // namespace

std::uint32_t line_at(int minor, std::string_view table, std::int32_t first_line, std::uint64_t offset) {
  const auto decode = minor == 9 ? line_by_starts : (minor == 10 ? line_by_ranges : line_by_locations);
  const Line line = decode(table, first_line, offset);
  return line > 0 && line <= INT32_MAX ? static_cast<std::uint32_t>(line) : 0;
}

}  // namespace tsuite::python
