// Readings of the time that interrupts and a hypervisor take from each CPU.
#pragma once

#include "common/capture/stream/capture_state.hpp"

namespace tsuite {

/// A CpuTimes event for each CPU in the text of /proc/stat, which counts in `tick`s.
std::vector<Event> parse_cpu_times(std::string_view text, Nanos tick, Nanos time);

class CpuTimesReader {
 public:
  explicit CpuTimesReader(CaptureState& state) : state_(state) {}

  /// Reads them if it is time to, or with `now_or_never`.
  void read(bool now_or_never);

 private:
  CaptureState& state_;
  Nanos next_reading_;
};

}  // namespace tsuite
