// The kinds of lock, and of futex waits that are not locks.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tsuite::lock {

enum class Kind : std::uint8_t {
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

inline constexpr std::size_t kind_count = static_cast<std::size_t>(Kind::park) + 1;

constexpr bool is_kernel(Kind kind) { return kind <= Kind::rt_rwlock; }
constexpr bool is_idle(Kind kind) { return kind >= Kind::condition; }

/// "spinlock", "percpu-rwsem", "user-mutex".
std::string_view kind_name(Kind kind);
std::optional<Kind> kind_named(std::string_view name);

/// How a lock that has readers was asked for.
enum class Access : std::uint8_t { plain, read, write };

}  // namespace tsuite::lock
