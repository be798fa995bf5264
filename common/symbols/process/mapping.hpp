// What a trace says of the code that it ran: mappings, the kernel, and symbols carried along.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/event/mapping.hpp"

namespace tsuite {

/// The kernel that a file was recorded on. Empty and 0 mean that the file does not say.
struct RecordedKernel {
  std::string release;
  std::string build_id;  // in hexadecimal
  /// From the kernel's MMAP record: what follows "[kernel.kallsyms]" in its name, and its file offset.
  std::string reference_symbol;
  std::uint64_t reference_address = 0;
};

/// The functions of one binary, as a simpleperf file carries them.
struct CarriedSymbols {
  struct Function {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::string name;
  };
  std::string path;
  /// One virtual address in the binary's code, and its offset in the file.
  std::uint64_t address = 0;
  std::uint64_t file_offset = 0;
  std::vector<Function> functions;
};

}  // namespace tsuite
