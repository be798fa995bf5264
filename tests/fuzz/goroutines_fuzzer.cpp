// The memory of a Go process, which changes between rounds.
#include <cstdlib>

#include "common/symbols/runtimes/go/go_runtime.hpp"
#include "tests/support/fake_go.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tsuite;
  constexpr std::uint64_t most_reads_in_a_round = 100'000;
  test::FakeGo go(0);
  go.memory.assign(reinterpret_cast<const char*>(data), size);
  const auto runtime = read_go(go, go.program);
  std::vector<Event> events;
  for (std::size_t round = 0; round < 6 && size >= 2 * round + 2; ++round) {
    go.reads = 0;
    const Nanos now = 20_ms * static_cast<std::int64_t>(round);
    round % 3 == 0 ? runtime->read_all_waits(now, events) : runtime->read_waits(now, events);
    if (go.reads > most_reads_in_a_round) std::abort();
    // The last bytes say what changes.
    go.memory[data[size - 2 * round - 1] * 8U % size] = static_cast<char>(data[size - 2 * round - 2]);
  }
  runtime->doubts();
  return 0;
}
