// Tracepoint events for tests, and the ways in which a kernel would write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace tsuite::test {

/// The machine that a generated file comes from.
struct Recorder {
  bool big_endian = false;
  std::size_t long_size = 8;
  std::string kernel = "6.1.0";
  /// 256 since Linux 4.14. With 1024 or 4096, the format has the letters of that time.
  int preempt_bit = 256;
};

/// Builds bytes in a recorder's byte order.
struct Packer {
  bool big_endian = false;
  std::string bytes;

  Packer& number(std::uint64_t value, std::size_t size);
  Packer& u16(std::uint64_t value) { return number(value, 2); }
  Packer& u32(std::uint64_t value) { return number(value, 4); }
  Packer& u64(std::uint64_t value) { return number(value, 8); }
  Packer& raw(std::string_view text);
  /// With a NUL.
  Packer& string(std::string_view text) { return raw(text).number(0, 1); }
  /// After its length.
  Packer& counted(std::string_view text, std::size_t size) { return number(text.size(), size).raw(text); }
  Packer& align(std::size_t multiple);
};

struct Task {
  int tid = 0;
  std::string comm = "swapper";
};

struct Traced {
  std::int64_t us = 0;
  int cpu = 0;
  Task task;
  std::string name;
  std::vector<std::variant<std::int64_t, std::string>> values;  // in the order of the format's fields
  bool in_interrupt = false;
  std::vector<std::uint64_t> kernel_stack;  // leaf first
};
using Trace = std::vector<Traced>;

Traced switched(std::int64_t us, int cpu, const Task& from, int state, const Task& to);
Traced woke(std::int64_t us, int cpu, const Task& waker, const Task& wakee);
Traced forked(std::int64_t us, int cpu, const Task& parent, const Task& child);
/// Two CPUs, and every kind of event that the generated files can hold.
Trace varied_trace(const Task& first = {7, "reader"}, const Task& second = {8, "writer"});

int format_id(std::string_view name);
/// The text of its `format` file; nothing for an event that cannot be generated.
std::optional<std::string> format_of(std::string_view name, const Recorder& recorder);
/// From the common fields on, filled to a multiple of 4.
std::string record_of(const Traced& event, const Recorder& recorder);

/// The parts that begin a trace.dat, and that a perf.data embeds.
struct TracingParts {
  std::string preamble, ring_layout, ftrace_formats, event_formats;
};
TracingParts tracing_parts(const Recorder& recorder, std::string_view version);

/// How a line of text begins, in the manner of fmt: {comm}, {tid}, {cpu}, {irq}, {time}, {system} and {name}.
namespace layout {
constexpr std::string_view ftrace = "{comm:>16}-{tid:<7} [{cpu:03}] d.{irq}2. {time:>12}: {name}: ";
constexpr std::string_view perf = "{comm:>16} {tid:5} [{cpu:03}] {time:>12}: {system}:{name}: ";
}  // namespace layout
std::string text_of(const Trace& trace, std::string_view line_layout = layout::ftrace);

std::string gzipped(std::string_view bytes, bool zlib_wrapper = false);
std::string zstd_compressed(std::string_view bytes);

}  // namespace tsuite::test
