// An ELF file: its symbols, unwind rules and lines.
#include "common/symbols/elf/binary.hpp"

#include "common/frames/names.hpp"
#include "common/symbols/elf/line_table.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tsuite;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const auto file = ElfFile::open(memory_file(bytes));
  if (!file) return 0;
  file->build_id();
  BinarySymbols symbols;
  symbols.read(*file, nullptr);
  const UnwindTables tables(ElfFile::open(memory_file(bytes)));
  LineTable lines(ElfFile::open(memory_file(bytes)), "");

  Registers registers;
  for (unsigned number = 0; number < Registers::count; ++number) registers.set(number, 8 * number);
  ThreadMemory memory(0, std::as_bytes(std::span(data, size)));
  const std::uint64_t start = file->section_address(".text");
  for (std::uint64_t address = start - 64; address != start + 512; address += 4) {
    if (const auto symbol = symbols.functions.find(address)) readable_name(symbol->name);
    lines.lines_at(address, "function");
    tables.function_at(address);
    const auto rule = tables.rule_at(address, *Architecture::named(address % 8 == 0 ? "x86_64" : "arm64"));
    if (!rule) continue;
    const auto frame = rule->frame_address.evaluate(registers, std::nullopt, memory);
    rule->return_address.evaluate(registers, frame, memory);
    for (const UnwindRule::Saved& saved : rule->saved) saved.where.evaluate(registers, frame, memory);
  }
  return 0;
}

// libelf loses the sections that it has read once libdw, finding no .eh_frame, has it read the whole file.
extern "C" const char* __lsan_default_suppressions() { return "leak:libelf"; }
