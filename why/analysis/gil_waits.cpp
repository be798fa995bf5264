#include "why/analysis/gil_waits.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "common/frames/python_frames.hpp"

namespace tsuite::why {
namespace {

constexpr std::size_t most_releases = 1024;
constexpr std::size_t most_stretches = 4096;
/// Tries that are no further apart than this are one stretch.
constexpr Nanos longest_pause = 250_us;
constexpr Link unseen_holder{nullptr, unexplained_place(Unexplained::no_waker)};

/// While the waiter was kept off the CPU the GIL may have been free, unless one thread had it before and
/// after.
std::span<const GilWaits::Tenure> longest_unbroken(std::span<const GilWaits::Tenure> tenures) {
  const auto length = [](std::span<const GilWaits::Tenure> some) {
    return some.empty() ? 0_ns : some.back().span.end - some.front().span.begin;
  };
  std::span<const GilWaits::Tenure> longest;
  for (std::size_t first = 0, last = 0; last < tenures.size(); ++last) {
    const GilWaits::Tenure& before = tenures[last == 0 ? 0 : last - 1];
    const bool kept = before.holder.thread != nullptr && before.holder == tenures[last].holder;
    if (before.span.end < tenures[last].span.begin && !kept) first = last;
    if (const auto some = tenures.subspan(first, last - first + 1); length(some) > length(longest))
      longest = some;
  }
  return longest;
}

}  // namespace

void GilWaits::note_release(const Thread& thread, Release release) {
  std::deque<Release>& log = releases_[thread.process_key()];
  log.insert(std::ranges::upper_bound(log, release.time, {}, &Release::time), release);
  if (log.size() > most_releases) log.pop_front();
}

bool GilWaits::slept_in(const Thread& thread, Span span) const {
  std::vector<Piece> pieces;
  if (const History* history = histories_.find(thread)) history->collect(span, pieces);
  return std::ranges::any_of(pieces, [&](const Piece& piece) {
    const Place& place = places_[piece.place];
    return is_blocked(place.doing) && place.lock != LockKind::gil && !is_storage(place.doing) &&
           place.doing != Activity::kernel_lock;
  });
}

void GilWaits::share_out(const Tries& tries, Span stretch, std::vector<Tenure>& tenures) {
  const std::deque<Release>& log = releases_[tries.last.thread->process_key()];
  Span rest = stretch;
  for (auto release = std::ranges::upper_bound(log, rest.begin, {}, &Release::time);
       release != log.end() && !rest.empty(); ++release) {
    const Thread& holder = *release->holder.thread;
    // A release leaves no trace if nobody is asleep for it, so a later one may be a newcomer's.
    const bool later = release->time > stretch.end;
    if (&holder == tries.last.thread || (later && slept_in(holder, {rest.begin, release->time}))) break;
    const Span part{rest.begin, std::min(release->time, rest.end)};
    if (!part.empty()) tenures.push_back({part, release->holder});
    rest.begin = part.end;
  }
  const bool woken = stretch.end == tries.last.blocked.end && tries.waker.thread != nullptr;
  if (!rest.empty()) tenures.push_back({rest, woken ? tries.waker : unseen_holder});
}

GilWaits::Whole GilWaits::close(const Tries& tries) {
  Whole whole{.place = tries.place, .blocked = tries.blocked, .stall = tries.last};
  for (const Span stretch : tries.stretches) share_out(tries, stretch, whole.tenures);
  const std::span<const Tenure> part = longest_unbroken(whole.tenures);
  whole.chief_holder = std::ranges::max(part, {}, [](const Tenure& one) { return one.span.length(); }).holder;
  Wait& stall = whole.stall;
  stall.blocked = {part.front().span.begin, part.back().span.end};
  stall.open_begin = stall.open_begin && stall.blocked.begin == tries.stretches.front().begin;
  if (stall.blocked.end == tries.last.blocked.end) return whole;
  stall.queued = {stall.blocked.end, stall.blocked.end};
  stall.open_end = false;
  return whole;
}

std::optional<GilWaits::Whole> GilWaits::end_before(const Wait& wait, PlaceId place) {
  const auto open = open_.empty() ? open_.end() : open_.find(wait.thread->index);
  if (open == open_.end()) return std::nullopt;
  Tries& tries = open->second;
  if (wait.blocked.begin - tries.resumed <= longest_gil_retry) {
    tries.resumed = wait.queued.end;
    if (wait.blocked.empty() || places_[place].lock == LockKind::gil) return std::nullopt;
  }
  tries.last.queued.end = tries.last.queued.begin;
  return close(open_.extract(open).mapped());
}

std::optional<GilWaits::Whole> GilWaits::add(const Wait& wait, PlaceId place, Link waker) {
  const LockWait::Step step = places_[place].step;
  const bool handed = step == LockWait::Step::acquire && waker.thread != nullptr;
  if (handed) note_release(*wait.thread, {wait.blocked.end, waker});
  if (step == LockWait::Step::hand_over)
    note_release(*wait.thread, {wait.blocked.begin, {wait.thread, running_place}});

  const auto entry = open_.try_emplace(wait.thread->index, Tries{wait, place}).first;
  Tries& tries = entry->second;
  // The thread has not moved between its tries, so any exact stack is that of them all.
  const Wait before = std::exchange(tries.last, wait);
  if (before.estimated == wait.estimated ? wait.blocked.length() > tries.blocked : before.estimated)
    tries.place = place;
  tries.last.estimated = before.estimated && wait.estimated;
  tries.last.open_begin = before.open_begin;
  tries.last.queues = {};
  tries.blocked += wait.blocked.length();
  if (tries.stretches.empty() || wait.blocked.begin - tries.stretches.back().end > longest_pause)
    tries.stretches.push_back(wait.blocked);
  tries.stretches.back().end = wait.blocked.end;
  tries.waker = waker;
  tries.resumed = wait.queued.end;
  if (!handed && tries.stretches.size() < most_stretches) return std::nullopt;
  return close(open_.extract(entry).mapped());
}

std::vector<GilWaits::Whole> GilWaits::end_all() {
  std::vector<Whole> wholes;
  for (auto& [index, tries] : open_) {
    tries.last.queued.end = tries.last.queued.begin;
    wholes.push_back(close(tries));
  }
  open_.clear();
  releases_.clear();
  return wholes;
}

}  // namespace tsuite::why
