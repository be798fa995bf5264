// Readings of the limits on memory and I/O that the target's processes are under, as LimitStat events.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "common/capture/stream/capture_state.hpp"
#include "common/linux/cgroup_limits.hpp"

namespace tsuite {

class LimitScanner {
 public:
  /// A round has this many events, or else one for each limit. A limit's processes take turns.
  static constexpr std::size_t most_events = 1024;

  explicit LimitScanner(CaptureState& state);

  /// Reads them if it is time to, or with `now_or_never`.
  void read(bool now_or_never);

 private:
  struct Process {
    std::string membership;   // the text of its /proc/PID/cgroup
    std::size_t read_in = 0;  // which round
    std::size_t readings = 0;
    bool alive = true;
  };
  void update_processes();
  void read_groups();

  CaptureState& state_;
  std::optional<CgroupLimits> limits_;
  std::map<LocalTid, Process> processes_;
  std::map<CgroupLimits::Group, std::vector<LocalTid>> members_;
  std::size_t round_ = 0;
  Nanos interval_ = 50_ms;
  Nanos next_reading_;
};

}  // namespace tsuite
