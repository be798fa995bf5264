// The text of a function: its instructions, from objdump, and the source files that its binary names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/symbols/elf/source_lines.hpp"

namespace tsuite::oncpu {

struct Instruction {
  std::uint64_t address = 0;
  std::string text;

  bool operator==(const Instruction&) const = default;
};

/// Throws Error if objdump is not installed, or cannot read this binary.
std::vector<Instruction> disassemble(const CodeLocation& function);
/// The instructions in a listing of GNU's or LLVM's objdump. A branch within the function shows its offset.
std::vector<Instruction> parse_disassembly(std::string_view listing, std::uint64_t begin, std::uint64_t end);

/// Empty unless the binary's owner could read the file too: a binary must not make root show a secret.
std::string read_source(const std::string& path, const std::string& binary);

}  // namespace tsuite::oncpu
