#include "common/capture/perf/target_list.hpp"

#include <algorithm>
#include <utility>

#include "common/base/ranges.hpp"
#include "common/capture/perf/tid_filter.hpp"

namespace tsuite {
namespace {

/// Each filter takes a descriptor on every CPU.
constexpr std::size_t most_ranges = 3 * ranges_in_a_filter;
/// A fork gets its id first and is recorded last, so a later id on another CPU can be told before it.
constexpr Nanos longest_fork = 100_ms;

}  // namespace

void TargetList::add(LocalTid thread, Nanos time) {
  if (!members_.try_emplace(thread, Member{two_ids_ ? Tid::none : Tid{raw(thread)}, time}).second) return;
  lacks_members_ = lacks_members_ || !two_ids_;
  if (two_ids_) last_unbound_ = time;
}

void TargetList::on_fork(LocalTid parent, LocalTid child, Nanos time) {
  if (raw(child) <= 0) return;
  outdated_ = true;
  if (time >= newest_.time) newest_ = {child, time};
  // No record tells of an id that an exec gave up.
  if (const auto stale = members_.find(child); stale != members_.end() && stale->second.stirred < time) {
    members_.erase(stale);
    lacks_members_ = true;
  }
  if (inherits_ && members_.contains(parent)) add(child, time);
}

void TargetList::on_exit(LocalTid thread) { outdated_ = members_.erase(thread) != 0 || outdated_; }

void TargetList::on_drained(Nanos until) {
  if (until - settling_.time < longest_fork) return;
  outdated_ = outdated_ || settled_ != settling_.id;
  settled_ = std::exchange(settling_, newest_).id;
}

bool TargetList::sight(LocalTid thread, Tid host_id, Nanos time) {
  const auto member = members_.find(thread);
  if (member == members_.end()) return false;
  if (host_id == Tid::none) host_id = member->second.host_id;
  member.value() = {host_id, time};
  lacks_members_ = lacks_members_ || (host_id != Tid::none && !in_ranges(listed_, host_id));
  return true;
}

void TargetList::remake() {
  std::vector<Member> known;
  for (const auto& [thread, member] : members_) {
    if (member.host_id != Tid::none) known.push_back(member);
  }
  std::ranges::sort(known, {}, &Member::host_id);
  struct Range {
    Nanos stirred;
    TidRange ids;
  };
  std::vector<Range> ranges;
  for (const Member& member : known) {
    const std::int32_t id = raw(member.host_id);
    if (ranges.empty() || ranges.back().ids.last + 1 < id) ranges.push_back({.ids = {id}});
    ranges.back() = {std::max(ranges.back().stirred, member.stirred), {ranges.back().ids.first, id}};
  }
  sort_largest_first(ranges, &Range::stirred);
  listed_.clear();
  least_unlisted_ = two_ids_ ? 0 : raw(std::min({settled_, settling_.id, newest_.id})) + 1;
  for (std::size_t rank = 0; rank < ranges.size(); ++rank) {
    if (rank < most_ranges) {
      listed_.push_back(ranges[rank].ids);
    } else {
      least_unlisted_ = std::min(least_unlisted_, ranges[rank].ids.first);
    }
  }
  std::ranges::sort(listed_, {}, &TidRange::first);
  lacks_members_ = outdated_ = false;
}

}  // namespace tsuite
