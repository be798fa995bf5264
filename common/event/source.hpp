// Where events come from. After this point a live run and a file are the same thing.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "common/event/event.hpp"

namespace tsuite {

/// A kind of information that a trace may hold. Recordings store these values: add only at the end.
enum class Feature : std::uint8_t {
  switches,       // sched_switch, or switch records
  wakeups,        // sched_waking or sched_wakeup
  switch_stacks,  // stacks of threads that leave the CPU
  waker_stacks,   // stacks of wakers
  calls,          // the arguments of blocking calls: futexes and descriptors
  kernel_locks,   // lock:contention_begin and _end, with stacks
  lock_releases,  // lock:contended_release
  block_io,
  cpu_samples,
  cgroups,           // membership, and CgroupStat readings
  bystander_stacks,  // kernel stacks at the switches of threads outside the target
  lock_owners,
  sockets,
  limits,  // on memory and I/O
  cpu_times,
  command_lines,
  off_cpu_totals,  // the samples of `perf record --off-cpu`
  runtime_waits,   // the pauses of language runtimes, and the waits of their tasks
  syscalls,
  syscall_arguments,  // past the third
  descriptor_names,   // of those that system calls use
  interrupts,
};

class Features {
 public:
  constexpr Features() = default;
  constexpr Features(std::initializer_list<Feature> features) {
    for (const Feature feature : features) add(feature);
  }
  constexpr bool has(Feature feature) const { return (bits >> raw(feature) & 1U) != 0; }
  constexpr void add(Feature feature) { bits |= 1U << raw(feature); }
  constexpr void remove(Feature feature) { bits &= ~(1U << raw(feature)); }

  std::uint32_t bits = 0;
};

/// The threads that a report is about: those that match any of the lists, or all if the lists are empty.
struct Target {
  std::vector<LocalTid> pids;  // with their threads and descendants
  std::vector<LocalTid> tids;
  std::vector<std::string> comms;    // globs
  std::vector<std::string> cgroups;  // paths inside the hierarchy, with their descendants

  /// Each part as the option that names it, with `quote` around the globs.
  std::vector<std::string> as_options(std::string_view quote = "") const;
  bool everything() const { return pids.empty() && tids.empty() && comms.empty() && cgroups.empty(); }
  /// Any thread may turn out to have a name, or to be in a cgroup.
  bool open_ended() const { return !comms.empty() || !cgroups.empty(); }
  /// By all but `pids`, which take a knowledge of parents. An empty name or path is not known.
  bool picks(LocalTid tid, std::string_view comm, std::string_view cgroup) const;
  bool matches_comm(std::string_view comm) const;
  bool matches_cgroup(std::string_view path) const;
};

/// Empty and 0 mean that the trace does not say.
struct TraceInfo {
  std::string format;  // "live", "tsuite 1", "perf.data", "trace.dat 7", "ftrace text"
  std::string hostname;
  std::string kernel;  // its release
  std::string architecture;
  std::string cpu_model;
  std::string command_line;    // of the recorder
  std::int64_t wall_time = 0;  // when it was made, in seconds since 1970
  Cpu cpus = 0;
  /// What was being traced, whether or not any of it happened. Text traces know only at their end.
  Features features;
  /// What the user asked to trace: the filter that applies when a report names none.
  Target target;
  /// The target is only the traced command, so reports that show the whole machine by default ignore it.
  bool target_is_command = false;
  /// The recorder was inside a PID namespace, so a Tid and its LocalTid differ.
  bool pid_namespace = false;
  /// Stacks are so few that the threads of one name and cgroup stand for each other. Never so in a file.
  bool pooled_stacks = false;
  /// A Mark opens the window.
  bool marked_window = false;
  /// The recorder's -C, sorted: the CPUs that a report shows when it names none.
  std::vector<Cpu> shown_cpus;
};

class Source {
 public:
  virtual ~Source() = default;
  /// Sure of `target`, `pid_namespace` and `marked_window` once next() has first returned, and of the
  /// rest once it has returned nothing.
  virtual const TraceInfo& info() const = 0;
  /// The next events, in time order and valid until the next call; none at the end. Throws Error.
  virtual std::span<const Event> next() = 0;
  /// How much has been read, from 0 to 1; negative if there is no telling.
  virtual double progress() const { return -1; }
};

}  // namespace tsuite
