// The recording format: what goes in comes out, and what is damaged, hostile or too new says so.
#include <fmt/core.h>

#include "common/base/file.hpp"
#include "common/base/hash_map.hpp"
#include "common/recording/bytes.hpp"
#include "common/recording/chunk.hpp"
#include "common/recording/writer.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/recordings.hpp"

namespace tsuite::test {
namespace {

using namespace recording;
using Texts = std::vector<std::string>;

/// One event of each kind, with a different value in each field. tests/data/version-1.data was made from it.
void tell_everything(Story& story) {
  Catalog& catalog = story.catalog;
  const auto name = [&](std::string_view text) { return catalog.intern(text); };
  story.info = {"story",
                "host",
                "6.1.0",
                "x86_64",
                "Some CPU",
                "tsuite record -p 7",
                1'700'000'000,
                2,
                {Feature::switches, Feature::wakeups, Feature::switch_stacks, Feature::calls,
                 Feature::kernel_locks, Feature::block_io, Feature::cpu_samples},
                {{LocalTid{7}, LocalTid{8}}, {LocalTid{9}}, {"web*"}, {"/web"}},
                true,
                false,
                true};
  const std::vector<FrameId> frames{
      catalog.intern(
          Frame{0x1234, name("main"), 0x34, name("/usr/bin/app"), name("abcdef"), Frame::Space::user}),
      catalog.intern(
          Frame{0x7f0000001000, name("Jitted.run"), 0, NameId::none, NameId::none, Frame::Space::jit}),
      catalog.intern(
          Frame{0xffffffff81000010, name("schedule"), 16, name("[kernel]"), {}, Frame::Space::kernel})};
  const Call futex{name("futex"), name("cache+0x40"), name("[heap]"), 128, 2, 0x5000, 1ULL << 63U, 0x40};

  story.thread(7, "server").thread(8, "", 7, "/web").thread(9, "a b");
  story.add(0, no_cpu, Snapshot{TaskState::sleeping, 1, 110}).last().tid = Tid{8};
  story.add(0, no_cpu, SleeperStack{0_us}).with_stack("main;read;ksys_read_[k]").last().tid = Tid{8};
  story.add(0, no_cpu, DeviceName{8U << 20U, name("sda")});
  story.begin(1000).wake(1005, 0, 7).in_interrupt().run(1008, 0, 7).wake(1010, 0, 9);
  story.add(1011, 0, LockBegin{0xffff888100000040, 32, name("big_lock")});
  story.add(1015, 0, LockEnd{0xffff888100000040, -4}).add(1016, 0, LockRelease{0xffff888100000080});
  story.add(1017, 0, BlockIo{UINT64_MAX, 8U << 20U, 16, name("WS"), -5, BlockIo::Phase::front_merge});
  story.add(1018, 0, CpuSample{250'000, 100_us, name("cycles")}).with_stack("main;work");
  story.add(1019, 0, Other{name("sched:sched_stat_runtime"), name("runtime=5")});
  story.run(1030, 0, 9).with_call(futex).last().stack =
      catalog.intern(Stack{frames, Stack::Quality::inferred});
  story.last().rationed = true;
  story.add(1031, 0, Fork{Tid{10}, name("child"), Fork::Kind::process});
  story.add(1032, 0, Migrate{Tid{10}, name("child"), -1, 0, 1});
  story.add(1033, 0, Exec{Tid{9}, name("/bin/true")}).add(1034, 0, Exit{name("true"), 100});
  story.run(1040, 0, 0, TaskState::zombie);
  story.add(1041, no_cpu, HalfSwitch{true, TaskState::idle}).last().tid = Tid{11};
  story
      .add(1042, no_cpu,
           ThreadInfo{Tid{12}, LocalTid{2}, LocalTid{3}, LocalTid{4}, Tid{5}, name("inner"), name("/box"),
                      ThreadInfo::Role::tracer})
      .last()
      .tid = Tid{13};
  story.add(1043, no_cpu, CgroupStat{name("/web"), 50'000, 100'000, 9, 70_ms, 3});
  story.add(1044, 1, Lost{{1044_us, 1046_us}, 6});
  story.add(1045, no_cpu, Doubt{name("odd_lines"), name("lines were odd"), 2});
  story.add(1046, no_cpu, Mark{Mark::Kind::tick}).end(1050);
}

/// The kinds that came after that file was made.
void tell_later_kinds(Story& story) {
  const auto name = [&](std::string_view text) { return story.catalog.intern(text); };
  const auto tell = [&](const Payload& payload) { story.add(1051, no_cpu, payload).last().tid = Tid{8}; };
  tell(LockOwner{1049_us, Tid{7}});
  tell(LockOwner{1050_us, Tid::none});
  tell(SocketInfo{name("tcp 127.0.0.1:1->127.0.0.1:2"), Tid{9}, 30, 4, 500, 600, SocketInfo::Role::connected,
                  true});
  tell(LimitStat{1ULL << 40U, 7, name("/web"), 8U << 20U, LimitStat::Kind::write_requests});
  tell(CommandLine{name("cc -c big.c")});
  tell(Rename{name("app"), name("worker")});
  tell(RuntimeName{name("http-nio-8080-exec-12")});
  tell(RuntimePause{{1000_us, 1030_us}, 20_us, 2, name("G1 Evacuation Pause")});
  tell(TaskSample{0xc000012340, 30_ms, 3, 2, name("mutex"), name("main.ledger")});
  tell(CpuSample{0, 0_ns, name("probe:libc:malloc"), 1});
  tell(SyscallEnter{3, UINT64_MAX, 4096, name("pread64"), name("fd,*buf,count,pos")});
  tell(SyscallArguments{1ULL << 40U, 5, 6});
  tell(SyscallExit{-11, name("pread64"), true});
  tell(Interrupt{3, name("NET_RX"), name("irq:softirq_raise"), Interrupt::Phase::raise,
                 Interrupt::Kind::soft});
  tell(DescriptorName{1050_us, 3, name("/etc/hosts")});
  tell(SavedStall{{1010_us, 1040_us}});
  story.add(1052, 1, CpuTimes{1_ms, 2_ms, 3_ms});
}

/// Threads take turns on the CPUs, each woken by the one before, with nanosecond jitter.
void tell_storm(Story& story, std::size_t switches, int threads, int cpus) {
  Nanos time = 1000_s;
  for (std::size_t turn = 0; turn < switches; ++turn) {
    const auto cpu = static_cast<Cpu>(hash_of(turn, 1) % static_cast<std::size_t>(cpus));
    const int next =
        1000 + static_cast<int>((threads == 2 ? turn : hash_of(turn, 2)) % static_cast<std::size_t>(threads));
    story.wake(0, cpu, next).last().time = time += Nanos(1500 + static_cast<int>(hash_of(turn, 3) % 1000));
    story.run(0, cpu, next).last().time = time += Nanos(1500 + static_cast<int>(hash_of(turn, 4) % 1000));
  }
}

/// A file of whatever chunks a test likes, with right checksums.
class Forged {
 public:
  Forged() { chunk(ChunkType::info, encode_info({})); }
  Forged& chunk(ChunkType type, const ByteWriter& body) { return chunk(compressor_.compress(type, body)); }
  Forged& chunk(const Chunk& ready) {
    bytes_ += framed(ready, checksum_);
    return *this;
  }
  using Columns = std::vector<std::pair<std::uint64_t, std::vector<std::int64_t>>>;
  /// An events chunk with one table.
  Forged& events(std::uint64_t code, const Columns& columns, const std::vector<std::int64_t>& references,
                 const std::vector<std::int64_t>& steps, std::uint64_t start = 100) {
    ByteWriter body;
    for (const std::uint64_t number :
         {references.size(), 1UL, code, columns[0].second.size(), columns.size()}) {
      body.number(number);
    }
    for (const auto& [number, values] : columns) {
      body.number(number);
      write_column(values, body);
    }
    write_column(references, body);
    body.number(start);
    write_column(steps, body);
    return chunk(ChunkType::events, body);
  }
  std::string finish() { return chunk(ChunkType::end, {}).bytes_; }

 private:
  ChunkCompressor compressor_;
  std::string bytes_ = file_header();
  Checksum checksum_{bytes_};
};

std::string refusal(std::string_view bytes) {
  try {
    const ReadBack back(bytes);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

constexpr std::uint64_t switch_code = 1;
constexpr std::uint64_t cpu_column = 0;
constexpr std::uint64_t tid_column = 3;
const std::string one_unknown_event =
    "1 event has a kind or value that this tsuite does not know, and was skipped; read it with a newer "
    "tsuite";

TEST_CASE("Every kind of event comes back as it went in, however it is cut into chunks", "[recording]") {
  Story story;
  tell_everything(story);
  tell_later_kinds(story);
  std::vector<bool> told(std::variant_size_v<Payload>);
  for (const Event& event : story.events) told[event.payload.index()] = true;
  REQUIRE(std::count(told.begin(), told.end(), false) == 0);

  const ReadBack back(recording_of(story, GENERATE(1U, 5U, 1000U)));
  CHECK(spelled_out(back.events, back.catalog) == spelled_out(story.events, story.catalog));
  CHECK(spelled_out(back.info) == spelled_out(story.info));
  CHECK(back.info.format == "tsuite 1");
}

TEST_CASE("A file of each version reads as it always has", "[recording]") {
  const std::string sample =
      source_file(fmt::format("tests/data/version-{}", GENERATE(range(1U, recording::version + 1))));
  CAPTURE(sample);
  const ReadBack back(read_file(sample + ".data").value());
  CHECK(spelled_out(back.info) + spelled_out(back.events, back.catalog) ==
        read_file(sample + ".txt").value());
}

TEST_CASE("Times and values at the ends of their ranges survive", "[recording]") {
  Story story;
  story.add(0, 0, LockEnd{0, INT32_MIN}).add(0, max_cpus - 1, LockEnd{UINT64_MAX, INT32_MAX});
  story.add(0, no_cpu, LockEnd{1ULL << 63U, 0}).add(0, 0, LockEnd{INT64_MAX, 0}).last().tid = Tid{INT32_MAX};
  story.add(0, 0, Lost{{0_ns, Nanos::max()}, UINT64_MAX}).last().time = Nanos::max();
  const ReadBack back(recording_of(story));
  CHECK(spelled_out(back.events, back.catalog) == spelled_out(story.events, story.catalog));
}

TEST_CASE("What a source learns as it goes is in the file, and unused names are not", "[recording]") {
  Story story;
  story.catalog.intern(std::string(100'000, 'x'));
  story.run(1, 0, 7).run(2, 0, 0);
  std::string bytes;
  Writer writer([&](std::string_view more) { bytes += more; }, story.info, story.catalog);
  writer.add(story.events);
  writer.flush();
  story.info.features.add(Feature::block_io);
  writer.finish();
  ReadBack back(bytes);
  CHECK(back.info.features.has(Feature::block_io));
  CHECK(back.catalog.intern("a new name") == NameId{3});
}

TEST_CASE("A storm takes under 4 bytes a switch, and 20,000 threads on 256 CPUs under 24", "[recording]") {
  const auto [threads, cpus, limit] = GENERATE(table<int, int, std::size_t>({{2, 1, 4}, {20'000, 256, 24}}));
  constexpr std::size_t switches = 40'000;
  Story story;
  tell_storm(story, switches, threads, cpus);
  const std::string bytes = recording_of(story);
  CHECK(bytes.size() < limit * switches);
  const ReadBack back(bytes);
  CHECK((spelled_out(back.events, back.catalog) == spelled_out(story.events, story.catalog)));
}

TEST_CASE("A file cut at any byte gives the chunks before the cut, and says so", "[recording]") {
  Story story;
  tell_storm(story, 15, 2, 1);
  const std::string bytes = recording_of(story, 10);
  std::vector<std::size_t> counts;
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    const std::string_view cut(bytes.data(), size);
    if (counts.empty() && refusal(cut) != "accepted") {
      REQUIRE(refusal(cut) ==
              fmt::format("test.data is cut short at offset {}, before its first events", size));
      continue;
    }
    const ReadBack back(cut);
    const std::size_t count = back.events.size() - 1;
    REQUIRE(back.doubts().at(0).starts_with("the recording is cut short at offset "));
    REQUIRE(spelled_out(std::span(back.events).first(count), back.catalog) ==
            spelled_out(std::span(story.events).first(count), story.catalog));
    if (counts.empty() || counts.back() != count) counts.push_back(count);
  }
  CHECK(counts == std::vector<std::size_t>{10, 20, 30});
}

TEST_CASE("No changed bit goes unnoticed", "[recording]") {
  Story story;
  tell_storm(story, 15, 2, 1);
  const std::string bytes = recording_of(story, 10);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] = static_cast<char>(changed[at] ^ (1 << at % 8));
    if (refusal(changed) != "accepted") continue;
    const ReadBack back(changed);
    REQUIRE(back.doubts().size() == 1);
    const std::size_t count = back.events.size() - 1;
    REQUIRE(spelled_out(std::span(back.events).first(count), back.catalog) ==
            spelled_out(std::span(story.events).first(count), story.catalog));
  }
  CHECK(ReadBack(bytes + "x").doubts() == Texts{"bytes follow the recording, and were ignored"});
}

TEST_CASE("A newer version of the format is refused", "[recording]") {
  CHECK(refusal(file_header(2)) ==
        "test.data is a recording of format version 2, and this tsuite reads up to version 1");
}

TEST_CASE("A later release's kinds, fields, entries and chunks are skipped and counted", "[recording]") {
  ByteWriter unknown_entry;
  unknown_entry.number(99);
  unknown_entry.text("later");
  const ReadBack back(Forged()
                          .chunk(ChunkType{77}, unknown_entry)
                          .chunk(ChunkType::catalog, unknown_entry)
                          .chunk(ChunkType::info, unknown_entry)
                          .events(99, {{16, {1}}}, {0}, {0})
                          .events(switch_code, {{tid_column, {7, 8}}, {60, {1, 2}}}, {0, 0, 1}, {0, 5, 5})
                          .finish());
  CHECK(spelled_out(std::span(back.events).first(3), back.catalog) ==
        "100 65535 0 0 7 switch 0 - - -32768 -32768 0 - -\n"
        "105 65535 0 0 8 switch 0 - - -32768 -32768 0 - -\n"
        "110 65535 0 0 7 switch 0 - - -32768 -32768 0 - -\n");
  CHECK(back.doubts() ==
        Texts{one_unknown_event,
              "4 parts of the recording are from a newer tsuite, and were skipped; read it with that one"});
}

TEST_CASE("An event with an id, CPU or state out of range never reaches a report", "[recording]") {
  const auto [column, value] = GENERATE(table<std::uint64_t, std::int64_t>({{cpu_column, max_cpus},
                                                                            {cpu_column, -1},
                                                                            {1, 4},
                                                                            {2, 2},
                                                                            {tid_column, -2},
                                                                            {4, 1},
                                                                            {5, 1},
                                                                            {17, 1},
                                                                            {17, -1},
                                                                            {19, 40'000},
                                                                            {21, 11}}));
  const ReadBack among_others(Forged().events(switch_code, {{column, {0, value}}}, {0, 0}, {0, 1}).finish());
  CHECK(among_others.events.size() == 2);
  CHECK(among_others.doubts() == Texts{one_unknown_event});
  const ReadBack alone(Forged().events(switch_code, {{column, {value}}}, {0}, {0}).finish());
  CHECK(alone.events.size() == 1);
  CHECK(alone.doubts() == Texts{one_unknown_event});
}

TEST_CASE("Forged structure is an error with its offset", "[recording]") {
  const std::size_t offset = Forged().finish().size() - chunk_header_size;
  const auto damage = [&](std::string_view what) {
    return fmt::format("test.data is damaged at offset {}: {}", offset, what);
  };
  const Forged::Columns one_row{{tid_column, {7}}};
  CHECK(refusal(Forged().events(switch_code, one_row, {0, 2}, {0, 0}).finish()) ==
        damage("an event refers to a row that its chunk lacks"));
  CHECK(refusal(Forged().events(switch_code, one_row, {0, 0}, {0, 0}).finish()) ==
        damage("an event refers to a row that its chunk lacks"));
  CHECK(refusal(Forged().events(switch_code, one_row, {0, 1}, {0, -1}).finish()) ==
        damage("a time is out of range"));
  CHECK(refusal(Forged().events(switch_code, one_row, {0}, {Nanos::max().count()}).finish()) ==
        damage("a time is out of range"));
  CHECK(refusal(Forged().chunk({ChunkType::events, UINT32_MAX, "x"}).finish()) ==
        damage("a chunk passes the limit of 32 MiB"));
  CHECK(refusal(Forged().chunk({ChunkType::events, 10, "not zstd"}).finish()) ==
        damage("a chunk does not decompress"));
  CHECK(refusal(Forged().chunk(ChunkType::info, encode_info({.cpus = max_cpus + 1})).finish()) ==
        damage("it claims more than 8192 CPUs"));
  ByteWriter stack_of_no_frame;
  stack_of_no_frame.number(raw(EntryType::stack));
  stack_of_no_frame.text(std::string_view("\0\1\5", 3));
  CHECK(refusal(Forged().chunk(ChunkType::catalog, stack_of_no_frame).finish()) ==
        damage("the number 5 is past its limit of 0"));

  const ReadBack backwards(Forged()
                               .events(switch_code, one_row, {0}, {0}, 100)
                               .events(switch_code, one_row, {0}, {0}, 99)
                               .finish());
  CHECK(contains(backwards.doubts().at(0), "(time runs backwards)"));
}

TEST_CASE("A size limit is filled but never passed, and the window ends where the events do", "[recording]") {
  Story story;
  story.begin(0);
  tell_storm(story, 20'000, 500, 4);
  story.add(2'000'000'000, no_cpu, Doubt{story.catalog.intern("late"), story.catalog.intern("came late")});
  const std::uint64_t limit = GENERATE(4096U, 50'000U, 150'000U);
  std::string bytes;
  Writer writer([&](std::string_view more) { bytes += more; }, story.info, story.catalog, limit);
  writer.add(story.events);
  writer.finish();
  REQUIRE(writer.full());
  CHECK(bytes.size() <= limit);
  CHECK(bytes.size() > limit - 1500);

  const ReadBack back(bytes);
  const std::size_t kept = back.events.size() - 2;
  CHECK((spelled_out(std::span(back.events).first(kept), back.catalog) ==
         spelled_out(std::span(story.events).first(kept), story.catalog)));
  CHECK(back.events[kept].as<Mark>()->kind == Mark::Kind::end);
  CHECK(back.events[kept].time == story.events[kept].time);
  CHECK(back.doubts() == Texts{"came late"});
  CHECK(writer.contents().events == kept - 1);
}

}  // namespace
}  // namespace tsuite::test
