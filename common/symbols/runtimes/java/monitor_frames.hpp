// Adds to the stack of a thread that waits for a monitor a frame that names the class of its object.
#pragma once

#include <vector>

#include "common/symbols/runtimes/java/threads.hpp"

namespace tsuite::java {

class MonitorFrames {
 public:
  MonitorFrames(Catalog& catalog, const Threads& threads) : catalog_(catalog), threads_(threads) {}

  /// As Runtime::name_frame(), for a native frame.
  bool name_frame(const Cursor& cursor, FrameId native, std::vector<FrameId>& frames);

 private:
  struct Reading {
    FrameId frame = FrameId::none;
    Nanos read_at;
  };

  bool enters_monitor(FrameId native);
  FrameId frame_for(std::uint64_t monitor, std::uint64_t top);

  Catalog& catalog_;
  const Threads& threads_;
  HashMap<FrameId, bool> entering_;
  HashMap<std::uint64_t, Reading> readings_;  // by a hash of the monitor and the waiter's stack pointer
  HashMap<std::string, FrameId> by_class_;
};

}  // namespace tsuite::java
