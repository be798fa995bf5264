// Ends a trace whose main thread cannot, because it is blocked in writing to a reader that has stalled.
#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "common/linux/kernel.hpp"
#include "common/linux/signals.hpp"

namespace tsuite {

/// The capture arms and disarms it, and the drainer watches it. Whichever is first ends the trace.
class Cutoff {
 public:
  /// What ends the trace.
  struct Ends {
    Nanos deadline = Nanos::max();
    const StopSignals* signals = nullptr;
    int command_exit_fd = -1;
  };

  /// `close` frees what is open in the kernel, `instance` included. The instance may be null.
  Cutoff(const Kernel& kernel, TraceInstance* instance, std::function<void()> close);

  void arm(const Ends& ends);
  /// Leaves the ending to the caller. If that is too late, returns when the trace ended; the instance and the
  /// perf events must then not be touched.
  std::optional<Nanos> disarm();

  /// For the drainer, between rounds. True once it has stopped the tracing, and the last round is due.
  bool reached();
  /// For the drainer, after the last round, whoever ended the trace: the main thread may yet block.
  void close() const { close_(); }

 private:
  const Kernel& kernel_;
  TraceInstance* instance_;
  std::function<void()> close_;

  std::mutex mutex_;  // for the members below
  std::optional<Ends> ends_;
  std::optional<Nanos> due_since_;
  bool reached_ = false;
};

}  // namespace tsuite
