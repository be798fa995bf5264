// The rows of JSON and CSV, and the choice among the formats.
#include "why/report/render.hpp"

#include <map>

#include "common/base/strings.hpp"
#include "tasks/render.hpp"
#include "why/findings/findings.hpp"
#include "why/findings/task_findings.hpp"
#include "why/report/estimates.hpp"
#include "why/report/phrases.hpp"
#include "why/report/root_causes.hpp"

namespace tsuite::why {
namespace {

/// Chains multiply, so only so many causes of a wait are written in full, unless they are large.
constexpr std::size_t causes_in_full = 8;
constexpr std::int64_t large_part_of_wall = 1'000;
constexpr std::int64_t least_part_of_wall = 20'000;
constexpr std::size_t most_root_causes = 100;
constexpr std::size_t most_hot_functions = 5;

std::string_view unexplained_name(Unexplained unexplained) {
  constexpr std::string_view names[] = {"", "no-waker", "unfinished", "gap", "unborn", "cut"};
  return names[raw(unexplained)];
}

Fields device_fields(const DeviceUse& use) {
  return Fields()
      .add("name", use.name)
      .add("requests", use.requests)
      .add("total_ns", use.total)
      .add("max_ns", use.longest);
}

/// `key` is that of the activity. CSV, which has no stack, gives the site's callers too.
Fields place_fields(const std::string& key, const Place& place, Nanos time) {
  const std::vector<std::string>& site = place.site.functions;
  Fields fields;
  fields.add(key, activity_name(place.doing)).add("object", Cell::known(place.object));
  fields.json_only("site", site.empty() ? Json() : Json(site.front()))
      .csv_only("site", Cell::known(join(site, " < ")));
  fields.add("ns", time);
  return fields;
}

Fields activity_fields(const ThreadName& thread, const Place& place, Nanos time) {
  return thread_fields(thread).merge(place_fields("doing", place, time));
}

/// A row for each part of each thread's time.
Table time_table(const WhyResult& result) {
  Table table{.columns = activity_fields({}, {}, {}).columns()};
  for (const ThreadTimes& times : result.threads) {
    const auto add = [&](const Place& place, Nanos time) {
      if (time != 0_ns) table.rows.push_back(activity_fields(times.thread->name, place, time).row());
    };
    add({.doing = Activity::running}, times.running);
    add({.doing = Activity::runnable}, times.runnable);
    for (const Cause& wait : times.waits) add(*wait.place, wait.time);
    add({.doing = Activity::unknown}, times.unknown);
  }
  return table;
}

Json stack_json(const Place& place, const Catalog& catalog) {
  if (place.stack == StackId::none) return {};
  std::vector<std::string> stack = catalog.labels(place.stack);
  if (place.doing == Activity::interrupt) {
    const std::size_t own = catalog.stack(place.stack).frames.size() - place.foreign_frames;
    stack.erase(stack.begin(), stack.end() - static_cast<std::ptrdiff_t>(own));
  }
  return stack;
}

/// A wait of a thread with `wall` time, and the chains behind it.
struct ChainJson {
  const Catalog& catalog;
  Nanos wall;

  /// `unsure` is the thread's time with an estimated stack or none; nothing for a single wait.
  Json wait(const Cause& one, std::optional<Nanos> unsure = {}) const {
    return with_causes(place_fields("reason", *one.place, one.time)
                           .add("count", one.count)
                           .add("held_ns", one.verdict.held_up() ? one.time : 0_ns)
                           .add("estimated_ns", one.estimated)
                           .add("maybe_more_ns", unsure ? leeway_of(one, *unsure).more : 0_ns),
                       one, true);
  }

  Json cause(const Cause& one) const {
    Fields fields =
        activity_fields(one.thread != nullptr ? one.thread->name : ThreadName{}, *one.place, one.time);
    if (one.place->unexplained != Unexplained::none)
      fields.add("note", unexplained_name(one.place->unexplained));
    return with_causes(fields, one, false);
  }

