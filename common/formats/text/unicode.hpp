// UTF-16's code units, as files and JSON's escapes hold them, to UTF-8.
#pragma once

#include <cstdint>
#include <string>

namespace tsuite::text {

constexpr bool is_high_surrogate(std::uint32_t unit) { return (unit & 0xfc00U) == 0xd800; }

constexpr std::uint32_t from_surrogates(std::uint32_t high, std::uint32_t low) {
  return 0x10000 + ((high & 0x3ffU) << 10U) + (low & 0x3ffU);
}

inline void append_utf8(std::uint32_t code, std::string& text) {
  const unsigned following = code < 0x80 ? 0 : (code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3));
  text += static_cast<char>(following == 0 ? code : 0xff80U >> following | code >> (6 * following));
  for (unsigned left = following; left > 0; --left)
    text += static_cast<char>(0x80U | (code >> (6 * (left - 1)) & 0x3fU));
}

}  // namespace tsuite::text
