// A value out of untrusted bytes, in this machine's byte order.
#pragma once

#include <cstring>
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

}  // namespace tsuite
