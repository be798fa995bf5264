// Which samples belong in a profile, and whose they are.
#pragma once

#include <cstdint>

#include "common/base/hash_map.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite::oncpu {

/// Where the sampled instruction lies.
enum class Side : std::uint8_t { both, user, kernel };

/// The sampled instruction.
FrameId leaf_of(const Catalog& catalog, StackId stack);

/// A thread as it was at a sample: what it did before an exec is the old program's.
struct SampleOwner {
  const Thread* thread = nullptr;  // null for the idle task, and where the trace does not say
  NameId comm = NameId::none;
  bool selected = false;
  bool idle = false;

  bool operator==(const SampleOwner&) const = default;
  std::size_t hash() const { return hash_of(thread == nullptr ? 0 : thread->index + 1, comm); }
  void fold(const Folding& folding);
};

class SampleScope {
 public:
  enum class Activity : std::uint8_t {
    work,
    idling,
    unnamed,  // the idle task's, without the names that would tell idling from interrupt work
  };

  SampleScope(const Timeline& timeline, Side side) : timeline_(timeline), side_(side) {}

  /// The event's sample, if it lies in the window, on a CPU that is shown and on this side; otherwise null.
  const CpuSample* sample_of(const Event& event) const;
  /// For an event with a sample.
  Activity activity_of(const Event& event);
  static SampleOwner owner_of(const Event& event, const Thread* thread);

  // These are for the end of the window.
  bool is_reported(const SampleOwner& owner) const;
  ThreadName name_of(const SampleOwner& owner) const;

 private:
  Activity idle_task_activity(StackId stack) const;

  const Timeline& timeline_;
  Side side_;
  HashMap<StackId, Activity> idle_stacks_;
};

}  // namespace tsuite::oncpu
