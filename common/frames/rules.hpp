// The tables that say what a function's name means.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "common/frames/kinds.hpp"

namespace tsuite {

/// A set of the bits below.
using Traits = std::uint32_t;

namespace trait {
inline constexpr Traits entry = 1U << 0U;        // a thread's stack ends here, or only start-up code is left
inline constexpr Traits boilerplate = 1U << 1U;  // on so many stacks that it tells a reader nothing
inline constexpr Traits locking = 1U << 2U;      // takes, releases or waits for a lock for its caller
// In the kernel.
inline constexpr Traits tracer = 1U << 3U;           // part of the tracing machinery
inline constexpr Traits scheduler = 1U << 4U;        // the switch itself
inline constexpr Traits plumbing = 1U << 5U;         // any wait or wakeup may pass through it
inline constexpr Traits syscall_gate = 1U << 6U;     // leads from user mode to any system call
inline constexpr Traits syscall_stub = 1U << 7U;     // starts the system call whose name follows "sys_"
inline constexpr Traits interrupt_entry = 1U << 8U;  // its callers are bystanders
inline constexpr Traits softirq_entry = 1U << 9U;  // after an interrupt, or in a thread that re-enables them
inline constexpr Traits from_user = 1U << 18U;     // the kernel's first function after user mode
// In a program.
inline constexpr Traits library = 1U << 10U;  // not the application's own code
inline constexpr Traits switches_stacks = 1U
                                          << 11U;  // moves to another stack, and its unwind rule hides that
inline constexpr Traits raw_syscall = 1U << 12U;   // makes whatever system call its caller asks for
inline constexpr Traits timed = 1U << 13U;         // a wait with a deadline
inline constexpr Traits python_with = 1U << 14U;   // calls the lock's method in Python's `with lock:`
// Of the file that holds the function.
inline constexpr Traits system_library = 1U << 15U;
inline constexpr Traits c_library = 1U << 16U;
inline constexpr Traits cpython = 1U << 17U;

/// In the kernel: collects finished asynchronous I/O, whether or not any was submitted.
inline constexpr Traits reaps_io = 1U << 19U;
/// In the kernel: waits on a semaphore, which serves as a lock and as a signal alike.
inline constexpr Traits counts = 1U << 20U;
/// In the kernel: wakes a process's other threads to die, at its exit or exec.
inline constexpr Traits kills = 1U << 21U;
/// In the kernel: sends a signal.
inline constexpr Traits signals = 1U << 22U;
/// In the kernel: part of serving an interrupt, on kernels whose entry frame is missing or has another name.
inline constexpr Traits serves_interrupt = 1U << 28U;
/// In the kernel: the idle loop, with what chooses a CPU's sleep and what sleeps.
inline constexpr Traits idles = 1U << 29U;
/// In the kernel: ends its thread. Older kernels fire sched_process_exit only late in it.
inline constexpr Traits exits = 1U << 30U;
}  // namespace trait

/// Where in a kernel stack a function must be to give the reason for a wait.
enum class RuleReach : std::uint8_t {
  nearest,    // the match nearest to the scheduler wins
  anywhere,   // it outranks those, wherever it is in the stack
  innermost,  // it counts only where the function itself sleeps
};

/// One row can say all that a name means. A name that several rows match has the traits of them all, and
/// takes each other group of fields from the first row that has it.
struct NameRule {
  std::string_view names;  // see matches()
  Traits traits = 0;

  /// Why a thread sleeps under this function. A program's functions count only where the kernel's are
  /// unknown.
  Activity activity = Activity::unknown;
  std::string_view object;  // where the function alone says what is waited for
  RuleReach reach = RuleReach::nearest;
  bool wants_work = false;  // a kernel thread that has nothing to do
  /// What any wait under this function is for. The innermost that says holds.
  Intent intent = Intent::unknown;

  std::optional<LockKind> takes;  // it is the code of such a lock
  std::optional<LockKind> uses;   // it calls the code of such a lock, and `lock_name` says which one
  std::string_view lock_name;     // of a lock that has no data symbol
  std::string_view runtime;       // empty for the C library's own primitives
  LockIdentity identity = LockIdentity::address;
  LockAccess access = LockAccess::plain;

  /// What the threads that it wakes were waiting for.
  std::optional<LockKind> wakes;
  /// What an interrupt that runs it is for.
  InterruptSource source = InterruptSource::unknown;
  /// A stub that ends in a tail call leaves no frame, and this function is then the first of the system call.
  std::string_view syscall;
};

std::span<const NameRule> kernel_rules();
/// For runtimes and libraries. Of the rows that take a lock in one stack, the first in the table holds.
std::span<const NameRule> user_rules();
/// These match the name of a file, and give traits to every function in it.
std::span<const NameRule> file_rules();

/// The rule for CPython's GIL, which a stripped interpreter shows by other signs than a name.
const NameRule& gil_rule();
/// Whether a data symbol is one that holds the GIL.
bool holds_gil(std::string_view symbol);

}  // namespace tsuite
