// The identifiers that events carry.
#pragma once

#include <cstdint>
#include <type_traits>

namespace tsuite {

/// A thread or process id as tracepoints give it: that of the initial PID namespace.
enum class Tid : std::int32_t { idle = 0, none = -1 };
/// A thread or process id as the user sees it: that of the tracer's PID namespace, of /proc and of perf
/// samples.
enum class LocalTid : std::int32_t { none = -1 };

/// Entries of the Catalog. `none` is "not known", which differs from the empty name.
enum class NameId : std::uint32_t { none = 0 };
enum class FrameId : std::uint32_t { none = 0 };
enum class StackId : std::uint32_t { none = 0 };
enum class CallId : std::uint32_t { none = 0 };

using Cpu = std::uint16_t;
inline constexpr Cpu no_cpu = 0xffff;
/// Every CPU number in the stream is below this, or is `no_cpu`.
inline constexpr Cpu max_cpus = 8192;

/// The kernel's scale: 0 to 99 is real time, 120 is nice 0, -1 is a deadline task.
using Priority = std::int16_t;
inline constexpr Priority no_priority = -32768;
constexpr bool is_real_time(Priority priority) { return priority != no_priority && priority < 100; }

/// The number inside an id or other enumeration.
template <typename Enum>
constexpr std::underlying_type_t<Enum> raw(Enum value) {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

/// Inside a PID namespace, a thread found in /proc goes by this Tid until the trace shows its real one.
/// Real ids end at 2^22.
constexpr Tid placeholder_tid(LocalTid local) { return Tid{raw(local) | 0x40000000}; }

/// The kernel keeps only so many bytes of a thread's name.
inline constexpr std::size_t longest_comm = 15;

}  // namespace tsuite
