// Names the stubs through which a binary calls into libraries, as they have no symbols of their own.
#pragma once

#include "common/symbols/elf/elf_file.hpp"

namespace tsuite {

/// Adds "memcpy@plt" and the like, on x86-64 and arm64.
void add_plt_symbols(const ElfFile& binary, SymbolTable& functions);

}  // namespace tsuite
