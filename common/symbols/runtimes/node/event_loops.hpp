// Watches libuv's loops for long turns. A busy loop never sleeps, so no tracepoint shows where a turn ends.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "common/event/event.hpp"
#include "common/symbols/runtimes/runtime_process.hpp"

namespace tsuite::node {

class EventLoops {
 public:
  /// Whether a thread may be asleep on this epoll descriptor.
  using IsPolling = std::function<bool(LocalTid thread, std::int32_t descriptor)>;

  EventLoops(RuntimeProcess& process, IsPolling is_polling)
      : process_(process), is_polling_(std::move(is_polling)) {}

  bool knows(LocalTid thread) const { return loops_.contains(thread); }
  /// False if there is no loop at the address.
  bool add(LocalTid thread, std::uint64_t address);
  /// Appends what loop_turn.hpp describes.
  void read(Nanos now, std::vector<Event>& events);

 private:
  struct Reading {
    std::int32_t descriptor = 0;
    std::uint64_t clock = 0;  // in milliseconds; libuv sets it before its timers and after each poll
  };
  struct Loop {
    std::uint64_t address = 0;
    std::uint64_t clock = 0;
    std::optional<Nanos> read_at;
    Nanos untold_from;  // of the present turn
    bool told = false;
    bool polling = false;
  };

  std::optional<Reading> read_loop(std::uint64_t address);
  std::optional<RuntimePause> follow(LocalTid thread, Loop& loop, Reading reading, Nanos now);

  RuntimeProcess& process_;
  IsPolling is_polling_;
  std::map<LocalTid, Loop> loops_;
};

}  // namespace tsuite::node
