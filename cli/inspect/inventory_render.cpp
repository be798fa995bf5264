#include <fmt/core.h>

#include <array>
#include <ctime>

#include "cli/inspect/inventory.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite::cli {
namespace {

using Align = Column::Align;

std::string date_of(std::int64_t seconds) {
  const std::time_t time = seconds;
  std::tm parts{};
  std::array<char, 64> text{};
  if (seconds == 0 || gmtime_r(&time, &parts) == nullptr) return {};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

std::string target_of(const Target& target) {
  std::vector<std::string> parts;
  for (const LocalTid pid : target.pids) parts.push_back(fmt::format("-p {}", raw(pid)));
  for (const LocalTid tid : target.tids) parts.push_back(fmt::format("-t {}", raw(tid)));
  for (const std::string& comm : target.comms) parts.push_back("--comm " + comm);
  for (const std::string& cgroup : target.cgroups) parts.push_back("--cgroup " + cgroup);
  return join(parts, " ");
}

bool has_window(const Inventory& inventory) { return inventory.summary.window.begin != Nanos::max(); }

struct Fact {
  std::string_view label;
  std::string_view key;
  std::string value;  // empty if the trace does not say
};

std::vector<Fact> facts_of(const TraceInfo& info) {
  return {{"Format", "format", info.format},
          {"Recorded", "recorded_at", date_of(info.wall_time)},
          {"Command", "command_line", info.command_line},
          {"Target", "target", target_of(info.target)},
          {"Host", "hostname", info.hostname},
          {"Kernel", "kernel", info.kernel},
          {"Architecture", "architecture", info.architecture},
          {"CPU model", "cpu_model", info.cpu_model}};
}

Table facts_table(const Inventory& inventory) {
  Table table{.columns = {{"Trace", "", Align::left}, {" ", "", Align::left}}};
  const auto add = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) table.rows.push_back({{Cell::text(label), Cell::text(value)}});
  };
  const TraceSummary& summary = inventory.summary;
  for (const Fact& fact : facts_of(inventory.info)) add(fact.label, fact.value);
  add("CPUs", summary.cpus == 0 ? "" : std::to_string(summary.cpus));
  if (has_window(inventory)) {
    add("Time", fmt::format("{}, from {} to {}", format_duration(summary.window.length()),
                            format_timestamp(summary.window.begin), format_timestamp(summary.window.end)));
  }
  add("Threads", fmt::format("{}{}", inventory.threads,
                             inventory.info.pid_namespace ? ", seen from a PID namespace" : ""));
  add("Lost events", !summary.lost_uncounted    ? std::to_string(summary.lost_events)
                     : summary.lost_events == 0 ? "some"
                                                : fmt::format("{} or more", summary.lost_events));
  return table;
}

Table events_table(const Inventory& inventory) {
  Table table{.columns = {{"Event", "name", Align::left}, {"Count", "count"}, {"With a stack", "with_stack"}},
              .row_noun = "events"};
  std::uint64_t count = 0;
  std::uint64_t with_stack = 0;
  for (const Inventory::Kind& kind : inventory.kinds) {
    table.rows.push_back({{Cell::text(kind.name), Cell::count(kind.count), Cell::count(kind.with_stack)}});
    count += kind.count;
    with_stack += kind.with_stack;
  }
  table.totals = {Cell::text("Total"), Cell::count(count), Cell::count(with_stack)};
  return table;
}

Table uses_table(const Inventory& inventory) {
  Table table{.columns = {{"Report", "", Align::left}, {"Works", "", Align::left}}};
  for (const Inventory::Use& use : inventory.uses) {
    const std::string_view verdict =
        !use.works ? "no: it needs " : (use.lacking.empty() ? "yes" : "in part: it lacks ");
    table.rows.push_back({{Cell::text(use.command), Cell::text(fmt::format("{}{}", verdict, use.lacking))}});
  }
  return table;
}

Json json_of(const Inventory& inventory) {
  const auto text = [](std::string_view value) { return value.empty() ? Json() : Json(value); };
  Json json = Json::object();
  for (const Fact& fact : facts_of(inventory.info)) json.set(fact.key, text(fact.value));
  json.set("begin_ns", has_window(inventory) ? Json(inventory.summary.window.begin) : Json());
  json.set("end_ns", has_window(inventory) ? Json(inventory.summary.window.end) : Json());
  json.set("thread_count", inventory.threads).set("pid_namespace", inventory.info.pid_namespace);
  Json events = Json::array();
  for (const Inventory::Kind& kind : inventory.kinds) {
    events.push(
        Json::object().set("name", kind.name).set("count", kind.count).set("with_stack", kind.with_stack));
  }
  Json reports = Json::array();
  for (const Inventory::Use& use : inventory.uses) {
    reports.push(
        Json::object().set("command", use.command).set("works", use.works).set("lacks", text(use.lacking)));
  }
  json.set("events", std::move(events)).set("reports", std::move(reports));
  return json;
}

}  // namespace

Report render_inventory(const Inventory& inventory) {
  return {.tables = {facts_table(inventory), events_table(inventory), uses_table(inventory)},
          .json = json_of(inventory)};
}

}  // namespace tsuite::cli
