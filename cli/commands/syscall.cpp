// tsuite syscall latency and tsuite syscall trace.
#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "cli/pages.hpp"
#include "common/base/text.hpp"
#include "syscalls/latency_report.hpp"
#include "syscalls/slow_calls.hpp"

namespace tsuite::cli::syscall_command {
namespace {

using namespace syscalls;

const std::vector<Format> latency_formats = {Format::table, Format::json, Format::csv, Format::html};
const std::vector<Format> trace_formats = {Format::table, Format::json,  Format::csv, Format::folded,
                                           Format::svg,   Format::pprof, Format::html};

void declare_shared(Options& options, const std::vector<Format>& formats) {
  options.value("syscall,e", "NAMES", "only these calls, such as read,write or 'epoll_*'");
  declare_source_options(options);
  declare_output_options(options, formats);
}

void declare_latency(Options& options) {
  options.value("by", "KEY", "a row for each call (the default), or for each call of a thread or on a file");
  options.flag("hist", "draw the distribution of latency for each call");
  declare_shared(options, latency_formats);
}

int run_latency(const Arguments& arguments) {
  const auto grouping = static_cast<Grouping>(arguments.choice("by", {"call", "thread", "file"}).value_or(0));
  Output output(output_settings(arguments, latency_formats));
  Plan plan{.wants = {Feature::switches, Feature::wakeups}, .needs = {Feature::syscalls}};
  if (grouping == Grouping::file) plan.wants.add(Feature::descriptor_names);
  CommandSession session(arguments, plan, &output);

  LatencySums sums(session.timeline(), grouping);
  CallTracker tracker(session.timeline(),
                      {.names = arguments.list("syscall"), .files = grouping == Grouping::file},
                      [&](const SystemCall& call) { sums.add(call); });
  session.play({&tracker, &sums});
  const bool as_page = output.format() == Format::html;
  Report report = render_latency(sums.result(), as_page ? page::tables_style : output.report_style(),
                                 arguments.has("hist"));
  report.warnings = tracker.warnings();
  return as_page ? finish_page(begin_page("syscall latency", session), session, page::calls_view, report)
                 : session.finish(std::move(report));
}

void declare_trace(Options& options) {
  options.value("over", "DURATION", "list each call that takes longer; a bare number is in ms (default 10)");
  declare_shared(options, trace_formats);
}

int run_trace(const Arguments& arguments) {
  const Nanos over = arguments.duration("over", 1_ms).value_or(10_ms);
  Output output(output_settings(arguments, trace_formats));
  const Format format = output.format();
  const bool as_page = format == Format::html;
  const bool as_rows = format == Format::table || format == Format::json || format == Format::csv;
  const Plan plan{.wants = {Feature::switches, Feature::wakeups, Feature::switch_stacks, Feature::cpu_samples,
                            Feature::syscall_arguments, Feature::descriptor_names},
                  .needs = {Feature::syscalls},
                  .prints_live = as_rows && output.is_terminal() && arguments.command.empty(),
                  // A call that runs for 10 ms gets a sample or two.
                  .sampling = {.frequency = 199, .incidental = true}};
  CommandSession session(arguments, plan, &output);

  CallDescriber describer(session.timeline());
  Table table{.title = "Slow calls", .columns = describer.fields({}).columns()};
  std::optional<RowStream> rows;
  std::optional<Profile> profile;
  if (as_rows) {
    rows.emplace(output, "calls", table.columns);
  } else {
    profile.emplace("Slow system calls", Profile::Unit::nanoseconds,
                    as_page ? page::flame_style : session.report_style(), &session.catalog());
    profile->set_measures("syscall", "calls");
  }
  bool any = false;
  const auto list = [&](const SystemCall& call) {
    if (!call.thread->selected) return;
    any = true;
    if (rows) rows->add(describer.fields(call));
    if (plan.prints_live) output.flush();
    if (profile) describer.add_to(*profile, call);
    if (as_page && table.admits_row(page::tables_style.row_limit))
      table.rows.push_back(describer.fields(call).row());
  };
  CallTracker tracker(session.timeline(), {arguments.list("syscall"), over, true}, list);
  session.play({&tracker});

  Report report{.style = output.report_style(), .warnings = tracker.warnings()};
  if (!any) {
    report.notes.push_back("No call that began or ended in the trace took over " + format_duration(over) +
                           ". For threads that slept throughout, use tsuite offcpu.");
  }
  if (as_page) {
    report.tables.push_back(std::move(table));
    return finish_page(begin_page("syscall trace", session), session, page::calls_view, report,
                       {{page::slow_calls_flame, *profile}});
  }
  if (profile) report.document = profile->document();
  return session.finish(std::move(report));
}

const Registration latency({
    .name = "syscall latency",
    .summary = "How long system calls take: running, waiting for a CPU or blocked",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Counts and times each system call, with its errors by name. While it traces, every system call on\n"
        "the machine is slower, whatever the target.",
    .examples = "tsuite syscall latency -- make  # as strace -c -f\n"
                "tsuite syscall latency -p 812 -d 5 --by thread\n"
                "tsuite syscall latency -p 812 -d 5 --by file -e 'read,write,f*sync'",
    .declare = declare_latency,
    .run = run_latency,
});

const Registration trace({
    .name = "syscall trace",
    .summary = "List slow system calls, with their arguments, files, results and stacks",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Prints each call that takes longer than --over. Its stack is that of its longest wait, or else of\n"
        "a sample. While it traces, every system call on the machine is slower, whatever the target.",
    .examples = "tsuite syscall trace -p 812 --over 50ms\n"
                "tsuite syscall trace -a -d 10 -e fsync,fdatasync\n"
                "tsuite syscall trace --over 1ms -o slow.svg -- ./loader",
    .declare = declare_trace,
    .run = run_trace,
});

}  // namespace
}  // namespace tsuite::cli::syscall_command
