#include "common/symbols/elf/plt_symbols.hpp"

#include <gelf.h>

#include <cstring>

#include "common/base/hash_map.hpp"
#include "common/symbols/unwind/machine_code.hpp"

namespace tsuite {
namespace {

constexpr std::size_t largest_plt = 1U << 20U;
constexpr std::size_t longest_name = 1024;

template <typename Entry>
Entry entry_of(std::string_view table, std::size_t index) {
  Entry entry{};
  if (index < table.size() / sizeof entry)
    std::memcpy(&entry, table.data() + index * sizeof entry, sizeof entry);
  return entry;
}

/// By the slot that each jumps through.
HashMap<std::uint64_t, Symbol> find_stubs(const ElfFile& binary, const Architecture& architecture) {
  const bool x86 = architecture.kind == Architecture::Kind::x86_64;
  HashMap<std::uint64_t, Symbol> stubs;
  for (const std::string_view section : {".plt", ".plt.sec", ".plt.got"}) {
    const std::string_view code = binary.section_bytes(section).substr(0, largest_plt);
    const std::uint64_t address = binary.section_address(section);
    const std::size_t size = code.starts_with("\xff\x25") && section == ".plt.got" ? 8 : 16;
    for (std::size_t at = 0; at < code.size(); at += x86 ? size : 4) {
      const std::string_view stub = code.substr(at, size);
      auto slot = stub_slot(architecture, stub, address + at);
      // Some linkers load a register before the jump.
      for (const Branch& branch : find_branches(architecture, stub, address + at)) {
        if (!slot && branch.kind == Branch::Kind::slot) slot = branch.target;
      }
      if (slot) stubs.try_emplace(*slot, Symbol{address + at, size});
    }
  }
  return stubs;
}

}  // namespace

void add_plt_symbols(const ElfFile& binary, SymbolTable& functions) {
  const Elf64_Ehdr* header = elf64_getehdr(binary.handle());
  if (header == nullptr || (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64)) return;
  auto stubs = find_stubs(binary, *Architecture::named(header->e_machine == EM_X86_64 ? "x86_64" : "arm64"));
  const std::string_view symbols = binary.section_bytes(".dynsym");
  const std::string_view names = binary.section_bytes(".dynstr");
  for (const std::string_view section : {".rela.plt", ".rela.dyn"}) {
    const std::string_view relocations = binary.section_bytes(section);
    for (std::size_t index = 0; index < relocations.size() / sizeof(Elf64_Rela); ++index) {
      const auto relocation = entry_of<Elf64_Rela>(relocations, index);
      const auto stub = stubs.find(relocation.r_offset);
      if (stub == stubs.end()) continue;
      const std::size_t offset = entry_of<Elf64_Sym>(symbols, ELF64_R_SYM(relocation.r_info)).st_name;
      std::string_view name = names.substr(std::min(offset, names.size()), longest_name);
      name = name.substr(0, name.find('\0'));
      // The C library chooses among versions of its own functions at load time, without naming them.
      const std::string label = std::string(name.empty() ? "ifunc" : name) + "@plt";
      functions.add(stub->second.start, stub->second.size, functions.add_names(label), false);
      stubs.erase(stub);
    }
  }
}

}  // namespace tsuite
