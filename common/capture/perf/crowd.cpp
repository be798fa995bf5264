#include "common/capture/perf/crowd.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "common/base/ranges.hpp"

namespace tsuite {
namespace {

constexpr Nanos between_crowd_reviews = 250_ms;
constexpr Nanos longest_count = 2_s;
/// A thread with a shorter life is gone before a filter could name it.
constexpr Nanos shortest_stay = 100_ms;
/// Other processes may take a few ids while a pool is made.
constexpr std::int32_t widest_gap_in_pool = 16;

}  // namespace

void Crowd::count_outsider(Tid thread, Nanos time) {
  Outsider& outsider = outsiders_[thread];
  if (outsider.stacks++ == 0) outsider.seen = {time, time};
  outsider.seen = {std::min(outsider.seen.begin, time), std::max(outsider.seen.end, time)};
  ++outsiders_stacks_;
}

bool Crowd::review(Nanos now, double limit, std::uint64_t period) {
  if (std::exchange(disbanded_, false)) {
    ranges_.clear();
    return true;
  }
  if (since_ == 0_ns) since_ = reviewed_ = now;
  if (now - reviewed_ < between_crowd_reviews) return false;
  reviewed_ = now;
  const double allowed = limit * (now - since_).seconds();
  const bool grown = static_cast<double>(outsiders_stacks_) > allowed && grow(allowed);
  if (grown || now - since_ >= longest_count) {
    since_ = now;
    outsiders_.clear();
    outsiders_stacks_ = 0;
  }
  if (grown) members_ = {.since = now, .calm_rate = limit / 2};
  return grown || (!ranges_.empty() && end_if_calm(now, period));
}

// It takes a few samples' worth of time to tell a calm crowd from an unlucky one.
bool Crowd::end_if_calm(Nanos now, std::uint64_t period) {
  const double calm = members_.calm_rate * (now - members_.since).seconds();
  if (now - members_.since < longest_count || calm < static_cast<double>(4 * period)) return false;
  members_.since = now;
  if (static_cast<double>(std::exchange(members_.events, 0)) >= calm) return false;
  ranges_.clear();
  return true;
}

bool Crowd::grow(double allowed) {
  std::map<Tid, std::uint64_t> regulars;
  double stacks = 0;
  for (const auto& [thread, outsider] : outsiders_) {
    if (outsider.seen.length() < shortest_stay) continue;
    regulars[thread] = outsider.stacks;
    stacks += static_cast<double>(outsider.stacks);
  }
  if (stacks <= allowed) return false;

  struct Pool {
    TidRange ids;
    std::uint64_t stacks = 0;
  };
  std::vector<Pool> pools;
  for (const auto& [thread, count] : regulars) {
    if (pools.empty() || raw(thread) - pools.back().ids.last > widest_gap_in_pool)
      pools.push_back({{raw(thread)}});
    pools.back().ids.last = raw(thread);
    pools.back().stacks += count;
  }
  sort_largest_first(pools, &Pool::stacks);
  TidRanges taken;
  for (const Pool& pool : pools) {
    if (stacks <= allowed / 2) break;
    stacks -= static_cast<double>(pool.stacks);
    taken.push_back(pool.ids);
  }
  std::ranges::sort(taken, {}, &TidRange::first);
  ranges_ = bridged(in_either(ranges_, taken), most_ranges);
  return true;
}

}  // namespace tsuite
