// Recognises the few instructions that tie a return address to the function that it returns from.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "common/symbols/unwind/architecture.hpp"

namespace tsuite {

struct Branch {
  enum class Kind : std::uint8_t {
    direct,    // to `target`
    slot,      // to the address stored at `target`
    computed,  // to somewhere unknown
  };
  Kind kind = Kind::computed;
  bool call = false;  // else a jump
  std::uint64_t target = 0;
  std::uint64_t end = 0;  // the address of the next instruction
};

/// Every branch that `code`, which starts at `address`, may hold. x86 instructions vary in length, so there
/// it tries every byte, and some of what it finds is the inside of another instruction.
std::vector<Branch> find_branches(const Architecture& architecture, std::string_view code,
                                  std::uint64_t address);

/// If `code` ends with a system call whose number was loaded as a constant just before: that number. x86-64
/// only.
std::optional<std::int64_t> syscall_number(const Architecture& architecture, std::string_view code);

/// If `code` starts with a PLT entry: the address of the slot that it jumps through.
std::optional<std::uint64_t> stub_slot(const Architecture& architecture, std::string_view code,
                                       std::uint64_t address);

}  // namespace tsuite
