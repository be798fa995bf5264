// Numbers with seven bits to a byte, lowest first.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tsuite {

inline void append_varint(std::uint64_t value, std::string& bytes) {
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  bytes += static_cast<char>(value);
}

/// Nothing if the bytes end first, or it is too long.
inline std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

/// The two's complement of a number whose sign is in its lowest bit.
template <std::unsigned_integral Number>
constexpr Number unfold_sign(Number folded) {
  return (folded & 1U) != 0 ? ~(folded >> 1U) : folded >> 1U;
}

}  // namespace tsuite
