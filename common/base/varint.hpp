// Numbers with seven bits to a byte, lowest first.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tsuite {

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

}  // namespace tsuite
