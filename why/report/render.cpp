// The rows of JSON and CSV, and the choice among the formats.
#include "why/report/render.hpp"

#include <map>

#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "why/report/phrases.hpp"
#include "why/report/root_causes.hpp"

namespace tsuite::why {
namespace {

/// Chains multiply, so only so many causes of a wait are written in full, unless they are large.
constexpr std::size_t causes_in_full = 8;
constexpr std::int64_t large_part_of_wall = 1'000;
constexpr std::int64_t least_part_of_wall = 20'000;
constexpr std::size_t most_root_causes = 100;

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

  Json wait(const Cause& one) const {
    return with_causes(place_fields("reason", *one.place, one.time).add("count", one.count), one, true);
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
                  .add("idle", times.idle())
                  .add("estimated_stacks_ns", times.estimated_stacks)
                  .add("estimated_causes_ns", times.estimated_causes)
                  .json();
  Json waits = Json::array();
  for (const Cause& wait : times.waits) waits.push(chains.wait(wait));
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

Json result_json(const WhyResult& result, const Catalog& catalog, std::optional<std::size_t> most_threads) {
  Json threads = Json::array();
  for (const ThreadTimes& times : first_of(result.threads, most_threads))
    threads.push(thread_json(times, catalog));
  const std::vector<RootCause> roots = root_causes(result);
  const auto describe = [&](const RootCause& root) { return root_fields(root, catalog); };
  return Json::object()
      .set("threads", std::move(threads))
      .set("root_causes", json_list(first_of(roots, most_root_causes), describe));
}

}  // namespace

std::vector<Warning> estimate_doubts(const WhyResult& result) {
  constexpr double least_share = 0.005;
  Nanos blocked;
  Nanos stacks;
  Nanos causes;
  for (const ThreadTimes& times : result.threads) {
    if (result.sets_aside(times)) continue;
    blocked += times.blocked;
    stacks += times.estimated_stacks;
    causes += times.estimated_causes;
  }
  std::vector<Warning> doubts;
  if (ratio(stacks, blocked) >= least_share)
    doubts.push_back(doubt("estimated_stacks:why", percent(stacks, blocked)));
  if (ratio(causes, blocked) >= least_share)
    doubts.push_back(doubt("estimated_causes", percent(causes, blocked)));
  return doubts;
}

Report render(const WhyResult& result, const Catalog& catalog, const ReportStyle& style,
              const ScreenSettings& settings) {
  Report report;
  switch (style.format) {
    case Format::table: report = render_screen(result, settings); break;
    case Format::json: report.json = result_json(result, catalog, settings.entries); break;
    case Format::csv: report.tables = {time_table(result)}; break;
    default: report.document = render_profile(result, catalog, style).document();
  }
  report.warnings = result.warnings;
  // The screen has these in its footer.
  if (style.format != Format::table) append(report.warnings, estimate_doubts(result));
  return report;
}

}  // namespace tsuite::why
