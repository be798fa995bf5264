// How to get from a frame to its caller's, worked out once for an address.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/symbols/unwind/architecture.hpp"
#include "common/symbols/unwind/thread_memory.hpp"

namespace tsuite {

/// A DWARF expression. Nearly all are a register or the frame's address plus an offset, and have no
/// `operations`.
struct Expression {
  struct Operation {
    std::uint8_t code = 0;
    std::uint64_t first = 0;
    std::uint64_t second = 0;
  };
  /// The canonical frame address: the stack pointer before the call.
  static constexpr std::uint8_t frame_address = 0xff;

  std::uint8_t base = frame_address;
  bool in_memory = false;  // the result is where the value is, rather than the value
  std::uint64_t offset = 0;
  std::vector<Operation> operations;

  /// Nothing if it needs a register or memory that is not known, or an operation that is not supported.
  std::optional<std::uint64_t> evaluate(const Registers& registers, std::optional<std::uint64_t> frame,
                                        ThreadMemory& memory) const;
};

struct UnwindRule {
  struct Saved {
    std::uint8_t number = 0;
    Expression where;
  };

  bool outermost = false;     // the thread's entry point
  bool signal_frame = false;  // the caller was interrupted, so its address is no return address
  Expression frame_address;
  Expression return_address;
  std::vector<Saved> saved;  // other registers keep their values
};

/// For Architecture::signal_trampoline.
UnwindRule signal_trampoline_rule(const Architecture& architecture);

}  // namespace tsuite
