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

/// Each begins with the fuzzer's choice of a sample's parts.
std::vector<std::string> live_record_seeds() {
  const auto record = [](char choices, std::uint32_t type, std::vector<std::uint64_t> words) {
    words.insert(words.begin(), type | (8 * words.size() + 8) << 48U);
    return choices + std::string(reinterpret_cast<const char*>(words.data()), 8 * words.size());
  };
  constexpr std::uint64_t ids = 7ULL << 32U | 7;
  constexpr std::uint64_t name = 0x612f;  // "/a"
  return {record(15, PERF_RECORD_SAMPLE,
                 {1, ids, 5, 2, PERF_CONTEXT_USER, 0x1100, 12, 7, 2, 1, 2, 3, 16, 0, 0, 16}),
          record(48, PERF_RECORD_SAMPLE, {1, 0x1100, ids, 5, 1000}),
          record(0, PERF_RECORD_MMAP2, {ids, 0x1000, 0x1000, 0, 8, 12, 0, 5, name, ids, 5, 1}),
          record(0, PERF_RECORD_COMM, {ids, name, ids, 5, 1}),
          record(0, PERF_RECORD_FORK, {ids, ids, 5, ids, 5, 1}),
          record(0, PERF_RECORD_SWITCH_CPU_WIDE, {ids, ids, 5, 1}),
          record(0, PERF_RECORD_LOST, {1, 9, ids, 5, 1})};
}

std::vector<std::string> proc_seeds() {
  std::string stat = "7 (a) b) S 1 7 7 0 -1 4194304 0 0 0 0 0 0 0 0 20";
  for (int field = 19; field <= 52; ++field) stat += " 1";
  return {"/proc/7/task/7/stat\n" + stat +
              "\n\f/proc/7/status\nTgid:\t7\nRssAnon:\t 12 kB\n"
              "\f/proc/stat\ncpu0 1 2 3 4 5 6 7 8 9\n\f/sys/devices/system/cpu/online\n0-3,8\n"
              "\f/proc/locks\n1: FLOCK  ADVISORY  WRITE 3 00:13:1 0 EOF\n1: -> FLOCK  ADVISORY  WRITE 7 "
              "00:13:1 0 EOF\n"
              "\f/sys/class/block/vda/dev\n254:0\n\f/proc/diskstats\n 8 16 sdb 1 2 3\n",
          "/proc/self/cgroup\n0::/\n\f/proc/7/task/7/cgroup\n0::/web\n"
          "\f/proc/self/mountinfo\n37 36 0:33 /.. /cg rw - cgroup2 cgroup rw\n37 36 0:33 / /cg rw - cgroup2 "
          "cgroup rw\n"
          "\f/cg/web/cgroup.procs\n7\n\f/cg/web/cpu.max\n5000 100000\n"
          "\f/cg/web/cpu.stat\nnr_periods 4\nnr_throttled 2\nthrottled_usec 90\n\f/cg/web/memory.max\n4096\n"
          "\f/cg/web/memory.events\nmax 3\n\f/cg/web/memory.stat\nworkingset_refault_file 5\n"
          "\f/cg/web/io.max\n8:16 rbps=2048 wbps=max\n\f/cg/web/io.stat\n8:16 rbytes=9000\n",
          "/proc/self/cgroup\n2:cpu,blkio,memory:/\n\f/proc/7/task/7/cgroup\n2:cpu,blkio,memory:/web\n"
          "\f/proc/self/mountinfo\n37 36 0:33 / /cg rw - cgroup cgroup rw,cpu,blkio,memory\n"
          "\f/cg/web/cgroup.procs\n7\n\f/cg/web/cpu.cfs_quota_us\n5000\n\f/cg/web/cpu.cfs_period_us\n100000\n"
          "\f/cg/web/cpu.stat\nthrottled_time 90\n\f/cg/web/memory.limit_in_bytes\n4096\n"
          "\f/cg/web/blkio.throttle.write_bps_device\n8:16 2048\n"
          "\f/cg/web/blkio.throttle.io_service_bytes\n8:16 Write 9000\n"};
}

std::vector<std::string> symbol_text_seeds() {
  return {"ffffffff81000000 T _text\nffffffff81000008 t schedule\t[m]\nffffffff81000300 T _etext\n",
          "1000 400 LazyCompile:~f a.js:1\n0x1200 0x10 Lapp/Shop;::buy\n",
          "1000-2000 r-xp 00000000 fe:00 12 /bin/a (deleted)\n",
          "202 0x10 0x80 0x0 0x0 0x0 0x0 0x7ffc 0x1234\n",
          "  sl  local_address\n   0: 0100007F:1538 0100007F:9C40 01 0:0 0:0 0 0 0 4711 1\n",
          "_ZN3app4Shop3buyIiEEvRKT_.cold",
          "_RNvCs1234_3app4main"};
}

/// A header, and the load of one function.
std::string jit_dump_seed() {
  const std::uint64_t words[] = {0x14a695444, 40, 0, 0, 0, 64ULL << 32U, 0, 0, 0x1000, 0x1000, 16, 1, 'f'};
  return {reinterpret_cast<const char*>(words), sizeof words};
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
  write(folder + "/live_records", live_record_seeds());
  write(folder + "/proc", proc_seeds());
  write(folder + "/objdump", {"0000000000001000 <f(long)>:\n    1000:\tjne    1010 <f(long)+0x10>\n"
                              "    1004:      \tb.ne\t0x3000 <g>\n"});
  write(folder + "/symbol_text", symbol_text_seeds());
  write(folder + "/node", {jit_dump_seed()});
  write(folder + "/folded", {std::string(1, '\0') + "main;read 3\nmain;vfs_read_[k] 4\n", "\1a;b 1 2\n"});
  write(folder + "/envelope", {*recording});
  write(folder + "/recording", {bare_chunks_of(*recording)});
  return 0;
}
