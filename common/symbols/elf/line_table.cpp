#include "common/symbols/elf/line_table.hpp"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "common/base/text.hpp"
#include "common/frames/names.hpp"
#include "common/symbols/elf/debug_files.hpp"

namespace tsuite {
namespace {

constexpr int deepest_scope = 128;

std::string name_of(Dwarf_Die* entry) {
  for (const unsigned kind : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    Dwarf_Attribute attribute{};
    const char* name = dwarf_formstring(dwarf_attr_integrate(entry, kind, &attribute));
    if (name != nullptr && *name != '\0') return readable_name(name);
  }
  return "[inlined]";
}

std::optional<Dwarf_Word> number_of(Dwarf_Die* entry, unsigned kind) {
  Dwarf_Attribute attribute{};
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr(entry, kind, &attribute), &value) != 0) return std::nullopt;
  return value;
}

/// A file that the compiler was given by a relative path stays so in the line table.
std::string full_path(const char* file, Dwarf_Die* unit) {
  if (file == nullptr) return {};
  Dwarf_Attribute attribute{};
  const char* folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
  return *file == '/' || folder == nullptr || *folder != '/' ? file : std::string(folder) + "/" + file;
}

/// Puts `caller` at the place where `inlined` was called.
void place_at_call(SourceLine& caller, Dwarf_Die* inlined, Dwarf_Die* unit) {
  caller.line = static_cast<std::uint32_t>(number_of(inlined, DW_AT_call_line).value_or(0));
  const auto index = number_of(inlined, DW_AT_call_file);
  Dwarf_Files* files = nullptr;
  if (!index || dwarf_getsrcfiles(unit, &files, nullptr) != 0) return;
  caller.file = full_path(dwarf_filesrc(files, *index, nullptr, nullptr), unit);
}

/// Moves `scope` to its child that covers the address, if there is one.
bool descend(Dwarf_Die& scope, std::uint64_t address) {
  Dwarf_Die child{};
  for (int status = dwarf_child(&scope, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
        dwarf_haspc(&child, address) == 1) {
      scope = child;
      return true;
    }
  }
  return false;
}

}  // namespace

void LineTable::Index::add(Dwarf_Die entry) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &begin, &end)) > 0;) {
    // The linker leaves code that it has discarded at address 0 or 1.
    if (begin > 1 && begin < end) by_end_.try_emplace(end, begin, entry);
  }
}

Dwarf_Die* LineTable::Index::find(std::uint64_t address) {
  const auto found = by_end_.upper_bound(address);
  return found != by_end_.end() && found->second.first <= address ? &found->second.second : nullptr;
}

LineTable::Loaded LineTable::load(std::unique_ptr<ElfFile> file) {
  Loaded loaded{std::move(file)};
  if (!loaded.file) return loaded;
  if (loaded.file->debug_data_is_bounded())
    loaded.dwarf.reset(dwarf_begin_elf(loaded.file->handle(), DWARF_C_READ, nullptr));
  if (loaded.dwarf && !loaded.file->debug_strings_end()) loaded.dwarf.reset();
  loaded.file->detach();
  return loaded;
}

LineTable::LineTable(std::unique_ptr<ElfFile> file, const std::string& symfs) : main_(load(std::move(file))) {
  if (!main_.dwarf || !attach_shared_data(symfs)) return;
  Dwarf_Die unit{};
  for (Dwarf_CU* at = nullptr;
       dwarf_get_units(main_.dwarf.get(), at, &at, nullptr, nullptr, &unit, nullptr) == 0;) {
    if (unit.addr != nullptr) units_.add(unit);
  }
}

/// Left to itself, libdw would open whatever path the file names, be it a FIFO.
bool LineTable::attach_shared_data(const std::string& symfs) {
  const char* path = nullptr;
  const void* id = nullptr;
  const ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(main_.dwarf.get(), &path, &id);
  if (id_size <= 0) return id_size == 0;
  DebugQuery query{.build_id = to_hex({static_cast<const char*>(id), static_cast<std::size_t>(id_size)})};
  if (!symfs.empty()) query.roots.push_back(symfs);
  auto file = find_recorded_binary(path, query.build_id, symfs);
  shared_ = load(file ? std::move(file) : find_debug_file(query));
  if (!shared_.dwarf || shared_.file->has_section(".gnu_debugaltlink")) return false;
  dwarf_setalt(main_.dwarf.get(), shared_.dwarf.get());
  return true;
}

/// Functions lie inside namespaces, classes, and other functions.
void LineTable::index_functions(Dwarf_Die* parent, Index& index, int depth) {
  Dwarf_Die child{};
  for (int status = dwarf_child(parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) index.add(child);
    if (tag != DW_TAG_inlined_subroutine && depth < deepest_scope) index_functions(&child, index, depth + 1);
  }
}

std::vector<SourceLine> LineTable::lines_at(std::uint64_t address, std::string function) {
  Dwarf_Die* unit = units_.find(address);
  Dwarf_Line* line = unit == nullptr ? nullptr : dwarf_getsrc_die(unit, address);
  if (line == nullptr) return {};
  std::vector<SourceLine> lines = {{std::move(function)}};
  const auto [index, added] = functions_.try_emplace(dwarf_dieoffset(unit));
  if (added) index_functions(unit, index->second, 0);
  if (const Dwarf_Die* outermost = index->second.find(address)) {
    Dwarf_Die scope = *outermost;
    for (int depth = 0; depth < deepest_scope && descend(scope, address); ++depth) {
      if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
      place_at_call(lines.back(), &scope, unit);
      lines.push_back({name_of(&scope)});
    }
  }
  lines.back().file = full_path(dwarf_linesrc(line, nullptr, nullptr), unit);
  if (int number = 0; dwarf_lineno(line, &number) == 0)
    lines.back().line = static_cast<std::uint32_t>(number);
  return lines;
}

}  // namespace tsuite
