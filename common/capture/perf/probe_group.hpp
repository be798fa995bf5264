// The CPU-wide events of one ProbeSet, as threads come and go, and turn hot and cool.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "common/capture/perf/perf_record.hpp"
#include "common/capture/perf/ring_set.hpp"
#include "common/capture/perf/stack_budget.hpp"
#include "common/capture/perf/target_list.hpp"
#include "common/capture/perf/tid_filter.hpp"

namespace tsuite {

/// Cool threads are sampled at every event. Hot threads share events with a longer period, and may give a
/// fingerprint at every switch besides; but each of their wakeups of a cool thread is sampled. A filter can
/// be set only once, so events are replaced when their threads change: the new ones open before the old ones
/// close, and the join ignores a second sample of the same event.
class ProbeGroup {
 public:
  ProbeGroup(const ProbeSet& set, std::size_t index, RingSet& rings);

  const ProbeSet& set() const { return set_; }
  void on_exit(LocalTid thread);
  /// Whether to keep a sample.
  bool admit(const perf::Record& sample, ByteSpan tracepoint, RingSet::Origin::Rate rate);
  void count_fingerprint(Cpu cpu) { fingerprints_.count(cpu); }
  /// Adjusts the periods to the latest rates, and to `share` of the usual rations. Appends the changes to the
  /// hot set to `records`.
  void review(double share, std::vector<PerfRecord>& records);
  /// Whether threads have turned hot or cool since the events were opened.
  bool stale() const { return stale_ && !paused_since_; }
  TidRanges cool_threads(const TargetList& target) const;
  /// Opens the events that would differ from those that are open; all of them with `afresh`. `quiet` are the
  /// threads whose every sleep is sampled.
  void reopen(const TargetList& target, std::span<const TidRange> quiet, bool afresh);
  /// Leaves only events that pass nothing, as closing a tracepoint's last one takes the kernel a long time.
  void silence();
  void disband_crowd() { budget_.disband_crowd(); }
  /// Gives up its events, and does nothing until resume() and reopen(). The budget's clock stops meanwhile.
  void pause(RingSet::Handles& to_close);
  void resume();

 private:
  struct Open {
    std::vector<std::string> filters;
    std::unique_ptr<RingSet::Events> events;
  };
  using Rate = RingSet::Origin::Rate;

  TidRanges reached(const TargetList& target) const;
  void open(const Probe& probe, Rate rate, std::vector<std::string> filters, bool afresh);

  const ProbeSet& set_;
  std::size_t index_;
  RingSet& rings_;
  StackBudget budget_;
  FingerprintBudget fingerprints_;
  std::map<LocalTid, Tid> hot_;  // the hot threads that have a local id
  std::vector<PerfRecord> notices_;
  std::vector<PerfRecord> endings_;  // of rations, which last until the events are replaced
  std::map<std::pair<Rate, const Probe*>, Open> open_;
  std::optional<Nanos> paused_since_;
  Nanos paused_;  // in all, before that
  bool stale_ = false;
  bool heated_ = false;  // stale, with more threads to ration
};

}  // namespace tsuite
