// The records of a live perf_event ring, copied out of it.
#pragma once

#include <linux/perf_event.h>

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "common/capture/perf/tid_ranges.hpp"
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
    std::uint64_t register_mask = 0;
    /// Set if `memory` was read from outside, by this time. It is the sample's only if the thread slept until
    /// then.
    Nanos copied_at;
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
  /// Not the kernel's: the tracer is over its budget with the fewest stacks that it can take.
  struct OverBudget {};
  /// Not the kernel's: a group has begun or ceased to ration a thread's stacks.
  struct Rationed {
    std::size_t group = 0;
    Tid thread = Tid::none;
    bool hot = false;
  };
  /// Not the kernel's: a group's Crowd has changed.
  struct Crowded {
    std::size_t group = 0;
    TidRanges threads;
  };
  /// Not the kernel's: Glimpses have begun or ended, in which every thread's stacks are rationed.
  struct Glimpsing {
    bool begun = false;
  };

  Nanos time;
  Cpu cpu = no_cpu;
  LocalTid pid = LocalTid::none;  // 0 for the idle task, and for a thread outside the namespace
  LocalTid tid = LocalTid::none;
  std::variant<Exited, Sample, Mapping, Forked, Renamed, Switched, Dropped, Throttled, Unfollowed, OverBudget,
               Rationed, Crowded, Glimpsing>
      body;
};

/// The little that is taken at each switch of a hot thread, to tell which of its known stacks it has.
struct Fingerprint {
  static constexpr std::size_t stack_bytes = 512;

  // NOLINTNEXTLINE(modernize-use-equals-default): that would clear the arrays, at every switch.
  Fingerprint() {}

  Nanos time;
  LocalTid pid = LocalTid::none;
  LocalTid tid = LocalTid::none;
  Cpu cpu = no_cpu;
  std::uint8_t group = 0;
  std::uint8_t register_count = 0;
  std::uint8_t word_count = 0;
  bool of_waker = false;
  bool is_chain = false;  // `words` are a chain of frame pointers, and not the top of the stack
  std::array<std::uint64_t, 8> registers;
  std::array<std::uint64_t, stack_bytes / 8> words;
};

/// The layout of the records of an event with these attributes.
perf::Attribute layout_of(const perf_event_attr& attributes);
/// The id of the event that took a sample; nothing for other records.
std::optional<std::uint64_t> sample_id(ByteSpan bytes);
/// The id of the tracepoint that wrote this; 0 if it is none's.
std::uint16_t traced_type(ByteSpan tracepoint);
/// The host's id of the thread on which a tracepoint fired.
Tid traced_thread(ByteSpan tracepoint);
PerfRecord copy_sample(const perf::Record& record, const perf::SampleParts& parts, std::size_t group,
                       std::uint64_t register_mask);
/// Sets what the sample holds.
void copy_fingerprint(const perf::Record& record, const perf::SampleParts& parts, Fingerprint& copy);
/// The same from a whole sample with a copy of the stack. Of its registers, `held`, it takes those `wanted`.
void cut_fingerprint(const perf::Record& record, perf::SampleParts parts, std::uint64_t held,
                     std::uint64_t wanted, Fingerprint& copy);
/// Nothing for the kinds that the capture has no use for.
std::optional<PerfRecord> parse_sideband(ByteSpan bytes);

}  // namespace tsuite
