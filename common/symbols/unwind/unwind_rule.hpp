// How to get from a frame to its caller's: the rule for an address, and the tables that hold such rules.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "common/symbols/elf/elf_file.hpp"
#include "common/symbols/unwind/architecture.hpp"
#include "common/symbols/unwind/thread_memory.hpp"

struct Dwarf;
struct Dwarf_CFI_s;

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

  bool outermost = false;        // the thread's entry point
  bool signal_frame = false;     // the caller was interrupted, so its address is no return address
  bool switches_stacks = false;  // only the frame pointer still leads to the caller's stack
  Expression frame_address;
  Expression return_address;
  std::vector<Saved> saved;  // other registers keep their values
};

/// For Architecture::signal_trampoline.
UnwindRule signal_trampoline_rule(const Architecture& architecture);

/// The half-open stretch of addresses [begin, end).
struct AddressRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  bool contains(std::uint64_t address) const { return begin <= address && address < end; }
};

class UnwindTables {
 public:
  /// Reads the tables and closes the file.
  explicit UnwindTables(std::unique_ptr<ElfFile> file);
  ~UnwindTables();
  UnwindTables(const UnwindTables&) = delete;
  UnwindTables& operator=(const UnwindTables&) = delete;

  bool empty() const { return eh_frame_ == nullptr && debug_frame_ == nullptr; }
  std::optional<UnwindRule> rule_at(std::uint64_t address, const Architecture& architecture) const;
  /// From the tables' index, so a stripped binary has it too. It may include padding after the function.
  std::optional<AddressRange> function_at(std::uint64_t address) const;

 private:
  std::unique_ptr<ElfFile> file_;
  Dwarf_CFI_s* eh_frame_ = nullptr;
  Dwarf* dwarf_ = nullptr;
  Dwarf_CFI_s* debug_frame_ = nullptr;
  std::string_view index_;
  std::uint64_t index_address_ = 0;
};

}  // namespace tsuite
