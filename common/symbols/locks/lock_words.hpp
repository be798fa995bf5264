// The owner that a lock on a futex records, as the kernel and 64-bit glibc lay it out.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace tsuite {

/// The arguments of futex(2).
struct FutexWait {
  std::uint64_t address = 0;
  std::uint32_t operation = 0;
  std::uint32_t value = 0;

  bool is_private() const;
  bool inherits_priority() const;
  /// Whether such a wait may be for a lock that records its owner. A `value` of 3 stands for any above 2.
  bool may_have_owner() const;
  /// Where that lock would begin.
  std::uint64_t lock_address() const;
};

/// The memory from the lock's address on. A futex with priority inheritance needs only the first word.
using LockWords = std::array<std::uint32_t, 10>;

/// An id in the owner's own PID namespace. Nothing unless all of the words fit a lock that is held: the C
/// library's inner locks, and other libraries', wait in the same way and record no owner.
std::optional<std::int32_t> recorded_owner(const FutexWait& wait, const LockWords& words);

}  // namespace tsuite
