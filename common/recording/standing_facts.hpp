// The latest readings of cgroups, CPUs, processes and sockets, which outlast the events that carried them.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "common/timeline/timeline.hpp"

namespace tsuite::recording {

class StandingFacts {
 public:
  /// Sockets close without an event, so only the latest are kept.
  static constexpr std::size_t most_sockets = 8192;

  explicit StandingFacts(const Timeline& timeline) : timeline_(timeline) {}

  /// False for nearly all that is traced.
  static bool may_be_among(const Event& event) { return !is_traced(event) || event.as<Exec>() != nullptr; }
  /// Takes every event of Observer::on_event.
  void on_event(const Event& event);
  /// Drops the facts of processes that have ended.
  void prune();
  /// They keep their own times, since the use of a counter is in the rate between its readings.
  void restate(std::vector<Event>& out) const;

 private:
  /// The kind of event, the process, and what it is a reading of.
  using Key = std::tuple<std::size_t, Tid, std::uint64_t, std::uint32_t>;

  void keep(const Event& event, std::uint64_t subject, std::uint32_t part = 0);
  void drop_older_sockets();
  std::map<Tid, Tid> living_threads() const;

  const Timeline& timeline_;
  std::map<Key, Event> facts_;
  std::size_t sockets_ = 0;
};

}  // namespace tsuite::recording
