#include "why/findings/findings.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "common/base/ranges.hpp"
#include "why/findings/deadlocks.hpp"
#include "why/findings/event_loop.hpp"
#include "why/findings/task_findings.hpp"

namespace tsuite::why {
namespace {

using Kind = FindingKind;

/// A finding takes this much of the window, and this much of the time in which its victims had work.
constexpr double least_share_of_window = 0.05;
constexpr double least_share_of_work = 0.1;
constexpr Nanos least_time = 5_ms;
/// Or else it caused one long stall. Healthy disks take tens of milliseconds now and then.
constexpr Nanos long_storage_stall = 100_ms;
/// A crowded machine keeps any lock's holder off the CPU for up to this long, now and then.
constexpr Nanos common_preemption = 40_ms;
constexpr std::size_t most_findings = 10;

/// What makes two chains one finding.
struct Identity {
  Kind kind = Kind::unknown;
  std::uint64_t number = 0;
  std::string name;

  auto operator<=>(const Identity&) const = default;
};

struct Sums {
  Nanos time;
  Nanos longest;
  Nanos preempted;  // of a lock's time: its chain ended on the run queue
  std::map<const ThreadTimes*, Nanos> victims;
  /// In the order of their coming, so that ties fall the same way each time.
  std::vector<CausePart> waits;
  std::vector<CausePart> culprits;
  std::vector<const Participant*> queued;
  std::set<const Participant*> seen_queued;
  std::map<std::pair<sched::Share::Cause, std::string>, sched::Culprit> delays;
  std::optional<Obstacle> obstacle;
  const Deadlocks::Cycle* cycle = nullptr;
};

/// How far a walk down a chain has come.
struct Trail {
  const ThreadTimes* victim = nullptr;
  const Cause* first = nullptr;   // the victim's own wait
  const Cause* last = nullptr;    // the latest hold-up
  const Cause* queue = nullptr;   // the latest lock or, failing that, pool
  const Cause* holder = nullptr;  // what ended that wait
};

bool is_lock_wait(const Cause& wait) {
  return wait.verdict.kind == Verdict::Kind::lock ||
         (wait.verdict.kind == Verdict::Kind::certain && is_lock(wait.place->doing));
}

std::uint64_t process_of(const Participant* thread) {
  return thread == nullptr
             ? 0
             : static_cast<std::uint64_t>(thread->name.pid.value_or(thread->name.tid.value_or(0)));
}

/// Programs of one name are told apart by their cgroups.
std::uint64_t service_of(const Participant* thread) { return thread == nullptr ? 0 : raw(thread->cgroup); }

/// Of a wait for a lock or a pool.
Identity identity_of_queue(const Cause& wait) {
  const Place& place = *wait.place;
  if (place.lock == LockKind::gil) return {Kind::gil, process_of(wait.thread)};
  const Kind kind = is_lock_wait(wait) ? Kind::lock : Kind::pool;
  if (place.queue != 0 && wait.verdict.kind == Verdict::Kind::certain && !place.label.empty())
    return {kind, place.queue};
  if (place.doing == Activity::user_lock && place.object.starts_with('/')) return {kind, 0, place.object};
  // Locks without a name, such as one for each row, are told apart by their call site.
  const std::string site = place.site.functions.empty() ? "" : place.site.functions.front();
  return {kind, site.empty() || place.site.in_kernel ? process_of(wait.thread) : service_of(wait.thread),
          site};
}

void add_part(std::vector<CausePart>& parts, const Cause* cause, Nanos time) {
  if (cause == nullptr || cause->thread == nullptr) return;
  if (parts.empty() || parts.back().cause != cause)
    parts.push_back({cause->thread, cause->place, 0_ns, cause});
  parts.back().time += time;
}

/// Shares out hold-ups among the identities at the ends of their chains.
class ChainSorter {
 public:
  /// Where the chain behind one of `blameless` ends on the run queue, it counts as that delay.
  ChainSorter(const Deadlocks& deadlocks, const std::set<Identity>& blameless)
      : deadlocks_(deadlocks), blameless_(blameless) {}

  void add_wait(const ThreadTimes& victim, const Cause& wait) { follow({&victim, &wait}, wait); }

