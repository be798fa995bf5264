// The typed events that every source yields, in time order. Events are small and trivially copyable:
// their names, stacks and calls live in the Catalog.
//
// Recordings store the values of these enumerations: add to their ends, and never renumber.
#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "common/base/units.hpp"
#include "common/event/ids.hpp"

namespace tsuite {

/// The state in which a thread leaves the CPU.
enum class TaskState : std::uint8_t {
  running,          // R: preempted in user mode, or yielding
  preempted,        // R+
  sleeping,         // S
  uninterruptible,  // D
  stopped,          // T
  traced,           // t
  dead,             // X
  zombie,           // Z
  parked,           // P
  idle,             // I
  blocked,          // not runnable, and the trace does not say how
};
constexpr bool is_runnable(TaskState state) { return state <= TaskState::preempted; }
constexpr bool is_final(TaskState state) { return state == TaskState::dead || state == TaskState::zombie; }
/// "R", "R+", "S", "D" and so on; "?" for `blocked`.
std::string_view state_letters(TaskState state);

/// What the CPU was executing. Outside `task`, the event's thread is a bystander.
enum class Context : std::uint8_t { task, softirq, hardirq, nmi };

/// The event's thread leaves the CPU. Its stack and call are those of the leaving thread.
struct Switch {
  Tid next = Tid::idle;
  NameId prev_comm = NameId::none;
  NameId next_comm = NameId::none;
  Priority prev_priority = no_priority;
  Priority next_priority = no_priority;
  TaskState prev_state = TaskState::running;
};

/// The event's thread goes on or off a CPU, in a trace that does not say who else was there
/// (a per-task PERF_RECORD_SWITCH). The CPU may be `no_cpu`.
struct HalfSwitch {
  bool in = false;
  TaskState state = TaskState::blocked;  // on the way out
};

/// The event's thread, or an interrupt, wakes `wakee`. Its stack and call are the waker's.
struct Wakeup {
  enum class Phase : std::uint8_t { waking, enqueued, created };  // sched_waking, _wakeup, _wakeup_new
  Tid wakee = Tid::none;
  NameId comm = NameId::none;
  Priority priority = no_priority;
  Cpu target = no_cpu;
  Phase phase = Phase::waking;
};

struct Migrate {
  Tid moved = Tid::none;
  NameId comm = NameId::none;
  Priority priority = no_priority;
  Cpu from = no_cpu;
  Cpu to = no_cpu;
};

/// The event's thread creates `child`. Several tracepoints may tell of the same birth.
struct Fork {
  enum class Kind : std::uint8_t { unknown, process, thread };
  Tid child = Tid::none;
  NameId comm = NameId::none;
  Kind kind = Kind::unknown;
};

/// The event's thread has loaded a new program. Before that its id was `old_tid`.
struct Exec {
  Tid old_tid = Tid::none;
  NameId path = NameId::none;
};

/// The event's thread begins to exit. It lives until its last switch.
struct Exit {
  NameId comm = NameId::none;
  Priority priority = no_priority;
};

/// Facts about the event's thread, from now on. A field that is `none` says nothing.
/// This is how names, renames, process ids, cgroup moves and namespace bindings travel.
struct ThreadInfo {
  enum class Role : std::uint8_t { unknown, user, kernel, tracer };
  Tid pid = Tid::none;
  LocalTid local_tid = LocalTid::none;  // These three only where TraceInfo::pid_namespace is set.
  LocalTid local_pid = LocalTid::none;
  LocalTid local_parent = LocalTid::none;
  Tid parent = Tid::none;  // the parent process
  NameId comm = NameId::none;
  NameId cgroup = NameId::none;  // its path in the hierarchy of the cpu controller, such as "/web"
  Role role = Role::unknown;
};

/// The state of the event's thread, as read from /proc. Any switch or wakeup seen before it outranks it.
struct Snapshot {
  TaskState state = TaskState::running;
  Cpu cpu = no_cpu;
  Priority priority = no_priority;
};

/// The event's stack and call were read from its sleeping thread between `since` and the event's time.
/// They belong to a wait only if it covers all of that.
struct SleeperStack {
  Nanos since;
  bool borrowed = false;  // some of it is a like wait's, or is missing
};

/// lock:contention_begin, with the tracepoint's own flags.
struct LockBegin {
  std::uint64_t address = 0;
  std::uint32_t flags = 0;
  NameId symbol = NameId::none;  // the kernel's data symbol at that address, as "name" or "name+0x40"
};

/// lock:contention_end.
struct LockEnd {
  std::uint64_t address = 0;
  std::int32_t result = 0;
};

/// lock:contended_release, in the holder.
struct LockRelease {
  std::uint64_t address = 0;
};

/// A step in the life of a block request.
struct BlockIo {
  enum class Phase : std::uint8_t {
    get_request,  // block_getrq
    start,        // block_io_start
    insert,       // block_rq_insert
    issue,        // block_rq_issue
    complete,     // block_rq_complete
    requeue,      // block_rq_requeue
    merge,        // block_rq_merge
    back_merge,   // block_bio_backmerge
    front_merge,  // block_bio_frontmerge
  };
  std::uint64_t sector = 0;
  std::uint32_t device = 0;  // major << 20 | minor
  std::uint32_t sectors = 0;
  NameId rwbs = NameId::none;  // the kernel's letters, such as "WS" or "FF"
  std::int16_t error = 0;
  Phase phase = Phase::issue;
};

struct DeviceName {
  std::uint32_t device = 0;  // major << 20 | minor
  NameId name = NameId::none;
};

/// A reading of a cgroup that has a CPU quota. The counters only grow.
struct CgroupStat {
  NameId cgroup = NameId::none;
  std::uint32_t quota_us = 0;
  std::uint32_t period_us = 0;
  std::uint32_t periods = 0;
  Nanos throttled;  // summed over CPUs
  std::uint32_t throttled_periods = 0;
};

/// A profiling sample of the event's thread. The leaf of its stack is the sampled instruction.
struct CpuSample {
  std::uint64_t period = 0;       // how many of `counter` it stands for
  Nanos weight;                   // the CPU time that it stands for; 0 if the trace cannot tell
  NameId counter = NameId::none;  // "cycles", "cpu-clock"
  std::uint8_t argument = 0;      // if not 0, `period` is this argument of a probed function, and may be 0
};

/// The event's thread enters a system call.
struct SyscallEnter {
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  std::uint64_t third = 0;
  NameId name = NameId::none;  // the kernel's: "newfstat"
  /// Their names, with a star before each pointer's: "fd,*buf,count", or "void". `none` from raw_syscalls.
  NameId parameters = NameId::none;
};

/// The other arguments of the call that the event's thread has just entered.
struct SyscallArguments {
  std::uint64_t fourth = 0;
  std::uint64_t fifth = 0;
  std::uint64_t sixth = 0;
};

struct SyscallExit {
  std::int64_t result = 0;
  NameId name = NameId::none;
  bool numbered = false;  // from raw_syscalls, which gives only a number
};

/// A step in the life of an interrupt's handler, or of a softirq, on the event's CPU.
struct Interrupt {
  enum class Phase : std::uint8_t { enter, exit, raise };
  enum class Kind : std::uint8_t { device, vector, soft };  // a vector is one of x86's own, such as its timer

