// A binary's .eh_frame and .debug_frame, read by libdw.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "common/symbols/elf/elf_file.hpp"
#include "common/symbols/unwind/unwind_rule.hpp"

struct Dwarf;
struct Dwarf_CFI_s;

namespace tsuite {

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
