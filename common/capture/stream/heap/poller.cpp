#include "common/capture/stream/heap/poller.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "common/base/pacer.hpp"
#include "common/capture/random_gap.hpp"
#include "common/capture/urgent_thread.hpp"
#include "common/symbols/runtimes/live_process.hpp"

namespace tsuite {
namespace {

constexpr Nanos shortest_poll_gap = 1500_us;
constexpr Nanos longest_poll_gap = 6500_us;
/// However many threads there are, it takes at most this part of a CPU.
constexpr Pacer allowance{33, 500_ms};
/// After this long, a process's sample no longer says which CPU's clock to follow.
constexpr Nanos oldest_sample = 250_ms;
constexpr std::size_t most_untaken = 1U << 20U;

}  // namespace

struct HeapPoller::Polled {
  Polled(LocalTid pid, std::shared_ptr<HeapStacks> reader, Catalog& catalog)
      : process(pid, {}, catalog), stacks(std::move(reader)) {}

  LiveProcess process;
  const std::shared_ptr<HeapStacks> stacks;
  Nanos due;
  Nanos sampled;
};

HeapPoller::HeapPoller(Catalog& catalog, Nanos sample_interval)
    : catalog_(catalog), sample_interval_(sample_interval), thread_([this] { run(); }) {}

HeapPoller::~HeapPoller() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = news_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void HeapPoller::set_processes(const Processes& processes) {
  const std::lock_guard lock(mutex_);
  std::erase_if(processes_, [&](const auto& known) {
    const auto same = processes.find(known.first);
    return same == processes.end() || same->second != known.second->stacks;
  });
  for (const auto& [pid, stacks] : processes) {
    if (processes_.contains(pid)) continue;
    processes_[pid] = std::make_shared<Polled>(pid, stacks, catalog_);
    news_ = true;
  }
  if (news_) changed_.notify_one();
}

void HeapPoller::note_sample(LocalTid pid, Nanos time) {
  const std::lock_guard lock(mutex_);
  if (const auto found = processes_.find(pid); found != processes_.end()) found->second->sampled = time;
}

std::vector<HeapPoller::Round> HeapPoller::take() {
  const std::lock_guard lock(mutex_);
  untaken_ = 0;
  return std::exchange(rounds_, {});
}

/// The last sample that is to come in `gap`, if there is one. Processes that are not being sampled share the
/// `usual` time, and so one wakeup.
Nanos HeapPoller::next_turn(const Polled& polled, Span gap, Nanos usual) const {
  if (sample_interval_ <= 0_ns || gap.begin - polled.sampled > oldest_sample) return usual;
  const Nanos sample = gap.end - Nanos((gap.end - polled.sampled).count() % sample_interval_.count());
  return sample > gap.begin ? sample : gap.end;
}

void HeapPoller::run() {
  become_urgent_thread("tsuite-poll");
  prctl(PR_SET_TIMERSLACK, 1);
  Pacer pacer = allowance;
  Nanos used = read_clock(CLOCK_THREAD_CPUTIME_ID);
  Nanos usual;
  std::vector<std::shared_ptr<Polled>> turns;
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const Nanos began = monotonic_now();
    turns.clear();
    for (const auto& [pid, polled] : processes_) {
      if (polled->due <= began) turns.push_back(polled);
    }
    for (const std::shared_ptr<Polled>& polled : turns) {
      if (stopping_ || untaken_ > most_untaken) break;
      lock.unlock();
      Round round{polled->process.pid()};
      polled->stacks->read(polled->process, round.readings);
      lock.lock();
      untaken_ += round.readings.size();
      if (!round.readings.empty()) rounds_.push_back(std::move(round));
    }

    const Nanos now = monotonic_now();
    const Nanos before = std::exchange(used, read_clock(CLOCK_THREAD_CPUTIME_ID));
    pacer.charge({began, began + (used - before)});
    Nanos rested = now;
    while (!pacer.affords(rested)) rested += shortest_poll_gap;
    const Span gap{rested, rested + random_gap(shortest_poll_gap, longest_poll_gap, now)};
    if (usual <= rested) usual = gap.end;
    for (const std::shared_ptr<Polled>& polled : turns) polled->due = next_turn(*polled, gap, usual);
    Nanos next = now + 1_s;
    for (const auto& [pid, polled] : processes_) next = std::min(next, polled->due);
    changed_.wait_for(lock, std::chrono::nanoseconds((next - now).count()),
                      [&] { return std::exchange(news_, false); });
  }
}

}  // namespace tsuite
