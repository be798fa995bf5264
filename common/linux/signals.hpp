// Turns the signals that end a program into a request to stop.
#pragma once

#include <array>
#include <csignal>

namespace tsuite {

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
