// One story through every format, and what damage does to each.
#include <fmt/core.h>

#include <map>

#include "common/base/error.hpp"
#include "common/base/hash_map.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/traces/perf_writer.hpp"
#include "tests/support/traces/trace_dat_writer.hpp"
#include "tests/unit/formats/reading.hpp"

namespace tsuite::test {
namespace {

const std::map<std::string, Recorder> recorders = {
    {"64-bit", {}},
    {"32-bit", {.long_size = 4}},
    {"big-endian", {.big_endian = true}},
    {"big-endian 32-bit", {.big_endian = true, .long_size = 4}},
};

std::map<std::string, std::string> binary_files(const Trace& trace, const Recorder& recorder) {
  return {
      {"perf.data", PerfWriter({.recorder = recorder}).add(trace).bytes()},
      {"perf.data, pipe mode", PerfWriter({.recorder = recorder, .pipe_mode = true}).add(trace).bytes()},
      {"perf.data, zstd", PerfWriter({.recorder = recorder, .compression = 81}).add(trace).bytes()},
      {"perf.data, zstd 2",
       PerfWriter({.recorder = recorder, .pipe_mode = true, .compression = 83}).add(trace).bytes()},
      {"perf.data, oldest", PerfWriter({.recorder = recorder, .attribute_size = 64}).add(trace).bytes()},
      {"perf.data, future", PerfWriter({.recorder = recorder, .attribute_size = 200}).add(trace).bytes()},
      {"trace.dat 6", TraceDatWriter({.recorder = recorder}).add(trace).bytes()},
      {"trace.dat 7", TraceDatWriter({.recorder = recorder, .version = 7}).add(trace).bytes()},
      {"trace.dat 7, zlib",
       TraceDatWriter({.recorder = recorder, .version = 7, .compression = "zlib"}).add(trace).bytes()},
      {"trace.dat 7, zstd",
       TraceDatWriter({.recorder = recorder, .version = 7, .compression = "zstd"}).add(trace).bytes()},
  };
}

std::map<std::string, std::string> all_files(const Trace& trace) {
  std::map<std::string, std::string> files = binary_files(trace, {});
  files["ftrace text"] = text_of(trace);
  files["perf text"] = text_of(trace, layout::perf);
  return files;
}

std::string varied_events(const std::string& first = "reader", const std::string& second = "writer") {
  return fmt::format(
      "1000010 cpu0 0 'swapper' leaves R for 7 '{0}'\n"
      "1000020 cpu1 0 'swapper' leaves R for 8 '{1}'\n"
      "1000030 cpu0 7 waits for 0x7f001000 flags 33\n"
      "1000040 cpu0 7 gets 0x7f001000 result -4\n"
      "1000050 cpu0 7 block step 3 on 254,16 'RS' 2048+8 error 0\n"
      "1000060 cpu0 7 '{0}' leaves D for 0 'swapper'\n"
      "1000070 cpu1 8 block step 4 on 254,16 'RS' 2048+8 error -5\n"
      "1000080 cpu1 8 wakes 7 '{0}' for cpu1\n"
      "1000090 cpu1 8 moves 7 '{0}' from 0 to 1\n"
      "1000100 cpu1 8 forks 9 '{1}'\n"
      "1000110 cpu1 8 '{1}' leaves R+ for 7 '{0}'\n"
      "1000120 cpu0 0 'swapper' leaves R for 9 '{1}'\n"
      "1000130 cpu0 9 execs '/bin/true' as 9\n"
      "1000140 cpu0 9 exits 'true'\n"
      "1000150 cpu0 9 'true' leaves Z for 0 'swapper'\n"
      "3000000 cpu1 7 '{0}' leaves S for 8 '{1}'\n",
      first, second);
}

/// The letters in which a thread leaves, from both kinds of binary file.
std::string states_read(const Recorder& recorder, int idle_state, const std::vector<int>& states,
                        const Task& task = {7, "a"}) {
  Trace trace;
  for (const int state : states)
    trace.push_back(switched(static_cast<std::int64_t>(trace.size()) + 1, 0, task, state, {}));
  trace.push_back(switched(100, 0, {}, idle_state, task));
  const std::string events = read_trace(PerfWriter({.recorder = recorder}).add(trace).bytes()).events;
  CHECK(read_trace(TraceDatWriter({.recorder = recorder}).add(trace).bytes()).events == events);
  std::string letters;
  for (std::size_t at = events.find("leaves "); at != std::string::npos;
       at = events.find("leaves ", at + 1)) {
    letters += events.substr(at + 7, events.find(' ', at + 7) - at - 6);
  }
  return letters;
}

TEST_CASE("every binary format of every machine tells the same story", "[formats]") {
  for (const auto& [machine, recorder] : recorders) {
    for (const auto& [format, bytes] : binary_files(varied_trace(), recorder)) {
      INFO(format << " from a " << machine << " machine");
      const Reading reading = read_trace(bytes, {.stacks = false});
      CHECK(reading.events == varied_events());
      CHECK(reading.info.hostname == "testhost");
      CHECK(reading.info.kernel == "6.1.0");
      CHECK(reading.info.cpus == 2);
      CHECK(reading.info.features.has(Feature::block_io));
      CHECK_FALSE(reading.info.features.has(Feature::cpu_samples));
    }
  }
}

TEST_CASE("gzip and zstd are taken off any format", "[formats]") {
  for (const auto& [format, bytes] : all_files(varied_trace())) {
    INFO(format);
    const std::size_t half = bytes.size() / 2;
    CHECK(read_trace(gzipped(bytes)).events == varied_events());
    CHECK(read_trace(gzipped(bytes.substr(0, half)) + gzipped(bytes.substr(half))).events == varied_events());
    CHECK(read_trace(zstd_compressed(bytes.substr(0, half)) + zstd_compressed(bytes.substr(half))).events ==
          varied_events());
  }
}

TEST_CASE("awkward thread names read the same from binary and text", "[formats]") {
  for (const std::string name :
       {"a b",     "[x 0]",    "7",       "a 12 [003]", "a ==> b",       "a;b",  "",
        "caf\xc3", "\x1b[31m", "=1+1",    "<script>",   "a-5",           "a -",  "# x",
        " lead",   "trail ",   "a pid=3", "x prio=1 y", "a 1 2.5: b: c", "(12)", "=> f"}) {
    const Trace trace = varied_trace({7, name}, {8, "writer"});
    for (const auto& [format, bytes] : all_files(trace)) {
      INFO("'" << name << "' in " << format);
      CHECK(read_trace(bytes).events == varied_events(name));
    }
  }
}

TEST_CASE("a wakeup in an interrupt says so", "[formats]") {
  Trace trace = {woke(5, 0, {8, "bystander"}, {7, "a"})};
  trace[0].in_interrupt = true;
  auto files = all_files(trace);
  files.erase("perf text");  // It has no column for that.
  for (const auto& [format, bytes] : files) {
    INFO(format);
    CHECK(read_trace(bytes).events == "5 cpu0 8 (interrupt) wakes 7 'a' for cpu0\n");
  }
}

TEST_CASE("a rename without a pid field says who made it, and both names", "[formats]") {
  const Trace trace = {{5, 0, {7, "old"}, "task_rename", {"old", "new name", 0}}};
  for (const auto& [format, bytes] : all_files(trace)) {
    INFO(format);
    const auto reading = read_trace(bytes);
    CHECK((reading.facts + reading.events).find("7 renames 'old' to 'new name'\n") != std::string::npos);
  }
}

TEST_CASE("each kernel's task states are read by its own rules", "[formats]") {
  CHECK(states_read({}, 0, {0, 256, 1, 2, 4, 8, 16, 32, 64, 128}) == "R R+ S D T t X Z P I R ");
  CHECK(states_read({.kernel = "3.10.0", .preempt_bit = 1024}, 0, {1024, 1, 130, 16, 64, 512}) ==
        "R+ S D Z X P R ");
  CHECK(states_read({.kernel = "4.9.0", .preempt_bit = 4096}, 0, {4096, 130, 1026, 132, 64}) ==
        "R+ D I T X R ");
  CHECK(states_read({.kernel = "4.14.18"}, 0, {4096, 1, 2, 3, 4, 5, 6, 7, 8}) == "R+ S D T t X Z P I R ");
  SECTION("one bit too high") {
    CHECK(states_read({.kernel = "4.19.8"}, 1, {1, 2, 4, 64, 128, 256}) == "R S D Z P R+ R ");
    CHECK(states_read({.kernel = "4.19.8"}, 1, {256}, {7, "kworker/0:1"}) == "I R ");
  }
  SECTION("the idle task outranks the release") {
    CHECK(states_read({.kernel = "4.18.0-553.el8"}, 0, {1, 2}) == "S D R ");
    CHECK(states_read({.kernel = "5.0.0-odd"}, 1, {2, 4}) == "S D R ");
  }
}

TEST_CASE("a file cut or damaged anywhere gives events or an error with a remedy", "[formats]") {
  std::uint64_t seed = 1;
  const auto random = [&](std::size_t limit) { return mix(++seed) % limit; };
  for (const auto& [format, bytes] : all_files(varied_trace())) {
    for (int round = 0; round < 40; ++round) {
      std::string damaged = round < 10 ? bytes.substr(0, random(bytes.size())) : bytes;
      for (int flip = 0; round >= 10 && flip < 3; ++flip)
        damaged[random(damaged.size())] = static_cast<char>(random(256));
      INFO(format << ", round " << round);
      CHECK(refusal(damaged) != "an error without a remedy");
    }
  }
}

TEST_CASE("a cut compressed file gives what came before, with a warning", "[formats]") {
  Trace trace;
  for (int i = 1; i <= 2000; ++i) trace.push_back(woke(i, 0, {8, "b"}, {i, "a"}));
  const std::string packed = gzipped(text_of(trace));
  const Reading reading = read_trace(packed.substr(0, packed.size() / 2));
  CHECK(reading.events.find("500 cpu0 8 wakes 500 'a' for cpu0\n") != std::string::npos);
  CHECK(
      reading.messages.ends_with(fmt::format("the compressed file is cut short at byte {}; the report covers "
                                             "what came before; copy it again, or record again\n",
                                             packed.size() / 2)));
}

TEST_CASE("what is no trace is named", "[formats]") {
  CHECK(refusal("") == "the file is empty");
  CHECK(refusal("Dear all,\nthe server is slow.\n") == "the file is not a trace");
  CHECK(refusal("\177ELF\2\1\1") == "the file is a program, not a trace");
  CHECK(refusal("\3757zXZ") == "the file is compressed with xz");
  CHECK(refusal(gzipped(gzipped(gzipped(gzipped("x"))))) == "the file is compressed more than 3 times over");
  CHECK_THROWS_AS(read_trace_file("/dev/zero"), Error);
  CHECK_THROWS_AS(read_trace_file(TempDir().path()), Error);
}

TEST_CASE("a decompression bomb is refused", "[formats]") {
  std::string bomb = zstd_compressed(text_of(varied_trace()));
  const std::string megabyte = zstd_compressed(std::string((1 << 20) - 1, 'x') + "\n");
  for (int i = 0; i < 10'000; ++i) bomb += megabyte;
  CHECK(refusal(bomb) == "the compressed data grows more than 1000 times, which no trace does");
}

}  // namespace
}  // namespace tsuite::test
