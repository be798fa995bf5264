// The kinds of finding, and what is known of a cause that is no thread.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "common/base/units.hpp"
#include "common/event/ids.hpp"

namespace tsuite::why {

enum class FindingKind : std::uint8_t {
  lock,
  deadlock,
  gil,
  gc,
  pool,
  event_loop,
  cpu_work,
  run_queue,
  interrupts,
  cpu_quota,
  memory_limit,
  io_limit,
  disk,
  page_fault,
  slow_peer,
  remote,
  child,
  unknown,
};

constexpr std::string_view kind_name(FindingKind kind) {
  constexpr std::array<std::string_view, raw(FindingKind::unknown) + 1> names = {
      "lock",     "deadlock",   "gil",        "gc",        "pool",         "event-loop",
      "cpu-work", "run-queue",  "interrupts", "cpu-quota", "memory-limit", "io-limit",
      "disk",     "page-fault", "slow-peer",  "remote",    "child",        "unknown"};
  return names[raw(kind)];
}

/// Of one process, over the window.
struct PauseTotals {
  Nanos stopped;         // how long any of its threads was held back
  bool counted = false;  // the rest is known, from the runtime's own counters
  std::uint64_t collections = 0;
  Nanos collecting;
  Nanos other;  // in other pauses, and in bringing the threads to a stop
};

/// A limit, another machine, or the machine's own work. Those of one kind and object make one finding.
struct Obstacle {
  FindingKind kind = FindingKind::unknown;
  std::string object;  // a cgroup, an address, "softirqs"
  /// It reads after "web lost 2 s to": "the 32 MiB memory limit of /web, reading back index.dat".
  std::string words;
  std::string advice;  // whole sentences
  bool estimated = false;
  Nanos time;  // only for what is taken from a running thread
  std::optional<PauseTotals> pauses;
};

}  // namespace tsuite::why
