// tsuite script: every event of a trace, as text.
#include <limits>

#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "cli/inspect/script_writer.hpp"
#include "session/checks.hpp"

namespace tsuite::cli::script_command {
namespace {

const std::vector<Format> formats = {Format::table};

/// The second thread that an event is about, if there is one.
Tid other_party(const Event& event) {
  return std::visit(Overloaded{
                        [](const Switch& change) { return change.next; },
                        [](const Wakeup& wakeup) { return wakeup.wakee; },
                        [](const Migrate& move) { return move.moved; },
                        [](const Fork& fork) { return fork.child; },
                        [](const auto&) { return Tid::none; },
                    },
                    event.payload);
}

bool is_shown(const Event& event, const Timeline& timeline) {
  if (const Lost* lost = event.as<Lost>()) {
    const Span asked = timeline.scope().time;
    return lost->hole.end >= asked.begin && lost->hole.begin <= asked.end &&
           (event.cpu == no_cpu || timeline.shows(event.cpu));
  }
  const Span window = timeline.window();
  if (!is_traced(event) || event.time < window.begin || event.time > window.end || !timeline.shows(event.cpu))
    return false;
  const auto selected = [&](Tid tid) {
    const Thread* thread = timeline.find(tid);
    return thread != nullptr && thread->selected;
  };
  return timeline.scope().target.everything() || selected(event.tid) || selected(other_party(event));
}

void declare(Options& options) {
  options.flag("ns", "show times to the nanosecond");
  options.flag("show-pid", "show each thread as PID/TID");
  options.flag("hide-call-graph,G", "leave the stacks out");
  options.flag("header", "begin with comment lines that describe the machine");
  options.clash('F', "the columns are fixed; --show-pid and --ns add to them");
  declare_source_options(options);
  declare_output_options(options, formats);
}

int run(const Arguments& arguments) {
  const ScriptWriter::Style style{.nanoseconds = arguments.has("ns"),
                                  .pids = arguments.has("show-pid"),
                                  .stacks = !arguments.has("hide-call-graph")};
  Output output(output_settings(arguments, formats));
  CommandSession session(
      arguments,
      Plan{.wants = {Feature::switches, Feature::wakeups, Feature::switch_stacks}, .describe_other = true},
      &output);
  Timeline& timeline = session.timeline();
  const ScriptWriter writer(style, timeline);
  if (arguments.has("header")) output.write(writer.header());

  std::size_t left = output.row_limit().value_or(std::numeric_limits<std::size_t>::max());
  for (auto batch = session.next(); !batch.empty(); batch = session.next()) {
    for (const Event& event : batch) {
      timeline.feed({&event, 1});
      if (left == 0 || !is_shown(event, timeline)) continue;
      output.write(writer.lines(event));
      if (--left == 0) session.stop();
    }
  }
  timeline.finish();
  check_scope(timeline);
  output.flush();
  return session.finish();
}

const Registration registration({
    .name = "script",
    .summary = "Print a trace's events in the layout of perf script",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Prints a line for each event, and under it the event's stack, leaf first. With a target, it prints\n"
        "the events in which one of its threads runs, is woken, is moved or is born. stackcollapse-perf.pl\n"
        "reads the result, and so does tsuite.",
    .examples = "tsuite script                                  # the events of ./tsuite.data\n"
                "tsuite script -i trace.dat -t 812 --time 61.2,61.3\n"
                "tsuite script --ns --show-pid --header > trace.txt  # text that loses the least\n"
                "tsuite script -i perf.data | stackcollapse-perf.pl",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::script_command
