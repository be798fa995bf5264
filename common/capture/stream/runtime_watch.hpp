// Asks the target's language runtimes for what no tracepoint tells: their threads' names, pauses and tasks.
#pragma once

#include "common/base/pacer.hpp"
#include "common/capture/stream/capture_state.hpp"

namespace tsuite {

class Runtime;

class RuntimeWatch {
 public:
  explicit RuntimeWatch(CaptureState& state) : state_(state) {}

  /// Reads what is due, or at the window's `edge` everything.
  void read(bool edge);
  /// When to call read() next, without waiting for a batch: those come sooner while the target is busy.
  Nanos due() const { return processes_.empty() ? Nanos::max() : due_; }

 private:
  struct Watched {
    Nanos next_names;
    HashMap<LocalTid, NameId> names;  // as last told
  };

  void read_names(Runtime& runtime, Watched& watched);
  void read_waits(LocalTid pid, Runtime& runtime, bool edge);

  CaptureState& state_;
  HashMap<LocalTid, Watched> processes_;
  /// Each takes at most that part of a CPU, whatever the number of processes and tasks.
  Pacer names_pacer_{200, 2_s};
  Pacer waits_pacer_{50, 100_ms};
  Nanos due_;
  std::vector<Event> events_;
};

}  // namespace tsuite
