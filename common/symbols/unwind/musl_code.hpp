// Unwind rules for musl, which has neither tables nor frame pointers: they are read off its x86-64 code.
#pragma once

#include <string>

#include "common/symbols/unwind/unwind_rule.hpp"

namespace tsuite {

/// Follows the code from `offset` to a return, and notes what that takes off the stack. Nothing if none is
/// found.
std::optional<UnwindRule> infer_x86_rule(std::string_view code, std::uint64_t offset, bool return_address);

class MuslCode {
 public:
  /// Null unless the binary is musl, or a program with musl linked in.
  static std::shared_ptr<const MuslCode> read(const ElfFile& binary);
  MuslCode(std::string_view text, std::uint64_t address) : text_(text), address_(address) {}

  std::optional<UnwindRule> rule_at(std::uint64_t address, bool return_address) const {
    return infer_x86_rule(text_, address - address_, return_address);
  }

 private:
  std::string text_;
  std::uint64_t address_;
};

}  // namespace tsuite
