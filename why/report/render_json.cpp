// JSON and CSV.
#include <algorithm>
#include <map>

#include "common/base/strings.hpp"
#include "why/report/render.hpp"
#include "why/report/root_causes.hpp"

namespace tsuite::why {
namespace {

/// Chains multiply, so only so many causes of a wait are written in full, unless they are large.
constexpr std::size_t causes_in_full = 8;
constexpr std::int64_t large_part_of_wall = 1'000;
constexpr std::int64_t least_part_of_wall = 20'000;
constexpr std::size_t most_root_causes = 100;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string_view blank_name(Blank blank) {
  constexpr std::string_view names[] = {"", "no-waker", "unfinished", "gap", "unborn", "cut"};
  return names[raw(blank)];
}

Json devices_json(const std::vector<DeviceUse>& devices) {
  Json array = Json::array();
  for (const DeviceUse& use : devices) {
    array.push(Json::object()
                   .set("name", use.name)
                   .set("requests", use.requests)
                   .set("total_ns", use.total)
                   .set("max_ns", use.longest));
  }
  return array;
}

Json blame_json(const std::vector<Delay>& delays) {
  Json array = Json::array();
  for (const Delay& delay : delays) {
    const bool throttled = delay.cause == sched::Share::Cause::throttled;
    Json json = Json::object()
                    .set("cause", sched::cause_name(delay.cause))
                    .set("tid", delay.tid)
                    .set("comm", throttled ? std::nullopt : delay.name);
    if (throttled) json.set("cgroup", delay.name);
    array.push(std::move(json.set("ns", delay.time)));
  }
  return array;
}

Json who_json(const Who* who) {
  return Json::object()
      .set("tid", who != nullptr ? who->tid : std::nullopt)
      .set("pid", who != nullptr ? who->pid : std::nullopt)
      .set("comm", who != nullptr ? who->comm : std::nullopt);
}

class Writer {
 public:
  explicit Writer(const Catalog& catalog) : catalog_(catalog) {}

  Json thread(const Account& account) {
    wall_ = account.wall();
    Json waits = Json::array();
    for (const Cause& one : account.waits) waits.push(wait(one));
    Json json = who_json(account.who)
                    .set("wall_ns", wall_)
                    .set("running_ns", account.running)
                    .set("runnable_ns", account.runnable)
                    .set("blocked_ns", account.blocked)
                    .set("unknown_ns", account.unknown)
                    .set("idle", account.idle())
                    .set("estimated_stacks_ns", account.estimated_stacks)
                    .set("estimated_causes_ns", account.estimated_causes)
                    .set("blame", blame_json(account.who->delays))
                    .set("waits", std::move(waits));
    if (account.stall) json.set("stall", stall(*account.stall));
    return json;
  }

  Json root(const RootCause& cause) const {
    const std::vector<const Who*> people = cause.line.people();
    Who who = people.empty() ? Who{} : Who{people.front()->tid, people.front()->pid, people.front()->comm};
    if (people.size() > 1) who = {.comm = std::string(name_stem(people.front()))};
    Json json = Json::object().set("kind", kind_name(cause.kind));
    json.merge(who_json(&who)).set("doing", activity_name(cause.line.place().doing));
    json.merge(place(cause.line.place())).set("ns", cause.line.time).set("idle", cause.idle);
    return json;
  }

 private:
  Json place(const Place& at) const {
    std::vector<std::string> stack = catalog_.labels(at.stack);
    if (at.doing == Activity::interrupt) {
      const std::size_t own = catalog_.stack(at.stack).frames.size() - at.foreign_frames;
      stack.erase(stack.begin(), stack.end() - static_cast<std::ptrdiff_t>(own));
    }
    return Json::object()
        .set("object", text_or_null(at.object))
        .set("site", at.site.functions.empty() ? Json() : Json(at.site.functions.front()))
        .set("stack", at.stack == StackId::none ? Json() : Json(stack));
  }

