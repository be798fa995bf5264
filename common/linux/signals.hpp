// The signals that this process handles, and those that it was started with.
#pragma once

#include <array>
#include <csignal>

namespace tsuite {

/// Notes which signals are ignored and which are blocked. Call it before changing any; later calls do
/// nothing.
void remember_inherited_signals();
/// Puts them back, in a child that is about to exec.
void restore_inherited_signals();

/// While one exists, SIGINT, SIGTERM, SIGHUP and SIGQUIT only set a flag, unless they were being ignored
/// (as under nohup). The same signal again, over a second later, ends the program at once.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;

  bool received() const;
  /// Readable once one has been received.
  int fd() const;

 private:
  std::array<struct sigaction, 4> previous_{};
};

}  // namespace tsuite
