// What the timeline makes of the stream, and the interface through which analyses receive it.
//
// Every span is clipped to the window. The Runs, Waits and Gaps of a thread come in order, each when it
// ends, and tile its life inside the window exactly. The Runs of a CPU tile the window in the same way.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/base/stable_vector.hpp"
#include "common/event/event.hpp"

namespace tsuite {

class Folding;

/// One thread, from birth to death: a reused tid is another Thread. Its address is stable until it is folded
/// or retired, and its fields are the latest known, so read names and ids when the report is built.
struct Thread {
  std::uint32_t index = 0;  // dense, from 0
  Tid tid = Tid::none;
  Tid pid = Tid::none;
  LocalTid local_tid = LocalTid::none;  // `none` for a thread outside the tracer's PID namespace
  LocalTid local_pid = LocalTid::none;
  NameId comm = NameId::none;  // its runtime's name for it, or else the kernel's
  NameId kernel_comm = NameId::none;
  NameId cgroup = NameId::none;
  Priority priority = no_priority;
  ThreadInfo::Role role = ThreadInfo::Role::unknown;
  /// It matches the target. This can change with its name or cgroup: a report's rows are the threads
  /// that match at the end.
  bool selected = false;
  bool dead = false;
  /// If not 0, it is an heir, and stands for this many dead threads. An heir's `tid` is negative and only
  /// tells it from the others; it has a `pid` as long as its process has another Thread.
  std::uint64_t folded = 0;

  std::uint64_t stands_for() const { return folded != 0 ? folded : 1; }
  /// A trace that gives no processes has one for each thread.
  Tid process() const { return pid != Tid::none ? pid : tid; }
  /// One value for all of a process's threads, though in a PID namespace the process goes by two Tids.
  Tid process_key() const { return local_pid != LocalTid::none ? placeholder_tid(local_pid) : process(); }
  /// The ids to print: the user's where the thread has them, and otherwise the host's.
  std::int32_t shown_tid() const { return local_tid != LocalTid::none ? raw(local_tid) : raw(tid); }
  std::optional<std::int32_t> shown_pid() const {
    if (local_pid != LocalTid::none) return raw(local_pid);
    return pid == Tid::none ? std::nullopt : std::optional(raw(pid));
  }
};

/// What reports call the heir that stands for threads of many names.
inline constexpr std::string_view nameless_heir = "[others]";

/// A stretch of one CPU's time.
struct Run {
  const Thread* thread = nullptr;  // null when the CPU is idle or `unknown`
  Span span;
  Cpu cpu = no_cpu;  // `no_cpu` only in traces of switch records that omit it
  Priority priority = no_priority;
  bool unknown = false;
  bool switched_in = false;  // it began with a switch inside the window: this is what "switches" counts
  bool migrated = false;     // and the thread last ran on another CPU
  /// Set if it ended with a switch inside the window.
  std::optional<TaskState> end_state;
  StackId end_stack = StackId::none;
};

struct Waker {
  enum class Kind : std::uint8_t { unknown, thread, interrupt };
  Kind kind = Kind::unknown;
  Context context = Context::task;
  Cpu cpu = no_cpu;
  bool estimated = false;          // the stack and call are those of a like wakeup: see Wait::estimated
  const Thread* thread = nullptr;  // only for Kind::thread
  /// For a softirq: the thread that it ran on. That is a bystander, unless it sent what the softirq delivers.
  const Thread* under = nullptr;
  StackId stack = StackId::none;
  CallId call = CallId::none;
};

/// From `since`, a runnable thread was on this CPU's queue.
struct QueueStay {
  Nanos since;
  Cpu cpu = no_cpu;
};

/// One stretch off the CPU: first blocked, then runnable. Either part may be empty.
struct Wait {
  const Thread* thread = nullptr;
  Span blocked;
  Span queued;  // the delay; it begins where `blocked` ends
  /// The queues that it waited on, in order; the first begins with `queued`. Valid during the callback.
  std::span<const QueueStay> queues;
  /// How it left the CPU. A runnable state makes the delay a preemption, and any other a wakeup delay.
  TaskState state = TaskState::blocked;
  Cpu cpu = no_cpu;  // where it ran next, or was last known to be
  /// `queued` is a measured delay that lies in the window, even if of length 0. Not so where no wakeup was
  /// seen.
  bool delayed = false;
  bool newborn = false;     // a new thread's first wait for a CPU
  bool open_begin = false;  // it began before the window or the trace did
  bool open_end = false;    // it outlasted the window, or ran into a hole
  /// Its stack is, in part or whole, that of a like wait: see SleeperStack and StackEstimator.
  bool estimated = false;
  StackId stack = StackId::none;
  CallId call = CallId::none;
  Waker waker;

