#include "common/symbols/unwind/unwind_rule.hpp"

#include <dwarf.h>

#include <array>

namespace tsuite {
namespace {

using Value = std::optional<std::uint64_t>;

Value plus(Value value, std::uint64_t offset) { return value ? Value(*value + offset) : std::nullopt; }

Value apply_binary(std::uint8_t code, std::uint64_t a, std::uint64_t b) {
  const auto signed_a = static_cast<std::int64_t>(a);
  const auto signed_b = static_cast<std::int64_t>(b);
  switch (code) {
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_xor: return a ^ b;
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_eq: return a == b;
    case DW_OP_ne: return a != b;
    case DW_OP_ge: return signed_a >= signed_b;
    case DW_OP_gt: return signed_a > signed_b;
    case DW_OP_le: return signed_a <= signed_b;
    case DW_OP_lt: return signed_a < signed_b;
    default: return std::nullopt;
  }
}

/// The stack machine, without branches. An unknown value spreads to whatever is computed from it.
class Machine {
 public:
  Machine(const Registers& registers, Value frame, ThreadMemory& memory)
      : registers_(registers), frame_(frame), memory_(memory) {}

  Value run(const std::vector<Expression::Operation>& operations) {
    for (const Expression::Operation& operation : operations) {
      if (operation.code == DW_OP_drop) {
        pop();
      } else {
        const Value result = result_of(operation);
        if (depth_ == stack_.size()) return std::nullopt;
        stack_[depth_++] = result;
      }
    }
    return pop();
  }

 private:
  Value pop() { return depth_ == 0 ? std::nullopt : stack_[--depth_]; }

  Value result_of(const Expression::Operation& operation) {
    const std::uint8_t code = operation.code;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return code - DW_OP_lit0;
    if (code >= DW_OP_const1u && code <= DW_OP_consts) return operation.first;
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
      return plus(registers_.get(code - std::uint64_t{DW_OP_breg0}), operation.first);
    }
    if (code == DW_OP_bregx) return plus(registers_.get(operation.first), operation.second);
    if (code == DW_OP_call_frame_cfa) return frame_;
    if (code == DW_OP_dup) return depth_ == 0 ? std::nullopt : stack_[depth_ - 1];
    const Value top = pop();
    if (code == DW_OP_plus_uconst) return plus(top, operation.first);
    if (code == DW_OP_deref) return top ? memory_.word(*top) : std::nullopt;
    const Value below = pop();
    return top && below ? apply_binary(code, *below, *top) : std::nullopt;
  }

  const Registers& registers_;
  Value frame_;
  ThreadMemory& memory_;
  std::array<Value, 16> stack_;
  std::size_t depth_ = 0;
};

}  // namespace

Value Expression::evaluate(const Registers& registers, Value frame, ThreadMemory& memory) const {
  if (!operations.empty()) return Machine(registers, frame, memory).run(operations);
  return plus(base == frame_address ? frame : registers.get(base), offset);
}

UnwindRule signal_trampoline_rule(const Architecture& architecture) {
  const auto slot = [&](unsigned number) {
    return Expression{architecture.stack_pointer, true, architecture.signal_registers_offset + 8ULL * number};
  };
  UnwindRule rule{.signal_frame = true,
                  .frame_address = {architecture.stack_pointer},
                  .return_address = slot(Registers::count)};
  for (std::uint8_t number = 0; number < Registers::count; ++number)
    rule.saved.push_back({number, slot(number)});
  return rule;
}

}  // namespace tsuite
