// What a binary that Go has built tells of itself, stripped or not.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/symbols/elf/go_table.hpp"
#include "common/symbols/unwind/unwind_rule.hpp"

namespace tsuite {

/// Addresses are those that it was linked for.
struct GoProgram {
  /// Go 1.N, for the releases whose data is known beyond the table.
  static constexpr int oldest_release = 19;
  static constexpr int newest_release = 26;

  /// Null unless Go built the file.
  static std::unique_ptr<GoProgram> read(const ElfFile& file);

  bool is_known_release() const { return oldest_release <= release && release <= newest_release; }
  /// The functions at an address, innermost first: those inlined, and then the one that has the frame. Each
  /// is `like` but for its name and position. None where the table has no function.
  std::vector<FrameId> frames_at(std::uint64_t address, bool return_address, Frame like,
                                 Catalog& catalog) const;
  /// Only on x86-64.
  std::optional<UnwindRule> rule_at(std::uint64_t address, bool return_address) const;

  std::string version;  // "go1.21.13"; empty if it does not say
  int release = 0;      // 21; 0 if it cannot be told
  bool x86_64 = false;
  std::optional<GoTable> table;    // unless its format is not understood
  AddressRange pointer_variables;  // those that start as zero
  std::uint64_t code_offset = 0;   // from an address of code to its offset in the file
};

}  // namespace tsuite
