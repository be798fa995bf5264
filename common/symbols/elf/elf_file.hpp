// An ELF file that may be damaged, hostile, or cut short while it is in use.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.hpp"
#include "common/symbols/elf/symbol_table.hpp"

struct Elf;
struct Elf_Scn;

namespace tsuite {

/// Where a binary's bytes go in memory.
struct LoadLayout {
  struct Segment {
    std::uint64_t file_offset = 0;
    std::uint64_t address = 0;
    std::uint64_t size = 0;  // in memory
    bool executable = false;
  };
  std::vector<Segment> segments;
  std::uint64_t entry_point = 0;

  /// The virtual address of the code at this offset in the file.
  std::optional<std::uint64_t> code_address(std::uint64_t file_offset) const;
  bool contains(std::uint64_t address) const;
};

/// Reads, and never maps: touching a mapping of a file that has been truncated raises SIGBUS.
class ElfFile {
 public:
  /// Null unless `fd` is an ELF file.
  static std::unique_ptr<ElfFile> open(Fd fd);
  ~ElfFile();

  Elf* handle() const { return elf_; }
  int descriptor() const { return fd_.get(); }
  /// Closes the file. What has been read stays usable.
  void detach();

  /// In hexadecimal; empty if there is none.
  std::string build_id() const;
  LoadLayout layout() const;
  bool has_section(std::string_view name) const { return find_section(name) != nullptr; }
  /// Empty if the section is missing, damaged or absurdly large.
  std::string_view section_bytes(std::string_view name) const;
  std::uint64_t section_address(std::string_view name) const;
  /// Whether libdw, which reads whole sections, can be let loose on the unwind tables or the debug data.
  bool unwind_tables_are_bounded() const;
  bool debug_data_is_bounded() const;
  /// libdw 0.188 reads on past a table of strings that has no end. Ask once it has decompressed them.
  bool debug_strings_end() const;

  /// Adds the contents of .symtab, or else of .dynsym.
  void read_symbols(SymbolTable& functions, SymbolTable& variables) const;

 private:
  ElfFile(Fd fd, Elf* elf);
  Elf_Scn* find_section(std::string_view name) const;

  Fd fd_;
  Elf* elf_;
  std::vector<std::pair<std::string_view, Elf_Scn*>> sections_;  // those with contents
};

/// The build id among ELF notes in this machine's byte order, in hexadecimal.
std::string build_id_in_notes(std::string_view notes);

}  // namespace tsuite
