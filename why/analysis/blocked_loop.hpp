// An event loop's long turns, in the result.
#pragma once

#include <string>
#include <vector>

#include "why/analysis/place.hpp"

namespace tsuite::why {

struct Participant;

/// One thread's long turns that mostly went to one thing: waits at one call site, or else computing.
struct TurnTotals {
  std::uint64_t count = 0;
  Nanos time;
  Nanos longest;
  Nanos runnable;          // of `time`
  bool estimated = false;  // the end of one is known only to within a reading
  PlaceId place = running_place;
  Nanos at_place;
};

struct BlockedLoop {
  const Participant* thread = nullptr;
  TurnTotals turns;
  /// The same thread, with only the samples from these turns.
  const Participant* culprit = nullptr;
  std::string call;  // the library's function that most of those samples were in; may be empty
};

}  // namespace tsuite::why
