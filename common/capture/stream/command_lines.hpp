// Makes events of the command lines that were read from /proc, where the stream proves whose they are.
#pragma once

#include <deque>
#include <memory>

#include "common/capture/perf/exec_watcher.hpp"
#include "common/capture/stream/capture_state.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {

/// A reading counts only if its process ran one program from before it until after it.
class CommandLineMatcher {
 public:
  explicit CommandLineMatcher(Catalog& catalog, const KnownThreads& known)
      : catalog_(catalog), known_(known) {}

  /// For a process that was there before the trace.
  void add_running(LocalTid pid) { programs_[pid] = {known_.stream_id(pid), 0_ns}; }
  /// In order of time.
  void add(ArgumentReading reading) { readings_.push_back(std::move(reading)); }
  /// Puts a CommandLine among the stream's next events for each reading that they have passed.
  void insert_into(std::vector<Event>& events);

 private:
  struct Program {
    Tid tid = Tid::none;
    Nanos since;
  };

  void follow(const Event& event);
  std::optional<Event> event_of(const ArgumentReading& reading, Nanos time);

  Catalog& catalog_;
  const KnownThreads& known_;
  HashMap<LocalTid, Program> programs_;
  std::deque<ArgumentReading> readings_;
  NameId newest_name_ = NameId::none;
  std::size_t bytes_ = 0;  // of distinct lines
};

class CommandLineReader {
 public:
  explicit CommandLineReader(CaptureState& state) : state_(state), matcher_(state.catalog, state.known) {}

  /// Reads the target's processes among `threads`, and begins to watch for new programs.
  void start(const std::vector<ProcThread>& threads);
  void insert_into(std::vector<Event>& events);
  /// For the caller to stop and, after release_watcher(), to destroy. It may be null.
  std::shared_ptr<ExecWatcher> watcher() const { return watcher_; }
  void release_watcher() { watcher_.reset(); }

 private:
  CaptureState& state_;
  CommandLineMatcher matcher_;
  std::shared_ptr<ExecWatcher> watcher_;
};

}  // namespace tsuite
