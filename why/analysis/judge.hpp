// Tells waiting for work from being held up. The kernel sees the same sleep in both, so this weighs what the
// threads around the wait do.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/timeline/intervals.hpp"
#include "why/analysis/places.hpp"

namespace tsuite::why {

/// What the waits of one process at one place were.
struct Verdict {
  enum class Kind : std::uint8_t {
    rest,     // its own sleep
    work,     // it had nothing to do
    unclear,  // it talks with another, and nothing tells which of them is asking
    // The rest are hold-ups.
    certain,  // see Place::held_up
    lock,     // one that the program built itself
    pool,     // for a resource or a worker, all of which were taken
    reply,
    room,
    starved,  // for work, from a thread that never rests
    child,
  };

  Kind kind = Kind::work;
  bool unsure = false;  // it rests on the shape of the wakeups alone
  /// For Kind::pool, over all of the waits: before a worker or resource was free, and from then on.
  Nanos queued;
  Nanos served;

  bool held_up() const { return kind >= Kind::certain; }
};

/// The value that has more than half of the weight, if one does.
template <typename Value>
struct Majority {
  Value value{};
  Nanos lead;

  void vote(Value other, Nanos weight) {
    lead += other == value ? weight : 0_ns - weight;
    if (lead < 0_ns) *this = {other, 0_ns - lead};
  }
};

class WaitJudge {
 public:
  WaitJudge(const Catalog& catalog, const Places& places) : catalog_(catalog), places_(places) {}

  /// Call it for every wait that has a blocked part, and for each birth.
  void add(const Wait& wait, PlaceId id, const Thread* waker, PlaceId waker_place);
  /// From now on the thread has nothing left to do, so nothing can hold it up.
  void begin_exit(const Thread& thread) { threads_[thread].exiting = true; }
  bool is_exiting(const Thread& thread) { return threads_[thread].exiting; }
  void forget(const Thread& thread) { threads_[thread] = {}; }
  /// `places` are those that it was made with.
  void fold(const Folding& folding, Places& places);

  /// By the waits so far. Without a thread, that of the last process seen at the place.
  Verdict verdict(const Thread* thread, PlaceId id) const;

 private:
  using Key = std::uint64_t;  // a process and a place

  /// The times are parts of `time`.
  struct Evidence {
    const Thread* waiter = nullptr;  // the latest
    Nanos time;
    Nanos ended;       // inside the window
    Nanos answered;    // a thread ended it
    Nanos asked;       // the waiter had just woken that thread, or its process
    Nanos by_peers;    // that thread waits here too
    Nanos in_request;  // it lay between getting a request and replying to it
    Nanos queued;      // that thread was serving others
    Nanos served;      // for a resource: how long it was kept
    Nanos by_child;    // that thread is the waiter's offspring, and no server
    Nanos worked;      // not a part: the waiters' time between these waits
    std::uint32_t answers = 0;
    std::uint32_t asks = 0;
    bool several_wakers = false;
    bool waited_first = false;  // a new thread's first wait was here, before it had woken anyone
    Majority<const Thread*> waker;
    Majority<PlaceId> waker_site;
    Majority<Key> partner;  // where the thread that it asked had been waiting
    PlaceId ask_site{};
    /// For an heir with no process: the verdict on most of its threads' time. The rest is one process's.
    std::optional<Verdict> settled;
    Nanos settled_lead;
  };

  /// The children whose output one piece of code has read, each born after the one before had answered.
  struct Brood {
    std::uint32_t size = 0;
    Nanos last_answer;
  };

  struct Wakeup {
    const Thread* wakee = nullptr;
    Nanos time;
    PlaceId site{};
    Key wakee_key = 0;
  };

  struct Visits {
    PlaceId place{};
    std::uint64_t count = 0;
  };

  /// An open wait is one that is neither a certain hold-up nor a sleep.
  struct ThreadState {
    Nanos first_seen = Nanos::max();
    Nanos last_seen;
    Nanos rested;        // in sleeps, and in open waits that may be for work
    bool fresh = false;  // born in the window, and yet to wake anyone or to wait
    bool exiting = false;
    bool serves = false;  // it has waited for a client
    const Thread* creator = nullptr;
    std::array<Wakeup, 4> woke;  // its latest wakeups of open waits
    std::uint8_t next_wakeup = 0;
    Nanos last_open_end;
    Nanos last_open_run;                // when it had a CPU again after that
    Nanos last_idle_end;                // of an open wait that is not known to be for a reply
    Nanos last_delivery;                // when it last ended an open wait
    const Thread* requester = nullptr;  // who last woke it through a socket or pipe
    Key unanswered_key = 0;             // its wait on a futex since then
    Nanos unanswered;
    std::vector<Visits> places;  // where it waits and wakes
  };

  Key key_of(const Thread& thread, PlaceId place) const;
  bool descends_from(const Thread& thread, const Thread& ancestor) const;
  static void visit(ThreadState& state, PlaceId place);
  void add_answer(const Wait& wait, PlaceId id, const Thread& waker, PlaceId waker_place, Evidence& evidence);
  HashMap<Key, Key> settle(const Folding& folding, Places& places);
  Verdict conclude(const Evidence& evidence, const Place& place) const;
  Verdict weigh(const Evidence& evidence, const Place& place) const;
  Verdict weigh_hint(const Evidence& evidence, const Place& place, Intent hint) const;
  Verdict weigh_feeding(const Evidence& evidence, const Place& place, Verdict otherwise) const;
  Verdict weigh_child(const Evidence& evidence, const Place& place) const;
  Verdict weigh_exchange(const Evidence& evidence, const Place& place) const;
  Intent suggested(const Evidence& evidence, const Place& place) const;
  bool waits_below_its_loop(const Evidence& evidence, const Place& place) const;
  double rest_share(const Thread* thread) const;

  const Catalog& catalog_;
  const Places& places_;
  Span seen_{Nanos::max(), 0_ns};
  PerThread<ThreadState> threads_;
  HashMap<Key, Evidence> evidence_;
  HashMap<PlaceId, Key> latest_at_;
  HashMap<Key, Brood> broods_;
};

}  // namespace tsuite::why
