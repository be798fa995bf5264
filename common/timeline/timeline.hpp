// The one state machine: events in, intervals out.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/event/source.hpp"
#include "common/event/summary.hpp"
#include "common/event/thread_name.hpp"
#include "common/timeline/intervals.hpp"

namespace tsuite {

/// The part of a trace that a report is about.
struct Scope {
  Target target;
  std::vector<Cpu> cpus;             // sorted; empty for all
  Span time = {0_ns, Nanos::max()};  // --time
  bool include_tracer = false;       // tsuite's own threads
  Nanos period;                      // if not 0, the window ends and a new one begins this often
  /// Past this many dead threads in the target, or outside it, they are folded by name.
  std::size_t most_dead = 2000;
};

class Timeline {
 public:
  /// `info` and `catalog` must outlive the timeline. `info` is first read with the first event.
  Timeline(const TraceInfo& info, const Catalog& catalog, Scope scope);
  ~Timeline();

  /// Observers are called in the order of their adding.
  void add(Observer& observer);
  void feed(std::span<const Event> events);
  /// Ends the window and delivers the intervals that are still open.
  void finish();

  const TraceInfo& info() const;
  const Catalog& catalog() const;
  const Scope& scope() const;
  /// Before the window opens, its begin is Nanos::max(); so is its end, until that is known.
  Span window() const;
  /// The window as it would be without --time and periods, so far.
  Span extent() const;
  /// The time of the event being handled.
  Nanos now() const;
  /// Whether -C lets this CPU in.
  bool shows(Cpu cpu) const;
  /// Whether an interval of this thread on this CPU belongs in the report.
  bool shows(const Thread* thread, Cpu cpu) const {
    return thread != nullptr && thread->selected && shows(cpu);
  }

  /// Every thread so far, with heirs in place of the folded. In order of index, or after a fold of birth.
  std::vector<const Thread*> threads() const;
  /// The latest thread with this id; null if there has been none, or it was folded.
  const Thread* find(Tid tid) const;
  /// The thread as reports name it; of null, a name that says nothing.
  ThreadName name_of(const Thread* thread) const;
  /// What the CPU has been doing since its last Run was delivered, up to now.
  Run current_run(Cpu cpu) const;
  /// The wait that the thread is in, up to now; nothing if it is running, dead or unknown.
  /// Its `queues` are valid until the next call.
  std::optional<Wait> current_wait(const Thread& thread) const;
  /// No Wait that is still to come has a delay that begins before this. Costs a pass over the threads.
  Nanos oldest_open_delay() const;

  TraceSummary summary() const;

 private:
  class Machine;
  std::unique_ptr<Machine> machine_;
};

}  // namespace tsuite
