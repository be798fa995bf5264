// How the stream tells of an event loop that is slow to come round.
#pragma once

#include "common/event/catalog.hpp"
#include "common/event/event.hpp"

namespace tsuite {

/// The cause of a RuntimePause that is a part of one turn of the loop which the event's thread runs. At the
/// span's end the thread was not waiting for events. `pauses` is 1 in a turn's first part, and 0 in those
/// that follow on. An empty span only says that the thread has a loop.
inline constexpr std::string_view loop_turn_cause = "event loop";

/// Null for any other event.
inline const RuntimePause* as_loop_turn(const Event& event, const Catalog& catalog) {
  const RuntimePause* pause = event.as<RuntimePause>();
  return pause != nullptr && catalog.name(pause->cause) == loop_turn_cause ? pause : nullptr;
}

}  // namespace tsuite
