#include "sched/blame/delay_sums.hpp"

#include <algorithm>
#include <utility>

#include "common/timeline/folding.hpp"

namespace tsuite::sched {
namespace {

/// Causes in order, and named threads before the nameless.
std::uint64_t key_of(const Share& share) {
  std::uint32_t detail = raw(share.cgroup);
  if (share.cause == Share::Cause::thread) detail = share.thread != nullptr ? share.thread->index : ~0U;
  return std::uint64_t{raw(share.cause)} << 32U | detail;
}

bool is_larger(const Share& a, const Share& b) {
  return a.time != b.time ? a.time > b.time : key_of(a) < key_of(b);
}

}  // namespace

std::string_view cause_name(Share::Cause cause) {
  switch (cause) {
    case Share::Cause::thread: return "thread";
    case Share::Cause::throttled: return "throttled";
    case Share::Cause::idle: return "idle";
    case Share::Cause::unknown: break;
  }
  return "unknown";
}

bool DelaySums::has(const Share& share) const { return entries_.count(key_of(share)) != 0; }

void DelaySums::add(const Share& share) { add(share, share.time); }

void DelaySums::add(const Share& share, Nanos lead) {
  const auto [place, fresh] = entries_.try_emplace(key_of(share), Entry{share, lead});
  if (fresh) return;
  Entry& entry = place.value();
  entry.share.time += share.time;
  if (entry.share.priority == no_priority ||
      (share.priority != no_priority && share.priority < entry.share.priority)) {
    entry.share.priority = share.priority;
  }
  if (entry.share.cpu == share.cpu) {
    entry.lead += lead;
  } else if (entry.lead >= lead) {
    entry.lead -= lead;
  } else {
    entry.lead = lead - entry.lead;
    entry.share.cpu = share.cpu;
  }
}

void DelaySums::merge(const DelaySums& other) {
  for (const auto& item : other.entries_) add(item.second.share, item.second.lead);
  other_cpu_idle_ += other.other_cpu_idle_;
  estimated_ = estimated_ || other.estimated_;
}

void DelaySums::compact(std::size_t kept) {
  if (entries_.size() <= kept) return;
  std::vector<Entry> all;
  all.reserve(entries_.size());
  for (const auto& item : entries_) all.push_back(item.second);
  std::nth_element(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(kept), all.end(),
                   [](const Entry& a, const Entry& b) { return is_larger(a.share, b.share); });
  entries_ = {};
  Nanos rest;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i < kept || all[i].share.thread == nullptr) {
      add(all[i].share, all[i].lead);
    } else {
      rest += all[i].share.time;
    }
  }
  if (rest == 0_ns) return;
  add({.cause = Share::Cause::thread, .time = rest});
  estimated_ = true;
}

Split DelaySums::split() const {
  Split result{.other_cpu_idle = other_cpu_idle_, .estimated = estimated_};
  for (const auto& item : entries_) {
    Share share = item.second.share;
    // The vote's winner had at least `lead`, which proves a majority only beyond half.
    if (item.second.lead * 2 <= share.time) share.cpu = no_cpu;
    result.shares.push_back(share);
    result.total += share.time;
  }
  std::sort(result.shares.begin(), result.shares.end(), is_larger);
  return result;
}

void DelaySums::fold(const Folding& folding) {
  const auto leaves = [&](const auto& item) { return folding.takes(item.second.share.thread); };
  if (std::none_of(entries_.begin(), entries_.end(), leaves)) return;
  for (const auto& item : std::exchange(entries_, {})) {
    Share share = item.second.share;
    folding.redirect(share.thread);
    add(share, item.second.lead);
  }
}

const Thread* DelaySums::chief_culprit() const {
  const std::vector<Share> shares = split().shares;
  return shares.empty() ? nullptr : shares.front().thread;
}

}  // namespace tsuite::sched
