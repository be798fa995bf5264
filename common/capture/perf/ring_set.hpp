// One perf_event ring for each CPU, and the events that write to them.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/capture/plan.hpp"
#include "common/linux/perf_event.hpp"

namespace tsuite {

class RingSet {
 public:
  /// Whose samples an event takes.
  struct Origin {
    enum class Rate : std::uint8_t { each, thinned, quiet_wakee, fingerprint, waker_fingerprint };
    std::size_t group = 0;
    Rate rate = Rate::each;
  };

  using Handles = std::vector<std::unique_ptr<PerfEvent>>;

  /// Open events, which close with the object. It must not outlive the set.
  class Events {
   public:
    explicit Events(RingSet& rings) : rings_(rings) {}
    ~Events();
    Events(const Events&) = delete;
    Events& operator=(const Events&) = delete;

    /// Opens the probe on each CPU, for one thread or for `none`. A thread that has gone is no error.
    void open(perf_event_attr attributes, const Probe& probe, const std::string& filter, LocalTid thread,
              Origin origin);
    void set_period(std::uint64_t period) const;
    /// Lets them close on another thread. Their later samples are ignored.
    void hand_over(Handles& handles);

    Nanos opened;

   private:
    RingSet& rings_;
    Handles events_;
    std::vector<std::uint64_t> ids_;
  };

  RingSet(const CapturePlan& plan, Kernel& kernel, LocalTid own_pid);

  Nanos now() const { return kernel_.now(); }
  /// Opens rings for CPUs that have come online, and says whether there were any. Their events must be
  /// reopened.
  bool follow_hotplug();
  /// Null for a sample of an event that closed long ago.
  const Origin* origin(std::uint64_t id) const;
  /// Call between drains.
  void forget_closed_events();
  const std::map<Cpu, std::unique_ptr<PerfRing>>& rings() const { return rings_; }

 private:
  const CapturePlan& plan_;
  Kernel& kernel_;
  LocalTid own_pid_;
  std::vector<Cpu> online_;
  std::map<Cpu, std::unique_ptr<PerfRing>> rings_;
  HashMap<std::uint64_t, Origin> origins_;
  std::vector<std::uint64_t> closed_;
  std::size_t descriptors_ = 0;
};

}  // namespace tsuite
