#include "why/watch/stall_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/base/text.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::why {
namespace {

/// The reader keeps something for each place, and for each process that was there. Past either of these it
/// starts afresh.
constexpr std::size_t most_places = 20'000;
constexpr std::size_t most_retired = 20'000;

}  // namespace

StallWatch::StallWatch(const Timeline& timeline, const Thresholds& thresholds)
    : timeline_(timeline), thresholds_(thresholds) {
  if (thresholds.hold_up) reader_.emplace(timeline);
}

Event StallWatch::Stall::marker(const TraceInfo& info) const {
  // In a PID namespace, a thread that slept from before the trace has its Tid only once it is woken.
  return {.time = info.pid_namespace ? span.end - 1_ns : span.begin, .tid = tid, .payload = SavedStall{span}};
}

StallWatch::Stall StallWatch::take_stall() { return *std::exchange(worst_, std::nullopt); }

void StallWatch::on_wait(const Wait& piece) {
  OpenWait& open = open_[*piece.thread];
  Wait wait = piece;
  if (piece.open_begin && open.queued.end == piece.blocked.begin && open.queued.end > open.blocked.begin) {
    wait.blocked.begin = open.blocked.begin;
    if (!open.queued.empty()) wait.blocked.end = wait.queued.begin = open.queued.begin;
  } else {
    open = {};
  }
  open.blocked = wait.blocked;
  open.queued = wait.queued;

  const bool ended = !wait.open_end;
  const std::optional<PlaceId> place = judge(wait, open);
  if (!open.counted && timeline_.shows(wait.thread, wait.cpu)) {
    const bool may_be_held = reader_ && wait.thread->role != ThreadInfo::Role::kernel;
    const bool long_enough = place && passes(wait.whole(), thresholds_.hold_up, ended);
    const Span held = long_enough ? reader_->hold_up(wait, *place) : wait.queued;
    const bool is_held = may_be_held && passes(held, thresholds_.hold_up, ended);
    open.counted = is_held || (wait.delayed && passes(wait.queued, thresholds_.delay, ended));
    if (is_held && held != wait.queued) {
      note(wait, held, &reader_->places[*place]);
    } else if (open.counted) {
      note(wait, wait.queued, nullptr);
    }
  }
  if (ended) open = {};
}

bool StallWatch::passes(Span span, std::optional<Nanos> threshold, bool ended) const {
  return threshold && span.length() > *threshold && (ended || span.length() > thresholds_.patience);
}

// The judge must see a wait whole, as `why` does. One that goes on is shown to it once, when it could count,
// and the rest when it ends.
std::optional<PlaceId> StallWatch::judge(const Wait& wait, OpenWait& open) {
  if (!reader_) return std::nullopt;
  if (wait.open_end && (open.judged_until || !passes(wait.whole(), thresholds_.hold_up, false)))
    return std::nullopt;
  Wait rest = wait;
  // It is never left empty, so that it keeps its place.
  if (open.judged_until && !wait.blocked.empty())
    rest.blocked.begin = std::min(*open.judged_until, wait.blocked.end - 1_ns);
  open.judged_until = wait.blocked.end;
  return reader_->read(rest).place;
}

void StallWatch::note(const Wait& wait, Span span, const Place* place) {
  if (worst_ && worst_->span.length() >= span.length()) return;
  const std::string length = format_duration(span.length());
  const std::string what =
      place == nullptr
          ? fmt::format("{} {} for a CPU", wait.open_end ? "has waited" : "waited", length)
          : fmt::format("{} held up for {} ({}{}{})", wait.open_end ? "has been" : "was", length,
                        activity_name(place->doing), place->label.empty() ? "" : " ", place->label);
  worst_ = {wait.thread->tid,
            span,
            fmt::format("{} {}, from {}", timeline_.name_of(wait.thread).label(), what,
                        format_timestamp(span.begin)),
            timeline_.name_of(wait.thread),
            wait.thread->cgroup,
            !wait.open_end};
}

void StallWatch::on_wakeup(Nanos time, const Thread& wakee, const Waker& waker) {
  if (reader_) reader_->disks.on_wakeup(time, wakee, waker);
}

void StallWatch::on_event(const Event& event, const Thread* thread) {
  if (reader_) reader_->on_event(event, thread);
}

void StallWatch::on_window_end(Span /*window*/) {
  if (!reader_ || (reader_->places.all().size() < most_places && retired_ < most_retired)) return;
  reader_.emplace(timeline_);
  retired_ = 0;
}

void StallWatch::on_retire(const Thread& thread) {
  open_[thread] = {};
  if (reader_) reader_->judge.forget(thread);
  ++retired_;
}

void StallWatch::on_fold(const Folding& folding) {
  folding.forget(open_);
  if (reader_) reader_->fold(folding);
  retired_ += folding.threads().size();
}

}  // namespace tsuite::why
