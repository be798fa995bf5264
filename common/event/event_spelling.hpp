// The many ways in which perf spells one event.
#pragma once

#include <string_view>

namespace tsuite {

/// "cycles:ppp", "cycles/period=9/u" and "cpu_core/cycles/P" all have the name "cycles", and
/// "sched:sched_waking/call-graph=no/" has the name "sched:sched_waking". The parts point into the text.
struct EventSpelling {
  explicit EventSpelling(std::string_view text);

  /// It has a system, as in "sched:sched_waking".
  bool is_tracepoint() const { return !name.ends_with('/') && name.find(':') != std::string_view::npos; }
  /// It is "probe:BINARY:FUNCTION".
  bool is_probe() const;
  /// Without that system.
  std::string_view short_name() const { return name.substr(name.find(':') + 1); }
  /// cpu-clock and task-clock, whose periods are nanoseconds.
  bool is_clock() const { return name == "cpu-clock" || name == "task-clock"; }
  /// A clock, or a counter of cycles: either advances for as long as a thread runs.
  bool follows_time() const;
  /// Whether the two name one tracepoint. ftrace's text leaves the system out, and so may a user.
  bool same_tracepoint(const EventSpelling& other) const;

  std::string_view name;
  std::string_view core;  // the kind of core that counted, if it is given: "cpu_atom"
  std::string_view modifiers;
};

/// The event of `perf record --off-cpu`. A sample's period is nanoseconds spent off the CPU at its stack.
inline constexpr std::string_view off_cpu_event = "offcpu-time";

}  // namespace tsuite
