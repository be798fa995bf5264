#include "why/path/critical_path.hpp"

#include <algorithm>
#include <tuple>

namespace tsuite::why {
namespace {

using Life = PathLog::Life;
using Pause = PathLog::Pause;

/// A wait for a lock that is shorter than this was a brush with its holder, and no dependence on its past.
constexpr Nanos brief_contention = 10_ms;
/// A process's other threads can outlive the first by as long as it takes to kill them.
constexpr Nanos time_to_die = 100_ms;
/// More hops than this at one instant go round in a circle, which only a damaged trace has.
constexpr int most_hops_at_once = 64;

/// The thread whose end the path leads to: that of the traced process if it exited, or else the target's last
/// to be active.
const Thread* last_thread(const PathLog& log) {
  const Timeline& timeline = log.timeline();
  const std::vector<LocalTid>& pids = timeline.scope().target.pids;
  const Nanos end = timeline.window().end;
  std::vector<const Thread*> threads = timeline.threads();
  std::erase_if(threads, [&](const Thread* one) { return !one->selected || log.life_of(*one).span.empty(); });
  if (threads.empty()) return nullptr;
  const auto latest = [&](const std::vector<const Thread*>& among) {
    return *std::ranges::max_element(among, {}, [&](const Thread* one) {
      const Life& life = log.life_of(*one);
      return std::tuple(one->role != ThreadInfo::Role::kernel, life.active_until, life.running);
    });
  };

  std::vector<const Thread*> named = threads;
  std::erase_if(named,
                [&](const Thread* one) { return std::ranges::find(pids, one->local_pid) == pids.end(); });
  // A command's last switch can come after the tracer has heard of its exit.
  const bool exited = !named.empty() && std::ranges::all_of(named, [&](const Thread* one) {
    const Life& life = log.life_of(*one);
    return life.span.end < end || life.active_until == end;
  });
  if (!exited) return latest(threads);
  const Thread* last = latest(named);
  for (const Thread* one : named) {
    if (one->tid == last->pid && log.life_of(*one).span.end + time_to_die > log.life_of(*last).span.end)
      return one;
  }
  return last;
}

/// Goes back in time, and at the end of each wait crosses to the thread that ended it.
class Walk {
 public:
  Walk(const PathLog& log, const Thread& last)
      : log_(log), thread_(&last), time_(log.life_of(last).span.end), floor_(log.timeline().window().begin) {}

  std::vector<PathStep> steps() && {
    while (thread_ != nullptr && time_ > floor_) {
      step_back();
      for (; time_ <= floor_ && !detours_.empty(); detours_.pop_back()) {
        thread_ = detours_.back().waiter;
        floor_ = detours_.back().floor;
      }
    }
    std::ranges::reverse(steps_);
    return std::move(steps_);
  }

 private:
  /// What to go back to, once the walk has come to the beginning of a wait.
  struct Detour {
    const Thread* waiter;
    Nanos floor;
  };

  void step_back() {
    const Life& life = log_.life_of(*thread_);
    if (time_ <= life.span.begin) return leave_for(life.creator);
    const auto next = std::ranges::lower_bound(life.pauses, time_, {}, &Pause::begin);
    const Nanos ran_from = next == life.pauses.begin() ? life.span.begin : (next - 1)->end;
    if (time_ > ran_from) {
      const bool last = next == life.pauses.end();
      const Nanos forgotten = last ? life.forgotten : next->forgotten;
      const Nanos whole = (last ? life.span.end : next->begin) - ran_from;
      return add(ran_from, forgotten * 2 > whole ? unexplained_place(Unexplained::cut) : running_place,
                 forgotten > 0_ns);
    }
    const Pause& pause = *(next - 1);
    if (time_ > pause.woken) return add(pause.woken, runnable_place);
    if (!leads_on(pause)) return add(pause.begin, pause.place);
    if (is_detour(pause) && pause.begin > floor_) {
      detours_.push_back({thread_, floor_});
      floor_ = pause.begin;
    }
    hop(pause.waker);
  }

  /// The kernel's threads only pass on what a device has done.
  bool leads_on(const Pause& pause) const {
    const Thread* waker = pause.waker;
    return waker != nullptr && time_ == pause.woken && hops_ < most_hops_at_once &&
           waker->role != ThreadInfo::Role::kernel && waker->role != ThreadInfo::Role::tracer &&
           !is_storage(log_.places()[pause.place].doing) && !log_.life_of(*waker).span.empty();
  }

  /// Whether the waker matters only for as long as the wait lasted.
  bool is_detour(const Pause& pause) const {
    return !pause.waker->selected ||
           (is_lock(log_.places()[pause.place].doing) && pause.woken - pause.begin < brief_contention);
  }

  /// The path begins with the birth of the target, or of a thread whose creator is not known.
  void leave_for(const Thread* creator) {
    const bool known = creator != nullptr && hops_ < most_hops_at_once;
    if (known && (creator->selected || !detours_.empty())) return hop(creator);
    thread_ = nullptr;
    if (!detours_.empty()) add(floor_, unexplained_place(Unexplained::unborn));
  }

  void hop(const Thread* thread) {
    thread_ = thread;
    ++hops_;
  }

  /// Moves back to `begin`, with a step for each program that the thread ran meanwhile.
  void add(Nanos begin, PlaceId place, bool estimated = false) {
    hops_ = 0;
    for (begin = std::max(begin, floor_); time_ > begin; time_ = steps_.back().span.begin) {
      const auto program = thread_ != nullptr ? log_.programs().before(*thread_, time_) : Programs::Running();
      const PathStep step{
          {std::max(begin, program.since), time_}, thread_, program.command, place, estimated};
      if (steps_.empty() || !is_like(steps_.back(), step)) steps_.push_back(step);
      steps_.back().span.begin = step.span.begin;
    }
  }

  static bool is_like(const PathStep& a, const PathStep& b) {
    return std::tie(a.thread, a.command, a.place, a.estimated) ==
           std::tie(b.thread, b.command, b.place, b.estimated);
  }

  const PathLog& log_;
  const Thread* thread_;
  Nanos time_;
  Nanos floor_;
  int hops_ = 0;  // since time last moved
  std::vector<Detour> detours_;
  std::vector<PathStep> steps_;  // the latest first
};

}  // namespace

std::vector<PathStep> critical_path(const PathLog& log) {
  const Thread* last = last_thread(log);
  return last == nullptr ? std::vector<PathStep>() : Walk(log, *last).steps();
}

std::vector<PathStep> coarsened(const std::vector<PathStep>& steps, std::size_t parts) {
  if (steps.size() <= parts) return steps;
  const Nanos least = (steps.back().span.end - steps.front().span.begin) / static_cast<std::int64_t>(parts);
  std::vector<PathStep> joined;
  for (auto first = steps.begin(); first != steps.end();) {
    auto next = first + 1;
    while (next != steps.end() && next->span.length() < least && next->span.begin - first->span.begin < least)
      ++next;
    const Span span{first->span.begin, (next - 1)->span.end};
    const Nanos middle = span.begin + span.length() / 2;
    PathStep& step = joined.emplace_back(
        *std::find_if(first, next, [&](const PathStep& one) { return one.span.end > middle; }));
    step.span = span;
    step.estimated = step.estimated || next - first > 1;
    first = next;
  }
  return joined;
}

}  // namespace tsuite::why
