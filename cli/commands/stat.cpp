#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "common/base/error.hpp"
#include "common/linux/proc.hpp"
#include "oncpu/stat/measurement.hpp"
#include "oncpu/stat/stat_report.hpp"

namespace tsuite::cli::stat_command {
namespace {

const std::vector<Format> formats = {Format::table, Format::json, Format::csv};

void declare(Options& options) {
  options.value("event,e", "COUNTERS",
                "count these instead: cycles, LLC-load-misses, r01c2, sched:sched_switch");
  options.group("What to count (default: the command, with all that it starts)");
  options.value("pid,p", "PIDS", "these processes, with their threads and descendants");
  options.value("tid,t", "TIDS", "these threads");
  options.flag("all,a", "the whole machine");
  options.value("cpus,C", "CPUS", "all that runs on these CPUs");
  options.value("duration,d", "TIME", "for this long: 10, 500ms, 2m");
  options.operands(1);
  declare_output_options(options, formats);
}

oncpu::StatTarget read_target(const Arguments& arguments) {
  const Scope scope = read_scope(arguments);
  oncpu::StatTarget target{scope.target.pids, scope.target.tids,
                           arguments.has("all") || arguments.has("cpus"), scope.cpus};
  const bool named = !target.pids.empty() || !target.tids.empty();
  if (named && target.whole_machine)
    throw UsageError("stat counts threads or CPUs, not both", "leave out -C");
  if (!named && !target.whole_machine && arguments.command.empty()) {
    throw UsageError("there is nothing to count", "give -- COMMAND, -p PID or -a");
  }
  return target;
}

int run(const Arguments& arguments) {
  oncpu::StatRequest request{.command = arguments.command, .duration = read_duration(arguments)};
  request.target = read_target(arguments);
  for (const std::string& name : arguments.list("event")) {
    const Counter& counter = request.counters.emplace_back(find_counter(name));
    if (counter.is_clock() && (counter.user_only || counter.kernel_only)) {
      throw UsageError("a clock counts user and kernel time alike, whatever its modifier",
                       "leave the modifier out, or sample it with tsuite cpu report -e " + counter.name);
    }
  }
  request.on_start = [](const std::string& target) {
    inform(fmt::format("counting {}; Ctrl-C ends it", target));
  };
  Output output(output_settings(arguments, formats));
  request.divert_command_output = output.is_standard_output() && !output.is_terminal();

  const oncpu::Measurement measurement = oncpu::measure(std::move(request));
  const Report report = oncpu::stat_report(measurement.statistics);
  output.write_report(report, {measurement.window, static_cast<std::uint32_t>(list_cpus("online").size())});
  warn(report.warnings);
  return measurement.status;
}

const Registration registration({
    .name = "stat",
    .summary = "Count CPU time, run-queue delay, switches, faults and hardware events",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Counts without tracing, so it costs next to nothing. The run-queue delay is the time that\n"
        "the threads spent waiting for a CPU. A count that had to share a hardware counter is scaled,\n"
        "and marked with ~.",
    .examples = "tsuite stat -- make -j8\n"
                "tsuite stat -p 1234 -d 10\n"
                "tsuite stat -e cycles,instructions,LLC-load-misses -- ./solver\n"
                "tsuite stat -e block:block_rq_issue -a 5",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::stat_command