  std::uint32_t number = 0;
  NameId name = NameId::none;        // `none` at the exit of a device's handler
  NameId tracepoint = NameId::none;  // "irq:softirq_entry"
  Phase phase = Phase::enter;
  Kind kind = Kind::device;
};

/// What a descriptor of the event's thread's process was, at some moment from `since` to the event's time.
struct DescriptorName {
  Nanos since;
  std::int32_t descriptor = 0;
  NameId name = NameId::none;  // as in Call::object
};

/// The event's thread slept on a lock from `since` until the event's time, and the lock named `owner`.
struct LockOwner {
  Nanos since;
  Tid owner = Tid::none;  // for a file lock, the process
};

/// A reading of a connected or listening socket that the event's thread's process has.
struct SocketInfo {
  enum class Role : std::uint8_t { unknown, listening, accepted, connected };

  NameId socket = NameId::none;  // as in Call::object
  Tid peer_pid = Tid::none;      // the process at its other end, if that is on this machine
  std::uint32_t rtt_us = 0;
  std::uint32_t retransmits = 0;
  std::uint32_t sent = 0;  // segments with data; these counters only grow
  std::uint32_t received = 0;
  Role role = Role::unknown;
  bool sent_last = false;  // nothing has come since it last sent
};

/// A reading of a limit on memory or I/O, which the event's thread's process is under.
struct LimitStat {
  enum class Kind : std::uint8_t {
    memory_max,
    memory_high,
    read_bytes,
    write_bytes,
    read_requests,
    write_requests
  };