  Json wait(const Cause& one) const {
    Json json = Json::object().set("reason", activity_name(one.place->doing));
    json.merge(place(*one.place)).set("ns", one.time).set("count", one.count);
    if (is_storage(one.place->doing)) json.set("devices", devices_json(one.devices));
    json.set("causes", causes(one, true));
    return json;
  }

  Json cause(const Cause& one) const {
    Json json = who_json(one.who).set("doing", activity_name(one.place->doing));
    json.merge(place(*one.place)).set("ns", one.time);
    if (one.place->blank != Blank::none) json.set("note", blank_name(one.place->blank));
    if (is_storage(one.place->doing)) json.set("devices", devices_json(one.devices));
    json.set("causes", causes(one, false));
    return json;
  }

  // Small causes are summed by what they were doing.
  Json causes(const Cause& of, bool direct) const {
    Json array = Json::array();
    std::map<Activity, Nanos> small;
    for (std::size_t rank = 0; rank < of.causes.size(); ++rank) {
      const Cause& one = of.causes[rank];
      const bool leading =
          rank < causes_in_full && (direct || rank == 0 || one.time >= wall_ / least_part_of_wall);
      if (leading || one.time >= wall_ / large_part_of_wall) {
        array.push(cause(one));
      } else {
        small[one.place->doing] += one.time;
      }
    }
    for (const auto& [doing, time] : small) {
      Json json = who_json(nullptr).set("doing", activity_name(doing));
      json.merge(place({})).set("ns", time).set("note", "small");
      static const Place cut{.blank = Blank::cut};
      Json rest = Json::array();
      if (is_blocked(doing)) rest.push(cause({.place = &cut, .time = time}));
      array.push(std::move(json.set("causes", std::move(rest))));
    }
    return array;
  }

  Json stall(const Stall& longest) const {
    return Json::object()
        .set("begin_ns", longest.blocked.begin)
        .set("end_ns", longest.queued.end)
        .set("runnable_ns", longest.queued.length())
        .set("open_ended", longest.open_begin || longest.open_end)
        .set("wait", longest.wait ? wait(*longest.wait) : Json());
  }

  const Catalog& catalog_;
  Nanos wall_;
};

}  // namespace

Json render_json(const WhyResult& result, const Catalog& catalog, std::optional<std::size_t> threads) {
  Writer writer(catalog);
  Json accounts = Json::array();
  const std::size_t count = std::min(result.threads.size(), threads.value_or(result.threads.size()));
  for (std::size_t rank = 0; rank < count; ++rank) accounts.push(writer.thread(result.threads[rank]));
  Json roots = Json::array();
  const std::vector<RootCause> ranked = root_causes(result);
  for (std::size_t rank = 0; rank < std::min(ranked.size(), most_root_causes); ++rank) {
    roots.push(writer.root(ranked[rank]));
  }
  return Json::object().set("threads", std::move(accounts)).set("root_causes", std::move(roots));
}

Table render_rows(const WhyResult& result) {
  Table table{
      .columns = {
          {"", "tid"}, {"", "pid"}, {"", "comm"}, {"", "doing"}, {"", "object"}, {"", "site"}, {"", "ns"}}};
  const auto text = [](const std::string& value) { return value.empty() ? Cell() : Cell::text(value); };
  for (const Account& account : result.threads) {
    const Who& who = *account.who;
    const auto add = [&](const Place& place, Nanos time) {
      if (time == 0_ns) return;
      table.rows.push_back({{Cell::count(who.tid), Cell::count(who.pid), text(who.comm.value_or("")),
                             Cell::text(activity_name(place.doing)), text(place.object),
                             text(join(place.site.functions, " < ")), Cell::duration(time)}});
    };
    add({.doing = Activity::running}, account.running);
    add({.doing = Activity::runnable}, account.runnable);
    for (const Cause& wait : account.waits) add(*wait.place, wait.time);
    add({.doing = Activity::unknown}, account.unknown);
  }
  return table;
}

}  // namespace tsuite::why
