// Files past each limit of common/base/limits.hpp, read with 2 GB of address space.
#include "common/base/limits.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "common/base/strings.hpp"
#include "common/event/ids.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/traces/perf_writer.hpp"

namespace tsuite::test {
namespace {

constexpr std::uint64_t past_the_cap = 3ULL << 30U;

/// `tsuite info` on a file of these bytes, which a hole extends to `size` if that is given.
Outcome capped_info(std::string_view bytes, std::uint64_t size = 0) {
  const TempDir folder;
  const std::string path = folder.write("file", bytes);
  if (size != 0) REQUIRE(truncate(path.c_str(), static_cast<off_t>(size)) == 0);
  return Process({"sh", "-c", R"(ulimit -v 2000000 && exec "$0" info file --format json)", tsuite_program()},
                 {}, folder.path())
      .wait(30_s);
}

Outcome capped(std::string_view words, int kib, const TempDir& folder) {
  const std::string script = fmt::format(R"(ulimit -v {} && exec "$0" {})", kib, words);
  return Process({"sh", "-c", script, tsuite_program()}, {}, folder.path()).wait(60_s);
}

/// The cause of a refusal, which must come with a remedy and without a report.
std::string capped_refusal(std::string_view bytes, std::uint64_t size = 0) {
  constexpr std::string_view label = "tsuite: error: ";
  const Outcome outcome = capped_info(bytes, size);
  INFO(outcome.err);
  REQUIRE(outcome.status == 1);
  REQUIRE(outcome.err.starts_with(label));
  CHECK(outcome.out.empty());
  CHECK(contains(outcome.err, "\ntsuite: hint: "));
  return outcome.err.substr(label.size(), outcome.err.find('\n') - label.size());
}

/// For a file that is read: how many events it gave, and its doubts.
std::string capped_reading(std::string_view bytes) {
  const Json trace = capped_info(bytes).json()["trace"];
  return fmt::format("{} {}", trace["events"].integer(), trace["doubts"].dump());
}

std::string damaged_at(std::size_t offset, std::string_view what) {
  return fmt::format("file is damaged at byte {}: {}", offset, what);
}

Traced wakeup_of(int tid, int cpu = 0) { return woke(10, cpu, {7, "a"}, {tid, "b"}); }

/// A trace.dat of version 6, as far as its formats.
std::string trace_dat_start(std::size_t page_size = 4096) {
  const TracingParts parts = tracing_parts({}, "6");
  return Packer().raw(parts.preamble.substr(0, parts.preamble.size() - 4)).u32(page_size).bytes +
         parts.ring_layout;
}

/// What follows the formats of ftrace's own events. Each CPU's pages lie past the end of the file.
std::string trace_dat_end(std::size_t cpus, std::size_t bytes_each = 0) {
  Packer rest;
  rest.u32(0).u32(0).u32(0).u64(0).u32(cpus).string("flyrecord");
  for (std::size_t cpu = 0; cpu < cpus; ++cpu) rest.u64(limits::mib).u64(bytes_each);
  return rest.bytes;
}

const std::string no_formats = Packer().u32(0).bytes;

TEST_CASE("a file may have 8,192 CPUs and no more", "[limits]") {
  const std::string refused = "file claims 8193 CPUs, and the limit is 8192";
  CHECK(capped_reading(PerfWriter({.cpus = max_cpus}).add({wakeup_of(8)}).bytes()) == "1 {}");
  CHECK(capped_refusal(PerfWriter({.cpus = max_cpus + 1}).add({wakeup_of(8)}).bytes()) == refused);
  CHECK(capped_reading(trace_dat_start() + no_formats + trace_dat_end(max_cpus)) == "0 {}");
  CHECK(capped_refusal(trace_dat_start() + no_formats + trace_dat_end(max_cpus + 1)) == refused);
  const Trace past = {wakeup_of(8, max_cpus - 1), wakeup_of(8, max_cpus)};
  CHECK(capped_reading(text_of({past.front()})) == "1 {}");
  CHECK(capped_refusal(text_of(past)) == "line 2 of file names a CPU past the limit of 8192");
  CHECK(capped_refusal("app 7 [70000] cycles:\n\t1234 main (/bin/app)\n") ==
        "line 1 of file names a CPU past the limit of 8192");
  CHECK(capped_refusal("cpus=8193\n" + text_of({past.front()})) ==
        "the trace claims 8193 CPUs, and the limit is 8192");
}

TEST_CASE("an id that no kernel gives is not taken for a thread's", "[limits]") {
  constexpr int largest = limits::tid;
  const Trace trace = {wakeup_of(largest), wakeup_of(largest + 1)};
  CHECK(capped_reading(text_of(trace)) == R"(1 {"unparsed_lines":1})");
  CHECK(capped_reading(PerfWriter().add(trace).bytes()) == R"(1 {"damaged_records":1})");
}

TEST_CASE("a stack is cut at 4,096 frames, with a warning", "[limits]") {
  const auto cut_stacks = [](std::size_t depth) {
    std::string text = text_of({wakeup_of(8)}, layout::perf);
    for (std::size_t i = 0; i < depth; ++i) text += "\t1234 recurse+0x4 (/bin/app)\n";
    const Json doubts = capped_info(text).json()["trace"]["doubts"];
    return doubts.has("deep_stacks") ? doubts["deep_stacks"].integer() : 0;
  };
  CHECK(cut_stacks(limits::stack_depth) == 0);
  CHECK(cut_stacks(limits::stack_depth + 1) == 1);
}

TEST_CASE("a line of text is refused past 1 MiB, and never held whole", "[limits]") {
  CHECK(capped_refusal("a title", past_the_cap) == "file is not a trace");
  const std::string event = text_of({wakeup_of(8)});
  const auto line_of = [](std::size_t size) { return std::string(size, 'x') + "\n"; };
  const Json trace = capped_info(event + line_of(limits::line_size) + event).json()["trace"];
  CHECK(trace["events"].integer() == 2);
  CHECK(trace["doubts"]["unparsed_lines"].integer() == 1);
  CHECK(trace["warnings"].items().at(0).text().ends_with("not understood; the first is line 2"));

  const std::string refused = "line 2 of file is longer than the limit of 1 MiB";
  CHECK(capped_refusal(event + line_of(limits::line_size + 1) + event) == refused);
  CHECK(capped_refusal("a title\n" + line_of(3 * limits::line_size) + event) == refused);
  CHECK(capped_refusal(event, past_the_cap) == refused);
  CHECK(capped_reading("<html>\n" + line_of(3 * limits::line_size) + "# tracer: nop\n" + event) == "1 {}");
}

TEST_CASE("a ring page above 16 MiB is refused", "[limits]") {
  CHECK(capped_reading(trace_dat_start(limits::ring_page_size) + no_formats + trace_dat_end(1)) == "0 {}");
  CHECK(capped_refusal(trace_dat_start(limits::ring_page_size + 1) + no_formats + trace_dat_end(1))
            .ends_with("its pages have 16777217 bytes, and the limit is 16 MiB"));
}

TEST_CASE("CPUs whose pages together pass 768 MiB are refused", "[limits]") {
  constexpr std::size_t page = limits::ring_page_size;
  CHECK(capped_refusal(trace_dat_start(page) + no_formats + trace_dat_end(past_the_cap / page, page)) ==
        "reading the file's CPUs together takes more than 768 MiB");
}

TEST_CASE("an event's format above 256 KiB is skipped, and counted", "[limits]") {
  const auto with_format_of = [](std::size_t size) {
    constexpr std::size_t count_and_length = 4 + 8;
    std::string format = tracing_parts({}, "6").ftrace_formats.substr(count_and_length);
    format.resize(size, '\n');
    return trace_dat_start() + Packer().u32(1).counted(format, 8).bytes + trace_dat_end(1);
  };
  CHECK(capped_reading(with_format_of(limits::format_size)) == "0 {}");
  CHECK(capped_reading(with_format_of(limits::format_size + 1)) == R"(0 {"damaged_formats":1})");
}

TEST_CASE("more than 65,536 kinds of event are refused", "[limits]") {
  const std::string formats = trace_dat_start() + Packer().u32(limits::event_types + 1).bytes;
  CHECK(capped_refusal(formats, past_the_cap) ==
        damaged_at(formats.size(), "it describes more than 65536 kinds of event"));

  constexpr std::uint32_t attribute_record = 64;
  const std::string software_event = Packer().u32(1).u32(64).align(64).bytes;
  Packer pipe;
  pipe.raw("PERFILE2").u64(16);
  for (std::size_t i = 0; i <= limits::event_types; ++i)
    pipe.u32(attribute_record).u16(0).u16(8 + software_event.size()).raw(software_event);
  CHECK(capped_refusal(pipe.bytes) == "the file has more than 65536 events, or 4194304 ids for them");
}

TEST_CASE("a part of a header above 256 MiB is refused, though the file holds it", "[limits]") {
  const std::uint64_t size = GENERATE(as<std::uint64_t>(), limits::section_size + 1, past_the_cap);
  const std::uint64_t file_size = size + limits::mib;
  SECTION("the kernel's symbols in a trace.dat 6") {
    const std::string start = trace_dat_start() + no_formats + Packer().u32(0).u32(size).bytes;
    CHECK(capped_refusal(start, file_size) ==
          damaged_at(start.size(),
                     fmt::format("a part of its header has {} bytes, and the limit is 256 MiB", size)));
  }
  SECTION("a section of a trace.dat 7, plain or compressed") {
    Packer start;
    start.raw(tracing_parts({}, "7").preamble).string("zstd").string("1.0");
    const std::size_t section = start.bytes.size() + 8;
    start.u64(section).u16(0);
    CHECK(capped_refusal(start.bytes + Packer().u16(0).u32(0).u64(size).bytes, file_size) ==
          damaged_at(section + 16, "its header is above 256 MiB"));
    CHECK(capped_refusal(start.bytes + Packer().u16(1).u32(0).u64(8).u32(0).u32(size).bytes) ==
          damaged_at(section, "its header grows to more than 256 MiB"));
  }
  SECTION("the list of events in a perf.data") {
    constexpr std::size_t header_size = 104;
    Packer header;
    header.raw("PERFILE2").u64(header_size).u64(144).u64(header_size).u64(size).align(header_size);
    CHECK(capped_refusal(header.bytes, file_size) ==
          damaged_at(header_size, "a part of its header is above 256 MiB"));
  }
}

TEST_CASE("a chunk of a recording above 32 MiB is refused", "[limits]") {
  constexpr std::size_t file_header_size = 12;
  Packer file;
  file.raw("TSUITE\r\n").u32(1).u32(1).u32(past_the_cap - limits::mib).u32(1).u32(0);
  CHECK(capped_refusal(file.bytes, past_the_cap) ==
        fmt::format("file is damaged at offset {}: a chunk passes the limit of 32 MiB", file_header_size));
}

TEST_CASE("a zstd window above 128 MiB is refused", "[limits]") {
  const auto with_window = [](unsigned log) {
    const std::string text = text_of({wakeup_of(8)});
    // A frame of unknown length, with one block that is stored as it is.
    Packer frame;
    frame.u32(0xfd2fb528).number(0, 1).number((log - 10) << 3U, 1);
    return frame.number(text.size() << 3U | 1U, 3).raw(text).bytes;
  };
  CHECK(capped_reading(with_window(limits::zstd_window_log)) == "1 {}");
  CHECK(capped_refusal(with_window(limits::zstd_window_log + 1)) ==
        "the compressed data needs a window above the limit of 128 MiB");
}

TEST_CASE("data may grow to 64 MiB at any ratio, and past that by no more than 1,000", "[limits]") {
  const std::string mebibyte = zstd_compressed(std::string(limits::mib - 1, ' ') + "\n");
  const auto growing_to = [&](std::uint64_t size) {
    std::string file = zstd_compressed(text_of({wakeup_of(8)}));
    for (std::uint64_t i = 0; i < size / limits::mib; ++i) file += mebibyte;
    return file;
  };
  CHECK(capped_reading(growing_to(limits::free_expansion - limits::mib)) == "1 {}");
  for (const std::uint64_t size : {limits::free_expansion + limits::mib, past_the_cap}) {
    CHECK(capped_refusal(growing_to(size)) ==
          "the compressed data grows more than 1000 times, which no trace does");
  }
}

TEST_CASE("layers of compression share one limit on growth", "[limits]") {
  std::string inner = gzipped(text_of({wakeup_of(8)}));
  const std::string piece = gzipped(std::string(16 * limits::kib - 1, ' ') + "\n");
  REQUIRE(piece.size() * limits::expansion_ratio > 32 * limits::kib);
  for (std::uint64_t size = 0; size < 2 * limits::free_expansion; size += 16 * limits::kib) inner += piece;
  CHECK(capped_reading(inner) == "1 {}");
  CHECK(capped_refusal(zstd_compressed(inner)) ==
        "the compressed data grows more than 1000 times, which no trace does");
}

TEST_CASE("kernel symbols are refused past 1 GiB", "[limits]") {
  const TempDir folder;
  folder.write("file", PerfWriter().add({wakeup_of(8)}).bytes());
  const Outcome outcome = capped("offcpu -i file --kallsyms /dev/zero", 2'000'000, folder);
  INFO(outcome.err);
  CHECK(outcome.status == 1);
  CHECK(contains(outcome.err, "cannot read /dev/zero: File too large"));
}

TEST_CASE("counted stacks are refused past 1 GiB, a line of 4 MiB or 65,536 frames", "[limits]") {
  const auto complaint = [](const std::string& bytes, std::uint64_t size = 0) {
    const TempDir folder;
    const std::string path = folder.write("file", bytes);
    if (size != 0) REQUIRE(truncate(path.c_str(), static_cast<off_t>(size)) == 0);
    const Outcome outcome = capped("flame file", 1'000'000, folder);
    CHECK(outcome.status == (outcome.err.empty() ? 0 : 1));
    return outcome.err;
  };
  const auto of_depth = [](std::size_t frames) {
    return join(std::vector<std::string>(frames, "f"), ";") + " 1\n";
  };
  CHECK(contains(complaint("a;b 1\n", limits::stack_text_size + 1), "more stacks than the limit of 1 GiB"));
  CHECK(complaint(std::string(limits::stack_line_size - 2, 'f') + " 1\n").empty());
  CHECK(contains(complaint("a;b 1\n" + std::string(300, 'f'), limits::stack_text_size),
                 "line 2 of file is longer than the limit of 4 MiB"));
  CHECK(complaint(of_depth(limits::stack_text_depth)).empty());
  CHECK(contains(complaint(of_depth(limits::stack_text_depth + 1)), "deeper than the limit of 65536 frames"));
  CHECK(
      contains(capped("flame /dev/zero", 1'000'000, TempDir()).err, "/dev/zero is neither text nor a trace"));
}

TEST_CASE("flame takes no more than twice the size of its input", "[limits]") {
  const bool tiny = GENERATE(false, true);
  const auto peak_kib = [&](std::size_t size) {
    std::string text;
    for (std::size_t stack = 0; text.size() < size; ++stack) {
      if (tiny) text += static_cast<char>('a' + stack % 26);
      for (int frame = 0; frame < 16 && !tiny; ++frame)
        text += fmt::format("{}function_{:07}_{:02}", frame == 0 ? "" : ";", stack, frame);
      text += " 1\n";
    }
    // Enough names for a picture that fills the pipe, so that it stays alive for as long as nobody reads
    // that.
    for (int name = 0; name < 1000; ++name) text += fmt::format("main;function_{:0100} 100000\n", name);
    const TempDir folder;
    folder.write("file", text);
    const Outcome outcome =
        run({"sh", "-c", R"(mkfifo out; "$0" flame file >out & exec 3<out; head -c1 <&3 >/dev/null
                                              grep VmHWM /proc/$!/status; cat <&3 >/dev/null)",
             tsuite_program()},
            {}, folder.path());
    return std::pair(std::stoul(outcome.out.substr(outcome.out.find(':') + 1)), text.size() / limits::kib);
  };
  const auto [small_peak, small_size] = peak_kib(3 * limits::mib / 2);
  const auto [large_peak, large_size] = peak_kib(13 * limits::mib);
  CAPTURE(tiny);
  CHECK(large_peak < small_peak + 2 * (large_size - small_size));
}

TEST_CASE("a report that runs out of memory says so, wherever that happens", "[limits]") {
  Trace trace;
  for (int tid = 10; tid < 3000; ++tid) trace.push_back(switched(tid, 0, {tid, "a"}, 1, {tid + 1, "a"}));
  const TempDir folder;
  folder.write("file", PerfWriter().add(trace).bytes());
  const auto under = [&](int kib) { return capped("sched latency -i file --format json", kib, folder); };
  // The least that it needs depends on the build. Just below that, memory runs out while the JSON is made.
  constexpr int step = 1024;
  int fails = 0;
  int works = 512 * step;
  REQUIRE(under(works).status == 0);
  while (works - fails > step) {
    const int middle = (works + fails) / 2;
    (under(middle).status == 0 ? works : fails) = middle;
  }
  for (int kib = fails; kib > fails - 5 * step; kib -= step / 2) {
    const Outcome outcome = under(kib);
    INFO(kib << " KiB: " << outcome.err);
    CHECK(outcome.status == (contains(outcome.err, "error: out of memory\ntsuite: hint: ") ? 1 : 0));
  }
}

TEST_CASE("three layers of compression are taken off, and a fourth is refused", "[limits]") {
  const std::string three = gzipped(zstd_compressed(gzipped(text_of({wakeup_of(8)}))));
  CHECK(capped_reading(three) == "1 {}");
  CHECK(capped_refusal(zstd_compressed(three)) == "file is compressed more than 3 times over");
}

}  // namespace
}  // namespace tsuite::test
