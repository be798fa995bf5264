// A flight recording and a line of JSON for each stall.
#pragma once

#include <atomic>
#include <span>

#include "common/recording/flight_recorder.hpp"
#include "monitor/incidents/stall_limit.hpp"
#include "monitor/io/folder.hpp"
#include "monitor/io/worker.hpp"
#include "session/session.hpp"
#include "why/watch/stall_watch.hpp"

namespace tsuite::monitor {

/// Keeps the recordings, and writes their findings to standard output. It outlasts sessions.
class IncidentLog {
 public:
  /// Throws Error if the folder cannot be written to.
  IncidentLog(const IncidentSettings& settings, Log log);

  const IncidentSettings& settings() const { return settings_; }
  /// Whether there is room for this one, by the rate of stalls.
  bool admit(Nanos now, const why::StallWatch::Stall& stall);
  /// Returns at once.
  void add(const Timeline& timeline, const why::StallWatch::Stall& stall, std::string recording);

  Worker::Counts counts() const { return worker_.counts(); }
  std::uint64_t skipped() const { return skipped_; }

 private:
  bool print(const std::string& line);

  IncidentSettings settings_;
  bool mid_line_ = false;  // only the worker uses it
  StallLimit limit_;
  std::atomic<std::uint64_t> skipped_ = 0;
  Archive archive_;
  Worker worker_;
};

/// Looks out for the stalls of one session, to whose timeline it adds itself.
class IncidentWatch {
 public:
  IncidentWatch(Session& session, IncidentLog& log);

  /// Call it with each batch, once the timeline has had it.
  void add(std::span<const Event> events);
  /// And this once the timeline has finished.
  void finish();

 private:
  void save();

  Session& session_;
  IncidentLog& log_;
  TraceInfo info_;
  recording::FlightRecorder recorder_;
  why::StallWatch watch_;
  Nanos quiet_until_;
};

}  // namespace tsuite::monitor
