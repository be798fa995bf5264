// Makes events of what the drainer has copied, and joins the samples' stacks to them.
#pragma once

#include <deque>
#include <map>

#include "common/capture/drainer.hpp"
#include "common/capture/stream/proc_scanner.hpp"
#include "common/capture/stream/stack_joiner.hpp"

namespace tsuite {

class EventAssembler {
 public:
  EventAssembler(CaptureState& state, ProcScanner& scanner, std::size_t page_size);

  /// Afterwards the merger has every event up to the batch's time, and their stacks up to just before it.
  void take(RingBatch& batch);
  /// Sets Event::rationed.
  void mark_rationed(std::span<Event> events) const;

 private:
  /// Whose stacks are rationed, among the groups that sample one kind of event.
  struct Rations {
    HashMap<Tid, std::uint32_t> hot;          // the groups, as bits
    std::map<std::size_t, TidRanges> crowds;  // by group
    bool everyone = false;

    bool empty() const { return !everyone && hot.empty() && crowds.empty(); }
    bool apply_to(Tid thread) const;
  };

  Rations& rations_of(std::size_t group);
  void decode(const Pages& pages, Nanos batch_time);
  void apply(const PerfRecord& record);
  void add_profile_sample(const PerfRecord& record, const PerfRecord::Sample& sample);
  void on_fork(const PerfRecord& record, const PerfRecord::Forked& forked);
  void on_switch(const PerfRecord& record, const PerfRecord::Switched& switched);
  void on_dropped(const PerfRecord& record, std::uint64_t count);
  void bind(Nanos time, Tid tid, LocalTid local_pid, LocalTid local_tid);
  /// Where there is no instance, the records stand in for its events.
  void add_untraced(const PerfRecord& record, LocalTid tid, const Payload& payload);

  CaptureState& state_;
  ProcScanner& scanner_;
  std::size_t page_size_;
  StackJoiner joiner_{state_};
  std::deque<PerfRecord> pending_;
  Nanos complete_until_;
  std::vector<Nanos> last_record_;  // on each CPU
  Rations scheduler_rations_;
  Rations lock_rations_;
};

}  // namespace tsuite
