// What `stat` measured, and how readings become counts.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/units.hpp"
#include "common/linux/counters.hpp"

namespace tsuite::oncpu {

/// What the kernel says of one descriptor. It counts for less time than it is enabled when there are more
/// events than hardware counters.
struct Reading {
  std::uint64_t value = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
};

struct Count {
  enum class Status : std::uint8_t { counted, not_counted, not_supported, not_permitted };

  Counter counter;
  Status status = Status::counted;
  std::uint64_t value = 0;  // an estimate of the whole, if `scaled`
  std::uint64_t raw = 0;    // what was really counted
  bool scaled = false;
  double coverage = 1;       // the share of the time for which it was counting
  bool user_only = false;    // the kernel's part could not be counted
  bool from_rusage = false;  // perf_event would not count it, and getrusage has
};

/// Adds up the readings of a counter's threads or CPUs, each scaled to the time for which it was enabled.
Count add_up(Counter counter, std::span<const Reading> readings);

struct QueueDelay {
  enum class Quality : std::uint8_t { exact, at_least, not_supported };

  Quality quality = Quality::not_supported;
  Nanos total;
  std::string reason;  // why it is not exact
};

struct Statistics {
  std::string subject;  // "make -j4", "process 12"
  Nanos elapsed;
  std::optional<Nanos> user_time;  // These two only for a command.
  std::optional<Nanos> system_time;
  std::vector<Count> counts;
  QueueDelay delay;
  bool raced = false;  // see CounterSet::raced()
};

}  // namespace tsuite::oncpu
