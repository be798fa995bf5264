// The limits on memory and I/O that were behind waits.
#pragma once

#include <optional>

#include "common/timeline/timeline.hpp"
#include "why/analysis/disk_waits.hpp"
#include "why/analysis/obstacle.hpp"

namespace tsuite::why {

class Limits {
 public:
  explicit Limits(const Timeline& /*timeline*/) {}

  void on_event(const Event& /*event*/, const Thread* /*thread*/) {}
  /// For all of a thread's waits at one place, which took `time` and had these requests.
  std::optional<Obstacle> behind(const Thread& /*thread*/, const Place& /*place*/, Nanos /*time*/,
                                 const std::vector<DeviceUse>& /*devices*/) const {
    return {};
  }
};

}  // namespace tsuite::why
