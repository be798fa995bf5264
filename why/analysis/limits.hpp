// The limits on memory and I/O that were behind waits.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "common/frames/memory_waits.hpp"
#include "common/timeline/timeline.hpp"
#include "why/analysis/disk_waits.hpp"
#include "why/analysis/obstacle.hpp"

namespace tsuite::why {

class Limits {
 public:
  explicit Limits(const Timeline& timeline) : timeline_(timeline) {}

  void on_event(const Event& event, const Thread* thread);
  void fold(const Folding& folding);
  /// For all of a thread's waits at one place, which took `time` and had these requests.
  std::optional<Obstacle> behind(const Thread& thread, const Place& place, Nanos time,
                                 const std::vector<DeviceUse>& devices) const;

 private:
  /// One limit of one cgroup. The sums are over the window.
  struct Limit {
    LimitStat reading;  // the latest
    Nanos read_at;
    Nanos biting;          // memory was at the limit, or I/O went at nearly its rate
    double read_back = 0;  // pages
    Nanos paced;           // how long the I/O takes at the limit's rate
    Nanos backlog;         // the same, of what has yet to pass
    std::set<Tid> processes;
  };
  struct Throttle {
    const Limit* limit = nullptr;
    bool sure = false;
  };

  void add_reading(const Event& event, const LimitStat& reading);
  std::vector<const Limit*> limits_over(const Thread& thread) const;
  Throttle throttle_of(const std::vector<const Limit*>& limits, MemoryWait::Direction direction, Nanos time,
                       const std::vector<DeviceUse>& devices) const;
  Obstacle memory_obstacle(const Limit* limit, bool high, const std::string& doing) const;
  Obstacle io_obstacle(Throttle throttle, const std::string& doing) const;

  const Timeline& timeline_;
  std::map<std::tuple<NameId, LimitStat::Kind, std::uint32_t>, Limit> limits_;
  block::RequestTracker device_names_{timeline_.catalog()};  // fed only their names
  std::set<std::uint32_t> queues_;                           // the devices that have had requests
  mutable HashMap<StackId, MemoryWait> meanings_;
};

}  // namespace tsuite::why
