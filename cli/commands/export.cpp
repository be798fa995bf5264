#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "common/base/error.hpp"
#include "sched/export/perfetto.hpp"

namespace tsuite::cli::export_command {
namespace {

void declare(Options& options) {
  declare_source_options(options);
  declare_output_options(options, {Format::perfetto});
}

int run(const Arguments& arguments) {
  if (arguments.has("entries"))
    throw UsageError("an export has no rows for -E to limit", "pick a part with --time A,B");
  Output output(output_settings(arguments, {Format::perfetto}));
  CommandSession session(arguments, scheduler_plan(), &output);
  sched::PerfettoWriter writer(session.timeline(), [&](std::string_view bytes) { output.write(bytes); });
  session.play({&writer});
  return session.finish(Report{.warnings = writer.warnings()});
}

const Registration registration({
    .name = "export",
    .summary = "Write a trace that Perfetto's UI opens",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Writes the scheduler's part of a recording or a live trace in Perfetto's own format, with CPU\n"
        "tracks, thread states and wakeups. Open the file at https://ui.perfetto.dev.",
    .examples = "tsuite export -i tsuite.data -o trace.pftrace\n"
                "tsuite export -o build.pftrace -- make\n"
                "tsuite export -i perf.data --time 15.2,15.8 -o part.pftrace",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::export_command
