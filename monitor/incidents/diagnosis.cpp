#include "monitor/incidents/diagnosis.hpp"

#include <algorithm>

#include "session/session.hpp"
#include "why/analysis/analysis.hpp"
#include "why/report/render.hpp"

namespace tsuite::monitor {
namespace {

/// Leaves only the saved stall's time, with the verdicts that the whole recording gave. False if there is
/// none.
bool narrow_to_saved_stall(why::WhyResult& result) {
  const auto found = std::ranges::find_if(result.stalls, &why::Stall::caused_save);
  if (found == result.stalls.end()) return false;
  const why::Stall stall = *found;
  why::ThreadTimes times{
      .thread = stall.thread, .runnable = stall.queued.length(), .blocked = stall.blocked.length()};
  if (stall.wait) {
    times.waits = {*stall.wait};
    times.estimated_stacks = stall.wait->estimated;
  }
  for (const why::ThreadTimes& whole : result.threads) {
    if (whole.thread == stall.thread)
      times.estimated_causes = std::min(whole.estimated_causes, times.blocked);
  }
  for (why::Participant& participant : result.participants) {
    if (&participant != stall.thread) continue;
    participant.delay = stall.delay;
    participant.taken.clear();
  }
  result.window = stall.whole();
  result.threads = {times};
  result.stalls = {stall};
  result.lesser_stalls.clear();
  // These are sums over the whole recording.
  result.tasks.waits.clear();
  result.blocked_loops.clear();
  return true;
}

}  // namespace

Json diagnose(const std::string& recording, LocalTid thread) {
  SessionRequest request{.source = FileRequest{recording}, .wants = {Feature::switch_stacks}};
  if (thread != LocalTid::none) request.scope.target.tids = {thread};
  Session session(std::move(request));
  sched::Blame blame(session.timeline());
  why::WhyAnalysis analysis(session.timeline(), blame);
  session.play({&blame, &analysis}, [] { return true; });
  why::WhyResult result = analysis.result();

  TraceSummary trace = session.summary();
  Json json = Json::object().set("kind", {}).set("summary", {}).set("finding", {});
  if (narrow_to_saved_stall(result)) {
    const Report report = why::render(result, session.catalog(), {.format = Format::json});
    append(trace.warnings, report.warnings);
    json.set("kind", report.json["stalls"].items().front()["kind"]);
    if (const std::vector<Json> findings = report.json["findings"].items(); !findings.empty()) {
      const Json& finding = findings.front();
      json.set("kind", finding["kind"]).set("summary", finding["summary"]).set("finding", finding);
    }
  }
  return std::move(json).set("warnings", trace.warning_texts());
}

}  // namespace tsuite::monitor
