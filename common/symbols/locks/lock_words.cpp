#include "common/symbols/locks/lock_words.hpp"

#include <linux/futex.h>

#include <bit>

#include "common/event/futex.hpp"

namespace tsuite {
namespace {

constexpr std::uint32_t most_threads = 1U << 22U;
constexpr std::uint32_t contended_mutex = 2;
constexpr std::uint32_t contended_rwlock = 3;

/// pthread_mutex_t.
struct Mutex {
  static constexpr std::uint32_t type_bits = 3;
  static constexpr std::uint32_t recursive = 1;
  static constexpr std::uint32_t robust = 16;
  static constexpr std::uint32_t shared = 128;
  static constexpr std::uint32_t elision_bits = 256 | 512;

  std::uint32_t lock, count, owner, users, kind, spins;
  std::array<std::uint32_t, 4> robust_list;
};

/// The start of pthread_rwlock_t, since glibc 2.25.
struct Rwlock {
  static constexpr std::uint32_t write_locked = 3;

  std::uint32_t readers, writers, phase_futex, writers_futex;
  std::array<std::uint32_t, 2> padding;
  std::uint32_t writer, shared;
  std::array<std::uint32_t, 2> unused;
};

futex::Command command_of(const FutexWait& wait) { return futex::command_of(wait.operation); }

bool is_on_rwlock(const FutexWait& wait) {
  return command_of(wait) == futex::Command::wait_bitset && wait.value == contended_rwlock;
}

bool fits(const Mutex& mutex, const FutexWait& wait) {
  constexpr std::uint32_t known = Mutex::type_bits | Mutex::robust | Mutex::shared | Mutex::elision_bits;
  if (wait.address % 8 != 0 || (mutex.kind & ~known) != 0 || mutex.users == 0 || mutex.users > most_threads)
    return false;
  if ((mutex.kind & Mutex::robust) != 0) {
    return !wait.is_private() && (wait.value & FUTEX_WAITERS) != 0 &&
           (mutex.lock & FUTEX_TID_MASK) == mutex.owner;
  }
  // The word is 1 if a newcomer took the lock while the sleeper that was woken is on its way.
  return wait.value == contended_mutex && (mutex.lock == 1 || mutex.lock == contended_mutex) &&
         (mutex.count != 0) == ((mutex.kind & Mutex::type_bits) == Mutex::recursive) &&
         ((mutex.kind & Mutex::shared) == 0) == wait.is_private() &&
         mutex.robust_list == std::array<std::uint32_t, 4>{};
}

bool fits(const Rwlock& lock, const FutexWait& wait) {
  const auto is_taken = [](std::uint32_t futex) { return futex == 1 || futex == contended_rwlock; };
  return (lock.readers & Rwlock::write_locked) == Rwlock::write_locked && lock.writers <= most_threads &&
         is_taken(lock.phase_futex) && is_taken(lock.writers_futex) &&
         lock.padding == std::array<std::uint32_t, 2>{} && lock.shared == (wait.is_private() ? 0U : 1U);
}

}  // namespace

bool FutexWait::is_private() const { return futex::is_private(operation); }

bool FutexWait::inherits_priority() const { return futex::inherits_priority(operation); }

bool FutexWait::may_have_owner() const {
  const bool plain =
      command_of(*this) == futex::Command::wait || command_of(*this) == futex::Command::wait_bitset;
  return inherits_priority() || (plain && value >= contended_mutex);
}

std::uint64_t FutexWait::lock_address() const { return is_on_rwlock(*this) ? address / 8 * 8 - 8 : address; }

std::optional<std::int32_t> recorded_owner(const FutexWait& wait, const LockWords& words) {
  if (!wait.may_have_owner()) return std::nullopt;
  std::uint32_t owner = 0;
  if (wait.inherits_priority()) {
    owner = words[0] & FUTEX_TID_MASK;
  } else if (is_on_rwlock(wait)) {
    if (const auto lock = std::bit_cast<Rwlock>(words); fits(lock, wait)) owner = lock.writer;
  } else if (const auto mutex = std::bit_cast<Mutex>(words); fits(mutex, wait)) {
    owner = mutex.owner;
  }
  if (owner == 0 || owner > most_threads) return std::nullopt;
  return static_cast<std::int32_t>(owner);
}

}  // namespace tsuite
