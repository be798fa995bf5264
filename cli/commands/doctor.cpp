#include "cli/command.hpp"
#include "cli/doctor/diagnosis.hpp"
#include "cli/shared_options.hpp"
#include "common/base/strings.hpp"

namespace tsuite::cli {
namespace {

void declare(Options& options) {
  options.value("output,o", "FILE", "write to this file; its ending picks the format");
  options.value("format", "NAME", "table, json (default: table)");
}

int run(const Arguments& arguments) {
  Output output(output_settings(arguments, {Format::table, Format::json}));
  const Diagnosis diagnosis = diagnose(probe_machine());
  const Report report = render_diagnosis(diagnosis, output.style().width);
  output.write((output.format() == Format::json ? report.json.dump(true) : join(report.notes, "\n")) + "\n");
  output.flush();
  return diagnosis.any_command_fails() ? 1 : 0;
}

const Registration registration({
    .name = "doctor",
    .summary = "Say which commands will work here, and the fix for each that will not",
    .usage = "[OPTIONS]",
    .description =
        "Checks privilege, the kernel's settings, tracefs, tracepoints and limits, and changes nothing.\n"
        "Run it as you would run the other commands. The exit status is 1 if any of them cannot work.",
    .examples = "sudo tsuite doctor\n"
                "tsuite doctor --format json  # what works without root",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli
