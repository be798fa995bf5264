// Matches waits with the block requests that they waited for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "block/requests.hpp"
#include "why/analysis/place.hpp"

namespace tsuite::why {

struct DeviceUse {
  std::string name;
  std::uint64_t requests = 0;
  Nanos total;  // of their latencies
  Nanos longest;

  void add(const DeviceUse& more) {
    requests += more.requests;
    total += more.total;
    longest = std::max(longest, more.longest);
  }
};

/// A wait's requests are those of its thread that completed during it. Failing that, it is the one whose
/// completion woke it, as when it waits for a page that another thread is writing.
class DiskWaits {
 public:
  explicit DiskWaits(const Catalog& catalog) : tracker_(catalog) {}

  void on_event(const Event& event, const Thread* thread);
  void on_wakeup(Nanos time, const Thread& wakee, const Waker& waker);

  /// Finds the wait's requests. Call it for every wait.
  RequestMatch match(const Wait& wait) {
    matched_.clear();
    return active_ ? take_requests(wait) : RequestMatch::none;
  }
  /// Counts the requests just matched.
  void charge(const Thread& thread, PlaceId place);
  void fold(const Folding& folding);

  /// Busiest first.
  std::vector<DeviceUse> devices(const Thread& thread, PlaceId place) const;

 private:
  struct Done {
    std::uint32_t device = 0;
    Nanos latency;
    Nanos time = Nanos::max();
  };
  struct Recent {
    std::vector<Done> own;  // since its last wait
    Done waking;            // the completion that woke it at `woken`
    Nanos woken = Nanos::max();
  };
  struct Use {
    std::uint32_t device = 0;
    DeviceUse totals;
  };

  static std::uint64_t key_of(const Thread& thread, PlaceId place) {
    return std::uint64_t{thread.index} << 32U | raw(place);
  }
  static void add(std::vector<Use>& uses, const Use& part);
  RequestMatch take_requests(const Wait& wait);

  block::RequestTracker tracker_;
  bool active_ = false;
  PerThread<Recent> recent_;
  std::vector<Done> last_on_cpu_;
  std::vector<Done> matched_;
  HashMap<std::uint64_t, std::vector<Use>> uses_;
};

}  // namespace tsuite::why
