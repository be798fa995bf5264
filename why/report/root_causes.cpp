#include "why/report/root_causes.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace tsuite::why {
namespace {

using ChainEnds = std::map<std::tuple<bool, RootCause::Kind, Unexplained>, std::vector<CausePart>>;

/// The kind of a chain in which `waiter` was last, and was woken by an interrupt or by nothing known.
RootCause::Kind kind_of(const Place& waiter, const Place& end) {
  if (is_storage(waiter.doing) || end.source == InterruptSource::disk) return RootCause::Kind::device;
  if (end.source == InterruptSource::timer) return RootCause::Kind::timer;
  if (end.source == InterruptSource::network) return RootCause::Kind::network;
  if (waiter.doing == Activity::sleep) return RootCause::Kind::timer;
  if (end.doing != Activity::interrupt) return RootCause::Kind::unknown;
  return waiter.doing == Activity::network ? RootCause::Kind::network : RootCause::Kind::interrupt;
}

struct EndFinder {
  const Cause& wait;
  bool idle;
  ChainEnds& ends;

  // `last` is the last waiter that matters. Behind a wait on storage are only the kernel's helpers.
  void visit(const Cause& cause, const Place& place, const Cause& last) const {
    if (!cause.causes.empty()) {
      const bool matters = is_blocked(place.doing) && !place.wants_work && !is_storage(last.place->doing);
      for (const Cause& next : cause.causes) visit(next, likely_place(cause, next), matters ? cause : last);
    } else if (place.doing == Activity::running || place.doing == Activity::runnable) {
      ends[{idle, place.doing == Activity::running ? RootCause::Kind::cpu : RootCause::Kind::run_queue,
            Unexplained::none}]
          .push_back(part_of(cause));
    } else {
      const RootCause::Kind kind = kind_of(*last.place, place);
      const bool by_choice = &last == &wait && !wait.verdict.held_up() &&
                             (kind == RootCause::Kind::timer || place.unexplained == Unexplained::unfinished);
      ends[{idle || by_choice, kind,
            kind == RootCause::Kind::unknown ? place.unexplained : Unexplained::none}]
          .push_back({last.thread, last.place, cause.time, &last});
    }
  }
};

}  // namespace

std::string_view kind_name(RootCause::Kind kind) {
  constexpr std::string_view names[] = {"cpu",     "run-queue", "timer",  "device",
                                        "network", "interrupt", "unknown"};
  return names[raw(kind)];
}

std::vector<RootCause> root_causes(const WhyResult& result) {
  ChainEnds ends;
  Nanos waited;
  for (const ThreadTimes& times : result.threads) {
    const bool idle = result.sets_aside(times);
    if (!idle) waited += times.blocked + times.runnable;
    if (times.runnable > 0_ns) {
      ends[{idle, RootCause::Kind::run_queue, Unexplained::none}].push_back(
          {times.thread, &result.places[raw(runnable_place)], times.runnable});
    }
    for (const Cause& wait : times.waits)
      EndFinder{wait, idle || wait.place->wants_work, ends}.visit(wait, *wait.place, wait);
  }
  std::vector<RootCause> roots;
  for (auto& [key, parts] : ends) {
    const auto [idle, kind, unexplained] = key;
    for (CauseLine& line : make_lines(parts, waited / 20, true)) {
      roots.push_back({kind, idle, unexplained, std::move(line)});
    }
  }
  std::stable_sort(roots.begin(), roots.end(), [](const RootCause& a, const RootCause& b) {
    return std::pair(a.idle, b.line.time) < std::pair(b.idle, a.line.time);
  });
  return roots;
}

}  // namespace tsuite::why
