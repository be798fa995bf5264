// V8's table from an offset in bytecode or machine code to a place in the source.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tsuite::node {

struct SourcePosition {
  std::uint64_t bits = 0;

  /// In characters from the start of the script.
  std::optional<std::uint32_t> offset() const {
    return one_less((bits & 1U) != 0 ? 0 : bits >> 1U & 0x3fffffffU);
  }
  /// Which of its code's inlinings it lies in; nothing for the code's own function.
  std::optional<std::uint32_t> inlining() const { return one_less(bits >> 31U & 0xffffU); }

 private:
  static std::optional<std::uint32_t> one_less(std::uint64_t value) {
    return value == 0 ? std::nullopt : std::optional(static_cast<std::uint32_t>(value - 1));
  }
};

/// That of the last entry at or before `offset`.
SourcePosition find_position(std::string_view table, std::uint64_t offset, std::uint32_t flag_bits);

}  // namespace tsuite::node
