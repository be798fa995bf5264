// The records of a live perf_event ring, copied out of it.
#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "common/kernel_abi/perf_records.hpp"

namespace tsuite {

/// Every event has these, so every record can be placed before its event is known.
inline constexpr std::uint64_t basic_sample_type =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;

struct PerfRecord {
  struct Sample {
    std::size_t group = 0;  // the ProbeGroup that took it
    std::uint64_t period = 0;
    std::vector<std::uint64_t> callchain;
    std::vector<std::byte> tracepoint;
    std::vector<std::uint64_t> registers;
    std::vector<std::byte> memory;
  };
  struct Forked {
    LocalTid parent_pid;
    LocalTid parent_tid;
  };
  struct Exited {};
  struct Renamed {
    std::string comm;
    bool exec = false;
  };
  using Switched = perf::SwitchRecord;
  struct Dropped {
    std::uint64_t count = 0;  // 0 if it is not known
  };
  struct Throttled {};
  /// Not the kernel's: a thread's events could not be opened.
  struct Unfollowed {
    std::string cause;
  };
  /// Not the kernel's: a group has begun or ceased to ration a thread's stacks.
  struct Rationed {
    std::size_t group = 0;
    Tid thread = Tid::none;
    bool hot = false;
  };

  Nanos time;
  Cpu cpu = no_cpu;
  LocalTid pid = LocalTid::none;  // 0 for the idle task, and for a thread outside the namespace
  LocalTid tid = LocalTid::none;
  std::variant<Exited, Sample, Mapping, Forked, Renamed, Switched, Dropped, Throttled, Unfollowed, Rationed>
      body;
};

/// The layout of the records of an event with these attributes.
perf::Attribute layout_of(const perf_event_attr& attributes);
/// The id of the event that took a sample; nothing for other records.
std::optional<std::uint64_t> sample_id(ByteSpan bytes);
PerfRecord copy_sample(const perf::Record& record, const perf::SampleParts& parts, std::size_t group);
/// Nothing for the kinds that the capture has no use for.
std::optional<PerfRecord> parse_sideband(ByteSpan bytes);

}  // namespace tsuite
