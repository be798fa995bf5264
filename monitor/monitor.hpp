// `tsuite monitor`: runs the analyses over one capture, period by period.
#pragma once

#include <map>
#include <set>
#include <string>

#include "monitor/metrics/metrics.hpp"
#include "monitor/outlets.hpp"
#include "session/session.hpp"

namespace tsuite::monitor {

class Monitor {
 public:
  /// Listens, and opens its folders. Make it before any session. Throws Error.
  Monitor(Settings settings, Log log);

  /// Plays a session, whose period is Settings::interval, to its end. The counters go on in the next one.
  void watch(Session& session);

 private:
  void end_period(const Timeline& timeline, const PeriodSums& sums);
  void note_doubts(const TraceSummary& trace);
  void publish();

  Settings settings_;
  Log log_;
  Metrics metrics_;
  Outlets outlets_;
  std::uint64_t sessions_ = 0;
  std::uint64_t lost_events_ = 0;
  std::map<std::string, std::uint64_t> doubts_;
  std::set<std::string> logged_doubts_;
  TraceSummary reported_;  // what those have of the present session
};

}  // namespace tsuite::monitor
