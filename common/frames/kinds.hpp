// The terms in which every report describes a wait.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "common/event/ids.hpp"

namespace tsuite {

/// What a thread can be doing: blocked for one of the reasons, or one of the rest.
enum class Activity : std::uint8_t {
  user_lock,
  condition,
  futex,
  kernel_lock,
  disk,
  page_fault,
  network,
  pipe,
  poll,
  sleep,
  child,
  stopped,
  other,
  // These are not reasons for being blocked.
  running,
  runnable,
  interrupt,
  unknown,
};

constexpr bool is_blocked(Activity activity) { return activity <= Activity::other; }
constexpr bool is_lock(Activity activity) {
  return activity == Activity::user_lock || activity == Activity::kernel_lock;
}
constexpr bool is_storage(Activity activity) {
  return activity == Activity::disk || activity == Activity::page_fault;
}

constexpr std::string_view activity_name(Activity activity) {
  constexpr std::array<std::string_view, raw(Activity::unknown) + 1> names = {
      "user-lock", "condition", "futex",    "kernel-lock", "disk",   "page-fault",
      "network",   "pipe",      "poll",     "sleep",       "child",  "stopped",
      "other",     "running",   "runnable", "interrupt",   "unknown"};
  return names[raw(activity)];
}

/// The kinds of lock, and of futex waits that are not locks.
enum class LockKind : std::uint8_t {
  // In the kernel.
  spinlock,
  rwlock,
  mutex,
  rwsem,
  percpu_rwsem,
  semaphore,
  rt_mutex,   // on a real-time kernel, also what mutexes and spinlocks become
  rt_rwlock,  // on a real-time kernel, what rwsems and rwlocks become
  // In a program.
  user_mutex,
  user_rwlock,
  user_semaphore,
  gil,      // CPython's global interpreter lock
  monitor,  // a Java object's monitor
  lwlock,   // one of PostgreSQL's lightweight locks
  futex,    // nothing tells what the futex is for
  // Waiting for something to happen, not for a lock.
  condition,
  join,
  barrier,
  park,
};

inline constexpr std::array<std::string_view, raw(LockKind::park) + 1> lock_kind_names = {
    "spinlock",  "rwlock",     "mutex",       "rwsem",          "percpu-rwsem", "semaphore", "rt-mutex",
    "rt-rwlock", "user-mutex", "user-rwlock", "user-semaphore", "gil",          "monitor",   "lwlock",
    "futex",     "condition",  "join",        "barrier",        "park"};

constexpr std::string_view kind_name(LockKind kind) { return lock_kind_names[raw(kind)]; }
constexpr bool is_kernel(LockKind kind) { return kind <= LockKind::rt_rwlock; }
constexpr bool is_idle(LockKind kind) { return kind >= LockKind::condition; }

/// How a lock that has readers was asked for.
enum class LockAccess : std::uint8_t { plain, read, write };

/// What tells one of a program's locks from another.
enum class LockIdentity : std::uint8_t {
  address,  // the futex is a part of the lock
  site,     // each waiter has a futex of its own, so there is only the call site to go by
  process,  // a process has one such lock
};

/// What a thread that is not after a plain lock is waiting for.
enum class Intent : std::uint8_t {
  unknown,
  work,      // something to do
  reply,     // the answer to what it asked for
  room,      // space in a queue or buffer that is full
  resource,  // one of a pool's connections, buffers or permits
  lock,      // a lock that the program has built on a condition, a semaphore or polling
};

enum class InterruptSource : std::uint8_t { unknown, timer, disk, network };

}  // namespace tsuite
