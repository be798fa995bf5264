// write_seeds FOLDER: small valid files of each format, in a subfolder for each reader.
#include <linux/perf_event.h>
#include <sys/stat.h>

#include <fstream>

#include "common/base/file.hpp"
#include "tests/fuzz/harness.hpp"
#include "tests/support/fake_go.hpp"
#include "tests/support/traces/perf_writer.hpp"
#include "tests/support/traces/trace_dat_writer.hpp"

namespace tsuite::test {
namespace {

Trace trace_with_stack() {
  Trace trace = varied_trace();
  trace[5].kernel_stack = {0xffffffff81000010, 0xffffffff81000110};
  return trace;
}

std::vector<std::string> perf_seeds() {
  PerfWriter profile;
  profile.comm({0, 0, 7, 7}, "a").mapping({0, 0, 7, 7}, 0x1000, 0x1000, "/none").fork({1, 0, 7, 7}, 8, 8);
  profile.bare_sample({2, 0, 8, 8}, "cycles", 5, {PERF_CONTEXT_USER, 0x1100}).lost({3, 0}, 4).end_round();
  profile.switch_record({4, 0, 8, 8}, PerfWriter::out)
      .switch_record({5, 1, 7, 7}, PerfWriter::out, 0)
      .exit({6, 0, 8, 8});
  return {profile.bytes(), PerfWriter().add(trace_with_stack()).bytes(),
          PerfWriter({.recorder = {.big_endian = true, .long_size = 4}, .pipe_mode = true})
              .add(varied_trace())
              .bytes(),
          PerfWriter({.compression = 83}).add(varied_trace()).bytes()};
}

std::vector<std::string> trace_dat_seeds() {
  const std::string kallsyms = "ffffffff81000000 T schedule\nffffffff81000300 T _etext\n";
  return {TraceDatWriter({.kallsyms = kallsyms, .second_instance = true}).add(trace_with_stack()).bytes(),
          TraceDatWriter({.version = 7}).lose(1, 5).add(trace_with_stack()).bytes(),
          TraceDatWriter({.recorder = {.big_endian = true}, .version = 7, .compression = "zstd"})
              .add(varied_trace())
              .bytes()};
}

std::vector<std::string> text_seeds() {
  return {"# tracer: nop\n# entries-in-buffer/entries-written: 2/4 #P:2\n" + text_of(varied_trace()) +
              "a-7 (  7) [001] d.h2 3.1: <stack trace>\n => f+0x1/0x2 [m]\nCPU:0 [LOST 3 EVENTS]\n"
              "a-7 [001] 3.2: sched_switch: a:7 [120] W ==> b:8 [120]\n##### CPU 1 buffer started ####\n",
          text_of(varied_trace(), layout::perf) +
              "\tffffffff81000110 schedule+0x10 ([kernel.kallsyms])\n\t12 [unknown] (/bin/a)\n\n"
              "a 7/8 3.5: 25 cpu-clock: 1 f (m)\na 7 [000] 3.6: PERF_RECORD_SWITCH OUT preempt\n",
          "<!DOCTYPE html>\n<script class=\"trace-data\">\n" + text_of({varied_trace()[0]}) + "</script>\n",
          gzipped(text_of(varied_trace()))};
}

std::string goroutines_seed() {
  FakeGo go(12);
  for (std::size_t index = 0; index < 11; ++index)
    go.park(index, index == 0 ? FakeGo::work : FakeGo::check_out, index);
  return go.memory;
}

void write(const std::string& folder, const std::vector<std::string>& seeds) {
  mkdir(folder.c_str(), 0777);
  for (std::size_t i = 0; i < seeds.size(); ++i)
    std::ofstream(folder + "/seed-" + std::to_string(i)) << seeds[i];
}

}  // namespace
}  // namespace tsuite::test

int main(int count, char** words) {
  using namespace tsuite::test;
  const auto recording = tsuite::read_file(TSUITE_SOURCE_DIR "/tests/data/version-1.data");
  if (count != 2 || !recording) return 2;
  const std::string folder = words[1];
  write(folder + "/perf", perf_seeds());
  write(folder + "/tracedat", trace_dat_seeds());
  write(folder + "/text", text_seeds());
  write(folder + "/go_table", {FakeGo::table_bytes() + FakeGo::inline_trees()});
  write(folder + "/goroutines", {goroutines_seed()});
  write(folder + "/envelope", {*recording});
  write(folder + "/recording", {bare_chunks_of(*recording)});
  return 0;
}
