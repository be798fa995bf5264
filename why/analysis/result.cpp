// Turns the analysis's tables into its result, once the threads' last names are known.
#include "why/analysis/result.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "common/event/doubt_table.hpp"
#include "common/frames/coverage.hpp"
#include "sched/blame/hidden_quota.hpp"
#include "why/analysis/analysis.hpp"

namespace tsuite::why {
namespace {

/// Idle threads often queue on a lock while one of them, the leader, waits for work with it held. This is how
/// much of a wait for a lock or a turn was that. A holder that waits for its client's next bytes is no
/// leader.
Nanos time_behind_leader(const Cause& wait, const Cause& part) {
  const std::vector<std::string>& site = wait.place->site.functions;
  Nanos time;
  for (const Cause& holder : part.causes) {
    const Place& place = *holder.place;
    if (place.queue != 0 && place.queue == wait.place->queue) {
      time += time_behind_leader(wait, holder);
      continue;
    }
    // Where even the lock is a guess, a holder that looks idle anywhere outweighs it.
    const bool same_function =
        wait.verdict.unsure || (!site.empty() && std::ranges::count(place.site.functions, site.front()) != 0);
    const bool at_queue = place.doing == Activity::poll || place.lock == LockKind::park ||
                          (place.doing == Activity::condition && place.hint == Intent::work);
    if (is_blocked(place.doing) && holder.verdict.kind == Verdict::Kind::work &&
        ((place.for_work && place.doing == Activity::network) || (same_function && at_queue)))
      time += holder.time;
  }
  return time;
}

/// The last turn has no end to tell whom it was behind, and in a short trace it is much of the time.
bool is_behind_leader(const Cause& wait) {
  Nanos ended = wait.time;
  for (const Cause& part : wait.causes)
    ended -= part.place->unexplained == Unexplained::unfinished ? part.time : 0_ns;
  return ratio(time_behind_leader(wait, wait), std::max(ended, wait.time / 2)) >= 0.8;
}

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
  explicit ResultBuilder(const WhyAnalysis& analysis)
      : analysis_(analysis), blame_(analysis.blame_), timeline_(analysis.timeline_), leaders_(timeline_) {}

  WhyResult build() {
    result_.window = timeline_.window();
    result_.has_wakeups = timeline_.info().features.has(Feature::wakeups);
    result_.has_stacks = timeline_.info().features.has(Feature::switch_stacks);
    result_.places = analysis_.reader_.places.all();
    result_.warnings = missing_features(timeline_.info());
    result_.tasks = analysis_.tasks_.result();
    std::map<std::uint32_t, std::vector<Cause>> waits = waits_by_thread(analysis_.tree_);
    for (const Thread* thread : timeline_.threads()) {
      const WhyAnalysis::Totals* totals = analysis_.totals_.find(*thread);
      if (!thread->selected || totals == nullptr || totals->times.wall() == 0_ns) continue;
      ThreadTimes& times = result_.threads.emplace_back(totals->times);
      times.thread = participant(thread, NameId::none);
      times.waits = std::move(waits[thread->index]);
      analysis_.loops_.report(*thread, *times.thread, result_);
      if (!totals->longest) continue;
      times.stall = stall_of(*totals->longest);
    }
    result_.whole_machine = timeline_.scope().target.everything();
    add_stalls();
    for (const WhyAnalysis::HeldWait& open : analysis_.open_waits_) {
      result_.open_waits.push_back({participant(open.wait.thread, NameId::none),
                                    &result_.places[raw(open.place)],
                                    participant(open.holder, NameId::none)});
    }
    rank_threads();
    check_stacks();
    const auto hidden =
        std::ranges::count_if(result_.participants, sched::met_hidden_quota, &Participant::delay);
    count_doubt(result_.warnings, "maybe_throttled:hidden", static_cast<std::uint64_t>(hidden));
    return std::move(result_);
  }

