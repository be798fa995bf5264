// A Split with names in place of threads, and its forms for people and for scripts.
#pragma once

#include <string>
#include <vector>

#include "common/render/report/fields.hpp"
#include "sched/blame/blame.hpp"
#include "sched/blame/leaders.hpp"

namespace tsuite::sched {

struct Culprit {
  Share::Cause cause = Share::Cause::unknown;
  std::optional<ThreadName> thread;
  std::optional<std::string> cgroup;
  Cpu cpu = no_cpu;
  Priority priority = no_priority;
  Nanos time;
  std::size_t threads = 1;    // with more, `thread` is their process's leader
  std::size_t processes = 1;  // with more, they share the name of `thread`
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
/// An object of blame[], other_cpu_idle_ns and blame_estimated.
Json explanation_json(const Explanation& explanation);

/// "nice 0", "real-time 50" or "deadline".
std::string priority_text(Priority priority);
std::optional<int> known_cpu(Cpu cpu);
std::optional<int> known_priority(Priority priority);

}  // namespace tsuite::sched
