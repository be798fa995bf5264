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

  /// `with_request`: a block request ended the wait, which explains it if nothing else does.
  PlaceId of_wait(const Wait& wait, bool with_request);
  /// Running, for a thread; otherwise an interrupt or unexplained time.
  PlaceId of_waker(const Wait& wait);

  const Place& operator[](PlaceId id) const { return places_[raw(id)]; }
  const std::vector<Place>& all() const { return places_; }

 private:
  struct WaitKey {
    StackId stack;
    CallId call;
    TaskState state;
    bool with_request;
    StackId waker = StackId::none;

    bool operator==(const WaitKey&) const = default;
    std::size_t hash() const {
      return hash_of(std::uint64_t{raw(stack)} << 32U | raw(call),
                     std::uint64_t{raw(waker)} << 8U | raw(state));
    }
  };

  PlaceId find_wait(const WaitKey& key);
  Place describe_wait(const WaitKey& key);
  Place describe_waker(const Waker& waker);
  PlaceId intern(Place place);

  const Catalog& catalog_;
  WaitClassifier classifier_;
  std::vector<Place> places_;
  HashMap<std::uint64_t, PlaceId> by_content_;
  HashMap<WaitKey, PlaceId> by_wait_;
  HashMap<std::uint64_t, PlaceId> by_waker_;
};

}  // namespace tsuite::why