 private:
  Stall stall_of(const WhyAnalysis::KeptWait& kept) {
    Stall stall = kept.stall;
    stall.thread = participant(kept.thread, NameId::none);
    if (kept.delay) stall.delay = sched::explain(kept.delay->split(), timeline_, leaders_);
    for (auto& [index, only] : waits_by_thread(kept.tree)) stall.wait = std::move(only.front());
    return stall;
  }

  // The waits were kept on the evidence so far, which the rest of the trace may have overturned.
  void add_stalls() {
    for (const auto& kept : analysis_.stalls_) {
      if (!kept->thread->selected) continue;
      Stall stall = stall_of(*kept);
      if (stall.wait && !result_.is_hold_up(*stall.wait)) {
        stall.wait.reset();
        stall.blocked.begin = stall.blocked.end;
        stall.open_begin = false;
      }
      stall.caused_save = analysis_.caused_save(*kept->thread, stall.whole());
      if (!stall.whole().empty()) result_.stalls.push_back(std::move(stall));
    }
    std::ranges::sort(result_.stalls, {}, [](const Stall& stall) {
      return std::tuple(0_ns - stall.whole().length(), stall.blocked.begin, stall.thread->name.tid);
    });
    std::vector<Stall> ranked = std::exchange(result_.stalls, {});
    for (Stall& stall : ranked) {
      const bool listed = result_.stalls.size() < most_stalls || stall.caused_save;
      (listed ? result_.stalls : result_.lesser_stalls).push_back(std::move(stall));
    }
  }

  static void sort_by_time(std::vector<Cause>& causes) {
    std::sort(causes.begin(), causes.end(), [](const Cause& a, const Cause& b) {
      const auto rank = [](const Cause& cause) {
        return std::tuple(0_ns - cause.time, cause.first, cause.place,
                          cause.thread != nullptr ? cause.thread->name.tid : std::nullopt);
      };
      return rank(a) < rank(b);
    });
  }

  /// The waits whose causes are wanted, and those causes.
  std::vector<bool> followed_in(const std::vector<CauseTree::Node>& nodes) const {
    std::vector<bool> followed(nodes.size(), true);
    for (std::size_t id = CauseTree::root + 1; !analysis_.settings_.idle_causes && id < nodes.size(); ++id) {
      const CauseTree::Node& node = nodes[id];
      followed[id] = node.parent == CauseTree::root
                         ? analysis_.reader_.judge.verdict(node.thread, node.place).held_up()
                         : followed[node.parent];
    }
    return followed;
  }

  // Children come after their parents, so a pass backwards finds each node's causes complete.
  std::map<std::uint32_t, std::vector<Cause>> waits_by_thread(const CauseTree& tree) {
    const std::vector<CauseTree::Node>& nodes = tree.nodes();
    const std::vector<bool> followed = followed_in(nodes);
    std::vector<std::vector<Cause>> causes(nodes.size());
    std::map<std::uint32_t, std::vector<Cause>> waits;
    for (std::size_t id = nodes.size() - 1; id != CauseTree::root; --id) {
      const CauseTree::Node& node = nodes[id];
      const bool is_wait = node.parent == CauseTree::root;
      if (is_wait ? !node.thread->selected : !followed[id]) continue;
      std::vector<Cause>& siblings = is_wait ? waits[node.thread->index] : causes[node.parent];
      if (!is_wait) siblings.reserve(nodes[node.parent].children);
      siblings.push_back(cause_of(node, std::move(causes[id])));
    }
    for (auto& [index, list] : waits) sort_by_time(list);
    return waits;
  }

  const Obstacle* obstacle_of(const Thread& thread, PlaceId id, const std::vector<DeviceUse>& devices) {
    const auto [known, added] = obstacles_.try_emplace({thread.index, id});
    if (!added) return known->second;
    const Place& place = result_.places[raw(id)];
    std::optional<Obstacle> found = analysis_.reader_.sockets.remote(thread, place);
    if (!found) found = analysis_.pauses_.behind(thread, place);
    if (!found) found = analysis_.limits_.behind(thread, place, analysis_.tree_.time_of(thread, id), devices);
    if (found) known->second = &result_.obstacles.emplace_back(std::move(*found));
    return known->second;
  }

