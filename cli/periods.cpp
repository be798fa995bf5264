#include "cli/periods.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "common/capture/memory_watch.hpp"
#include "common/linux/signals.hpp"
#include "session/renewal.hpp"

namespace tsuite::cli {
namespace {

void set_duration(Arguments& arguments, Nanos duration) {
  arguments.operands.clear();
  arguments.values["duration"] = {fmt::format("{}us", duration.count() / (1_us).count())};
}

/// Each stack gets the period's end for its root, so that periods stay apart in one flame graph.
std::string under_root(std::string_view folded, const std::string& root) {
  std::string text;
  for (const std::string_view line : split(folded, '\n')) text += fmt::format("{};{}\n", root, line);
  return text;
}

Nanos read_interval(const Arguments& arguments, Format format) {
  const Nanos interval = arguments.duration("interval").value_or(0_ns);
  if (interval < 1_ms) throw UsageError("--interval is shorter than 1 ms", "try --interval 1s");
  if (arguments.has("baseline")) throw UsageError("--baseline compares whole runs", "leave out --interval");
  if (format != Format::table && format != Format::json && format != Format::csv &&
      format != Format::folded) {
    throw UsageError(
        "--interval writes one report after another, and a file of this format holds only one",
        "use --format table, json, csv or folded; tsuite monitor writes a profile for each period");
  }
  return interval;
}

/// The latest wording of each doubt that any period had.
void keep_latest(std::vector<Warning>& kept, const std::vector<Warning>& warnings) {
  for (const Warning& warning : warnings) {
    std::erase_if(kept, [&](const Warning& old) { return old.name == warning.name; });
  }
  append(kept, warnings);
}

}  // namespace

void declare_period_options(Options& options, const std::string& interval_help) {
  options.value("interval", "DURATION", interval_help);
  options.value("max-growth", "SIZE", "with intervals, begin the trace anew once memory has grown this much");
}

int play_sessions(const Arguments& given, Plan plan, Output* output,
                  const std::function<int(CommandSession&)>& play) {
  Arguments arguments = given;
  GrowthRule growth(arguments.size("max-growth"));
  const std::optional<Nanos> duration = read_duration(arguments);
  std::optional<Nanos> deadline;
  std::optional<StopSignals> signals;  // for those that come between two sessions
  plan.prints_live = true;
  while (true) {
    {
      CommandSession session(arguments, plan, output);
      Renewal renewal(session, growth);
      // A command cannot be traced twice.
      if (session.live() && arguments.command.empty()) session.timeline().add(renewal);
      if (duration && !deadline) deadline = monotonic_now() + *duration;
      const int status = play(session);
      if (!renewal.due()) return status;
    }
    if (!signals) signals.emplace();
    release_free_memory();
    const Nanos left = deadline.value_or(Nanos::max()) - monotonic_now();
    if (signals->received() || left < 1_ms) return 0;
    if (deadline) set_duration(arguments, left);
    plan.always_live = true;
    inform("memory has grown, so the trace begins anew, after a short gap");
  }
}

void mark_period(Report& report, Span window, Format format) {
  const std::string end = format_timestamp(window.end);
  if (format == Format::json) {
    Json period = Json::object().set("begin_ns", window.begin).set("end_ns", window.end);
    report.json = std::move(Json::object().set("period", std::move(period)).merge(std::move(report.json)));
  } else if (format == Format::table) {
    const std::string title = fmt::format("From {} to {}", format_timestamp(window.begin), end);
    report.tables.insert(report.tables.begin(), Table{.title = title});
  } else if (format == Format::folded) {
    report.document = [end, folded = std::move(report.document)](const TraceSummary& trace) {
      return under_root(folded(trace), end);
    };
  } else {
    for (Table& table : report.tables) {
      if (std::ranges::all_of(table.columns, [](const Column& column) { return column.key.empty(); }))
        continue;
      table.columns.insert(table.columns.begin(), {"", "period_end_ns"});
      for (Row& row : table.rows) row.cells.insert(row.cells.begin(), Cell::timestamp(window.end));
    }
  }
}

int report_periods(const Arguments& arguments, Plan plan, Output& output,
                   const std::function<void(CommandSession&, const PeriodWriter&)>& play) {
  plan.period = read_interval(arguments, output.format());
  return play_sessions(arguments, plan, &output, [&](CommandSession& session) {
    std::vector<Warning> warnings;
    play(session, [&](Report report, Span window) {
      keep_latest(warnings, report.warnings);
      mark_period(report, window, output.format());
      output.write_report(std::move(report), session.timeline().summary(), true);
    });
    return session.finish(warnings);
  });
}

}  // namespace tsuite::cli
