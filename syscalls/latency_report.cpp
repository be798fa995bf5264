#include "syscalls/latency_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite::syscalls {
namespace {

using ErrorCount = std::pair<int, std::uint64_t>;

/// Gives the Fields of a call, a thread or a file.
struct Rows {
  bool split = false;
  bool histograms = false;
  bool narrow = false;  // the table needs room for the thread or file

  Fields totals(const Totals& of) const {
    std::vector<ErrorCount> errors(of.errors.begin(), of.errors.end());
    sort_largest_first(errors, &ErrorCount::second);
    std::uint64_t failed = 0;
    std::vector<std::string> remarks;
    for (const auto& [error, count] : errors) {
      failed += count;
      remarks.push_back(fmt::format("{} {}", count, error_name(error)));
    }
    const std::string error_text = join(remarks, ", ");
    if (of.restarts != 0) remarks.push_back(counted(of.restarts, "restart"));
    if (of.partial_calls != 0) {
      remarks.push_back(fmt::format("not counted: {} seen only in part, for {}",
                                    counted(of.partial_calls, "call"), format_duration(of.partial_time)));
    }
    const auto total = of.latency.count() != 0 ? std::optional(of.latency.total()) : std::nullopt;
    Fields fields;
    fields.add("calls", "Calls", of.calls)
        .add("errors", narrow ? "" : "Errors", failed)
        .add("total_ns", "Total", of.calls == 0 ? Cell(0_ns).shown_as("-") : Cell(total))
        .merge(split_fields(split ? total : std::nullopt, of.off_cpu))
        .add("p50_ns", narrow ? "" : "p50", of.latency.percentile(50))
        .add("p99_ns", "p99", of.latency.percentile(99))
        .add("max_ns", narrow ? "" : "Slowest", of.latency.max())
        .add("restarts", of.restarts)
        .add("partial_calls", of.partial_calls)
        .add("partial_ns", of.partial_time)
        .csv_only("error_counts", error_text)
        .json_only("error_counts", json_list(errors, [](const ErrorCount& error) {
                     return Fields().add("name", error_name(error.first)).add("count", error.second);
                   }));
    if (!remarks.empty()) fields.details({"  " + join(remarks, ", ")});
    if (histograms) fields.json_only("histogram", histogram_json(of.latency));
    return fields;
  }

  Fields operator()(const CallRow& row) const {
    return Fields().add("name", "Call", row.name).merge(totals(row.totals));
  }
};

Fields identity_fields(const Group& group, Grouping grouping) {
  if (grouping == Grouping::file)
    return Fields().add("file", "File",
                        group.file ? Cell(group.file) : Cell(group.file).shown_as("[no name]"));
  return Fields()
      .add("comm", "Thread", group.thread.comm)
      .add("tid", "TID", Cell::tid(group.thread))
      .add("pid", Cell::pid(group.thread));
}

/// Tables and CSV have a row for each call of a group, where JSON nests them.
void list_groups(const LatencyResult& result, Rows rows, Report& report) {
  const bool of_files = result.grouping == Grouping::file;
  report.list({.key = of_files ? "files" : "threads", .row_noun = "rows", .in_table = false, .in_csv = false},
              result.groups, [&](const Group& group) {
                return identity_fields(group, result.grouping)
                    .merge(rows.totals(group.totals))
                    .json_only("syscalls", json_list(group.calls, rows));
              });
  std::vector<std::pair<const Group*, CallRow>> lines;
  for (const Group& group : result.groups) {
    for (const CallRow& call : group.calls) lines.emplace_back(&group, call);
  }
  rows.narrow = true;
  const Group nobody;
  report.list({.row_noun = "rows"}, lines, [&](const auto& line) {
    return identity_fields(line.first != nullptr ? *line.first : nobody, result.grouping)
        .merge(rows(line.second));
  });
}

}  // namespace

Fields split_fields(std::optional<Nanos> total, const OffCpu& off_cpu) {
  const auto part = [&](Nanos time) {
    return total ? Cell(time).shown_as(fmt::format("{:.0f}%", 100 * ratio(time, *total))) : Cell();
  };
  return Fields()
      .add("running_ns", "Running", part(total.value_or(0_ns) - off_cpu.total()))
      .add("runnable_ns", "Runnable", part(off_cpu.runnable))
      .add("blocked_ns", "Blocked", part(off_cpu.blocked))
      .add("unknown_ns", part(off_cpu.unknown));
}

Report render_latency(const LatencyResult& result, const ReportStyle& style, bool histograms) {
  Report report{.style = style};
  if (style.format == Format::table && result.calls.empty()) {
    report.notes.emplace_back(
        "No such system call began or ended in the trace. Those of 32-bit programs are not traced.");
    return report;
  }
  const Rows rows{result.split, histograms};
  const bool grouped = result.grouping != Grouping::call;
  report.list({.key = "syscalls", .row_noun = "calls", .in_table = !grouped, .in_csv = !grouped},
              result.calls, rows);
  if (grouped) list_groups(result, rows, report);

  Totals all;
  for (const CallRow& row : result.calls) all.merge(row.totals);
  if (result.split && ratio(all.off_cpu.unknown, all.latency.total()) >= 0.005) {
    report.notes.push_back(
        fmt::format("For {} of the time in calls, the trace does not tell the thread's state.",
                    format_duration(all.off_cpu.unknown)));
  }
  if (!histograms || style.format != Format::table) return report;
  for (const CallRow& row : first_of(result.calls, style.row_limit)) {
    if (row.totals.latency.count() != 0)
      report.tables.push_back(histogram_table("Latency of " + row.name, row.totals.latency));
  }
  return report;
}

}  // namespace tsuite::syscalls