  /// `time` was spent by `thread` on the run queue, in the proportions of `delay`.
  void add_delay(const Trail& trail, const Participant* thread, const sched::Explanation& delay, Nanos time) {
    Nanos left = time;
    for (const sched::Culprit& part : delay.by_thread) {
      const Nanos exact = fraction_of(time, ratio(part.time, delay.total));
      const Nanos share = &part == &delay.by_thread.back() ? left : std::min(left, exact);
      left -= share;
      const bool throttled = part.cause == sched::Share::Cause::throttled;
      Sums& sums = charge(throttled ? Identity{Kind::cpu_quota, 0, part.cgroup.value_or("")}
                                    : Identity{Kind::run_queue, process_of(thread)},
                          trail, share);
      if (sums.seen_queued.insert(thread).second) sums.queued.push_back(thread);
      const std::string name = part.thread ? std::string(name_stem(part.thread->comm.value_or(""))) : "";
      const auto [known, added] = sums.delays.try_emplace({part.cause, name}, part);
      sched::Culprit& sum = known->second;
      if (added) sum.time = 0_ns;
      if (part.thread && sum.thread && part.thread->tid != sum.thread->tid) sum.threads = 2;
      if (part.cpu != sum.cpu) sum.cpu = no_cpu;
      sum.time += share;
    }
    if (left > 0_ns) charge({Kind::run_queue, process_of(thread)}, trail, left);
  }

  void add_obstacle(const Trail& trail, const Obstacle& obstacle, Nanos time) {
    Sums& sums = charge({obstacle.kind, 0, obstacle.object}, trail, time);
    // Its words are those of the largest part. A wait tells more than the time on the CPU that goes with it.
    const Nanos weight = trail.last != nullptr ? time : time / 10;
    if (sums.obstacle && sums.obstacle->time >= weight) return;
    sums.obstacle = obstacle;
    sums.obstacle->time = weight;
  }

  std::map<Identity, Sums> sums_by_identity;

 private:
  Sums& charge(const Identity& identity, const Trail& trail, Nanos time) {
    Sums& sums = sums_by_identity[identity];
    sums.time += time;
    sums.victims[trail.victim] += time;
    add_part(sums.waits, trail.queue != nullptr ? trail.queue : trail.last, time);
    return sums;
  }

  void follow(Trail trail, const Cause& wait) {
    trail.last = &wait;
    const bool lock = is_lock_wait(wait);
    if (lock || (wait.verdict.kind == Verdict::Kind::pool &&
                 (trail.queue == nullptr || !is_lock_wait(*trail.queue)))) {
      trail.queue = &wait;
      trail.holder = nullptr;
    }
    // Behind storage and limits are only the kernel's helpers.
    if (wait.causes.empty() || wait.obstacle != nullptr || is_storage(wait.place->doing))
      return end(trail, nullptr, wait.time);
    const Deadlocks::Cycle* cycle = deadlocks_.behind(wait);
    for (const Cause& cause : wait.causes) {
      if (cycle == nullptr || deadlocks_.behind(cause) == nullptr) {
        step(trail, cause);
        continue;
      }
      charge({Kind::deadlock, static_cast<std::uint64_t>(cycle->front().thread->name.tid.value_or(0))}, trail,
             cause.time)
          .cycle = cycle;
    }
  }

  /// `cause` is a part of what ended `trail.last`.
  void step(Trail trail, const Cause& cause) {
    const Place& place = *cause.place;
    const Place& waiter = *trail.last->place;
    const bool passes_on = place.wants_work || place.unexplained == Unexplained::unborn ||
                           (waiter.queue != 0 && place.queue == waiter.queue && trail.last == trail.queue);
    if (passes_on && !cause.causes.empty()) {
      for (const Cause& next : cause.causes) step(trail, next);
      return;
    }
    if (cause.thread == nullptr) return end(trail, nullptr, cause.time);
    if (trail.last == trail.queue) trail.holder = &cause;
    const bool for_child = place.doing == Activity::child || place.lock == LockKind::join;
    const bool held = cause.verdict.held_up() && cause.verdict.kind != Verdict::Kind::starved;
    if (is_blocked(place.doing) && (held || for_child || cause.verdict.kind == Verdict::Kind::unclear))
      return follow(trail, cause);
    end(trail, &cause, cause.time);
  }

