#include "why/path/path_log.hpp"

#include <algorithm>
#include <utility>

#include "why/analysis/hot_functions.hpp"

namespace tsuite::why {

void PathLog::on_run(const Run& run) {
  if (run.thread == nullptr || run.span.empty()) return;
  Life& life = extend(*run.thread, run.span);
  life.active_until = run.span.end;
  life.running += run.span.length();
}

void PathLog::on_wait(const Wait& wait) {
  const auto [place, waker, interrupted] = reader_.read(wait);
  Life& life = extend(*wait.thread, wait.whole());
  if (wait.newborn) life.creator = waker.thread;
  if (!wait.queued.empty()) life.active_until = wait.queued.end;
  add(life, {wait.blocked.begin, wait.queued.begin, wait.queued.end, 0_ns, waker.thread, place});
}

void PathLog::on_gap(const Gap& gap) {
  add(extend(*gap.thread, gap.span),
      {gap.span.begin, gap.span.end, gap.span.end, 0_ns, nullptr, unexplained_place(Unexplained::gap)});
}

void PathLog::on_wakeup(Nanos time, const Thread& wakee, const Waker& waker) {
  reader_.disks.on_wakeup(time, wakee, waker);
}

void PathLog::on_event(const Event& event, const Thread* thread) {
  reader_.on_event(event, thread);
  programs_.on_event(event, thread);
  if (thread == nullptr || !is_time_sample(event) || !timeline_.window().contains(timeline_.now())) return;
  lives_[*thread].samples.push_back({timeline_.now(), event.stack});
  if (++samples_ >= most_records_) thin_samples();
}

const PathLog::Life& PathLog::life_of(const Thread& thread) const {
  static const Life unseen;
  const Life* life = lives_.find(thread);
  return life != nullptr ? *life : unseen;
}

PathLog::Life& PathLog::extend(const Thread& thread, Span span) {
  Life& life = lives_[thread];
  life.span = {std::min(life.span.begin, span.begin), span.end};
  return life;
}

void PathLog::add(Life& life, Pause pause) {
  if (pause.end - pause.begin <= longest_dropped_) {
    life.forgotten += pause.end - pause.begin;
    return;
  }
  pause.forgotten = std::exchange(life.forgotten, 0_ns);
  life.pauses.push_back(pause);
  if (++pauses_ >= most_records_) drop_short_pauses();
}

// A path that passes over a short wait is short of the critical one by no more than that wait.
void PathLog::drop_short_pauses() {
  const std::vector<const Thread*> threads = timeline_.threads();
  std::vector<Nanos> lengths;
  lengths.reserve(pauses_);
  for (const Thread* thread : threads) {
    for (const Pause& pause : life_of(*thread).pauses) lengths.push_back(pause.end - pause.begin);
  }
  if (lengths.empty()) return;
  const auto middle = lengths.begin() + std::ssize(lengths) / 2;
  std::nth_element(lengths.begin(), middle, lengths.end());
  longest_dropped_ = *middle;
  pauses_ = 0;
  for (const Thread* thread : threads) {
    Life& life = lives_[*thread];
    const Nanos since_last = std::exchange(life.forgotten, 0_ns);
    for (const Pause& pause : std::exchange(life.pauses, {})) {
      life.forgotten += pause.forgotten;
      add(life, pause);
    }
    life.forgotten += since_last;
  }
}

void PathLog::thin_samples() {
  samples_ = 0;
  bool keep = false;
  for (const Thread* thread : timeline_.threads()) {
    std::vector<Sample>& samples = lives_[*thread].samples;
    for (const Sample& sample : std::exchange(samples, {})) {
      keep = !keep;
      if (keep) samples.push_back(sample);
    }
    samples_ += samples.size();
  }
}

}  // namespace tsuite::why
