// `go tool pprof` on the profiles of every command that writes one.
#include <algorithm>

#include "common/base/strings.hpp"
#include "common/render/profile/profile.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/recordings.hpp"

namespace tsuite::test {
namespace {

/// What pprof prints, with one space after each word.
std::string pprof(std::string_view profile, std::vector<std::string> options) {
  const TempDir folder;
  options.insert(options.begin(), {"env", "TZ=UTC", "go", "tool", "pprof"});
  options.push_back(folder.write("profile.pb.gz", profile));
  const Outcome outcome = run(options);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  std::string words;
  for (const std::string_view line : split(outcome.out, '\n')) {
    for (const std::string_view word : split(line, ' ')) words.append(word).append(" ");
  }
  return words;
}

std::string profile_of(const Story& story, std::vector<std::string> command) {
  const TempDir folder;
  append(command, std::vector<std::string>{"--format", "pprof", "-i",
                                           folder.write("trace.data", recording_of(story))});
  const Outcome outcome = run_tsuite(command);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

void check_has(const std::string& text, std::initializer_list<std::string> parts) {
  for (const std::string& part : parts) {
    INFO(part << "\nin: " << text);
    CHECK(contains(text, part));
  }
}

/// Two threads of one name are each sampled on the CPU, and wait for a lock. Thread 8 waits twice.
struct Workers : Story {
  explicit Workers(const CpuSample& sample = {}) {
    info.features.add(Feature::cpu_samples);
    info.wall_time = 1'700'000'000;
    thread(7, "worker").thread(8, "worker", 7).run(0, 0, 7).run(0, 1, 8).begin(1000);
    for (const Cpu cpu : {Cpu{0}, Cpu{1}}) {
      CpuSample named = sample;
      named.counter = catalog.intern(sample.weight > 0_ns ? "cpu-clock" : "cache-misses");
      add(1500, cpu, named).with_stack("main;work");
    }
    wait(0, 7, 2000, 12'000);
    wait(1, 8, 2000, 22'000);
    wait(1, 8, 30'000, 40'000);
    end(51'000);
    std::ranges::stable_sort(events, {}, &Event::time);
  }

  void wait(Cpu cpu, int tid, std::int64_t from, std::int64_t to) {
    run(from, cpu, 0).with_stack("main;post;pthread_mutex_lock;futex_wait_[k];schedule_[k]");
    with_call({.syscall = catalog.intern("futex"),
               .object = catalog.intern("ledger"),
               .operation = 128,
               .expected = 2,
               .address = 0x1000,
               .key_space = 7,
               .key_offset = 0x1000});
    wake(to, cpu, tid).run(to, cpu, tid);
  }
};

TEST_CASE("each command's profile has its own sample types, the threads, and the trace's time", "[pprof]") {
  if (!have_program("go")) return;
  CpuSample timed;
  timed.weight = 1_ms;
  timed.period = 1'000'000;
  const Workers story(timed);
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"offcpu"}, "Samples: off_cpu/nanoseconds "},
      {{"why"}, "Samples: wall/nanoseconds "},
      {{"cpu", "report"}, "Samples: samples/count cpu/nanoseconds 1 1000000: "},
      {{"lock", "report"}, "Samples: contentions/count delay/nanoseconds "}};
  for (const auto& [command, types] : cases) {
    const std::string raw = pprof(profile_of(story, command), {"-raw"});
    check_has(raw, {types, "Time: 2023-11-14 22:13:20 +0000 UTC Duration: 50ms ", "comm:[worker] ",
                    "pid:[7] tid:[7] ", "pid:[7] tid:[8] "});
    CHECK_FALSE(contains(raw, "host_ids"));
  }
  check_has(pprof(profile_of(story, {"offcpu"}), {"-top", "-tagfocus=tid=8"}),
            {"accounting for 30ms, 75.00% of 40ms total"});
  check_has(pprof(profile_of(story, {"lock", "report"}), {"-top", "-sample_index=contentions"}),
            {" 3 100% 100% 3 100% [ledger] "});
}

TEST_CASE("a profile of another counter has its name and its events", "[pprof]") {
  if (!have_program("go")) return;
  CpuSample counted;
  counted.period = 500;
  check_has(pprof(profile_of(Workers(counted), {"cpu", "report"}), {"-raw"}),
            {"Samples: samples/count cache-misses/count 1 500: "});
}

TEST_CASE("a profile labels the ids that are the host's", "[pprof]") {
  if (!have_program("go")) return;
  Workers story;
  story.info.pid_namespace = true;
  check_has(pprof(profile_of(story, {"offcpu"}), {"-raw"}),
            {"comm:[worker] host_ids:[true] pid:[7] tid:[8] "});
}

TEST_CASE("inlined functions share their caller's address, and the program is the first mapping", "[pprof]") {
  if (!have_program("go")) return;
  Catalog catalog;
  const auto frame = [&](std::uint64_t address, const char* name, const char* file, const char* build_id,
                         Frame::Space space) {
    return catalog.intern(
        Frame{address, catalog.intern(name), 0, catalog.intern(file), catalog.intern(build_id), space});
  };
  const std::vector<FrameId> frames = {
      frame(0x500, "start", "/lib/libc.so.6", "c0de", Frame::Space::user),
      frame(0x120, "main", "/bin/app", "abcd", Frame::Space::user),
      frame(0xffffffff81000010, "schedule", "[kernel]", "feed", Frame::Space::kernel)};
  const std::vector<SourceLine> lines = {{"main", "app.c", 12}, {"nap", "nap.h", 3}};
  const LineFinder find_lines = [&](FrameId id, bool leaf) {
    CHECK(leaf == (id == frames[1]));
    return std::span(lines).first(id == frames[1] ? 2 : 0);
  };
  Profile profile("", Profile::Unit::samples, {.format = Format::pprof, .find_lines = find_lines}, &catalog);
  profile.add(profile_frames(catalog, catalog.intern(Stack{frames})), 1);
  const std::string bytes = profile.render({});
  check_has(pprof(bytes, {"-raw"}),
            {"0x2000000120 M=1 nap nap.h:3 s=0", " main app.c:12 s=0", "0xffffffff81000010 M=",
             "Mappings 1: 0x2000000000/0x2000000121/0x0 /bin/app abcd [FN][FL][LN][IN] ",
             " /lib/libc.so.6 c0de [FN] ", " [kernel] feed [FN] "});
  check_has(pprof(bytes, {"-traces"}), {"File: app Build ID: abcd ", " 1 schedule nap (inline) main start "});
}

TEST_CASE("each command's profile takes its lines from the binary", "[pprof]") {
  if (!have_program("go") || !have_program("objdump") || !have_program("readelf")) return;
  const std::string program = workload("stack_shapes_debug_frame");
  const auto word_after = [](const std::string& text, std::string_view mark) {
    const std::string rest = text.substr(text.find(mark) + mark.size());
    return rest.substr(0, rest.find_first_of(")\n"));
  };
  const std::string code =
      run({"env", "LC_ALL=C", "objdump", "--file-offsets", "--disassemble=main", program}).out;
  const std::uint64_t address = std::stoull(word_after(code, "<main> (File Offset: "), nullptr, 16);
  const std::string build_id =
      word_after(run({"env", "LC_ALL=C", "readelf", "-n", program}).out, "Build ID: ");

  Workers story;
  const FrameId frame =
      story.catalog.intern(Frame{address + 1, story.catalog.intern("main"), 0, story.catalog.intern(program),
                                 story.catalog.intern(build_id)});
  for (Event& event : story.events) {
    if (event.stack == StackId::none) continue;
    const std::span<const FrameId> old = story.catalog.stack(event.stack).frames;
    std::vector<FrameId> frames(old.begin(), old.end());
    frames.front() = frame;
    event.stack = story.catalog.intern(Stack{frames});
  }
  for (const std::vector<std::string>& command :
       std::vector<std::vector<std::string>>{{"offcpu"}, {"why"}, {"cpu", "report"}, {"lock", "report"}}) {
    check_has(pprof(profile_of(story, command), {"-top", "-lines"}),
              {"Build ID: " + build_id, "/stack_shapes.cpp:"});
  }
}

}  // namespace
}  // namespace tsuite::test
