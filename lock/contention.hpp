// One wait for a lock, in the same terms for the kernel's locks and a program's.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/base/hash_map.hpp"
#include "common/event/thread_name.hpp"
#include "common/frames/kinds.hpp"
#include "common/timeline/intervals.hpp"

namespace tsuite::lock {

/// Two locks are the same if their keys are.
struct LockKey {
  LockKind kind = LockKind::futex;
  bool by_address = true;   // otherwise `place` stands for a name
  std::uint64_t space = 0;  // see Call::key_space; 0 in the kernel
  std::uint64_t place = 0;

  bool operator==(const LockKey&) const = default;
  std::size_t hash() const { return hash_of(kind, by_address, space, place); }
};

/// Numbers for the names of locks that have no address.
class NameNumbers {
 public:
  std::uint64_t of(const std::string& name) {
    return numbers_.try_emplace(name, numbers_.size()).first->second;
  }

 private:
  HashMap<std::string, std::uint64_t> numbers_;
};

/// A lock as one stack waits for it. Made once, and shared by all such waits.
struct Origin {
  LockKey lock;
  LockAccess access = LockAccess::plain;
  std::optional<std::uint64_t> address;
  std::string name;
  /// Of a lock's several names, the surest is shown.
  enum class Naming : std::uint8_t { call_site, known_caller, symbol };
  Naming naming = Naming::call_site;
  std::string_view runtime;
  StackId stack = StackId::none;
  FrameId site = FrameId::none;
  Tid process = Tid::none;  // the only one that can reach the lock, if that is so
  /// Who waits, if that is a process's goroutines. Their time is sampled, and comes with no thread or count.
  std::optional<ThreadName> tasks;
};

/// Who let a lock go, and where; or who has it still, and where that is asleep.
struct Holder {
  const Thread* thread = nullptr;  // null for an interrupt
  StackId stack = StackId::none;
  FrameId site = FrameId::none;
  bool inferred = true;  // from a wakeup, and not from the lock's own tracepoint
  bool holding = false;  // the lock itself named it

  bool operator==(const Holder&) const = default;
  std::size_t hash() const { return hash_of(thread == nullptr ? 0 : thread->index, stack); }
};

/// The part of a wait that one holder caused.
struct Share {
  Holder holder;
  Nanos time;
};

struct Contention {
  const Origin* origin = nullptr;
  const Thread* thread = nullptr;  // null for the idle task
  Nanos time;                      // inside the window, less the waits nested in it
  Nanos spinning;                  // part of `time`
  Nanos queued;                    // part of `time`: on a run queue after the wakeup
  bool open = false;               // one of its ends was not seen
  bool failed = false;
  bool idle = false;
  bool estimated = false;  // its stack, or a holder's, is that of a like wait
  bool borrowed = false;   // its own is
  /// They add up to `time`, or there are none. Valid during the call.
  std::span<const Share> shares;
};

class ContentionSink {
 public:
  virtual ~ContentionSink() = default;
  virtual void add(const Contention& contention) = 0;
  /// A sleep with an estimated stack or none, which may have been for any user lock, or any of the kernel's.
  virtual void add_unsure(const Wait& wait, bool in_kernel) = 0;
};

}  // namespace tsuite::lock
