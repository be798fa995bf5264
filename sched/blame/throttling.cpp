// The kernel adds a throttled stretch to cpu.stat when it ends, once for each CPU. So the growth between two
// readings belongs to delays that lasted until the first reading or later, and there to the stalls: the times
// when none of the cgroup's threads had the CPU. A throttled stall begins with the throttling, and ends with
// an ordinary wait for whoever holds the CPU. Stalls from competition are that ordinary wait alone. The
// longest ordinary wait is therefore chosen such that what the stalls have beyond it equals the growth.
#include "sched/blame/throttling.hpp"

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "common/event/cgroup_path.hpp"

namespace tsuite::sched {
namespace {

/// A reading's timestamp may be later than its value by this much.
constexpr Nanos reading_slack = 5_ms;
/// A CPU that stays idle for this long with a thread on its queue is not just slow to wake.
constexpr Nanos telling_idleness = 1_ms;
/// The period of a quota that cannot be read is taken to be the default.
constexpr Nanos usual_period = 100_ms;
/// Behind a crowd a stay spans many runs. Idleness is looked for among this many of the last.
constexpr std::size_t most_runs_searched = 32;

/// The union on each CPU.
std::vector<Stay> joined(std::vector<Stay> stays) {
  std::sort(stays.begin(), stays.end(), [](const Stay& a, const Stay& b) {
    return std::tie(a.cpu, a.span.begin) < std::tie(b.cpu, b.span.begin);
  });
  std::vector<Stay> result;
  for (const Stay& stay : stays) {
    if (!result.empty() && result.back().cpu == stay.cpu && stay.span.begin <= result.back().span.end) {
      result.back().span.end = std::max(result.back().span.end, stay.span.end);
    } else {
      result.push_back(stay);
    }
  }
  return result;
}

/// Those of the sorted, disjoint `spans` that overlap `span`.
std::span<const Span> overlapping(const std::vector<Span>& spans, Span span) {
  const auto first =
      std::partition_point(spans.begin(), spans.end(), [&](Span each) { return each.end <= span.begin; });
  return {first, std::partition_point(first, spans.end(), [&](Span each) { return each.begin < span.end; })};
}

std::span<const Span> overlapping(const std::map<Cpu, std::vector<Span>>& spans, const Stay& stay) {
  const auto found = spans.find(stay.cpu);
  return found == spans.end() ? std::span<const Span>() : overlapping(found->second, stay.span);
}

void sort_by_begin(std::vector<Span>& spans) {
  std::sort(spans.begin(), spans.end(), [](Span a, Span b) { return a.begin < b.begin; });
}

/// How far into the stay its CPU's last long idle stretch reaches.
Nanos idle_reach(const Occupancy& occupancy, const Stay& stay, std::size_t most_runs = SIZE_MAX) {
  const std::span<const Slice> slices = occupancy.during(stay);
  Nanos reach;
  for (const Slice& slice : slices.last(std::min(most_runs, slices.size()))) {
    const Span part = slice.span.within(stay.span);
    if (slice.idle && part.length() >= telling_idleness) reach = part.end - stay.span.begin;
  }
  return reach;
}

}  // namespace

Nanos Throttling::Quota::period() const {
  return out_of_reach() ? usual_period : Span{1_ms, 1_s}.clamp(1_us * reading.period_us);
}

const std::vector<Throttling::Quota*>& Throttling::quotas_over(NameId cgroup) {
  const auto [place, fresh] = quotas_over_.try_emplace(cgroup);
  if (fresh && cgroup != NameId::none) {
    const Catalog& catalog = timeline_.catalog();
    for (auto& [name, quota] : quotas_) {
      if (in_cgroup(catalog.name(cgroup), catalog.name(name))) place.value().push_back(&quota);
    }
  }
  return place->second;
}

bool Throttling::limits(const Quota& quota, const Thread* thread) {
  if (thread == nullptr) return false;
  const std::vector<Quota*>& quotas = quotas_over(thread->cgroup);
  return std::find(quotas.begin(), quotas.end(), &quota) != quotas.end();
}

void Throttling::add(NameId cgroup, const Stay& stay) {
  if (quotas_.empty() || stay.cpu == no_cpu) return;
  for (Quota* quota : quotas_over(cgroup)) quota->stays.push_back(stay);
}

// A CPU never idles while a thread that it preempted is on its queue, unless the thread is barred from it.
// Real-time threads have a limit of their own that looks the same.
void Throttling::note_if_barred(const Wait& wait) {
  if (!wait.preempted() || wait.queued.length() < telling_idleness || wait.queues.empty()) return;
  if (is_real_time(wait.thread->priority)) return;
  // With no switch at either end, all that is known of it may be a stale state from /proc.
  if ((wait.open_begin && wait.open_end) || !timeline_.info().features.has(Feature::cgroups)) return;
  const Nanos moved = wait.queues.size() > 1 ? wait.queued.clamp(wait.queues[1].since) : wait.queued.end;
  const Stay first{{wait.queued.begin, moved}, wait.queues.front().cpu};
  Span span{first.span.begin, first.span.begin + idle_reach(occupancy_, first, most_runs_searched)};
  if (first.cpu != wait.cpu && first.cpu != no_cpu) {
    // The CPU that it was moved from may be idle still, and that run has not been delivered.
    const Run run = timeline_.current_run(first.cpu);
    if (run.thread == nullptr && !run.unknown && run.span.within(first.span).length() >= telling_idleness)
      span = first.span;
  }
  if (span.empty()) return;
  std::vector<Span>& spans = barred_[wait.thread->cgroup];
  for (; !spans.empty() && spans.back().end >= span.begin; spans.pop_back())
    span = {std::min(span.begin, spans.back().begin), std::max(span.end, spans.back().end)};
  spans.push_back(span);
}

void Throttling::find_unread(NameId cgroup, const Stay& stay, std::vector<Stop>& stops) {
  const auto barred = barred_.find(cgroup);
  if (barred == barred_.end() || overlapping(barred->second, stay.span).empty()) return;
  const auto explains = [&](const Quota* quota) {
    return !quota->out_of_reach() && quota->last_throttled >= stay.span.begin - quota->period() * 3;
  };
  if (std::ranges::any_of(quotas_over(cgroup), explains)) return;
  const Nanos reach = idle_reach(occupancy_, stay, most_runs_searched);
  if (reach > 0_ns) stops.push_back({{stay.span.begin, stay.span.begin + reach}});
}

void Throttling::add(Nanos time, const CgroupStat& reading) {
  const auto [place, fresh] = quotas_.try_emplace(reading.cgroup);
  Quota& quota = place->second;
  const Nanos growth = Span{0_ns, Nanos::max()}.clamp(reading.throttled) - quota.reading.throttled;
  quota.reading = reading;
  quota.reading.throttled = Span{0_ns, Nanos::max()}.clamp(reading.throttled);
  if (fresh) {
    quotas_over_.clear();
  } else if (growth > 0_ns) {
    quota.last_throttled = time;
    const Nanos unmarked = std::max(0_ns, growth - quota.ahead);
    quota.ahead = std::max(0_ns, quota.ahead - growth);
    share_out(quota, stalls_in(quota, recent_stays(quota, time)), unmarked);
  }
  quota.read_at = time;
  while (!quota.stays.empty() && quota.stays.front().span.end < time - reading_slack) quota.stays.pop_front();
}

std::vector<Stay> Throttling::recent_stays(const Quota& quota, std::optional<Nanos> now) {
  std::vector<Stay> stays;
  const Nanos since = quota.read_at - reading_slack;
  const auto keep = [&](Stay stay) {
    // A cgroup that has overdrawn its quota stays throttled for more than one period.
    stay.span.begin = std::max(stay.span.begin, since - quota.period() * 3);
    if (stay.span.end >= since && stay.cpu != no_cpu) stays.push_back(stay);
  };
  for (const Stay& stay : quota.stays) keep(stay);
  if (!now) return joined(std::move(stays));
  for (const Thread* thread : timeline_.threads()) {
    std::optional<Wait> wait = limits(quota, thread) ? timeline_.current_wait(*thread) : std::nullopt;
    if (!wait || !(wait->delayed || wait->preempted() || wait->waker.kind != Waker::Kind::unknown)) continue;
    // The timeline's clock stands at the last traced event.
    wait->queued.end = std::max(wait->queued.end, timeline_.window().clamp(*now));
    for_each_stay(*wait, keep);
  }
  stays = joined(std::move(stays));
  for (const Stay& stay : stays) occupancy_.catch_up(timeline_, stay.cpu, *now);
  return stays;
}

std::vector<Throttling::Stall> Throttling::stalls_in(const Quota& quota, const std::vector<Stay>& stays) {
  std::vector<Stall> stalls;
  std::vector<Span> taken;
  for (const Stay& stay : stays) {
    const std::span<const Span> marked = overlapping(quota.stops, stay);
    taken.assign(marked.begin(), marked.end());
    for (const Slice& slice : occupancy_.during(stay)) {
      if (limits(quota, slice.thread)) taken.push_back(slice.span);
    }
    taken.push_back({stay.span.end, stay.span.end});
    sort_by_begin(taken);
    Nanos begin = stay.span.begin;
    for (const Span span : taken) {
      const Stay free{{begin, span.begin}, stay.cpu};
      if (!free.span.empty()) stalls.push_back({free, idle_reach(occupancy_, free)});
      begin = std::max(begin, span.end);
    }
  }
  return stalls;
}

void Throttling::share_out(Quota& quota, std::vector<Stall> stalls, Nanos throttled) {
  const auto length_of = [](const Stall& stall) { return stall.stay.span.length(); };
  const auto part_of = [&](const Stall& stall, Nanos ordinary) {
    return std::max(stall.certain, length_of(stall) - ordinary);
  };
  const auto sum = [&](Nanos ordinary) {
    Nanos total;
    for (const Stall& stall : stalls) total = std::min(total + part_of(stall, ordinary), Nanos::max());
    return total;
  };
  const auto longest = std::max_element(stalls.begin(), stalls.end(), [&](const Stall& a, const Stall& b) {
    return length_of(a) < length_of(b);
  });
  if (longest == stalls.end()) return;

  // Throttling that began before the window is counted whole, and the excess must not go to later stalls.
  const Nanos edge = timeline_.window().begin;
  if (longest->stay.span.begin == edge && throttled > length_of(*longest)) {
    std::erase_if(stalls,
                  [&](const Stall& stall) { return stall.stay.span.begin != edge && stall.certain == 0_ns; });
  }

  Span bounds{0_ns, 0_ns};
  for (const Stall& stall : stalls) bounds.end = std::max(bounds.end, length_of(stall));
  while (!bounds.empty()) {
    const Nanos middle = bounds.begin + bounds.length() / 2;
    bounds = sum(middle) <= throttled ? Span{bounds.begin, middle} : Span{middle + 1_ns, bounds.end};
  }
  quota.ordinary = 0_ns;
  quota.ahead = std::max(0_ns, sum(bounds.begin) - throttled);
  for (const Stall& stall : stalls) {
    const Nanos part = part_of(stall, bounds.begin);
    mark(quota, stall, part);
    quota.ordinary = std::max(quota.ordinary, length_of(stall) - part);
  }
}

void Throttling::mark(Quota& quota, const Stall& stall, Nanos length) {
  if (length <= 0_ns) return;
  const Nanos begin = stall.stay.span.begin;
  std::vector<Span>& stops = quota.stops[stall.stay.cpu];
  const auto place =
      std::partition_point(stops.begin(), stops.end(), [&](Span span) { return span.begin < begin; });
  stops.insert(place, {begin, begin + length});
}

void Throttling::end_window(Span window) {
  for (auto& item : quotas_) {
    Quota& quota = item.second;
    const bool habitual = window.end - quota.last_throttled <= quota.period() * 3;
    const bool watched = window.end - quota.read_at <= 1_s;
    if (!watched) continue;
    for (const Stall& stall : stalls_in(quota, recent_stays(quota, std::nullopt))) {
      const Nanos length = stall.stay.span.length();
      const bool stands_out = habitual && length > quota.ordinary * 2 + telling_idleness;
      const Nanos part = stands_out ? length : stall.certain;
      mark(quota, stall, part);
      quota.ahead += part;
    }
    quota.stays.clear();
  }
}

Nanos Throttling::hindsight() const {
  Nanos longest = barred_.empty() ? 0_ns : usual_period * 3;
  for (const auto& item : quotas_) longest = std::max(longest, item.second.period() * 3 + 100_ms);
  return longest;
}

void Throttling::forget_before(Nanos time) {
  for (auto& item : quotas_) {
    Quota& quota = item.second;
    while (!quota.stays.empty() && quota.stays.front().span.end <= time) quota.stays.pop_front();
    for (auto& lane : quota.stops) std::erase_if(lane.second, [&](Span span) { return span.end <= time; });
  }
  std::erase_if(barred_, [&](const auto& item) { return item.second.back().end < time - 10_s; });
  // Each keeps its last, as the next is likely to follow.
  for (auto& item : barred_) {
    const Span last = item.second.back();
    std::erase_if(item.second, [&](Span span) { return span.end <= time && span != last; });
  }
  // The quota was lifted, or its cgroup removed.
  if (std::erase_if(quotas_, [&](const auto& item) { return item.second.read_at < time - 10_s; }) > 0) {
    quotas_over_.clear();
  }
}

void Throttling::find(NameId cgroup, const Stay& stay, std::vector<Stop>& stops) {
  stops.clear();
  if (quotas_.empty() && barred_.empty()) return;
  const std::vector<Quota*>& quotas = quotas_over(cgroup);
  for (const Quota* quota : quotas) {
    for (const Span span : overlapping(quota->stops, stay))
      stops.push_back({span.within(stay.span), quota->out_of_reach() ? NameId::none : quota->reading.cgroup});
  }
  if (stops.empty()) return find_unread(cgroup, stay, stops);
  if (quotas.size() < 2) return;
  std::stable_sort(stops.begin(), stops.end(),
                   [](const Stop& a, const Stop& b) { return a.span.begin < b.span.begin; });
  Nanos reached = stay.span.begin;
  for (Stop& stop : stops) {
    stop.span.begin = std::max(stop.span.begin, reached);
    reached = std::max(reached, stop.span.end);
  }
  std::erase_if(stops, [](const Stop& stop) { return stop.span.empty(); });
}

}  // namespace tsuite::sched
