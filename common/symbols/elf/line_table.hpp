// A binary's DWARF: what was inlined at an address, and the lines.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/symbols/elf/elf_file.hpp"
#include "common/symbols/elf/source_lines.hpp"

namespace tsuite {

class LineTable {
 public:
  /// Reads the debug data and closes the file. `symfs` is searched for data that dwz has moved out of it.
  LineTable(std::unique_ptr<ElfFile> file, const std::string& symfs);

  /// `function`, and then those inlined into it at a virtual address. Empty if the address has no line.
  std::vector<SourceLine> lines_at(std::uint64_t address, std::string function);

 private:
  struct Loaded {
    std::unique_ptr<ElfFile> file;
    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf{nullptr, dwarf_end};
  };
  /// Entries by the addresses that they cover.
  class Index {
   public:
    void add(Dwarf_Die entry);
    Dwarf_Die* find(std::uint64_t address);

   private:
    std::map<std::uint64_t, std::pair<std::uint64_t, Dwarf_Die>> by_end_;
  };
  static Loaded load(std::unique_ptr<ElfFile> file);
  bool attach_shared_data(const std::string& symfs);
  static void index_functions(Dwarf_Die* parent, Index& index, int depth);

  Loaded shared_;
  Loaded main_;
  Index units_;
  std::map<Dwarf_Off, Index> functions_;  // of each unit that has been asked about
};

}  // namespace tsuite
