#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/periods.hpp"
#include "cli/screens.hpp"
#include "cli/why_plan.hpp"
#include "monitor/top/processes.hpp"
#include "monitor/why_periods.hpp"

namespace tsuite::cli::top_command {
namespace {

const std::vector<Format> formats = {Format::table, Format::json, Format::csv};
constexpr Nanos usual_interval = 2_s;

void declare(Options& options) {
  declare_screen_options(options, usual_interval);
  declare_live_options(options);
  declare_output_options(options, formats);
}

std::vector<std::string> row_names(const monitor::HeldProcesses& processes) {
  std::vector<std::string> names;
  for (const monitor::ProcessRow& row : processes.rows())
    names.push_back(row.process.pid ? row.process.marked(*row.process.pid) : row.process.comm.value_or(""));
  return names;
}

void show_periods(const Arguments& arguments, CommandSession& session, Output& output, std::int64_t& left) {
  std::optional<monitor::HeldProcesses> shown;
  Screens screens(arguments, session, output, left, "Tracing...",
                  [&](std::size_t row) { return shown->page(row); });
  monitor::WhyPeriods periods(session.timeline(), {}, [&](why::WhyResult result, const sched::Blame&) {
    const Span window = result.window;
    // The scrap that is left at the end would mislead.
    const bool scrap = shown && window.length() < session.timeline().scope().period / 2;
    if (!screens.takes_more() || scrap) return;
    shown.emplace(std::move(result));
    Report report = shown->list({output.format(), output.row_limit()});
    if (output.format() != Format::table) mark_period(report, window, output.format());
    screens.show(std::move(report), row_names(*shown));
  });
  session.play({&screens});
}

int run(const Arguments& arguments) {
  const Plan plan = lasting_why_plan(read_screen_interval(arguments, usual_interval));
  std::int64_t left = read_screen_count(arguments);
  Output output(output_settings(arguments, formats));
  return play_sessions(arguments, plan, &output, [&](CommandSession& session) {
    if (left > 0) show_periods(arguments, session, output, left);
    return session.finish();
  });
}

const Registration registration({
    .name = "top",
    .summary = "Watch who is held up now, by what, and whose fault it is",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Ranks processes by the time in which their threads had work and could not do it. The arrows pick\n"
        "one, and Enter opens its findings, threads and wake chains, as `why` shows them. q quits and space\n"
        "pauses. Into a pipe or a file, it prints one plain snapshot after another.",
    .examples = "tsuite top\n"
                "tsuite top --cgroup /system.slice -I 5s\n"
                "tsuite top -n 3 -E 10 --format json",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::top_command
