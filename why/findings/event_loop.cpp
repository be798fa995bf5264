#include "why/findings/event_loop.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.hpp"
#include "why/report/phrases.hpp"

namespace tsuite::why {
namespace {

constexpr double notable_loop_share = 0.2;

Finding finding_of(const WhyResult& result, const ThreadTimes& victim, const BlockedLoop& loop) {
  const Place& place = result.places[raw(loop.turns.place)];
  const auto wait =
      std::ranges::find(victim.waits, place.code, [](const Cause& one) { return one.place->code; });
  const bool waited = is_blocked(place.doing) && wait != victim.waits.end();
  const CauseLine line{.parts = {{loop.culprit, &place, loop.turns.at_place, waited ? &*wait : nullptr}},
                       .time = loop.turns.at_place,
                       .site = place.site.functions};
  return {.kind = FindingKind::event_loop,
          .time = loop.turns.time,
          .victims = {{&victim, loop.turns.time}},
          .estimated = loop.turns.estimated,
          .wait = waited ? std::optional(line) : std::nullopt,
          .culprit = {line},
          .loop = &loop};
}

/// A lock, a disk or a limit behind the call is worth a finding of its own. That it waited is not.
bool repeats(const Finding& other, const Finding& loop) {
  const bool plain = other.kind == FindingKind::child || other.kind == FindingKind::slow_peer ||
                     other.kind == FindingKind::cpu_work || other.kind == FindingKind::unknown;
  return plain && other.wait && loop.wait && other.victims.size() == 1 &&
         other.victims.front().thread == loop.victims.front().thread &&
         other.wait->place().site.functions == loop.wait->place().site.functions;
}

std::string turns_phrase(const TurnTotals& turns) {
  const std::string longest = format_duration(turns.longest);
  const std::string queued = ratio(turns.runnable, turns.time) < notable_loop_share
                                 ? ""
                                 : ", " + percent(turns.runnable, turns.time) + " of that waiting for a CPU";
  return (turns.count == 1 ? "one turn of " + longest
                           : fmt::format("{} turns of up to {}", turns.count, longest)) +
         queued;
}

}  // namespace

void add_blocked_loops(const WhyResult& result, std::vector<Finding>& findings) {
  for (const BlockedLoop& loop : result.blocked_loops) {
    const auto victim = std::ranges::find(result.threads, loop.thread, &ThreadTimes::thread);
    if (victim == result.threads.end()) continue;
    Finding finding = finding_of(result, *victim, loop);
    std::erase_if(findings, [&](const Finding& other) { return repeats(other, finding); });
    findings.push_back(std::move(finding));
  }
}

Wording word_blocked_loop(const Finding& finding, const std::string& hottest) {
  const CauseLine& line = finding.culprit.front();
  const std::string lead =
      fmt::format("to a blocked event loop ({}): it was ", turns_phrase(finding.loop->turns));
  if (line.place().doing != Activity::running) {
    const std::string site = site_phrase(line, 1, true);
    return {lead + "asleep in a synchronous call" + (site.empty() ? "" : ", " + site),
            "Use the asynchronous form of that call, or make it in a worker thread.",
            line.place().doing == Activity::poll ? "" : line.place().object};
  }
  const std::string& call = finding.loop->call;
  if (hottest.empty() || call.empty()) {
    return {lead + "computing" + (hottest.empty() ? "" : ", " + hottest),
            "Move that work to a worker thread, or cut it into pieces and yield between them."};
  }
  return {fmt::format("{}computing in a call of {}, {}", lead, call, hottest),
          "Use the asynchronous form of that call if it has one, or move the work to a worker thread."};
}

}  // namespace tsuite::why
