#include "common/symbols/unwind/architecture.hpp"

#include <algorithm>
#include <bit>

namespace tsuite {
namespace {

constexpr std::int8_t pc = Architecture::program_counter;
constexpr std::int8_t no = Architecture::unused;

// ax, bx, cx, dx, si, di, bp, sp, ip; the flags and six segments; r8 to r15.
constexpr std::array<std::int8_t, 24> x86_registers = {0,  3,  2,  1,  4, 5, 6,  7,  pc, no, no, no,
                                                       no, no, no, no, 8, 9, 10, 11, 12, 13, 14, 15};
// x0 to x30, sp, pc.
constexpr std::array<std::int8_t, 33> arm_registers = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                       11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                       22, 23, 24, 25, 26, 27, 28, 29, 30, 31, pc};

constexpr Architecture x86_64{.kind = Architecture::Kind::x86_64,
                              .perf_registers = x86_registers,
                              .stack_pointer = 7,
                              .frame_pointer = 6,
                              .return_address = 16,
                              .link_register = false,
                              .syscall_arguments = {5, 4, 1, 10},
                              .address_bits = ~0ULL,
                              .signal_trampoline = {},
                              .signal_registers_offset = 0};

constexpr Architecture arm64{.kind = Architecture::Kind::arm64,
                             .perf_registers = arm_registers,
                             .stack_pointer = 31,
                             .frame_pointer = 29,
                             .return_address = 30,
                             .link_register = true,
                             .syscall_arguments = {0, 1, 2, 3},
                             .address_bits = (1ULL << 48U) - 1,
                             .signal_trampoline = "__kernel_rt_sigreturn",
                             // A siginfo, a ucontext up to its mcontext, and the fault address.
                             .signal_registers_offset = 128 + 176 + 8};

}  // namespace

const Architecture* Architecture::named(std::string_view machine) {
  if (machine == "x86_64") return &x86_64;
  return machine == "aarch64" || machine == "arm64" ? &arm64 : nullptr;
}

const Architecture* Architecture::host() {
#if defined(__x86_64__)
  return &x86_64;
#elif defined(__aarch64__)
  return &arm64;
#else
  return nullptr;
#endif
}

std::uint64_t Architecture::unwind_mask() const {
  std::uint64_t mask = 0;
  for (std::size_t bit = 0; bit < perf_registers.size(); ++bit) {
    if (perf_registers[bit] != unused) mask |= 1ULL << bit;
  }
  return mask;
}

std::uint64_t Architecture::fingerprint_mask() const {
  std::uint64_t mask = 0;
  for (std::size_t bit = 0; bit < perf_registers.size(); ++bit) {
    const int number = perf_registers[bit];  // NOLINT(bugprone-signed-char-misuse,cert-str34-c): a number
    if (number == program_counter || number == stack_pointer || number == frame_pointer ||
        number == return_address || std::ranges::count(syscall_arguments, number) != 0)
      mask |= 1ULL << bit;
  }
  return mask;
}

Registers Architecture::from_sample(std::uint64_t mask, std::span<const std::uint64_t> values) const {
  Registers registers;
  std::size_t next = 0;
  for (; mask != 0 && next < values.size(); mask &= mask - 1) {
    const auto bit = static_cast<std::size_t>(std::countr_zero(mask));
    if (bit >= perf_registers.size()) break;
    const std::uint64_t value = values[next++];
    if (perf_registers[bit] == program_counter) {
      registers.pc = value;
    } else if (perf_registers[bit] != unused) {
      registers.set(static_cast<std::uint8_t>(perf_registers[bit]), value);
    }
  }
  // The rule for a PLT entry reads the program counter through this column.
  if (!link_register) registers.set(return_address, registers.pc);
  return registers;
}

}  // namespace tsuite
