// Reading numbers and strings out of untrusted bytes, in either byte order.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace tsuite {

using ByteSpan = std::span<const std::byte>;

inline std::string_view as_text(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline ByteSpan as_byte_span(std::string_view text) {
  return {reinterpret_cast<const std::byte*>(text.data()), text.size()};
}
/// The text up to the first NUL, or all of it.
inline std::string_view c_string(ByteSpan bytes) {
  const std::string_view text = as_text(bytes);
  return text.substr(0, text.find('\0'));
}

struct ByteOrder {
  bool big = false;

  static constexpr ByteOrder native() { return {std::endian::native == std::endian::big}; }

  /// The caller has checked that the bytes are there.
  template <typename Unsigned>
  Unsigned load(const std::byte* at) const {
    Unsigned value;
    std::memcpy(&value, at, sizeof value);
    if (big != native().big) [[unlikely]] {
      asm volatile("");  // Or the compiler swaps every value, and then chooses.
      if constexpr (sizeof value == 2) return __builtin_bswap16(value);
      if constexpr (sizeof value == 4) return __builtin_bswap32(value);
      if constexpr (sizeof value == 8) return __builtin_bswap64(value);
    }
    return value;
  }
};

/// Walks through bytes. Reading past the end gives zeros and empty spans, and clears ok().
class ByteCursor {
 public:
  ByteCursor(ByteSpan bytes, ByteOrder order) : rest_(bytes), order_(order) {}

  bool ok() const { return ok_; }
  ByteSpan rest() const { return rest_; }
  ByteOrder order() const { return order_; }

  ByteSpan take(std::uint64_t size) {
    if (size > rest_.size()) return fail();
    const ByteSpan taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }
  ByteSpan take_array(std::uint64_t count, std::size_t each) {
    return count > rest_.size() / each ? fail() : take(count * each);
  }
  std::uint8_t u8() { return number<std::uint8_t>(); }
  std::uint16_t u16() { return number<std::uint16_t>(); }
  std::uint32_t u32() { return number<std::uint32_t>(); }
  std::uint64_t u64() { return number<std::uint64_t>(); }
  /// A string and its NUL.
  std::string_view string() {
    const std::string_view text = c_string(rest_);
    take(text.size() + 1);
    return text;
  }

 private:
  template <typename Unsigned>
  Unsigned number() {
    const ByteSpan bytes = take(sizeof(Unsigned));
    return bytes.empty() ? Unsigned{0} : order_.load<Unsigned>(bytes.data());
  }
  ByteSpan fail() {
    ok_ = false;
    rest_ = {};
    return {};
  }

  ByteSpan rest_;
  ByteOrder order_;
  bool ok_ = true;
};

}  // namespace tsuite
