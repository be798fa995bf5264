// Other encodings of text, to UTF-8. What is not a character becomes U+FFFD.
#pragma once

#include <string>
#include <string_view>

namespace tsuite {

constexpr bool is_high_surrogate(char16_t unit) { return (unit & 0xfc00U) == 0xd800; }

std::string to_utf8(std::u16string_view units);
/// Of a runtime's string, whose units have 1, 2 or 4 bytes in this machine's order: Latin-1, UTF-16 or
/// UTF-32.
std::string to_utf8(std::string_view bytes, std::size_t unit_size);

}  // namespace tsuite
