// All that unwinding knows of a processor's registers.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace tsuite {

/// General registers, by their DWARF numbers.
class Registers {
 public:
  static constexpr unsigned count = 32;

  std::optional<std::uint64_t> get(std::uint64_t number) const {
    if (number >= count || (known_ >> number & 1U) == 0) return std::nullopt;
    return values_[number];
  }
  void set(unsigned number, std::optional<std::uint64_t> value) {
    values_[number] = value.value_or(0);
    known_ = value ? known_ | 1U << number : known_ & ~(1U << number);
  }

  std::uint64_t pc = 0;

 private:
  std::array<std::uint64_t, count> values_{};
  std::uint32_t known_ = 0;
};

/// rbx, rbp and r12 to r15, by their DWARF numbers. A call keeps them, so unwinding restores them.
inline constexpr std::uint8_t x86_64_preserved_registers[] = {3, 6, 12, 13, 14, 15};

struct Architecture {
  enum class Kind : std::uint8_t { x86_64, arm64 };

  /// Null for a machine whose stacks cannot be unwound.
  static const Architecture* named(std::string_view machine);
  static const Architecture* host();

  /// Masks for perf's `sample_regs_user`.
  std::uint64_t unwind_mask() const;
  std::uint64_t fingerprint_mask() const;  // at most eight: a call's arguments, and those that locate a frame
  Registers from_sample(std::uint64_t mask, std::span<const std::uint64_t> values) const;

  Kind kind;
  std::span<const std::int8_t> perf_registers;  // the DWARF number of each; or `program_counter` or `unused`
  std::uint8_t stack_pointer;
  std::uint8_t frame_pointer;   // points at the caller's frame pointer, with the return address above
  std::uint8_t return_address;  // the last column of the unwind tables that matters
  bool link_register;           // a call leaves its return address in a register, not on the stack
  std::array<std::uint8_t, 4> syscall_arguments;
  std::uint64_t address_bits;  // the others may hold a pointer authentication code
  /// Where the kernel's signal trampoline has no unwind rule: its name, and the distance from its stack
  /// pointer to the interrupted registers, which are in DWARF order with the program counter last.
  std::string_view signal_trampoline;
  std::uint32_t signal_registers_offset;

  static constexpr std::int8_t program_counter = Registers::count;
  static constexpr std::int8_t unused = -1;
};

}  // namespace tsuite
