// Any file, recognised by its content. The seeds decide which reader is at work.
#include "tests/fuzz/harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tsuite::test::read_untrusted(tsuite::test::fuzz_input(data, size));
  return 0;
}
