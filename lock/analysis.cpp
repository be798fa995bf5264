#include "lock/analysis.hpp"

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/event/doubt_table.hpp"
#include "common/frames/coverage.hpp"

namespace tsuite::lock {
namespace {

/// A few sleeps always escape, such as those of a thread that exits.
bool could_change_ranking(Nanos sleeps, const LockResult& result) {
  Nanos contention;
  for (const LockRow& row : result.rows) contention += row.idle ? 0_ns : row.total;
  return result.user_locks && sleeps * 20 > contention;
}

}  // namespace

LockAnalysis::LockAnalysis(const Timeline& timeline, Settings settings)
    : timeline_(timeline),
      classifier_(timeline.catalog()),
      totals_(timeline, std::move(settings)),
      kernel_(timeline, classifier_, totals_),
      user_(timeline, classifier_, totals_) {}

void LockAnalysis::on_event(const Event& event, const Thread* thread) {
  kernel_.on_event(event, thread);
  user_.on_event(event);
  tasks_.on_event(event);
}

void LockAnalysis::on_wait(const Wait& wait) {
  kernel_.on_wait(wait);
  user_.on_wait(wait);
}

void LockAnalysis::on_fold(const Folding& folding) {
  kernel_.fold(folding);
  user_.fold(folding);
  totals_.fold(folding);
}

LockResult LockAnalysis::result() {
  const Features features = timeline_.info().features;
  LockResult result{.view = totals_.settings().view,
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
  result.tasks = tasks_.finish();
  result.lists_idle = totals_.settings().idle;
  result.rows = totals_.rows();
  result.window = timeline_.window().length();
  result.filtered_out = totals_.filtered_out();
  result.idle = totals_.idle();
  if (result.user_locks) result.unread = user_.unread().time;
  result.unread_matters = could_change_ranking(result.unread, result);
  result.warnings = doubts(result);
  return result;
}

std::vector<Warning> LockAnalysis::doubts(const LockResult& result) const {
  std::vector<Warning> warnings;
  if (!result.kernel_locks) warnings.push_back(doubt("no_kernel_lock_events"));
  if (!result.user_locks) warnings.push_back(doubt("no_user_lock_events"));
  const KernelWaits::Unpaired& unpaired = kernel_.unpaired();
  count_doubt(warnings, "unmatched_lock_begins", unpaired.begins);
  count_doubt(warnings, "unmatched_lock_ends", unpaired.ends);
  count_doubt(warnings, "lock_waits_in_holes", unpaired.in_holes);
  if (result.unread_matters)
    count_doubt(warnings, "sleeps_without_stack", user_.unread().count, format_duration(result.unread));
  if (const UserWaits::Unread& sleeps = user_.unexplained(); could_change_ranking(sleeps.time, result))
    count_doubt(warnings, "unexplained_sleeps", sleeps.count, format_duration(sleeps.time));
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
