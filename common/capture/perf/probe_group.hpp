// The open events of one ProbeSet, as threads come and go, and turn hot and cool.
#pragma once

#include <deque>
#include <memory>

#include "common/capture/perf/perf_record.hpp"
#include "common/capture/perf/ring_set.hpp"
#include "common/capture/perf/stack_budget.hpp"

namespace tsuite {

/// Cool threads are sampled at every event: by events of their own, which their offspring inherit, or by
/// CPU-wide events that filter the hot ones out. Hot threads share CPU-wide events with a longer period.
/// A filter can be set only once, so events are replaced when the hot set changes: the new ones open before
/// the old ones close, and the join ignores a second sample of the same event.
class ProbeGroup {
 public:
  ProbeGroup(const ProbeSet& set, std::size_t index, RingSet& rings);

  const perf::Attribute& layout() const { return layout_; }
  /// Has a thread's events opened by maintain(), unless it is covered.
  void attach(LocalTid thread);
  bool attaching() const { return !waiting_.empty(); }
  void on_fork(LocalTid parent, LocalTid child, Nanos time);
  void on_exit(LocalTid thread);
  /// Whether to keep a sample.
  bool admit(const perf::Record& sample, ByteSpan tracepoint, bool thinned);
  /// Opens and closes events, returning at about `deadline`. Appends the changes to the hot set to `records`.
  void maintain(Nanos deadline, std::vector<PerfRecord>& records);
  /// After a CPU has come online.
  void reopen();

 private:
  /// Shared by the thread that they were opened on and its offspring, and closed with the last of them.
  using Family = std::shared_ptr<RingSet::Events>;

  void open_cpu_wide();
  void open_family(LocalTid thread);
  void leave_family(LocalTid thread);

  const ProbeSet& set_;
  perf::Attribute layout_;
  std::size_t index_;
  RingSet& rings_;
  StackBudget budget_;
  HashMap<LocalTid, Family> members_;  // null while a thread is hot or waiting
  std::deque<LocalTid> waiting_;
  std::map<LocalTid, Tid> hot_;  // the hot threads that have a local id
  std::vector<LocalTid> newly_hot_;
  std::vector<PerfRecord> notices_;
  std::unique_ptr<RingSet::Events> cool_events_;
  std::unique_ptr<RingSet::Events> hot_events_;
  std::uint64_t period_ = 0;
  bool filters_stale_ = false;
  bool any_opened_ = false;
  Nanos next_reopening_;
};

}  // namespace tsuite
