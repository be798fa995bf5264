// The pauses in which a JVM stops its threads, for its collector or for other work.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/timeline/timeline.hpp"
#include "why/analysis/obstacle.hpp"
#include "why/analysis/place.hpp"

namespace tsuite::why {

/// Whether a thread that waits here is held back by its JVM.
bool is_pause(const Place& place);

/// What threads lose is their waits at such places. How long the pauses took is the JVM's own count.
class Pauses {
 public:
  explicit Pauses(const Timeline& timeline) : timeline_(timeline) {}

  void on_event(const Event& event);
  void add_wait(const Wait& wait, const Place& place);
  std::optional<Obstacle> behind(const Thread& thread, const Place& place) const;

 private:
  struct Process {
    // As the JVM counts.
    PauseTotals counted;
    std::map<std::string, Nanos> causes;
    Nanos counted_until;
    // As the waits show: the stretches in which any thread was held back.
    Span latest;
    Nanos earlier;
    std::uint64_t stretches = 0;
    Nanos unfinished;                     // of the one that outlasted the window
    std::map<std::string, Nanos> askers;  // by the function that asked for the operation
  };

  static std::string words_for(const Process& process, const PauseTotals& totals);
  static std::string advice_for(const Process& process);

  const Timeline& timeline_;
  std::map<Tid, Process> processes_;
};

}  // namespace tsuite::why
