// A Split with names in place of threads, and its forms for people and for scripts.
#pragma once

#include <string>
#include <vector>

#include "common/render/report/fields.hpp"
#include "common/timeline/timeline.hpp"
#include "sched/blame/blame.hpp"

namespace tsuite::sched {

/// The thread that stands for each thread's process: its leader, or else the first that the trace showed.
/// A reused pid is another process, and a thread whose pid is not known is a process of its own.
class Leaders {
 public:
  explicit Leaders(const Timeline& timeline) : timeline_(timeline) {}
  const Thread& of(const Thread& thread) const;

 private:
  static PerThread<const Thread*> find_all(const Timeline& timeline);

  const Timeline& timeline_;
  mutable std::optional<PerThread<const Thread*>> leaders_;  // from the first question
};

struct Culprit {
  Share::Cause cause = Share::Cause::unknown;
  std::optional<ThreadName> thread;
  std::optional<std::string> cgroup;
  Cpu cpu = no_cpu;
  Priority priority = no_priority;
  Nanos time;
  std::size_t threads = 1;    // with more, `thread` is their process's leader
  std::size_t processes = 1;  // with more, they share the name of `thread`
  bool uncounted = false;     // some are folded, and how many of those had a part is not known
};

struct Explanation {
  std::vector<Culprit> by_thread;   // largest first
  std::vector<Culprit> by_process;  // the same, by process; among many processes, by their name
  Nanos total;
  Nanos other_cpu_idle;
  bool estimated = false;
};

Explanation explain(const Split& split, const Timeline& timeline, const Leaders& leaders);

/// The largest parts, one to a line: " 93.1%   412 ms  behind encoder (1440) on CPU 1".
std::vector<std::string> explanation_lines(const Explanation& explanation, bool with_priority);
/// Those lines, and for JSON blame[], other_cpu_idle_ns and blame_estimated.
Fields explanation_fields(const Explanation& explanation, bool with_priority);
Fields culprit_fields(const Culprit& culprit);

/// "nice 0", "real-time 50" or "deadline".
std::string priority_text(Priority priority);
/// A null thread is the idle task.
ThreadName name_or_idle(const Timeline& timeline, const Thread* thread);
std::optional<int> known_cpu(Cpu cpu);
std::optional<int> known_priority(Priority priority);

}  // namespace tsuite::sched
