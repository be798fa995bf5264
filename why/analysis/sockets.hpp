// What lies at the other end of a wait on a socket.
#pragma once

#include <optional>

#include "common/timeline/timeline.hpp"
#include "why/analysis/obstacle.hpp"
#include "why/analysis/place.hpp"

namespace tsuite::why {

class Sockets {
 public:
  struct Exchange {
    const Thread* sender = nullptr;   // whose send ended the wait, through a softirq
    Intent intent = Intent::unknown;  // work for a request, or reply
    NameId peer = NameId::none;       // becomes Place::peer
  };

  explicit Sockets(const Timeline& /*timeline*/) {}

  void on_event(const Event& /*event*/, const Thread* /*thread*/) {}
  /// Call it for every wait that has a blocked part.
  Exchange exchange(const Wait& /*wait*/, const Place& /*place*/) { return {}; }
  /// The other machine that a thread waited for at this place, if it was one.
  std::optional<Obstacle> remote(const Thread& /*thread*/, const Place& /*place*/) const { return {}; }
};

}  // namespace tsuite::why
