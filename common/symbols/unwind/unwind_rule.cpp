#include "common/symbols/unwind/unwind_rule.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <span>

#include "common/base/ranges.hpp"
#include "common/base/value_in.hpp"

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

constexpr std::size_t longest_expression = 64;

/// libdw gives every kind of rule as an expression.
Expression compile(std::span<const Dwarf_Op> operations, bool in_memory) {
  if (!operations.empty() && operations.back().atom == DW_OP_stack_value) {
    operations = operations.first(operations.size() - 1);
    in_memory = false;
  }
  Expression unknown{.base = Registers::count};
  if (operations.empty() || operations.size() > longest_expression) return unknown;
  const Dwarf_Op& first = operations[0];
  if (operations.size() == 1 && (first.atom == DW_OP_regx || first.atom == DW_OP_bregx)) {
    if (first.number >= Registers::count) return unknown;
    const auto base = static_cast<std::uint8_t>(first.number);
    return first.atom == DW_OP_regx ? Expression{base} : Expression{base, in_memory, first.number2};
  }
  Expression expression{.in_memory = in_memory};
  if (operations.size() == 2 && first.atom == DW_OP_call_frame_cfa &&
      operations[1].atom == DW_OP_plus_uconst) {
    expression.offset = operations[1].number;
    return expression;
  }
  for (const Dwarf_Op& operation : operations) {
    expression.operations.push_back({operation.atom, operation.number, operation.number2});
  }
  return expression;
}

std::optional<UnwindRule> rule_of(Dwarf_Frame* frame, const Architecture& architecture) {
  UnwindRule rule;
  const int return_column = dwarf_frame_info(frame, nullptr, nullptr, &rule.signal_frame);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (return_column < 0 || return_column >= static_cast<int>(Registers::count) ||
      dwarf_frame_cfa(frame, &operations, &count) != 0) {
    return std::nullopt;
  }
  rule.frame_address = compile({operations, count}, false);
  rule.return_address = {static_cast<std::uint8_t>(return_column)};
  for (int number = 0; number <= std::max<int>(architecture.return_address, return_column); ++number) {
    std::array<Dwarf_Op, 3> room{};
    if (dwarf_frame_register(frame, number, room.data(), &operations, &count) != 0) return std::nullopt;
    // No operations: "undefined" if they point to the room, else "same value". libdw also calls undefined
    // some registers that the tables do not mention, so only the return address is believed to be.
    if (count == 0) {
      if (number == return_column) rule.outermost = operations != nullptr;
    } else if (number == return_column) {
      rule.return_address = compile({operations, count}, true);
    } else {
      rule.saved.push_back({static_cast<std::uint8_t>(number), compile({operations, count}, true)});
    }
  }
  return rule;
}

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

UnwindTables::UnwindTables(std::unique_ptr<ElfFile> file) : file_(std::move(file)) {
  if (file_->unwind_tables_are_bounded()) {
    eh_frame_ = dwarf_getcfi_elf(file_->handle());
    // Version 1, a 4-byte pointer and count, and then pairs of 4-byte distances from the index.
    const std::string_view index = file_->section_bytes(".eh_frame_hdr");
    if (index.size() > 12 && index.starts_with("\x01\x1b\x03\x3b")) index_ = index.substr(12);
    index_address_ = file_->section_address(".eh_frame_hdr");
  }
  if ((file_->has_section(".debug_frame") || file_->has_section(".zdebug_frame")) &&
      file_->debug_data_is_bounded()) {
    dwarf_ = dwarf_begin_elf(file_->handle(), DWARF_C_READ, nullptr);
    debug_frame_ = dwarf_getcfi(dwarf_);
  }
  file_->detach();
}

UnwindTables::~UnwindTables() {
  if (eh_frame_ != nullptr) dwarf_cfi_end(eh_frame_);
  if (dwarf_ != nullptr) dwarf_end(dwarf_);
}

std::optional<UnwindRule> UnwindTables::rule_at(std::uint64_t address,
                                                const Architecture& architecture) const {
  for (Dwarf_CFI* table : {eh_frame_, debug_frame_}) {
    Dwarf_Frame* frame = nullptr;
    if (table == nullptr || dwarf_cfi_addrframe(table, address, &frame) != 0) continue;
    const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
    return rule_of(frame, architecture);
  }
  return std::nullopt;
}

std::optional<AddressRange> UnwindTables::function_at(std::uint64_t address) const {
  const auto start_of = [&](std::size_t entry) {
    const auto distance = value_in<std::int32_t>(index_, entry * 8);
    return index_address_ + static_cast<std::uint64_t>(std::int64_t{distance});
  };
  const std::size_t entries = index_.size() / 8;
  const std::size_t low =
      count_leading(entries, [&](std::size_t entry) { return start_of(entry) <= address; });
  if (low == 0) return std::nullopt;
  return AddressRange{start_of(low - 1), low == entries ? address + 1 : start_of(low)};
}

}  // namespace tsuite
