// What lies at the other end of a wait on a socket.
#pragma once

#include <optional>

#include "common/frames/deliveries.hpp"
#include "common/timeline/timeline.hpp"
#include "why/analysis/connections.hpp"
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

  explicit Sockets(const Timeline& timeline)
      : timeline_(timeline), deliveries_(timeline.catalog()), connections_(timeline.catalog()) {}

  /// Goes on from the period before: readings may be further apart than periods are long.
  void follow(Sockets earlier);

  void on_event(const Event& event, const Thread* thread);
  /// Call it for every wait that has a blocked part.
  Exchange exchange(const Wait& wait, const Place& place);
  /// The other machine that a thread waited for at this place, if it was one; or else the process on this
  /// one that no wakeup leads to.
  std::optional<Obstacle> remote(const Thread& thread, const Place& place) const;

  /// Call it before fold(), for each place of each thread that leaves.
  void bequeath(const Thread& thread, const Thread& heir, const Place& place);
  void fold(const Folding& folding);

 private:
  /// What one thread has to do with one server.
  struct Talk {
    int asks = 0;  // wakeups of the server that it has not answered yet
    int lean = 0;  // above 0 if the readings during its waits have lately shown a request outstanding
    bool answered = false;
    bool long_poll = false;  // the last answer was to one
  };
  /// One process's waits for one address's replies.
  struct Replies {
    Nanos crossed;  // the sender is known
    Nanos uncrossed;
    Nanos ended;              // of `uncrossed`
    std::uint64_t count = 0;  // of `ended`
  };
  /// A thread's latest wait on a socket, if a client ended it.
  struct Errand {
    Tid client = Tid::none;
    Span asleep;
  };

  const Thread* sender_of(const Wait& wait, Delivery delivery);
  Connections::End end_of(const Wait& wait, const Thread* other, Delivery delivery) const;
  Talk& talk(const Thread& thread, Tid server, NameId address);
  Intent intent_of_client(const Wait& wait, const Place& place, const Connections::End& end,
                          const Thread* other);
  NameId count_reply(const Wait& wait, const Connections::Server& server, bool crossed);

  const Timeline& timeline_;
  Deliveries deliveries_;
  Connections connections_;
  HashMap<std::uint64_t, bool> senders_;  // the pairs of processes that a stack has shown
  HashMap<std::uint64_t, Talk> talks_;
  HashMap<std::uint64_t, Replies> replies_;
  PerThread<Errand> errands_;
  HashMap<std::uint64_t, Obstacle> bequeathed_;  // by heir and peer, from the first process that had one
};

}  // namespace tsuite::why
