// The length of an x86-64 instruction, and what it does to the stack and the flow of control.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tsuite {

struct X86Instruction {
  enum class Effect : std::uint8_t {
    none,
    call,
    jump,    // by `value` from the next instruction
    branch,  // the same, or not at all
    ret,
    stop,  // a trap, or a jump to somewhere unknown
    push,
    pop,
    add_to_stack_pointer,  // `value`
    stack_from_frame,      // the stack pointer becomes the frame pointer plus `value`
    frame_from_stack,
    leave,
    lose_stack_pointer,  // it changes by an unknown amount
  };

  std::size_t size = 0;
  Effect effect = Effect::none;
  std::int64_t value = 0;  // for a pop, the register by its DWARF number
};

/// Nothing if `code` is cut short, or starts with what compilers do not emit for the baseline processor.
std::optional<X86Instruction> decode_x86(std::string_view code);

}  // namespace tsuite
