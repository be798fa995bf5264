#include "session/checks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite {
namespace {

struct Remedy {
  Feature feature;
  std::string_view missing;
  std::string_view how;
};

constexpr Remedy remedies[] = {
    {Feature::switches, "sched_switch events", "tsuite sched record, or perf sched record"},
    {Feature::wakeups, "sched_waking or sched_wakeup events", "tsuite record, or perf sched record -g"},
    {Feature::switch_stacks, "stacks at its sched_switch events",
     "tsuite record, or perf record -a -g -e sched:sched_switch"},
    {Feature::waker_stacks, "stacks at its sched_waking events", "tsuite record, or perf sched record -g"},
    {Feature::calls, "arguments of blocking calls", "tsuite record"},
    {Feature::kernel_locks, "lock:contention_begin and contention_end events (Linux 5.19 and later)",
     "tsuite lock record, or perf lock record"},
    {Feature::lock_releases, "lock:contended_release events", "tsuite lock record"},
    {Feature::block_io, "block:block_rq_issue and block_rq_complete events",
     "tsuite record --block, or perf record -a -e 'block:block_rq_*'"},
    {Feature::cpu_samples, "CPU samples",
     "tsuite cpu record, or perf record -g; or give -e a tracepoint that tsuite info lists"},
    {Feature::syscalls, "system calls",
     "tsuite record --syscalls, or perf record -e 'raw_syscalls:*'; text is not read for them"},
    {Feature::interrupts, "interrupts",
     "tsuite record --irq, or perf record -a -e 'irq:*'; text is not read for them"},
    {Feature::cgroups, "cgroups", "tsuite sched record"},
};

std::string describe(const Target& target) { return join(target.as_options("'"), " or "); }

}  // namespace

void check_features(const TraceInfo& info, Features needs) {
  for (const Remedy& remedy : remedies) {
    if (!needs.has(remedy.feature) || info.features.has(remedy.feature)) continue;
    if (info.format == "live") {
      throw Error(fmt::format("this report needs {}, which this run cannot capture", remedy.missing),
                  "leave out --call-graph none if you gave it, or see: tsuite doctor");
    }
    throw Error(fmt::format("the trace has no {}", remedy.missing),
                fmt::format("record them with {}", remedy.how));
  }
}

void check_scope(const Timeline& timeline, bool target_found) {
  const Scope& scope = timeline.scope();
  const Span extent = timeline.extent();
  if (scope.time != Scope().time && (scope.time.begin > extent.end || scope.time.end < extent.begin)) {
    throw Error("--time lies outside the trace",
                fmt::format("the trace covers --time {},{}", format_timestamp(extent.begin),
                            format_timestamp(extent.end)));
  }
  const std::uint32_t cpus = timeline.summary().cpus;
  if (!scope.cpus.empty() && cpus > 0 && scope.cpus.front() >= cpus) {
    throw Error(fmt::format("there is no CPU {} in the trace", scope.cpus.front()),
                fmt::format("its CPUs are 0-{}", cpus - 1));
  }
  // With periods, the target's threads may have died and been forgotten.
  if (target_found || scope.target.everything() || scope.period > 0_ns) return;
  const std::vector<const Thread*> threads = timeline.threads();
  if (std::any_of(threads.begin(), threads.end(), [](const Thread* thread) { return thread->selected; }))
    return;
  if (!scope.target.cgroups.empty()) check_features(timeline.info(), {Feature::cgroups});
  throw Error("no thread in the trace matches " + describe(scope.target),
              "tsuite sched latency -a lists the threads, with their ids and names");
}

}  // namespace tsuite
