// Turns the parsed lines of a text trace into events, in a buffer that puts them in order.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/event/event.hpp"
#include "common/formats/counter_names.hpp"
#include "common/formats/file_source.hpp"
#include "common/formats/text/event_body.hpp"
#include "common/formats/text/event_line.hpp"
#include "common/formats/text/stack_lines.hpp"

namespace tsuite::text {

/// Puts events that are nearly in time order fully into it. Those of equal time keep their order.
class ReorderBuffer {
 public:
  bool empty() const { return in_order_.empty() && stragglers_.empty(); }
  bool full() const { return in_order_.size() + stragglers_.size() >= 200'000; }

  /// The result can be changed until it is popped, which it has not been while holds() its time.
  Event& push(const Event& event) {
    if (in_order_.empty() || event.time >= in_order_.back().time) return in_order_.emplace_back(event);
    return stragglers_.emplace(event.time, event)->second;
  }
  bool holds(Nanos time) const { return time > latest_popped_; }

  const Event& front() const { return straggler_is_next() ? stragglers_.begin()->second : in_order_.front(); }
  Event pop() {
    const Event event = front();
    if (straggler_is_next()) {
      stragglers_.erase(stragglers_.begin());
    } else {
      in_order_.pop_front();
    }
    if (event.time > latest_popped_) latest_popped_ = event.time;
    return event;
  }

 private:
  bool straggler_is_next() const {
    return !stragglers_.empty() && (in_order_.empty() || stragglers_.begin()->first < in_order_.front().time);
  }

  std::deque<Event> in_order_;
  std::multimap<Nanos, Event> stragglers_;
  Nanos latest_popped_{-1};
};

class EventBuilder {
 public:
  EventBuilder(const ReadOptions& options, TraceInfo& info, Catalog& catalog);

  /// Show it the first lines before adding any: they tell how ids and task states are to be read.
  void survey(const EventLine& line);
  /// These two are false if the line is not understood.
  bool add_event(const EventLine& line);
  bool add_frame(std::string_view line);
  void add_remark(const Remark& remark);
  /// A line was not understood, so the frames and stacks that follow it may be anyone's.
  void interrupt(bool after_blank_line);
  /// Whether lines may still come that add to this event of the buffer.
  bool awaits_frames_for(const Event& event) const { return &event == stack_owner_.event; }
  /// The text is over.
  void finish();

  ReorderBuffer events;
  Symbolizer symbolizer;
  BodyParser bodies;
  StackLines stack_lines;
  std::uint64_t switches_without_cpu = 0;
  std::uint64_t events_without_time = 0;

 private:
  /// An event in the buffer that may still get a stack.
  struct Recent {
    Event* event = nullptr;
    Nanos time;
    std::uint64_t interruptions = 0;  // before it
    bool from_perf = false;
  };
  struct CpuState {
    Recent last;
    Tid running = Tid::none;
    std::optional<std::uint64_t> lost;  // since `last`
  };
  struct Known {
    std::optional<std::size_t> comm_hash;  // of the name in the thread's last line
    Tid pid = Tid::none;
    Tid line_tid = Tid::none;
    bool named = false;  // by a switch
  };

  CpuState& cpu_state(Cpu cpu);
  Tid thread_of(const EventLine& line);
  bool read_tracepoint(const EventLine& line, Event& event);
  void read_sample(const EventLine& line, Event& event);
  void read_instruction(std::string_view body, std::size_t at, Event& event);
  bool add_perf_record(const EventLine& line, Event& event);
  bool read_switch_record(const EventLine& line, Event& event);
  void describe_thread(const EventLine& line, const Event& event);
  void end_stack();
  void report_loss(Cpu cpu, Nanos until);
  void push(const EventLine& line, const Event& event);

  const ReadOptions& options_;
  TraceInfo& info_;
  Catalog& catalog_;
  CounterNames counters_{catalog_};
  Match match_;
  std::vector<CpuState> cpus_;  // The first is for events without a CPU.
  HashMap<Tid, Known> threads_;
  HashMap<Tid, Tid> host_ids_;  // by the id in the line's own column, in a PID namespace
  Recent stack_owner_;
  std::uint64_t interruptions_ = 0;
  bool stack_closed_ = false;  // by a blank line, before the interruption
  std::optional<Nanos> start_;
  Nanos last_time_;
  std::uint64_t overwritten_ = 0;
  std::int64_t ids_differ_ = 0;
  bool has_switch_events_ = false;
  bool has_task_switch_records_ = false;
};

}  // namespace tsuite::text
