// What a lock report finds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/histogram.hpp"
#include "common/event/ids.hpp"
#include "common/event/summary.hpp"
#include "common/event/thread_name.hpp"
#include "common/render/report/leeway.hpp"
#include "lock/settings.hpp"
#include "tasks/task_waits.hpp"

namespace tsuite::lock {

/// One thread's part of a party's time.
struct ThreadShare {
  ThreadName name;  // no ids for the idle task and for interrupts
  Nanos time;
};

/// The path of a party whose call site is generated code without a name.
inline constexpr std::string_view nameless_jit_code = "[jit code]";

struct NamedTime {
  std::string name;
  Nanos time;
};

/// Those who waited, or who let the lock go, at one stack.
struct Party {
  StackId stack = StackId::none;
  /// The function outside the locking code, then its callers. Empty if it is not known.
  std::vector<std::string> path;
  Nanos time;
  bool inferred = false;
  std::vector<ThreadShare> threads;
  bool holding = false;  // it had not let go, and the stack is where it slept
  Leeway leeway;         // of waiters
};

/// Lists come longest first. An optional is empty where the row's waits differ in it, or it is not known.
struct LockRow {
  std::string name;
  std::optional<LockKind> kind;
  LockAccess access = LockAccess::plain;
  std::optional<std::uint64_t> address;
  std::string runtime;
  std::optional<ThreadName> thread;  // in the views by thread and by holder
  bool idle = false;

  Histogram waits;  // those with both ends
  std::uint64_t failed = 0;
  std::uint64_t open_ended = 0;
  Nanos total;  // the open-ended included
  Nanos longest_open;
  Nanos spinning;
  Nanos queued;
  Nanos estimated;
  Nanos sampled;  // of `estimated`: the waits of goroutines, which are in no count
  Leeway leeway;  // of `total`, which a traced kernel lock has exactly whatever its stacks

  std::size_t lock_count = 0;
  std::vector<NamedTime> locks;  // by name
  std::vector<Party> waiters;
  std::vector<Party> holders;

  /// Its counts and times.
  void add(const LockRow& part);
  std::optional<Nanos> longest() const;
  /// A count, or nanoseconds.
  std::optional<std::int64_t> figure(Field field) const;
};

struct LockResult {
  View view = View::lock;
  std::vector<LockRow> rows;
  Nanos window;
  /// There were waits, and the filters of Settings let none of them in.
  bool filtered_out = false;
  /// Idle waiting, whether or not it has rows.
  struct Idle {
    std::uint64_t waits = 0;
    std::size_t threads = 0;
    Nanos time;
  } idle;
  bool lists_idle = false;
  /// All that goroutines waited for. Their locks are among the rows too.
  tasks::TaskTimes tasks;
  /// Sleeps without a stack, which may have been for a user lock, and whether they could change the ranking.
  Nanos unread;
  bool unread_matters = false;
  /// Whether the trace could show each half.
  bool kernel_locks = false;
  bool user_locks = false;
  /// Whether it could show the time on the run queue.
  bool delays = false;
  std::vector<Warning> warnings;
};

}  // namespace tsuite::lock
