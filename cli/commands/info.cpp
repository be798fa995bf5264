// tsuite info: what a trace file holds.
#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "cli/inspect/inventory.hpp"
#include "common/base/error.hpp"

namespace tsuite::cli::info_command {
namespace {

const std::vector<Format> formats = {Format::table, Format::json, Format::csv};

void declare(Options& options) {
  options.value("input,i", "FILE", "the trace, in any format that tsuite reads; - is standard input");
  options.value("kallsyms", "FILE", "the recording machine's kernel symbols");
  options.operands(1);
  declare_output_options(options, formats);
}

int run(const Arguments& given) {
  // Elsewhere an operand is a duration.
  Arguments arguments = given;
  for (const std::string& file : std::exchange(arguments.operands, {}))
    arguments.values["input"].push_back(file);
  if (!given.command.empty() || (given.has("input") && !given.operands.empty())) {
    throw UsageError("info describes one file", "name it once: tsuite info FILE");
  }
  Output output(output_settings(arguments, formats));
  CommandSession session(
      arguments,
      Plan{.wants = {Feature::switch_stacks, Feature::syscalls, Feature::interrupts}, .never_live = true},
      &output);
  Timeline& timeline = session.timeline();
  Inventory inventory(timeline);
  for (auto batch = session.next(); !batch.empty(); batch = session.next()) {
    for (const Event& event : batch) {
      timeline.feed({&event, 1});
      inventory.count(event);
    }
  }
  session.play({});
  return session.finish(inventory.report(output.report_style()));
}

const Registration registration({
    .name = "info",
    .summary = "Say what a trace file holds, and which reports it can feed",
    .usage = "[OPTIONS] [FILE]",
    .description =
        "Reads the whole file, and shows where it was made, its events by kind, what was lost or damaged,\n"
        "and for each report whether the file has what that needs. Without a file, it reads ./tsuite.data.",
    .examples = "tsuite info perf.data\n"
                "ssh server cat trace.dat.zst | tsuite info - --format json",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::info_command
