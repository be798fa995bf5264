#include "oncpu/stat/stat_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "common/base/text.hpp"
#include "common/event/doubt_table.hpp"

namespace tsuite::oncpu {
namespace {

constexpr auto status_names =
    std::to_array<std::string_view>({"counted", "not counted", "not supported", "not permitted"});

std::string_view status_name(Count::Status status) { return status_names[static_cast<std::size_t>(status)]; }

std::optional<std::uint64_t> value_of(const Count& count) {
  return count.status == Count::Status::counted ? std::optional(count.value) : std::nullopt;
}

std::optional<std::uint64_t> value_of(const Statistics& statistics, std::string_view name) {
  for (const Count& count : statistics.counts) {
    if (count.counter.name == name) return value_of(count);
  }
  return std::nullopt;
}

std::optional<double> quotient(std::optional<std::uint64_t> part, std::optional<std::uint64_t> whole) {
  if (!part || whole.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(*part) / static_cast<double>(*whole);
}

/// The counter that one of misses is a part of.
std::string attempts_name(std::string_view name) {
  if (name == "branch-misses") return "branches";
  if (name == "cache-misses") return "cache-references";
  if (name.starts_with("stalled-cycles-")) return "cycles";
  if (!name.ends_with("-misses")) return {};
  name.remove_suffix(std::string_view("-misses").size());
  return fmt::format("{}{}", name, name.ends_with("prefetch") ? "es" : "s");
}

std::string rate(double per_second) {
  if (per_second >= 1e9) return fmt::format("{:.2f} G a second", per_second / 1e9);
  if (per_second >= 1e6) return fmt::format("{:.2f} M a second", per_second / 1e6);
  if (per_second >= 1e3) return fmt::format("{:.2f} K a second", per_second / 1e3);
  return fmt::format("{:.1f} a second", per_second);
}

/// What the count means beside the others.
std::string meaning(const Count& count, const Statistics& statistics) {
  const std::string& name = count.counter.name;
  const auto per = [&](std::string_view other) { return quotient(count.value, value_of(statistics, other)); };
  const double per_ns =
      quotient(count.value, static_cast<std::uint64_t>(statistics.elapsed.count())).value_or(0);
  if (count.counter.is_clock()) return fmt::format("{:.2f} CPUs", per_ns);
  if (name == "cycles" && !count.user_only && per("task-clock"))
    return fmt::format("{:.2f} GHz", *per("task-clock"));
  if (name == "instructions" && per("cycles")) return fmt::format("{:.2f} a cycle (IPC)", *per("cycles"));
  if (const std::string attempts = attempts_name(name); per(attempts)) {
    return fmt::format("{} of {}", format_share(*per(attempts)), attempts);
  }
  return rate(per_ns * 1e9);
}

/// A row of the report, whether a counter's or not.
Fields figure_fields(std::string_view name, Cell value, std::string remark = "",
                     std::string_view status = "counted", std::string_view unit = "ns") {
  return Fields()
      .add("name", "Counter", name)
      .add("value", "Value", std::move(value))
      .table_only("Meaning", std::move(remark))
      .add("unit", unit)
      .add("status", status);
}

Fields time_fields(std::string_view name, Cell time, std::string remark = "",
                   std::string_view status = "counted") {
  return figure_fields(name, std::move(time), std::move(remark), status)
      .add("running_share", {})
      .add("user_only", {});
}

Fields count_fields(const Count& count, const Statistics& statistics) {
  const bool clock = count.counter.is_clock();
  const bool known = count.status == Count::Status::counted;
  std::string shown(status_name(count.status));
  std::string remark;
  if (known) {
    shown = clock ? format_duration(Nanos(static_cast<std::int64_t>(count.value))) : with_commas(count.value);
    remark = meaning(count, statistics);
    if (count.user_only) remark += ", user space only";
    if (count.from_rusage) remark += ", from getrusage";
    if (count.scaled) {
      shown = fmt::format("~{}", shown);
      remark += fmt::format(", scaled from {} of the time", format_share(count.coverage));
    }
  }
  const bool opened = known || count.status == Count::Status::not_counted;
  return figure_fields(count.counter.name, Cell(value_of(count)).shown_as(shown), remark,
                       status_name(count.status), clock ? "ns" : "events")
      .json_only("raw_value", known ? Json(count.raw) : Json())
      .json_only("scaled", count.scaled)
      .json_only("running_share", opened ? Json(count.coverage) : Json())
      .json_only("user_only", count.user_only)
      .csv_only("running_share", known ? Cell::share(count.coverage) : Cell())
      .csv_only("user_only", known ? count.user_only : Cell());
}

Fields delay_fields(const Statistics& statistics) {
  constexpr std::string_view name = "run-queue-delay";
  const QueueDelay& delay = statistics.delay;
  if (delay.quality == QueueDelay::Quality::not_supported)
    return time_fields(name, Cell().shown_as("not supported"), "", "not supported");
  if (delay.quality == QueueDelay::Quality::at_least)
    return time_fields(name, Cell::duration(delay.total, true), "a lower bound", "at least");
  const Nanos ran(static_cast<std::int64_t>(value_of(statistics, "task-clock").value_or(0)));
  if (ran == 0_ns) return time_fields(name, delay.total);
  return time_fields(
      name, delay.total,
      format_share(ratio(delay.total, delay.total + ran)) + " of the time that it wanted a CPU");
}

Table figure_table(const Statistics& statistics) {
  std::vector<Fields> rows = {time_fields("elapsed", statistics.elapsed)};
  if (statistics.user_time) rows.push_back(time_fields("user-time", statistics.user_time));
  if (statistics.system_time) rows.push_back(time_fields("system-time", statistics.system_time));
  rows.push_back(delay_fields(statistics));
  for (const Count& count : statistics.counts) rows.push_back(count_fields(count, statistics));
  Table table = table_of(rows, std::identity());
  table.title = "Counts for " + statistics.subject;
  return table;
}

Json json_of(const Statistics& statistics) {
  const auto delay_if = [&](QueueDelay::Quality worst) {
    return statistics.delay.quality <= worst ? Json(statistics.delay.total) : Json();
  };
  const auto describe = [&](const Count& count) { return count_fields(count, statistics); };
  return Json::object()
      .set("subject", statistics.subject)
      .set("elapsed_ns", statistics.elapsed)
      .set("user_ns", statistics.user_time)
      .set("system_ns", statistics.system_time)
      .set("run_queue_delay_ns", delay_if(QueueDelay::Quality::exact))
      .set("run_queue_delay_at_least_ns", delay_if(QueueDelay::Quality::at_least))
      .set("ipc", quotient(value_of(statistics, "instructions"), value_of(statistics, "cycles")))
      .set("counters", json_list(statistics.counts, describe));
}

}  // namespace

Report stat_report(const Statistics& statistics) {
  Report report{.tables = {figure_table(statistics)}, .json = json_of(statistics)};
  if (statistics.delay.quality != QueueDelay::Quality::exact) {
    report.warnings.push_back(doubt(statistics.delay.quality == QueueDelay::Quality::not_supported
                                        ? DoubtKey("run_queue_delay:none")
                                        : DoubtKey("run_queue_delay:partial"),
                                    statistics.delay.reason));
  }
  if (statistics.raced) report.warnings.push_back(doubt("threads_missed"));
  const auto limited = [](const Count& c) { return c.user_only || c.status == Count::Status::not_permitted; };
  if (std::any_of(statistics.counts.begin(), statistics.counts.end(), limited)) {
    report.warnings.push_back(doubt("user_space_only"));
  }
  return report;
}

}  // namespace tsuite::oncpu
