// A value out of untrusted bytes, in this machine's byte order.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

namespace tsuite {

/// All zero unless the bytes hold the whole of it.
template <typename Value>
Value value_in(std::string_view bytes, std::size_t offset) {
  Value value{};
  if (offset <= bytes.size() && sizeof value <= bytes.size() - offset)
    std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

template <typename Value>
Value value_in(std::span<const std::byte> bytes, std::size_t offset) {
  return value_in<Value>(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()), offset);
}

/// Up to a NUL, the end, or `most` bytes.
inline std::string_view text_in(std::string_view bytes, std::size_t offset,
                                std::size_t most = std::string_view::npos) {
  bytes = bytes.substr(std::min(offset, bytes.size()), most);
  return bytes.substr(0, bytes.find('\0'));
}

}  // namespace tsuite
