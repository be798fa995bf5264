// The insides of a recording, behind valid checksums.
#include "tests/fuzz/harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tsuite::test;
  read_untrusted(recording_of_bare_chunks(fuzz_input(data, size)));
  return 0;
}