  /// `doing` is the last thread's, if the chain does not end in `trail.last` itself.
  void end(const Trail& trail, const Cause* doing, Nanos time) {
    const Cause& last = *trail.last;
    const Place& place = *last.place;
    const auto blame = [&](const Identity& identity, const Cause* culprit) {
      add_part(charge(identity, trail, time).culprits, culprit, time);
    };
    // A bottleneck that is itself held up has a finding of its own.
    if (trail.first->verdict.kind == Verdict::Kind::starved &&
        (doing == nullptr || doing->place->doing != Activity::running)) {
      if ((doing != nullptr ? doing : &last)->thread->selected) return;
    }
    const bool preempted = doing != nullptr && doing->place->doing == Activity::runnable;
    if (trail.queue != nullptr) {
      const Identity identity = identity_of_queue(*trail.queue);
      if (!preempted || !blameless_.contains(identity)) {
        if (preempted) sums_by_identity[identity].preempted += time;
        return blame(identity, trail.holder);
      }
    }
    if (doing == nullptr) {
      if (last.obstacle != nullptr) return add_obstacle(trail, *last.obstacle, time);
      if (is_storage(place.doing)) {
        return blame({place.doing == Activity::disk ? Kind::disk : Kind::page_fault, process_of(last.thread)},
                     &last);
      }
      return blame({place.doing == Activity::child ? Kind::child : Kind::unknown, process_of(last.thread),
                    std::string(activity_name(place.doing))},
                   nullptr);
    }
    if (preempted) return add_delay(trail, doing->thread, doing->thread->delay, time);
    const Kind kind = trail.first->verdict.kind == Verdict::Kind::child
                          ? Kind::child
                          : (doing->place->doing == Activity::running ? Kind::cpu_work : Kind::slow_peer);
    blame(
        {kind,
         service_of(doing->thread->name.tid || doing->thread->name.folded != 0 ? doing->thread : last.thread),
         std::string(name_stem(doing->thread))},
        doing);
  }

  const Deadlocks& deadlocks_;
  const std::set<Identity>& blameless_;
};

void add_thread(ChainSorter& sorter, const ThreadTimes& times, const WhyResult& result) {
  for (const Cause& wait : times.waits) {
    if (result.is_hold_up(wait)) sorter.add_wait(times, wait);
  }
  if (times.runnable > 0_ns) sorter.add_delay({&times}, times.thread, times.thread->delay, times.runnable);
  for (const Obstacle& taken : times.thread->taken) sorter.add_obstacle({&times}, taken, taken.time);
}

/// The lines of the threads, of one name, that have the most time.
std::vector<CauseLine> chief_culprit(const std::vector<CausePart>& parts, Nanos whole) {
  std::map<std::string_view, Nanos> times;
  for (const CausePart& part : parts) times[name_stem(part.thread)] += part.time;
  if (times.empty()) return {};
  const std::string_view chief =
      std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; })->first;
  std::vector<CausePart> own;
  std::ranges::copy_if(parts, std::back_inserter(own),
                       [&](const CausePart& part) { return name_stem(part.thread) == chief; });
  return make_lines(own, whole / 5, true);
}

bool is_long_stall(Kind kind, Nanos length) {
  return length >= (kind == Kind::disk || kind == Kind::page_fault || kind == Kind::unknown
                        ? long_storage_stall
                        : long_stall);
}

Finding finding_of(Kind kind, Sums& sums) {
  Finding finding{.kind = kind,
                  .time = sums.time,
                  .longest = is_long_stall(kind, sums.longest) ? sums.longest : 0_ns,
                  .culprit = chief_culprit(sums.culprits, sums.time),
                  .queued = std::move(sums.queued),
                  .obstacle = std::move(sums.obstacle),
                  .cycle = sums.cycle != nullptr ? *sums.cycle : Deadlocks::Cycle()};
  Nanos blocked;
  Nanos estimated;
  for (const auto& [thread, time] : sums.victims) {
    if (time > 0_ns) finding.victims.push_back({thread, time});
    blocked += thread->blocked;
    estimated += std::max(thread->estimated_stacks, thread->estimated_causes);
  }
  sort_longest_first(finding.victims);
  for (const auto& [key, delay] : sums.delays) finding.delays.push_back(delay);
  sort_longest_first(finding.delays);
  if (!sums.waits.empty()) {
    std::vector<CauseLine> waits = make_lines(sums.waits, sums.time / 5, false);
    // Most of a delay may be the victims' own, with no wait before it.
    if (finding.queued.empty() || waits.front().time > sums.time / 2) finding.wait = std::move(waits.front());
  }
  finding.unsure = finding.wait && finding.wait->parts.front().cause->verdict.unsure;
  finding.estimated = (finding.wait && ratio(estimated, blocked) >= 0.05) || kind == Kind::cpu_quota ||
                      (finding.obstacle && finding.obstacle->estimated);
  return finding;
}

bool is_significant(Kind kind, const Sums& sums, Span window) {
  if (kind == Kind::deadlock) return true;
  if (is_long_stall(kind, sums.longest)) return true;
  Nanos busy;
  // Threads that it barely touched would thin it out.
  for (const auto& [thread, time] : sums.victims) busy += std::min(thread->busy(), time * 50);
  return sums.time >= least_time && ratio(sums.time, window.length()) >= least_share_of_window &&
         ratio(sums.time, busy) >= least_share_of_work;
}

