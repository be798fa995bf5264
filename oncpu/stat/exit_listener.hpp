// The kernel's last word on each thread that exits, from its taskstats interface.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.hpp"
#include "common/base/units.hpp"
#include "common/event/ids.hpp"

namespace tsuite::oncpu {

struct ExitedThread {
  LocalTid tid = LocalTid::none;
  LocalTid pid = LocalTid::none;
  LocalTid parent = LocalTid::none;  // the parent process
  bool last = false;                 // its process ended with it
  Nanos delay;                       // on run queues, over its whole life
  std::uint64_t slices = 0;          // the times that it got a CPU
};

/// Hears of every exit on the machine. That costs a message for each exit, and nothing for a switch.
class ExitListener {
 public:
  /// Nothing without CAP_NET_ADMIN, inside a namespace, before Linux 5.19, or without delay accounting.
  static std::optional<ExitListener> open();

  /// Those that have exited since the last call, in order. It does not wait.
  std::vector<ExitedThread> take();
  /// Exits came faster than they were taken, and some were dropped.
  bool overflowed() const { return overflowed_; }

 private:
  ExitListener(Fd socket, std::uint16_t family) : socket_(std::move(socket)), family_(family) {}

  Fd socket_;  // The kernel drops the listener once this is closed.
  std::uint16_t family_;
  bool overflowed_ = false;
};

}  // namespace tsuite::oncpu