  std::uint64_t limit = 0;  // bytes, or bytes or requests a second
  std::uint32_t hits = 0;   // a counter that grows while the limit bites
  NameId cgroup = NameId::none;
  std::uint32_t device = 0;  // major << 20 | minor
  Kind kind = Kind::memory_max;
};

/// A reading of what has been taken from the threads on the event's CPU. The counters only grow.
struct CpuTimes {
  Nanos interrupts;
  Nanos softirqs;
  Nanos stolen;  // by a hypervisor
};

/// The arguments of the event's thread's process, from now on.
struct CommandLine {
  NameId text = NameId::none;
};

/// task_rename where it has no pid field: the event's thread renamed itself, or another of its process.
struct Rename {
  NameId from = NameId::none;
  NameId to = NameId::none;
};

/// The name that the event's thread has in its language's runtime. It holds until the kernel's name changes.
struct RuntimeName {
  NameId name = NameId::none;
};

/// The runtime of the event's thread's process kept the program's threads stopped, as for a collection.
struct RuntimePause {
  Span span;     // it holds the pauses
  Nanos paused;  // less than the span where their edges are not known
  std::uint32_t pauses = 0;
  NameId cause = NameId::none;  // in the runtime's words
};

/// Some of the tasks that a runtime runs on its threads, such as goroutines, were found waiting with the
/// event's stack. The event's thread is any of their process's.
struct TaskSample {
  std::uint64_t object = 0;  // the address of what they wait on; 0 if there is none, or it cannot be told
  Nanos weight;              // the waiting that they stand for, summed
  std::uint32_t tasks = 0;
  std::uint32_t unmoved = 0;     // those that the reading before found in the same wait
  NameId reason = NameId::none;  // "mutex", "chan send"
  NameId name = NameId::none;    // of the object, if it has one
};

/// A flight recording was saved for this stall of the event's thread.
struct SavedStall {
  Span span;
};

/// The event's CPU lost events somewhere in `hole`. Sources put it as early as they can.
struct Lost {
  Span hole;
  std::uint64_t count = 0;  // 0: the trace does not say how many
};

/// A Warning on its way through the stream. Those with the same `name` add up.
struct Doubt {
  NameId name = NameId::none;
  NameId message = NameId::none;
  std::uint64_t count = 0;
};

/// The window's edges, and the passing of time on a quiet machine. Where TraceInfo::marked_window is set,
/// events before `begin` only warm the timeline up; elsewhere the window opens with the first traced event.
/// Without an `end`, it closes with the last traced event or tick.
struct Mark {
  enum class Kind : std::uint8_t { begin, end, tick };
  Kind kind = Kind::tick;
};

/// A traced event that no report reads. It still shows that its thread was on its CPU.
struct Other {
  NameId name = NameId::none;  // "sched:sched_stat_runtime"
  NameId text = NameId::none;  // its fields, where ReadOptions::describe_other asks for them
};

using Payload = std::variant<Switch, HalfSwitch, Wakeup, Migrate, Fork, Exec, Exit, LockBegin, LockEnd,
                             LockRelease, BlockIo, CpuSample, SyscallEnter, SyscallExit, Interrupt, Other,
                             // The rest were not traced on a CPU: see is_traced().
                             ThreadInfo, Snapshot, SleeperStack, DeviceName, CgroupStat, Lost, Doubt, Mark,
                             LockOwner, SocketInfo, LimitStat, CpuTimes, CommandLine, SavedStall, Rename,
                             RuntimeName, RuntimePause, TaskSample, SyscallArguments, DescriptorName>;

struct Event {
  Nanos time;  // from 0 to Nanos::max()
  Cpu cpu = no_cpu;
  Context context = Context::task;
  /// This thread's stacks are being sampled: the event stands in a series of which only some have one.
  bool rationed = false;
  Tid tid = Tid::none;  // the thread on the CPU, unless the payload says otherwise
  StackId stack = StackId::none;
  CallId call = CallId::none;
  Payload payload;

  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&payload);
  }
};
static_assert(sizeof(Event) <= 64, "an event fits a cache line");

/// Whether the kernel traced it, as opposed to a fact that the tracer or a reader added.
constexpr bool is_traced(const Event& event) { return event.payload.index() <= Payload(Other{}).index(); }

/// For std::visit: `std::visit(Overloaded{[](const Switch&) {}, [](const auto&) {}}, event.payload)`.
template <typename... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <typename... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

}  // namespace tsuite
