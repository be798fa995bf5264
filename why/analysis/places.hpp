// Turns the stacks and calls of waits and wakers into places, each worked out once.
#pragma once

#include <vector>

#include "common/base/hash_map.hpp"
#include "common/timeline/intervals.hpp"
#include "why/analysis/place.hpp"

namespace tsuite::why {

/// Stacks that differ only in their addresses are one place.
class Places {
 public:
  explicit Places(const Catalog& catalog);

  /// A block request that ended the wait explains it, if nothing else does.
  PlaceId of_wait(const Wait& wait, RequestMatch request);
  /// The same place, where a socket tells what the wait was for.
  PlaceId on_socket(PlaceId place, Intent intent, NameId peer);
  /// See WaitClassifier::only_interrupts().
  bool was_interrupted(const Wait& wait, PlaceId place) {
    return classifier_.only_interrupts(wait.waker.stack, (*this)[place].lock.has_value());
  }
  /// The same place, for a thread that is exiting.
  PlaceId in_exit(PlaceId place);
  /// The same place for an heir. If its processes are gone, their own futexes and pipes are all alike.
  PlaceId inherited(const Thread& heir, PlaceId place);
  /// Running, for a thread; otherwise an interrupt or unexplained time.
  PlaceId of_waker(const Wait& wait);

  /// Running, for a thread that woke another through the network.
  PlaceId of_sender(StackId stack);

  const Place& operator[](PlaceId id) const { return places_[raw(id)]; }
  const std::vector<Place>& all() const { return places_; }

 private:
  struct WaitKey {
    StackId stack;
    CallId call;
    TaskState state;
    RequestMatch request;
    StackId waker = StackId::none;

    bool operator==(const WaitKey&) const = default;
    std::size_t hash() const {
      return hash_of(std::uint64_t{raw(stack)} << 32U | raw(call),
                     std::uint64_t{raw(waker)} << 8U | raw(state));
    }
  };

  PlaceId find_waker(const Waker& waker);
  PlaceId find_wait(const WaitKey& key);
  Place describe_wait(const WaitKey& key);
  Place describe_waker(const Waker& waker);
  PlaceId intern(Place place);

  const Catalog& catalog_;
  WaitClassifier classifier_;
  std::vector<Place> places_;
  HashMap<std::uint64_t, PlaceId> by_content_;
  HashMap<std::uint64_t, PlaceId> by_code_;
  HashMap<WaitKey, PlaceId> by_wait_;
  HashMap<std::uint64_t, PlaceId> by_waker_;
  HashMap<std::uint64_t, PlaceId> by_socket_;
  HashMap<PlaceId, PlaceId> by_heir_;
};

}  // namespace tsuite::why
