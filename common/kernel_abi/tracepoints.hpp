// The tracepoints that tsuite understands, whether they come as records or as text.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/limits.hpp"
#include "common/event/catalog.hpp"
#include "common/event/event.hpp"
#include "common/event/source.hpp"

namespace tsuite {

struct Tracepoint {
  enum class Kind : std::uint8_t {
    other,
    context_switch,
    wakeup,
    migrate,
    fork,
    new_task,
    exec,
    exit,
    rename,
    cgroup_attach,
    lock_begin,
    lock_end,
    lock_release,
    block,
    syscall_enter,
    syscall_exit,
    interrupt,
  };
  std::string_view system;
  std::string_view name;
  Kind kind = Kind::other;
  Wakeup::Phase wakeup_phase = Wakeup::Phase::waking;
  BlockIo::Phase block_phase = BlockIo::Phase::issue;
};

/// By its name without the system. One that is not known has the kind `other` and no name.
const Tracepoint& find_tracepoint(std::string_view name);
/// The tracepoint that gives this payload; as above if there is none.
const Tracepoint& tracepoint_of(const Payload& payload);
/// "system:name" for the tracepoint that gave this payload; empty if none did. An Other's may lack the
/// system.
std::string tracepoint_name(const Payload& payload, const Catalog& catalog);
/// Adds what a trace that holds this tracepoint can feed.
void add_features(Features& features, Tracepoint::Kind kind, bool with_stacks);

/// The names of contention_begin's flags, from the lowest bit up.
inline constexpr std::array<std::string_view, 6> lock_flag_names = {"SPIN", "READ",   "WRITE",
                                                                    "RT",   "PERCPU", "MUTEX"};

// Checked conversions of the numbers in a trace.

constexpr bool is_tid(std::int64_t number) { return number >= 0 && number <= limits::tid; }
constexpr Cpu to_cpu(std::uint64_t number) { return number < max_cpus ? static_cast<Cpu>(number) : no_cpu; }
constexpr Priority to_priority(std::int64_t number) {
  return number >= -1 && number <= 140 ? static_cast<Priority>(number) : no_priority;
}
/// A sample that stands for more than a minute is damaged, and a sum of such would overflow.
constexpr Nanos sample_weight(std::uint64_t nanoseconds) {
  return nanoseconds <= 60'000'000'000 ? Nanos(static_cast<std::int64_t>(nanoseconds)) : 0_ns;
}
constexpr Fork::Kind fork_kind(std::uint64_t clone_flags) {
  constexpr std::uint64_t clone_thread = 0x10000;
  return (clone_flags & clone_thread) != 0 ? Fork::Kind::thread : Fork::Kind::process;
}

}  // namespace tsuite
