#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "common/base/error.hpp"
#include "sched/timehist/timehist.hpp"

namespace tsuite::cli::sched_timehist_command {
namespace {

using namespace sched;

std::vector<Format> formats() { return {Format::table, Format::json, Format::csv}; }

void declare(Options& options) {
  options.flag("summary,s", "only a summary of each thread and each CPU");
  options.flag("with-summary,S", "the rows, and then the summary");
  options.flag("wakeups,w", "a row for each wakeup too");
  options.flag("migrations,M", "a row for each migration too");
  options.flag("next,n", "the thread that ran next");
  options.flag("state", "the state in which each thread left the CPU");
  options.flag("idle,I", "a row for each idle stretch too");
  options.flag("stacks,g", "in a live trace, take stacks: the same as --call-graph fp");
  options.value("max-stack", "N", "frames of a stack in a table (default: 5); 0 leaves stacks out");
  options.clash('V', "for a column for each CPU, use tsuite sched map");
  declare_source_options(options);
  declare_output_options(options, formats());
}

TimehistSettings read_settings(const Arguments& arguments) {
  TimehistSettings settings{.wakeups = arguments.has("wakeups"),
                            .migrations = arguments.has("migrations"),
                            .next = arguments.has("next"),
                            .state = arguments.has("state"),
                            .idle = arguments.has("idle")};
  if (const auto frames = arguments.integer("max-stack", 0, 1000))
    settings.max_stack = static_cast<std::size_t>(*frames);
  if (arguments.text("call-graph") == "none") settings.max_stack = 0;
  return settings;
}

int run(const Arguments& typed) {
  Arguments arguments = typed;
  if (arguments.has("stacks") && !arguments.has("call-graph")) arguments.values["call-graph"] = {"fp"};
  const TimehistSettings settings = read_settings(arguments);
  const bool with_rows = !arguments.has("summary") || arguments.has("with-summary");
  const bool with_summary = arguments.has("summary") || arguments.has("with-summary");
  Plan plan = scheduler_plan();
  if (with_rows && settings.max_stack > 0) plan.wants.add(Feature::switch_stacks);
  if (with_rows && settings.wakeups) plan.needs.add(Feature::wakeups);
  const Output::Settings destination = output_settings(arguments, formats());
  if (with_rows && with_summary && destination.format == Format::csv) {
    throw UsageError("CSV holds one table, and -S asks for the rows and the summary",
                     "use -s, or --format json");
  }

  Output output(destination);
  CommandSession session(arguments, plan, &output);
  RuntimeAnalysis runtimes(session.timeline());
  if (with_summary) session.timeline().add(runtimes);
  Report report;
  if (with_rows) {
    TimehistRows rows(session.timeline(), settings, output);
    session.play({&rows});
  } else {
    session.play({});
  }
  if (with_summary) report = render_runtime_summary(runtimes.result(), output.report_style());
  return session.finish(std::move(report));
}

const Registration registration({
    .name = "sched timehist",
    .summary = "Every run of every thread, with the wait and the delay before it",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Prints a row each time a thread leaves a CPU. RUN TIME is how long it had the CPU, WAIT TIME how\n"
        "long it was off the CPU before that, and SCH DELAY the part of that wait for which it was "
        "runnable.\n"
        "A '>' marks a time that began before the trace, and '-' one that the trace cannot tell.",
    .examples = "tsuite sched timehist -wn --state -- sleep 0.1\n"
                "tsuite sched timehist -s -d 5  # each thread's runs, and each CPU's busy and idle time\n"
                "tsuite sched timehist -g -p 1234 -d 1  # with the stack at each switch\n"
                "tsuite sched timehist -i perf.data --time 15.2,15.3",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::sched_timehist_command
