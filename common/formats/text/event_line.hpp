// The columns that begin an event's line, as ftrace, trace-cmd, systrace and perf write them:
//
//   name-tid [(pid)] [cpu] [flags] seconds: event: fields
//   name [pid/]tid [[cpu]] seconds: [period] event: fields
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/event/event.hpp"
#include "common/event/event_spelling.hpp"
#include "common/event/source.hpp"

namespace tsuite::text {

struct EventLine {
  bool from_perf = false;
  std::optional<std::string_view> comm;  // nothing for a stand-in such as "<...>"
  Tid tid = Tid::none;
  Tid pid = Tid::none;
  Cpu cpu = no_cpu;  // max_cpus for any number past the limit
  Context context = Context::task;
  bool made_up_time = false;  // as on the totals that end the text of `perf record --off-cpu`
  bool has_time = true;
  std::uint64_t time = 0;
  std::optional<std::uint64_t> period;
  std::string_view event;  // "sched_switch", "sched:sched_switch", "cycles:P" or "PERF_RECORD_LOST"
  bool has_colon = false;  // after the event's name
  std::string_view body;

  /// The event's name without its system, terms and modifiers.
  std::string_view short_name() const { return EventSpelling(event).short_name(); }
};

std::optional<EventLine> parse_event_line(std::string_view text);

/// The columns that `perf script -F` can leave out, and that a line cannot be read without knowing of.
struct PerfFields {
  bool ids = true;
  bool time = true;
  bool event = true;
};

/// The event of a line that names none.
inline constexpr std::string_view unnamed_event = "unnamed";

/// `text` must have its indentation, since only their widths tell some columns apart.
std::optional<EventLine> parse_perf_line(std::string_view text, PerfFields fields);

/// Where the sampled instruction is, with which perf ends a line that has no call chain; npos if nowhere.
std::size_t find_instruction(std::string_view text);

/// A line that is about the trace, rather than an event in it.
struct Remark {
  enum class Kind : std::uint8_t {
    other,
    tracer,        // the first line of ftrace's header
    lost,          // on `cpu`, before its next event
    overwritten,   // on all CPUs together, before the trace begins
    ring_started,  // the ring of `cpu` had wrapped, and its first event is next
  };
  Kind kind = Kind::other;
  Cpu cpu = no_cpu;
  std::uint64_t count = 0;
};

/// Nothing if the line is not one. What it says of the machine goes into `info`.
std::optional<Remark> parse_remark(std::string_view line, TraceInfo& info);

}  // namespace tsuite::text
