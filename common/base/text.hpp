// Numbers as people read them, and text from a trace made harmless.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/units.hpp"

namespace tsuite {

/// Three significant digits: "870 ns", "12.3 us", "1.05 ms", "329 ms", "5.00 s".
std::string format_duration(Nanos duration);
/// Seconds with six decimals, as --time takes them.
std::string format_timestamp(Nanos time);
/// "512 B", "4.00 KiB", "1.17 MiB".
std::string format_bytes(std::uint64_t bytes);
/// 0.123 gives "12.3%".
std::string format_share(double share);
/// "1 sample", "2 samples".
std::string counted(std::uint64_t count, std::string_view noun);
/// "... 1 more process", "... 2 more processes", from a regular plural.
std::string more_of(std::uint64_t count, std::string_view plural);

/// Bytes that are not UTF-8 become U+FFFD.
std::string valid_utf8(std::string_view text);
/// For a terminal: control codes, direction overrides and bytes that are not UTF-8 become `\x1b` and the
/// like.
std::string printable(std::string_view text);
/// For the text or attributes of an SVG: printable(), with markup escaped.
std::string xml_escaped(std::string_view text);
/// One CSV field: printable(), quoted where needed, and behind an apostrophe if it could start a formula.
std::string csv_field(std::string_view text, std::string_view separator = ",");

/// The terminal columns that printable text takes.
std::size_t display_width(std::string_view text);
/// Printable text cut to `width` columns, ending in ".." if it was cut.
std::string shortened(std::string_view text, std::size_t width);
/// Printable text filled with spaces to `width` columns.
std::string padded(std::string_view text, std::size_t width, bool align_right = false);
/// Printable text broken at spaces to fit `width` columns. Lines after the first begin with `indent` spaces.
std::string wrapped(std::string_view text, std::size_t width, std::size_t indent = 0);

/// Two digits for each byte.
std::string to_hex(std::string_view bytes);

/// "1,234,567"
std::string with_commas(std::uint64_t value);

}  // namespace tsuite
