#include "cli/baseline.hpp"
#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "cli/pages.hpp"
#include "cli/periods.hpp"
#include "cli/why_plan.hpp"
#include "common/base/error.hpp"
#include "monitor/why_periods.hpp"
#include "page/why/why_page.hpp"
#include "why/analysis/analysis.hpp"
#include "why/path/render.hpp"
#include "why/report/render.hpp"
#include "why/report/tally.hpp"

namespace tsuite::cli::why_command {
namespace {

const std::vector<Format> formats = {Format::table, Format::json,  Format::csv, Format::folded,
                                     Format::svg,   Format::pprof, Format::html};

void declare(Options& options) {
  options.flag("no-fold", "an entry for each thread, even if they behave alike");
  options.flag("idle", "whole entries for idle threads too");
  options.flag("root-causes", "also rank the ends of all chains, whether or not they held anyone up");
  options.flag("critical-path", "also the chain of threads and commands that set the length");
  options.value("min-share", "PERCENT", "show lines with this much of an entry's time (default: 2)");
  declare_baseline_options(options);
  declare_period_options(options);
  declare_follow_option(options);
  declare_source_options(options);
  declare_output_options(options, formats);
}

Tally tally_of(CommandSession& session) {
  sched::Blame blame(session.timeline());
  why::WhyAnalysis analysis(session.timeline(), blame);
  session.play({&blame, &analysis});
  return why::tally(analysis.result(), session.catalog());
}

int run_in_periods(const Arguments& arguments, const Plan& plan, Output& output,
                   const why::ScreenSettings& screen) {
  if (arguments.has("critical-path"))
    throw UsageError("--critical-path is of a whole run", "leave out --interval");
  return report_periods(arguments, plan, output, [&](CommandSession& session, const PeriodWriter& write) {
    monitor::WhyPeriods periods(
        session.timeline(), {}, [&](const why::WhyResult& result, const sched::Blame&) {
          write(why::render(result, session.catalog(), session.report_style(), screen), result.window);
        });
    session.play({});
  });
}

int run(const Arguments& arguments) {
  why::ScreenSettings screen{.fold = !arguments.has("no-fold"),
                             .expand_idle = arguments.has("idle"),
                             .root_causes = arguments.has("root-causes")};
  if (const auto percent = arguments.number("min-share", 0, 100)) screen.least_share = *percent / 100;
  Output output(output_settings(arguments, formats));
  const bool as_page = output.format() == Format::html;
  const bool with_path = arguments.has("critical-path");
  if (with_path && output.format() > Format::csv && !as_page)
    throw UsageError("--critical-path has no place in a profile", "use --format table, json, csv or html");
  if (with_path && arguments.has("baseline") && !as_page && output.format() != Format::json)
    throw UsageError("--critical-path and --baseline each fill this format", "use --format json or html");
  Plan plan = why_plan();
  if (with_path) plan.wants.add(Feature::command_lines);
  screen.entries = output.row_limit();
  screen.one_screen = output.is_terminal();
  if (arguments.has("interval")) return run_in_periods(arguments, plan, output, screen);
  const Baseline baseline(arguments, plan, output.format(), tally_of);
  if (as_page) plan.wants.bits |= Features{Feature::kernel_locks, Feature::lock_releases}.bits;
  CommandSession session(arguments, plan, &output);

  sched::Blame blame(session.timeline());
  why::WhyAnalysis analysis(session.timeline(), blame,
                            {.stalls = arguments.has("tid") && arguments.has("time")});
  std::optional<why::PathLog> path;
  if (with_path) session.timeline().add(path.emplace(session.timeline()));
  std::optional<page::WhyEvidence> evidence;
  if (as_page) evidence.emplace(session.timeline(), analysis);
  session.play({&blame, &analysis});
  const why::WhyResult result = analysis.result();
  const auto comparison = baseline.compare(session, [&] { return why::tally(result, session.catalog()); });
  if (evidence) {
    page::Page page = begin_page("why", session, comparison);
    evidence->fill(page, result, screen, path ? &*path : nullptr);
    return session.finish(std::move(page).report());
  }
  Report report = why::render(result, session.catalog(), session.report_style(), screen);
  if (path) why::add_critical_path(report, *path, output.format());
  return session.finish(with_comparison(std::move(report), comparison, output.report_style()));
}

const Registration registration({
    .name = "why",
    .summary = "What is holding threads up, and whose fault it is",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Tells waiting for work from being held up, and follows each hold-up back through its wakers, "
        "across\n"
        "processes, to a lock, a pool, a disk, a limit or a neighbour. It leads with those findings and the\n"
        "longest stalls, and then splits each thread's time by reason and call site.\n"
        "--critical-path shows command lines, which can hold secrets. Recordings carry them too.",
    .examples = "tsuite why -p 812 -d 5  # a running process, for five seconds\n"
                "tsuite why -- make -j8  # a command and its children\n"
                "tsuite why --critical-path -- make -j8  # the steps that set its length\n"
                "tsuite why -p 812 -d 5 -o report.html  # one page, with the evidence\n"
                "tsuite why -p 812 -d 5 -o why.svg  # as a flame graph\n"
                "tsuite why -i after.data --baseline before.data  # did the fix work\n"
                "tsuite why -i tsuite.data -t 815 --time 1042.5,1042.9  # one stall in a recording",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::why_command
