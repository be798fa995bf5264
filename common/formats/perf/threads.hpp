// Who is who in a perf.data. Its records name threads as the recorder saw them, and its payloads as the host
// did.
#pragma once

#include <optional>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/base/limits.hpp"
#include "common/formats/file_source.hpp"
#include "common/kernel_abi/perf_records.hpp"

namespace tsuite::perf {

/// Adds a ThreadInfo to the batch whenever it learns something.
class Threads {
 public:
  Threads(Batch& batch, const TraceInfo& info) : batch_(batch), info_(info) {}

  void on_comm(LocalTid pid, LocalTid tid, NameId comm);
  /// With `announced`, a tracepoint will follow: until then, the id may still be that of a dead thread.
  void on_fork(LocalTid pid, LocalTid tid, LocalTid parent_pid, LocalTid parent_tid, bool announced);
  /// That tracepoint.
  void on_birth(LocalTid parent_tid, Tid child);
  /// Whether it was the last thread of its process.
  bool on_exit(LocalTid pid, LocalTid tid);

  /// Whether see() would learn nothing. It costs less.
  bool knows(LocalTid pid, LocalTid tid, Tid host) const {
    // One bit a thread stays in the cache, however many there are. Only a fork gives a tid another process.
    if (!info_.pid_namespace) return raw(tid) > 0 && met_[static_cast<std::size_t>(raw(tid))];
    const Seen& seen = seen_[slot_of(tid)];
    return seen.tid == tid && seen.pid == pid && seen.host == host;
  }
  /// A record came from this thread. `host` is its id in the payload, or `none`. Returns its id in the
  /// stream.
  Tid see(LocalTid pid, LocalTid tid, Tid host = Tid::none);
  NameId comm(LocalTid tid) const;

 private:
  struct Known {
    LocalTid pid = LocalTid::none;
    LocalTid parent = LocalTid::none;
    LocalTid newest_child = LocalTid::none;
    Tid host = Tid::none;
    NameId comm = NameId::none;
    bool alive = false;
    bool told = false;
  };
  struct Seen {
    LocalTid tid = LocalTid::none;
    LocalTid pid = LocalTid::none;
    Tid host = Tid::none;
  };

  static constexpr std::size_t slots = 1U << 12U;
  static std::size_t slot_of(LocalTid tid) { return static_cast<std::size_t>(raw(tid)) % slots; }
  Known& enter(LocalTid pid, LocalTid tid);
  Tid host_id(LocalTid tid) const;
  void tell(LocalTid tid, Known& known, bool with_comm);

  Batch& batch_;
  const TraceInfo& info_;
  HashMap<LocalTid, Known> known_;
  HashMap<LocalTid, std::uint32_t> living_;  // threads, by process
  std::vector<bool> met_ = std::vector<bool>(limits::tid + 1);
  std::vector<Seen> seen_ = std::vector<Seen>(slots);  // in a PID namespace
};

/// Context switches from PERF_RECORD_SWITCH, for files in which sched_switch does not give whole ones.
class SwitchRecords {
 public:
  /// What a sched_switch sample adds to the record that follows it.
  struct Departure {
    StackId stack = StackId::none;
    std::optional<TaskState> state;
  };

  SwitchRecords(Batch& batch, Threads& threads) : batch_(batch), threads_(threads) {}

  void expect(Tid tid, Departure departure) { departures_[tid] = departure; }
  void on_task_switch(const Record& record);
  void on_cpu_switch(const Record& record);
  /// A thread's own events end before its last switch.
  void on_exit(Cpu cpu, Tid tid);

 private:
  Departure depart(Tid tid, bool runnable);

  Batch& batch_;
  Threads& threads_;
  HashMap<Tid, Departure> departures_;
  std::vector<Tid> on_cpu_ = std::vector<Tid>(max_cpus, Tid::none);
};

}  // namespace tsuite::perf
