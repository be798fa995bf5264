#include "oncpu/stat/stat_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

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

std::string with_commas(std::uint64_t value) {
  std::string text = std::to_string(value);
  for (std::size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, ",");
  return text;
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

/// A line of the report, whether a counter's or not.
struct Line {
  std::string name;
  std::string shown;
  std::string remark;
  std::string_view status = "counted";
  std::string_view unit = "ns";
  std::optional<std::uint64_t> value;
  const Count* count = nullptr;
};

Line time_line(std::string name, Nanos time) {
  return {.name = std::move(name),
          .shown = format_duration(time),
          .value = static_cast<std::uint64_t>(time.count())};
}

Line count_line(const Count& count, const Statistics& statistics) {
  const bool clock = count.counter.is_clock();
  const std::string_view status = status_name(count.status);
  Line line{count.counter.name,      std::string(status), "",    status,
            clock ? "ns" : "events", value_of(count),     &count};
  if (!line.value) return line;
  line.shown =
      clock ? format_duration(Nanos(static_cast<std::int64_t>(count.value))) : with_commas(count.value);
  line.remark = meaning(count, statistics);
  if (count.user_only) line.remark += ", user space only";
  if (count.from_rusage) line.remark += ", from getrusage";
  if (count.scaled) {
    line.shown.insert(0, "~");
    line.remark += fmt::format(", scaled from {} of the time", format_share(count.coverage));
  }
  return line;
}

Line delay_line(const Statistics& statistics) {
  const QueueDelay& delay = statistics.delay;
  Line line = time_line("run-queue-delay", delay.total);
  if (delay.quality == QueueDelay::Quality::not_supported) {
    return {.name = line.name, .shown = "not supported", .status = "not supported"};
  }
  if (delay.quality == QueueDelay::Quality::at_least) {
    line.shown.insert(0, ">");
    line.status = "at least";
    line.remark = "a lower bound";
  } else if (const auto ran = value_of(statistics, "task-clock"); ran && *ran > 0) {
    const Nanos wanted = delay.total + Nanos(static_cast<std::int64_t>(*ran));
    line.remark = format_share(ratio(delay.total, wanted)) + " of the time that it wanted a CPU";
  }
  return line;
}

std::vector<Line> lines_of(const Statistics& statistics) {
  std::vector<Line> lines = {time_line("elapsed", statistics.elapsed)};
  if (statistics.user_time) lines.push_back(time_line("user-time", *statistics.user_time));
  if (statistics.system_time) lines.push_back(time_line("system-time", *statistics.system_time));
  lines.push_back(delay_line(statistics));
  for (const Count& count : statistics.counts) lines.push_back(count_line(count, statistics));
  return lines;
}

Table fields_table(const Statistics& statistics) {
  constexpr auto left = Column::Align::left;
  Table table{.title = "Counts for " + statistics.subject,
              .columns = {{"Counter", "name", left},
                          {"Value", ""},
                          {"Meaning", "", left},
                          {"", "value"},
                          {"", "unit"},
                          {"", "status"},
                          {"", "running_share"},
                          {"", "user_only"}}};
  for (const Line& line : lines_of(statistics)) {
    const bool counted = line.count != nullptr && line.value;
    table.rows.push_back({{Cell::text(line.name), Cell::text(line.shown), Cell::text(line.remark),
                           Cell::count(line.value), Cell::text(line.unit), Cell::text(line.status),
                           counted ? Cell::share(line.count->coverage) : Cell(),
                           counted ? Cell::count(line.count->user_only) : Cell()}});
  }
  return table;
}

Json count_json(const Count& count) {
  const bool opened = count.status == Count::Status::counted || count.status == Count::Status::not_counted;
  return Json::object()
      .set("name", count.counter.name)
      .set("value", value_of(count))
      .set("unit", count.counter.is_clock() ? "ns" : "events")
      .set("status", status_name(count.status))
      .set("raw_value", value_of(count) ? Json(count.raw) : Json())
      .set("scaled", count.scaled)
      .set("running_share", opened ? Json(count.coverage) : Json())
      .set("user_only", count.user_only);
}

Json json_of(const Statistics& statistics) {
  const auto delay_if = [&](QueueDelay::Quality worst) {
    return statistics.delay.quality <= worst ? Json(statistics.delay.total) : Json();
  };
  Json counters = Json::array();
  for (const Count& count : statistics.counts) counters.push(count_json(count));
  return Json::object()
      .set("subject", statistics.subject)
      .set("elapsed_ns", statistics.elapsed)
      .set("user_ns", statistics.user_time)
      .set("system_ns", statistics.system_time)
      .set("run_queue_delay_ns", delay_if(QueueDelay::Quality::exact))
      .set("run_queue_delay_at_least_ns", delay_if(QueueDelay::Quality::at_least))
      .set("ipc", quotient(value_of(statistics, "instructions"), value_of(statistics, "cycles")))
      .set("counters", std::move(counters));
}

}  // namespace

Report stat_report(const Statistics& statistics) {
  Report report{.tables = {fields_table(statistics)}, .json = json_of(statistics)};
  if (statistics.delay.quality != QueueDelay::Quality::exact) {
    report.warnings.push_back(doubt(statistics.delay.quality == QueueDelay::Quality::not_supported
                                        ? DoubtKey("run_queue_delay:none")
                                        : DoubtKey("run_queue_delay:partial"),
                                    statistics.delay.reason));
  }
  if (statistics.raced) {
    report.warnings.push_back(doubt("threads_missed"));
  }
  const auto limited = [](const Count& c) { return c.user_only || c.status == Count::Status::not_permitted; };
  if (std::any_of(statistics.counts.begin(), statistics.counts.end(), limited)) {
    report.warnings.push_back(doubt("user_space_only"));
  }
  return report;
}

}  // namespace tsuite::oncpu
