#include "lock/analysis.hpp"

#include <fmt/core.h>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/frames/coverage.hpp"
#include "lock/report/rows.hpp"

namespace tsuite::lock {

LockAnalysis::LockAnalysis(const Timeline& timeline, Settings settings)
    : timeline_(timeline),
      tally_(timeline.catalog(), std::move(settings)),
      kernel_(timeline, tally_),
      user_(timeline, tally_) {}

void LockAnalysis::on_wait(const Wait& wait) {
  kernel_.on_wait(wait);
  user_.on_wait(wait);
}

LockResult LockAnalysis::result() {
  const Features features = timeline_.info().features;
  LockResult result{.view = tally_.settings().view,
                    .kernel_locks = features.has(Feature::kernel_locks),
                    .user_locks = features.has(Feature::switches) &&
                                  (features.has(Feature::calls) || features.has(Feature::switch_stacks))};
  result.delays = features.has(Feature::switches) && features.has(Feature::wakeups);
  if (!result.kernel_locks && !result.user_locks) {
    throw Error(
        "the trace has neither lock:contention_begin and _end events, nor sched:sched_switch with stacks",
        "record it with 'tsuite lock record' or 'perf lock record'");
  }
  kernel_.finish();
  user_.finish();
  result.rows = make_rows(timeline_.catalog(), tally_);
  result.filtered_out = tally_.filtered_out();
  result.idle = tally_.idle();
  result.warnings = doubts(result);
  return result;
}

std::vector<Warning> LockAnalysis::doubts(const LockResult& result) const {
  std::vector<Warning> warnings;
  const auto count = [&](const char* name, std::uint64_t times, std::string message) {
    if (times != 0) warnings.push_back({name, times, std::move(message)});
  };
  if (!result.kernel_locks) {
    warnings.push_back(
        {"no_kernel_lock_events", 0,
         "no lock:contention_begin and _end events (Linux 5.19 and later have them): of the kernel's "
         "locks only sleeping ones show, and only by call site"});
  }
  if (!result.user_locks) {
    warnings.push_back({"no_user_lock_events", 0,
                        "no sched:sched_switch events with stacks, so only the kernel's locks show; 'tsuite "
                        "lock record' records both"});
  }
  const KernelWaits::Unpaired& unpaired = kernel_.unpaired();
  count("unmatched_lock_begins", unpaired.begins, "kernel lock waits had no end event, and are left out");
  count("unmatched_lock_ends", unpaired.ends, "kernel lock waits had no begin event, and are not counted");
  count("lock_waits_in_holes", unpaired.in_holes, "kernel lock waits ran into lost events, and are left out");

  // A few always escape, such as those of a thread that exits. They matter once they could change the
  // ranking.
  const UserWaits::Unread& unread = user_.unread();
  Nanos contention;
  for (const LockRow& row : result.rows) contention += row.idle ? 0_ns : row.total;
  if (result.user_locks && unread.time * 20 > contention) {
    count("sleeps_without_stack", unread.count,
          fmt::format("sleeps ({}) came with no stack, so any user lock among them is missing",
                      format_duration(unread.time)));
  }
  StackCoverage coverage(timeline_.catalog());
  for (const LockRow& row : result.rows) {
    if (row.idle || !row.kind || is_kernel(*row.kind)) continue;
    for (const Party& waiter : row.waiters) coverage.add(waiter.stack, waiter.time);
  }
  for (Warning& warning : coverage.warnings()) {
    if (warning.name == "truncated_stacks") warnings.push_back(std::move(warning));
  }
  return warnings;
}

}  // namespace tsuite::lock
