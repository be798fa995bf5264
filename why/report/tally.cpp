#include "why/report/tally.hpp"

#include "why/findings/findings.hpp"
#include "why/report/estimates.hpp"
#include "why/report/render.hpp"

namespace tsuite::why {
namespace {

/// Files, pipes and sockets have other names in another run.
std::string kind_of(const Place& place) {
  return is_lock(place.doing) && !place.label.empty() ? place.label : std::string(activity_name(place.doing));
}

/// Those that are no thread's wait, such as interrupts, or the waits of a runtime's tasks.
void add_other_findings(const WhyResult& result, Tally& tally) {
  for (const Finding& finding : find_causes(result).list) {
    if (finding.wait || !finding.queued.empty() || !finding.cycle.empty()) continue;
    const std::string_view name =
        finding.victims.empty() ? "tasks" : name_stem(finding.victims.front().thread->thread);
    tally.entries.push_back({.name = std::string(name),
                             .kind = std::string(kind_name(finding.kind)),
                             .time = finding.time,
                             .exact = true});
  }
}

}  // namespace

Tally tally(const WhyResult& result, const Catalog& catalog) {
  Tally tally{"Hold-ups", result.window.length(), render_profile(result, catalog, {.format = Format::svg})};
  for (const ThreadTimes& times : result.threads) {
    if (!result.may_be_victim(times)) continue;
    const std::string name(name_stem(times.thread));
    tally.entries.push_back({.name = name, .kind = "run queue", .time = times.runnable, .exact = true});
    tally.unplaced[name] += times.no_stack_since(result.window.begin) + times.unknown;
    for (const Cause& wait : times.waits) {
      if (result.is_put_aside(wait)) continue;
      tally.entries.push_back({.name = name,
                               .kind = kind_of(*wait.place),
                               .site = site_text(wait.place->site.functions),
                               .time = wait.time,
                               .harmful = wait.verdict.held_up()});
    }
  }
  add_other_findings(result, tally);
  tally.only_harmful = true;
  tally.warnings = result.warnings;
  const Estimates estimates(result);
  append(append(tally.warnings, estimates.doubts()), estimates.missing_stacks());
  return tally;
}

}  // namespace tsuite::why
