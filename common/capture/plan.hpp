// What a request comes to: the tracepoints to enable, and the perf events to open.
#pragma once

#include <linux/perf_event.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/capture/request.hpp"
#include "common/event/summary.hpp"
#include "common/linux/kernel.hpp"

namespace tsuite {

class Uprobe;

struct Probe {
  std::string name;
  std::uint64_t config = 0;
  std::string filter;
  /// Of the unlisted threads, it is wanted only for the target's.
  bool for_newcomers = false;
  /// It names a wakee, whose own ration of stacks bounds how often that can be.
  bool of_wakeups = false;
};

inline constexpr std::uint32_t stack_copy_bytes = 16384;

/// Events that share a layout, a set of threads and a budget of stacks.
struct ProbeSet {
  enum class Purpose : std::uint8_t {
    scheduler_stacks,
    lock_stacks,
    profile,
    clock_stacks,  // a tracepoint in the profile's timer, which unlike the profile's own event can be
                   // filtered
    births,        // only to wake the drainer
    sideband,
  };
  enum class Reach : std::uint8_t {
    everyone,
    listed,    // see TargetList
    unlisted,  // never with a copy of the stack
    tasks,     // events on the target's threads, rather than on every CPU
  };
  struct Fingerprints {
    perf_event_attr attributes{};
    std::vector<Probe> probes;  // a switch's, and perhaps a wakeup's
  };

  Purpose purpose = Purpose::sideband;
  perf_event_attr attributes{};
  std::vector<Probe> probes;
  Reach reach = Reach::everyone;
  bool user_frames = true;  // or else, for an unlisted thread, only if it is the target's
  std::optional<Fingerprints> fingerprints;
  bool spares_the_hot = false;  // see StackBudget
  /// The same. Most waits of a crowd have no stack of their own, so it is a last resort, unless fingerprints
  /// or pooled stacks stand in.
  static constexpr std::int64_t ready_crowd_factor = 10;
  std::int64_t crowd_factor = 20 * ready_crowd_factor;

  // For a profile.
  bool of_clock = false;
  Nanos sample_weight;  // of a sample that is not of a clock
  std::shared_ptr<const Uprobe> uprobe;

  bool rationed() const { return purpose == Purpose::scheduler_stacks || purpose == Purpose::lock_stacks; }
};

struct CapturePlan {
  /// For the instance; none if there is to be no instance.
  std::vector<TracepointName> tracepoints;
  /// Those of the system "syscalls", which is enabled as a whole.
  std::vector<std::string> syscall_tracepoints;
  std::vector<ProbeSet> sets;
  /// The event that owns each CPU's ring. It is CPU-wide, or else on the tracer's own thread.
  perf_event_attr ring_owner{};
  bool cpu_wide = true;
  /// Switches come from the target's own switch records: all that a user without root may have.
  bool switch_records = false;
  bool user_memory = false;  // the stack memory of sleepers may be read
  bool follows_offspring = false;
  bool two_ids = false;  // see KnownThreads
  /// The tracepoint at which an unlisted thread of the target may have its stack copied from outside.
  std::optional<std::uint64_t> late_copies_of;
  std::optional<double> budget;  // in CPUs
  bool frugal = false;           // see Pace
  Features features;
  bool idle_samples = false;  // the profile takes in the idle task
  Nanos sample_interval;
  std::vector<Warning> doubts;
  std::uint64_t trace_buffer_bytes = 0;
  std::uint64_t ring_bytes = 0;

  void add_on_tasks(ProbeSet set) {
    set.reach = ProbeSet::Reach::tasks;
    set.attributes.inherit = follows_offspring;
    sets.push_back(std::move(set));
  }
  std::size_t probes_of_a_thread() const {
    std::size_t count = 0;
    for (const ProbeSet& set : sets) count += set.reach == ProbeSet::Reach::tasks ? set.probes.size() : 0;
    return count;
  }
  bool copies_stacks() const {
    return std::ranges::any_of(sets,
                               [](const ProbeSet& set) { return set.attributes.sample_stack_user != 0; });
  }
  bool has_uprobes() const {
    return std::ranges::any_of(sets, [](const ProbeSet& set) { return set.uprobe != nullptr; });
  }
  bool uses_perf() const { return !sets.empty() || ring_owner.context_switch != 0 || ring_owner.task != 0; }
};

/// Asks the kernel what it has and allows. Throws an Error that names the obstacle.
CapturePlan plan_capture(const CaptureRequest& request, const Target& target, Kernel& kernel,
                         const Kernel::Host& host);

}  // namespace tsuite
