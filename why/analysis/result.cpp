// Turns the analysis's tables into its result, once the threads' last names are known.
#include "why/analysis/result.hpp"

#include <algorithm>
#include <map>

#include "common/event/doubt_table.hpp"
#include "common/frames/coverage.hpp"
#include "why/analysis/analysis.hpp"

namespace tsuite::why {
namespace {

std::vector<Warning> missing_features(const TraceInfo& info) {
  std::vector<Warning> warnings;
  const auto has = [&](Feature feature, DoubtKey otherwise) {
    if (!info.features.has(feature)) warnings.push_back(doubt(otherwise));
    return info.features.has(feature);
  };
  const bool wakeups = has(Feature::wakeups, "no_wakeups:why");
  // The rest would be of no use without stacks or wakeups.
  if (has(Feature::switch_stacks, "no_switch_stacks")) {
    if (wakeups) has(Feature::waker_stacks, "no_waker_stacks:why");
    has(Feature::calls, "no_calls");
  }
  has(Feature::block_io, "no_block_io");
  if (!warnings.empty() && info.format != "live")
    warnings.back().message += "; `tsuite record` captures everything";
  return warnings;
}

}  // namespace

class ResultBuilder {
 public:
  ResultBuilder(const WhyAnalysis& analysis, const sched::Blame& blame)
      : analysis_(analysis), blame_(blame), timeline_(analysis.timeline_), leaders_(timeline_) {}

  WhyResult build() {
    result_.window = timeline_.window();
    result_.has_wakeups = timeline_.info().features.has(Feature::wakeups);
    result_.places = analysis_.places_.all();
    result_.warnings = missing_features(timeline_.info());
    std::map<std::uint32_t, std::vector<Cause>> waits = waits_by_thread(analysis_.tree_);
    for (const Thread* thread : timeline_.threads()) {
      const WhyAnalysis::Totals* totals = analysis_.totals_.find(*thread);
      if (!thread->selected || totals == nullptr || totals->times.wall() == 0_ns) continue;
      ThreadTimes& times = result_.threads.emplace_back(totals->times);
      times.thread = participant(thread, NameId::none);
      times.waits = std::move(waits[thread->index]);
      if (!totals->longest) continue;
      times.stall = totals->longest->stall;
      for (auto& [index, only] : waits_by_thread(totals->longest->tree)) {
        times.stall->wait = std::move(only.front());
      }
    }
    rank_threads();
    check_stacks();
    return std::move(result_);
  }

 private:
  static void sort_by_time(std::vector<Cause>& causes) {
    std::sort(causes.begin(), causes.end(), [](const Cause& a, const Cause& b) {
      const auto rank = [](const Cause& cause) {
        return std::tuple(0_ns - cause.time, cause.first, cause.place,
                          cause.thread != nullptr ? cause.thread->name.tid : std::nullopt);
      };
      return rank(a) < rank(b);
    });
  }

  // Children come after their parents, so a pass backwards finds each node's causes complete.
  std::map<std::uint32_t, std::vector<Cause>> waits_by_thread(const CauseTree& tree) {
    const std::vector<CauseTree::Node>& nodes = tree.nodes();
    std::vector<std::vector<Cause>> causes(nodes.size());
    std::map<std::uint32_t, std::vector<Cause>> waits;
    for (std::size_t id = nodes.size() - 1; id != CauseTree::root; --id) {
      const CauseTree::Node& node = nodes[id];
      const bool is_wait = node.parent == CauseTree::root;
      if (is_wait && !node.thread->selected) continue;
      (is_wait ? waits[node.thread->index] : causes[node.parent])
          .push_back(cause_of(node, std::move(causes[id])));
    }
    for (auto& [index, list] : waits) sort_by_time(list);
    return waits;
  }

  Cause cause_of(const CauseTree::Node& node, std::vector<Cause> causes) {
    Cause cause{.thread = participant(node.thread, node.comm),
                .place = &result_.places[raw(node.place)],
                .time = node.time,
                .first = node.first,
                .count = node.count,
                .causes = std::move(causes)};
    if (node.thread != nullptr) cause.devices = analysis_.disks_.devices(*node.thread, node.place);
    // Not followed: waits from before the thread matched the target, and the last few in a storm.
    Nanos rest = cause.time;
    for (const Cause& part : cause.causes) rest -= part.time;
    if (is_blocked(cause.place->doing) && rest > 0_ns) {
      cause.causes.push_back(
          {.place = &result_.places[raw(Unexplained::cut)], .time = rest, .first = node.first});
    }
    sort_by_time(cause.causes);
    return cause;
  }

  const Participant* participant(const Thread* thread, NameId comm) {
    if (thread == nullptr && comm == NameId::none) return nullptr;
    const Participant*& known = participants_[{thread != nullptr ? thread->index + 1 : 0, comm}];
    if (known != nullptr) return known;
    Participant& added = result_.participants.emplace_back();
    if (thread != nullptr) {
      added = {timeline_.name_of(thread), sched::explain(blame_.split(*thread), timeline_, leaders_)};
    } else {
      added.name.comm = timeline_.catalog().name(comm);
    }
    return known = &added;
  }

  // Missing frames and names matter here only if they cost call sites.
  void check_stacks() {
    std::map<StackId, Nanos> by_stack;
    Nanos blocked;
    Nanos without_site;
    for (const ThreadTimes& times : result_.threads) {
      blocked += times.blocked;
      for (const Cause& wait : times.waits) {
        by_stack[wait.place->stack] += wait.time;
        if (wait.place->site.in_kernel || wait.place->site.nameless) without_site += wait.time;
      }
    }
    if (ratio(without_site, blocked) < 0.02) return;
    by_stack.erase(StackId::none);
    StackCoverage coverage(timeline_.catalog());
    for (const auto& [stack, time] : by_stack) coverage.add(stack, time);
    append(result_.warnings, coverage.warnings());
  }

  void rank_threads() {
    std::vector<std::tuple<bool, Nanos, std::size_t>> order;
    Nanos busy;
    for (const ThreadTimes& times : result_.threads) {
      order.emplace_back(times.idle(), 0_ns - times.busy(), order.size());
      if (!times.idle()) busy += times.busy();
    }
    std::sort(order.begin(), order.end());
    std::vector<ThreadTimes> ranked;
    ranked.reserve(order.size());
    for (const auto& entry : order) ranked.push_back(std::move(result_.threads[std::get<2>(entry)]));
    result_.threads = std::move(ranked);
    result_.sets_idle_aside = ratio(busy, result_.window.length()) >= 0.05;
  }

  const WhyAnalysis& analysis_;
  const sched::Blame& blame_;
  const Timeline& timeline_;
  sched::Leaders leaders_;
  WhyResult result_;
  std::map<std::pair<std::uint32_t, NameId>, const Participant*> participants_;
};

Nanos ThreadTimes::busy() const {
  Nanos time = running + runnable;
  for (const Cause& wait : waits) {
    if (wait.place->held_up) time += wait.time;
  }
  return time;
}

// On a crowded machine even an idle thread's few wakeups queue for a while.
bool ThreadTimes::idle() const {
  return ratio(busy() - runnable, wall()) < 0.01 && ratio(runnable, wall()) < 0.1;
}

WhyResult WhyAnalysis::result(const sched::Blame& blame) const { return ResultBuilder(*this, blame).build(); }

}  // namespace tsuite::why