  // Small causes are summed by what they were doing.
  Json with_causes(const Fields& fields, const Cause& of, bool direct) const {
    Json causes = Json::array();
    std::map<Activity, Nanos> small;
    for (std::size_t rank = 0; rank < of.causes.size(); ++rank) {
      const Cause& one = of.causes[rank];
      const bool leading =
          rank < causes_in_full && (direct || rank == 0 || one.time >= wall / least_part_of_wall);
      if (leading || one.time >= wall / large_part_of_wall) {
        causes.push(cause(one));
      } else {
        small[one.place->doing] += one.time;
      }
    }
    for (const auto& [doing, time] : small) {
      static const Place cut{.unexplained = Unexplained::cut};
      Json rest = Json::array();
      if (is_blocked(doing)) rest.push(cause({.place = &cut, .time = time}));
      const Fields sum = activity_fields({}, {.doing = doing}, time).add("stack", {}).add("note", "small");
      causes.push(sum.json().set("causes", std::move(rest)));
    }
    Json json = fields.json().set("stack", stack_json(*of.place, catalog));
    if (is_storage(of.place->doing)) json.set("devices", json_list(of.devices, device_fields));
    return std::move(json).set("causes", std::move(causes));
  }
};

Fields stall_fields(const Stall& stall, const ChainJson& chains) {
  return Fields()
      .add("begin_ns", stall.blocked.begin)
      .add("end_ns", stall.queued.end)
      .add("runnable_ns", stall.queued.length())
      .add("open_ended", stall.open_begin || stall.open_end)
      .json_only("wait", stall.wait ? chains.wait(*stall.wait) : Json());
}

Json thread_json(const ThreadTimes& times, const Catalog& catalog) {
  const ChainJson chains{catalog, times.wall()};
  Json json = thread_fields(times.thread->name)
                  .add("wall_ns", times.wall())
                  .add("running_ns", times.running)
                  .add("runnable_ns", times.runnable)
                  .add("blocked_ns", times.blocked)
                  .add("unknown_ns", times.unknown)
                  .add("held_ns", times.held())
                  .add("idle", times.idle())
                  .add("estimated_stacks_ns", times.estimated_stacks)
                  .add("estimated_causes_ns", times.estimated_causes)
                  .add("no_stack_ns", times.no_stack())
                  .json();
  Json waits = Json::array();
  const Nanos unsure = unsure_time(times);
  for (const Cause& wait : times.waits) waits.push(chains.wait(wait, unsure));
  json.merge(sched::explanation_fields(times.thread->delay, false).json()).set("waits", std::move(waits));
  if (times.stall) json.set("stall", stall_fields(*times.stall, chains).json());
  return json;
}

Fields root_fields(const RootCause& root, const Catalog& catalog) {
  const std::vector<const Participant*> threads = root.line.threads();
  ThreadName name = threads.empty() ? ThreadName{} : threads.front()->name;
  if (threads.size() > 1) name = {.comm = std::string(name_stem(threads.front()))};
  return Fields()
      .add("kind", kind_name(root.kind))
      .merge(activity_fields(name, root.line.place(), root.line.time))
      .json_only("stack", stack_json(root.line.place(), catalog))
      .add("idle", root.idle);
}

/// A line stands for several threads of one name, and gives the ids of the one with the most time.
Fields line_fields(const CauseLine& line, const Catalog& catalog) {
  const Participant* thread = line.parts.front().thread;
  return activity_fields(thread != nullptr ? thread->name : ThreadName(), line.place(), line.time)
      .json_only("stack", stack_json(line.place(), catalog));
}

Json causes_json(const CauseLine& line, const Catalog& catalog, Nanos least) {
  std::vector<CauseLine> lines = make_lines(causes_of(line), least, true);
  std::erase_if(lines, [&](const CauseLine& one) { return one.time < least; });
  return json_list(lines, [&](const CauseLine& one) {
    return line_fields(one, catalog).json_only("causes", causes_json(one, catalog, least));
  });
}

Json culprit_json(const Finding& finding, const Catalog& catalog) {
  if (!finding.culprit.empty()) {
    const CauseLine& line = finding.culprit.front();
    Json json = line_fields(line, catalog).json();
    if (line.place().doing != Activity::running) return json;
    const std::vector<HotFunction> hottest = hottest_of(line.threads());
    if (!hottest.empty())
      json.set("stack", catalog.labels(hottest.front().stack)).set("site", hottest.front().name);
    return std::move(json).set(
        "hottest", json_list(first_of(hottest, most_hot_functions), [](const HotFunction& function) {
          return Fields().add("name", function.name).add("samples", function.samples);
        }));
  }
  Fields fields;
  if (!finding.cycle.empty()) {
    const OpenWait& first = finding.cycle.front();
    fields = activity_fields(first.thread->name, *first.place, finding.time)
                 .json_only("stack", stack_json(*first.place, catalog));
  } else if (!finding.delays.empty() && finding.delays.front().thread) {
    fields = activity_fields(*finding.delays.front().thread, {.doing = Activity::running},
                             finding.delays.front().time)
                 .add("stack", {});
  } else {
    return {};
  }
  return fields.json();
}

Json pauses_json(const PauseTotals& totals) {
  const auto if_counted = [&](auto value) { return totals.counted ? std::optional(value) : std::nullopt; };
  return Fields()
      .add("stopped_ns", totals.stopped)
      .add("collections", if_counted(totals.collections))
      .add("collecting_ns", if_counted(totals.collecting))
      .add("other_ns", if_counted(totals.other))
      .json();
}

Fields finding_fields(const Finding& finding, const Catalog& catalog) {
  const Wording wording = word_finding(finding);
  Fields fields;
  fields.add("kind", kind_name(finding.kind))
      .add("summary", wording.summary)
      .add("advice", wording.advice)
      .add("ns", finding.time)
      .add("estimated", finding.estimated)
      .add("unsure", finding.unsure)
      .add("object", Cell::known(wording.object))
      .json_only("stack", finding.wait ? stack_json(finding.wait->place(), catalog) : Json())
      .json_only("victims",
                 json_list(finding.victims,
                           [](const Victim& victim) {
                             return thread_fields(victim.thread->thread->name).add("ns", victim.time);
                           }))
      .json_only("culprit", culprit_json(finding, catalog))
      .json_only("causes", finding.culprit.empty() ? Json::array()
                                                   : causes_json(finding.culprit.front(), catalog,
                                                                 std::max(finding.time / 50, 1_ns)));
  if (finding.tasks) {
    const tasks::Waiting& sum = finding.tasks->sum;
    fields.json_only("stack", catalog.labels(sum.stack))
        .json_only("victims", Json::array().push(thread_fields(sum.owner()).add("ns", sum.time).json()))
        .json_only("mean_waiting", finding.tasks->mean);
  } else if (finding.kind == FindingKind::pool) {
    const Verdict& verdict = finding.wait->parts.front().cause->verdict;
    fields.add("queued_ns", verdict.queued).add("served_ns", verdict.served);
  }
  if (finding.obstacle && finding.obstacle->pauses)
    fields.json_only("pauses", pauses_json(*finding.obstacle->pauses));
  if (finding.kind == FindingKind::deadlock) {
    fields.json_only("cycle", json_list(finding.cycle, [&](const OpenWait& wait) {
                       return thread_fields(wait.thread->name)
                           .add("wants", Cell::known(wait.place->object))
                           .add("holder_tid", Cell::tid(wait.holder->name))
                           .json_only("stack", stack_json(*wait.place, catalog));
                     }));
  }
  return fields;
}

Json stalls_json(const WhyResult& result, const Findings& findings, const Catalog& catalog) {
  return json_list(result.stalls, [&](const Stall& stall) {
    return thread_fields(stall.thread->name)
        .merge(stall_fields(stall, {catalog, stall.whole().length()}))
        .add("ns", stall.whole().length())
        .add("kind", kind_name(findings.stalls[static_cast<std::size_t>(&stall - result.stalls.data())]))
        .add("caused_save", stall.caused_save)
        .json_only("blame", json_list(stall.delay.by_thread, sched::culprit_fields));
  });
}

Json result_json(const WhyResult& result, const Catalog& catalog, std::optional<std::size_t> most_threads) {
  Json threads = Json::array();
  for (const ThreadTimes& times : first_of(result.threads, most_threads))
    threads.push(thread_json(times, catalog));
  const std::vector<RootCause> roots = root_causes(result);
  const auto describe = [&](const RootCause& root) { return root_fields(root, catalog); };
  const Findings findings = find_causes(result);
  return Json::object()
      .set("findings",
           json_list(findings.list, [&](const Finding& finding) { return finding_fields(finding, catalog); }))
      .set("stalls", stalls_json(result, findings, catalog))
      .set("threads", std::move(threads))
      .set("tasks", tasks::tasks_json(result.tasks, tasks::plain_namer(catalog), most_threads))
      .set("root_causes", json_list(first_of(roots, most_root_causes), describe));
}

}  // namespace

Report render(const WhyResult& result, const Catalog& catalog, const ReportStyle& style,
              const ScreenSettings& settings) {
  Report report;
  switch (style.format) {
    case Format::table: report = render_screen(result, settings); break;
    case Format::json: report.json = result_json(result, catalog, settings.entries); break;
    case Format::csv: report.tables = {time_table(result)}; break;
    case Format::svg: report.document = render_picture(result, catalog, settings).document(); break;
    default: report.document = render_profile(result, catalog, style).document();
  }
  report.warnings = result.warnings;
  append(report.warnings, unseen_goroutines(result, catalog));
  const Estimates estimates(result);
  // The screen has these in its footer.
  if (style.format != Format::table) append(report.warnings, estimates.doubts());
  append(report.warnings, estimates.missing_stacks());
  return report;
}

}  // namespace tsuite::why
