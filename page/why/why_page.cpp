#include "page/why/why_page.hpp"

#include <map>

#include "block/render.hpp"
#include "common/base/text.hpp"
#include "lock/report/render.hpp"
#include "offcpu/stack_report.hpp"
#include "oncpu/profile/stack_profile.hpp"
#include "page/timeline/timeline_json.hpp"
#include "page/why/story_json.hpp"
#include "sched/latency/report.hpp"
#include "why/findings/findings.hpp"
#include "why/path/render.hpp"

namespace tsuite::page {
namespace {

constexpr std::size_t most_findings = 50;
constexpr std::size_t most_victims = 100;

/// A finding may have every thread of a machine for its victims.
Json shortened_findings(const Json& findings) {
  Json list = Json::array();
  const std::vector<Json> all = findings.items();
  for (Json finding : first_of(all, most_findings)) {
    const std::vector<Json> victims = finding["victims"].items();
    Json leading = Json::array();
    for (const Json& victim : first_of(victims, most_victims)) leading.push(victim);
    list.push(std::move(finding).set("victims", std::move(leading)).set("victim_count", victims.size()));
  }
  return list;
}

/// The names that only idle threads have.
std::vector<std::string> idle_names(const why::WhyResult& result) {
  std::map<std::string, bool> busy;
  for (const why::ThreadTimes& times : result.threads)
    busy[printable(times.thread->name.comm.value_or(""))] |= !result.sets_aside(times);
  std::vector<std::string> names;
  for (const auto& [name, is_busy] : busy) {
    if (!is_busy) names.push_back(name);
  }
  return names;
}

}  // namespace

WhyEvidence::WhyEvidence(Timeline& timeline, const why::WhyAnalysis& analysis)
    : timeline_(timeline),
      activity_(timeline, analysis, [&analysis] { return analysis.stall_spans(); }),
      off_cpu_(timeline, {}),
      wall_(timeline, {.wall = true}),
      samples_(timeline, {}),
      locks_(timeline, {.joins_spinlocks = true}),
      delays_(timeline, {.blame = true}),
      disks_(timeline) {
  for (Observer* observer :
       std::initializer_list<Observer*>{&activity_, &off_cpu_, &wall_, &samples_, &locks_, &delays_, &disks_})
    timeline.add(*observer);
}

void WhyEvidence::fill(Page& page, const why::WhyResult& result, const why::ScreenSettings& screen,
                       const why::PathLog* path) {
  add_findings(page, result, screen.fold);
  std::vector<Span> stalls;
  stalls.reserve(result.stalls.size());
  for (const why::Stall& stall : result.stalls) stalls.push_back(stall.whole());
  page.set("timeline", timeline_json(activity_, timeline_, stalls));
  add_flames(page, result);
  if (path != nullptr) {
    Report report{.style = tables_style};
    why::add_critical_path(report, *path, Format::table);
    page.add_tables({"path", "Critical path"}, report);
  }
  add_tables(page);
}

void WhyEvidence::add_findings(Page& page, const why::WhyResult& result, bool fold) const {
  const Catalog& catalog = timeline_.catalog();
  const Report report = why::render(result, catalog, {.format = Format::json}, {.entries = 0});
  page.warn(report.warnings);
  page.set("findings", shortened_findings(report.json["findings"]));
  page.set("no_findings", why::word_no_findings(result, why::find_causes(result)));
  const std::vector<Json> chains = stall_chains_json(result, catalog).items();
  Json stalls = Json::array();
  std::size_t rank = 0;
  for (Json& stall : report.json["stalls"].items()) {
    const Json wait = stall["wait"];
    stall.set("object", wait.is_null() ? Json() : wait["object"]).set("chain", chains[rank++]);
    stalls.push(std::move(stall).set("wait", {}).set("blame", {}));
  }
  page.set("stalls", std::move(stalls));
  page.set("groups", groups_json(result, catalog, fold));
  page.set("graph", graph_json(result));
  page.set("idle_names", idle_names(result));
}

void WhyEvidence::add_flames(Page& page, const why::WhyResult& result) {
  const oncpu::Samples samples = samples_.take();
  if (has(Feature::switch_stacks))
    page.add_flame(off_cpu_flame,
                   offcpu::stacks_profile(timeline_, off_cpu_.result(), {.style = flame_style}));
  if (!samples.stacks.empty()) page.add_flame(on_cpu_flame, oncpu::stack_profile(samples, flame_style));
  if (has(Feature::switch_stacks)) {
    page.add_flame(wall_flame, offcpu::stacks_profile(timeline_, wall_.result(),
                                                      {.analysis = {.wall = true}, .style = flame_style}));
  }
  page.add_flame({"chains", "Wake chains"}, why::render_profile(result, timeline_.catalog(), flame_style));
}

void WhyEvidence::add_tables(Page& page) {
  if (has(Feature::kernel_locks) || has(Feature::switch_stacks))
    page.add_tables(locks_view, lock::lock_report(locks_.result(), timeline_.catalog(), {}, tables_style));
  page.add_tables(delay_view, sched::render_latency(delays_.result(), {.style = tables_style}));
  if (has(Feature::block_io))
    page.add_tables(disks_view, block::render_latency(disks_.result(), tables_style, false));
}

}  // namespace tsuite::page
