// The listing that objdump prints, in which the names are the binary's own.
#include "oncpu/profile/program_text.hpp"
#include "tests/fuzz/harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tsuite;
  constexpr std::uint64_t begin = 0x1000;
  constexpr std::uint64_t end = 0x2000;
  for (const oncpu::Instruction& one : oncpu::parse_disassembly(test::fuzz_input(data, size), begin, end)) {
    if (one.address < begin || one.address >= end || one.text.find('\n') != std::string::npos)
      __builtin_trap();
  }
  return 0;
}