/// The identity behind most of a stall, and how much that is.
std::pair<Identity, Nanos> chief_cause(const Stall& stall, ChainSorter sorter) {
  const ThreadTimes victim{.thread = stall.thread};
  if (stall.wait) sorter.add_wait(victim, *stall.wait);
  if (!stall.queued.empty()) sorter.add_delay({&victim}, stall.thread, stall.delay, stall.queued.length());
  std::pair<Identity, Nanos> chief;
  for (const auto& [identity, sums] : sorter.sums_by_identity) {
    if (sums.time > chief.second) chief = {identity, sums.time};
  }
  return chief;
}

struct Sorted {
  std::map<Identity, Sums> sums;
  std::vector<Kind> stalls;
};

Sorted sort_chains(const WhyResult& result, const Deadlocks& deadlocks, const std::set<Identity>& blameless) {
  ChainSorter sorter(deadlocks, blameless);
  for (const ThreadTimes& times : result.threads) {
    if (result.may_be_victim(times)) add_thread(sorter, times, result);
  }
  Sorted sorted{std::move(sorter.sums_by_identity)};
  const auto note = [&](const Stall& stall) {
    const auto [identity, time] = chief_cause(stall, {deadlocks, blameless});
    const auto known = sorted.sums.find(identity);
    if (known != sorted.sums.end()) known->second.longest = std::max(known->second.longest, time);
    return identity.kind;
  };
  std::ranges::transform(result.stalls, std::back_inserter(sorted.stalls), note);
  std::ranges::for_each(result.lesser_stalls, note);
  return sorted;
}

/// The locks that would be findings only because a holder met the delay that any thread might.
std::set<Identity> blameless_locks(const Sorted& sorted, Span window) {
  std::set<Identity> locks;
  for (const auto& [identity, sums] : sorted.sums) {
    Nanos wall;
    for (const auto& [thread, time] : sums.victims) wall += thread->wall();
    if (ratio(sums.preempted, sums.time) >= 0.7 && sums.longest < common_preemption &&
        ratio(sums.time, wall) < least_share_of_work && is_significant(identity.kind, sums, window))
      locks.insert(identity);
  }
  return locks;
}

std::vector<CauseLine> unclear_waits(const WhyResult& result) {
  std::vector<CausePart> unclear;
  for (const ThreadTimes& times : result.threads) {
    if (!result.may_be_victim(times)) continue;
    for (const Cause& wait : times.waits) {
      if (wait.verdict.kind == Verdict::Kind::unclear && ratio(wait.time, result.window.length()) >= 0.2)
        unclear.push_back(part_of(wait));
    }
  }
  return make_lines(unclear, result.window.length(), true);
}

}  // namespace

Nanos Finding::culprit_time() const {
  Nanos sum;
  for (const CauseLine& line : culprit) sum += line.time;
  return sum;
}

Findings find_causes(const WhyResult& result) {
  const Deadlocks deadlocks(result.open_waits);
  Sorted sorted = sort_chains(result, deadlocks, {});
  if (const std::set<Identity> blameless = blameless_locks(sorted, result.window); !blameless.empty())
    sorted = sort_chains(result, deadlocks, blameless);
  Findings findings{.list = find_task_hold_ups(result),
                    .stalls = std::move(sorted.stalls),
                    .unclear = unclear_waits(result)};
  for (auto& [identity, sums] : sorted.sums) {
    for (const auto& [victim, time] : sums.victims)
      findings.held.push_back({victim->thread, identity.kind, time});
    if (is_significant(identity.kind, sums, result.window))
      findings.list.push_back(finding_of(identity.kind, sums));
  }
  add_blocked_loops(result, findings.list);
  sort_longest_first(findings.list);
  if (findings.list.size() > most_findings) findings.list.resize(most_findings);
  return findings;
}

std::vector<HotFunction> hottest_of(const std::vector<const Participant*>& threads) {
  std::map<std::string_view, HotFunction> sums;
  for (const Participant* thread : threads) {
    for (const HotFunction& function : thread->hottest)
      sums.try_emplace(function.name, HotFunction{function.name, function.stack}).first->second.samples +=
          function.samples;
  }
  std::vector<HotFunction> hottest;
  hottest.reserve(sums.size());
  for (auto& [name, function] : sums) hottest.push_back(std::move(function));
  sort_largest_first(hottest, &HotFunction::samples);
  return hottest;
}

}  // namespace tsuite::why
