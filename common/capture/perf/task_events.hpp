// A ProbeSet's events on each of the target's threads, for where CPU-wide ones cannot be had.
#pragma once

#include <deque>
#include <memory>

#include "common/capture/perf/perf_record.hpp"
#include "common/capture/perf/ring_set.hpp"

namespace tsuite {

/// They take a descriptor for each thread and CPU, and the kernel copies them all at each clone().
class TaskEvents {
 public:
  TaskEvents(const ProbeSet& set, std::size_t index, RingSet& rings)
      : set_(set), index_(index), rings_(rings) {}

  /// Has a thread's events opened by maintain(), unless it is covered.
  void attach(LocalTid thread);
  bool attaching() const { return !waiting_.empty(); }
  void on_fork(LocalTid parent, LocalTid child, Nanos time);
  void on_exit(LocalTid thread) { members_.erase(thread); }
  /// Opens events, returning at about `deadline`. Appends the failures to `records`.
  void maintain(Nanos deadline, std::vector<PerfRecord>& records);
  /// After a CPU has come online.
  void reopen();

 private:
  /// Shared by the thread that they were opened on and its offspring, and closed with the last of them.
  using Family = std::shared_ptr<RingSet::Events>;

  const ProbeSet& set_;
  std::size_t index_;
  RingSet& rings_;
  HashMap<LocalTid, Family> members_;  // null while a thread is waiting
  std::deque<LocalTid> waiting_;
  bool any_opened_ = false;
};

}  // namespace tsuite