  bool preempted() const { return is_runnable(state); }
  Span whole() const { return {blocked.begin, queued.end}; }
  /// As if nothing had ended it.
  Wait unfinished() const {
    Wait open = *this;
    open.queued.end = queued.begin;
    open.queues = {};
    open.delayed = false;
    open.open_end = true;
    open.waker = {};
    return open;
  }
};

/// A stretch of a thread's life of which the trace cannot tell.
struct Gap {
  const Thread* thread = nullptr;
  Span span;
  Cpu cpu = no_cpu;  // where it was last known to be
};

/// A switch inside the window. A null thread is the idle task.
struct Handover {
  Nanos time;
  Cpu cpu = no_cpu;
  const Thread* prev = nullptr;
  const Thread* next = nullptr;
  TaskState prev_state = TaskState::running;
};

/// Observers hear of every thread, selected or not. At a switch the order is: the leaving thread's Run,
/// the arriving thread's Wait, the Handover.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void on_run(const Run& /*run*/) {}
  virtual void on_wait(const Wait& /*wait*/) {}
  virtual void on_gap(const Gap& /*gap*/) {}
  virtual void on_handover(const Handover& /*handover*/) {}
  /// A blocked or new thread became runnable, inside the window. Its Wait follows when it gets a CPU.
  virtual void on_wakeup(Nanos /*time*/, const Thread& /*wakee*/, const Waker& /*waker*/) {}
  virtual void on_migrate(Nanos /*time*/, const Thread& /*thread*/, Cpu /*from*/, Cpu /*to*/) {}
  /// Each fork, exec and exit, and each event that does not move or describe a thread, but for a Doubt;
  /// inside the window or not. `thread` is that of a traced event; null for the idle task and for none.
  virtual void on_event(const Event& /*event*/, const Thread* /*thread*/) {}
  /// All of the window's intervals have been delivered. With periods, this comes after each.
  virtual void on_window_end(Span /*window*/) {}
  /// With periods, after on_window_end: a dead thread is forgotten, and its index and address will be reused.
  virtual void on_retire(const Thread& /*thread*/) {}

  /// What it does when dead threads are too many. If any observer keeps them, the timeline does.
  enum class Dead : std::uint8_t { kept, forgotten, folded };
  virtual Dead dead_threads() const { return Dead::kept; }
  /// Adds the few threads that it will report one by one, and which are therefore not to be folded.
  virtual void spare(std::vector<const Thread*>& /*threads*/) const {}
  /// Comes between events.
  virtual void on_fold(const Folding& /*folding*/) {}

  /// A hint, given only where threads are too many for the cache: these are about to end a Wait, or a Run.
  virtual void prefetch(std::span<const Thread* const> /*arriving*/,
                        std::span<const Thread* const> /*leaving*/) const {}
};

/// An analysis's own value for each thread.
template <typename Value>
class PerThread {
 public:
  Value& operator[](const Thread& thread) {
    if (thread.index >= values_.size()) values_.grow_to(thread.index + 1);
    return values_[thread.index];
  }
  const Value* find(const Thread& thread) const {
    return thread.index < values_.size() ? &values_[thread.index] : nullptr;
  }
  StableVector<Value>& all() { return values_; }
  void clear() { values_.clear(); }

 private:
  StableVector<Value> values_;
};

}  // namespace tsuite
