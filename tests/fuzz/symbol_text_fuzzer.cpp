// The small formats behind names: kallsyms, JIT maps, files in /proc, mangled names and machine code.
#include "common/frames/names.hpp"
#include "common/linux/proc.hpp"
#include "common/symbols/calls/descriptors.hpp"
#include "common/symbols/elf/elf_file.hpp"
#include "common/symbols/kernel/kallsyms.hpp"
#include "common/symbols/process/address_space.hpp"
#include "common/symbols/process/jit_map.hpp"
#include "common/symbols/unwind/machine_code.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tsuite;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  Kallsyms kernel{std::string(text)};
  kernel.relocate(0x1000 - kernel.address_of("_text").value_or(0x1000));
  JitSymbols jit;
  jit.add_lines(text);
  AddressSpace space;
  for (const Mapping& mapping : parse_maps(text)) space.map({mapping});
  for (const std::uint64_t address : {0UL, 0x1000UL, 0x1234UL, 0xffffffff81000010UL, UINT64_MAX}) {
    if (const auto symbol = kernel.find(address)) is_tracer_function(symbol->name);
    if (const auto symbol = jit.find(address); symbol && address - symbol->start >= symbol->size)
      __builtin_trap();
    if (const Region* region = space.find(address); region != nullptr && address < region->mapping.start)
      __builtin_trap();
  }
  parse_inet_sockets(text);
  parse_unix_sockets(text);
  parse_syscall_state(text);
  build_id_in_notes(text);
  readable_name(text);
  for (const char* machine : {"x86_64", "arm64"}) {
    find_branches(*Architecture::named(machine), text, 0x1000);
    stub_slot(*Architecture::named(machine), text, 0x1000);
  }
  return 0;
}
