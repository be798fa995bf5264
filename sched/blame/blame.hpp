// Whose fault a delay was: the threads that held the CPU, a cgroup's quota, or a CPU that sat idle.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/timeline/timeline.hpp"

namespace tsuite::sched {

/// One part of a delay.
struct Share {
  enum class Cause : std::uint8_t { thread, throttled, idle, unknown };
  Cause cause = Cause::unknown;
  /// For Cause::thread. Null stands for many threads with small parts, merged to bound memory.
  const Thread* thread = nullptr;
  NameId cgroup = NameId::none;     // for Cause::throttled: the one with the quota
  Cpu cpu = no_cpu;                 // where most of it happened, if one CPU clearly leads
  Priority priority = no_priority;  // the most urgent at which `thread` ran
  Nanos time;
};

/// "thread", "throttled", "idle" or "unknown".
std::string_view cause_name(Share::Cause cause);

struct Split {
  std::vector<Share> shares;  // largest first; they add up to `total`
  Nanos total;
  Nanos other_cpu_idle;    // for this much of it, a CPU other than the one waited for was idle
  bool estimated = false;  // there were so many threads ahead that they were sampled, or merged
};

class DelaySums;

/// Splits the `queued` part of every Wait whose CPU the timeline shows. Throttling needs Feature::cgroups.
/// The answers are complete once this observer has had on_window_end.
class Blame : public Observer {
 public:
  explicit Blame(const Timeline& timeline);
  ~Blame() override;

  Split split(const Thread& thread) const;
  /// The delays of several threads together.
  Split split(std::span<const Thread* const> threads) const;
  /// Forgets the totals. With periods, call it after each.
  void clear();
  /// Saves the work of finding how long other CPUs were idle, which then counts as nothing.
  void ignore_other_cpus();

  /// `choose` sees each delay, and may return a tally that is to receive its parts as well.
  using Chooser = std::function<std::shared_ptr<DelaySums>(const Wait&)>;
  void also_charge(Chooser choose);

  void on_run(const Run& run) override;
  void on_wait(const Wait& wait) override;
  void on_handover(const Handover& handover) override;
  void on_event(const Event& event, const Thread* thread) override;
  void on_window_end(Span window) override;
  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override;

 private:
  class Ledger;
  std::unique_ptr<Ledger> ledger_;
};

}  // namespace tsuite::sched
