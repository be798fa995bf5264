// Go's table of functions, alone or in an ELF file.
#include "common/linux/untrusted_file.hpp"
#include "common/symbols/elf/go_program.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tsuite;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  auto program =
      std::make_unique<GoProgram>(GoProgram{.x86_64 = true, .table = GoTable::open(bytes, 0x401000)});
  if (program->table) {
    program->table->set_inline_trees(bytes.substr(size - size / 8));
  } else if (const auto file = ElfFile::open(memory_file(bytes))) {
    program = GoProgram::read(*file);
  }
  if (!program || !program->table) return 0;
  program->table->last_inline_tree();
  Catalog catalog;
  for (std::uint64_t offset = 0; offset < 600; offset += 13) {
    const std::uint64_t address = program->table->code_begin() + offset;
    program->frames_at(address, offset % 2 == 0, {}, catalog);
    program->rule_at(address, offset % 2 == 0);
  }
  return 0;
}