  Cause cause_of(const CauseTree::Node& node, std::vector<Cause> causes) {
    Cause cause{.thread = participant(node.thread, node.comm),
                .place = &result_.places[raw(node.place)],
                .time = node.time,
                .first = node.first,
                .count = node.count,
                .causes = std::move(causes),
                .estimated = node.estimated};
    if (is_blocked(cause.place->doing))
      cause.verdict = analysis_.reader_.judge.verdict(node.thread, node.place);
    if (node.thread != nullptr && is_blocked(cause.place->doing)) {
      cause.devices = analysis_.reader_.disks.devices(*node.thread, node.place);
      cause.obstacle = obstacle_of(*node.thread, node.place, cause.devices);
      if (cause.obstacle != nullptr && cause.obstacle->kind != FindingKind::remote)
        cause.verdict = {Verdict::Kind::certain};
    }
    // Not followed: waits from before the thread matched the target, and the last few in a storm.
    Nanos rest = cause.time;
    for (const Cause& part : cause.causes) rest -= part.time;
    if (is_blocked(cause.place->doing) && rest > 0_ns) {
      cause.causes.reserve(cause.causes.size() + 1);
      cause.causes.push_back(
          {.place = &result_.places[raw(Unexplained::cut)], .time = rest, .first = node.first});
    }
    const bool takes_turns =
        cause.place->doing == Activity::user_lock ||
        (cause.place->doing != Activity::poll &&
         (cause.verdict.kind == Verdict::Kind::pool || cause.verdict.kind == Verdict::Kind::lock));
    if (takes_turns && is_behind_leader(cause)) cause.verdict = {Verdict::Kind::work};
    sort_by_time(cause.causes);
    return cause;
  }

  const Participant* participant(const Thread* thread, NameId comm) {
    if (thread == nullptr && comm == NameId::none) return nullptr;
    const Participant*& known = participants_[{thread != nullptr ? thread->index + 1 : 0, comm}];
    if (known != nullptr) return known;
    Participant& added = result_.participants.emplace_back();
    if (thread != nullptr) {
      added = {timeline_.name_of(thread),
               sched::explain(blame_.split(*thread), timeline_, leaders_),
               analysis_.running_.hottest(*thread),
               analysis_.running_.taken_from(*thread, analysis_.limits_),
               thread->cgroup,
               thread->selected,
               thread->role == ThreadInfo::Role::kernel};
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
  std::map<std::pair<std::uint32_t, PlaceId>, const Obstacle*> obstacles_;
  std::map<std::pair<std::uint32_t, NameId>, const Participant*> participants_;
};

bool WhyResult::is_put_aside(const Cause& wait) const {
  return whole_machine && wait.place->doing == Activity::stopped && wait.time == window.length();
}

Nanos ThreadTimes::held() const {
  Nanos time = runnable;
  for (const Cause& wait : waits) {
    if (wait.verdict.held_up()) time += wait.time;
  }
  return time;
}

Nanos ThreadTimes::no_stack() const {
  Nanos time;
  for (const Cause& wait : waits) {
    if (wait.place->stack == StackId::none) time += wait.time;
  }
  return time;
}

Nanos ThreadTimes::no_stack_since(Nanos begin) const {
  Nanos time;
  for (const Cause& wait : waits) {
    if (wait.place->stack == StackId::none && (wait.first > begin || wait.count > 1)) time += wait.time;
  }
  return time;
}

Nanos ThreadTimes::busy() const { return running + held(); }

// On a crowded machine even an idle thread's few wakeups queue for a while.
bool ThreadTimes::idle() const {
  return ratio(busy() - runnable, wall()) < 0.01 && ratio(runnable, wall()) < 0.1;
}

WhyResult WhyAnalysis::result() const { return ResultBuilder(*this).build(); }

}  // namespace tsuite::why
