#include "cli/record/record.hpp"

#include "cli/command.hpp"

namespace tsuite::cli::record_command {
namespace {

constexpr std::string_view usage = "[OPTIONS] [SECONDS] [-- COMMAND]";

void declare_all(Options& options) {
  options.group("What to record (default: all of these)");
  options.flag("sched", "switches and wakeups, without stacks: for the sched reports");
  options.flag("offcpu", "switches, with the stacks of waits and wakers: for offcpu and why");
  options.flag("lock", "waits for kernel and user locks, with stacks: for the lock reports");
  options.flag("block", "block requests: for block latency");
  options.flag("cpu", "CPU samples: for cpu report");
  options.group("And only if named");
  options.flag("syscalls", "system calls, which slows every one on the machine: for the syscall reports");
  options.flag("irq", "interrupts and softirqs: for irq latency");
  declare_record_options(options, true);
  declare_follow_option(options);
}

int record_all(const Arguments& arguments) {
  const Purposes named{.sched = arguments.has("sched"),
                       .offcpu = arguments.has("offcpu"),
                       .lock = arguments.has("lock"),
                       .block = arguments.has("block"),
                       .cpu = arguments.has("cpu"),
                       .syscalls = arguments.has("syscalls"),
                       .irq = arguments.has("irq")};
  const bool narrowed =
      named.sched || named.offcpu || named.lock || named.block || named.cpu || named.syscalls || named.irq;
  return record(arguments, narrowed ? named : Purposes{true, true, true, true, true});
}

const Registration all({
    .name = "record",
    .summary = "Record a trace that every report can read, here or on another machine",
    .usage = usage,
    .description =
        "Writes all that the reports need to tsuite.data, which they read when given no other source.\n"
        "The file holds its own names and symbols, and no copy of any process's memory. An existing one\n"
        "is kept as .old. With --last it keeps only the recent past, and saves that when asked.\n"
        "By default, and with --offcpu, it carries the target's command lines, which can hold secrets.",
    .examples = "tsuite record -- make -j8  # then: tsuite why, tsuite offcpu, tsuite lock report\n"
                "tsuite record -p 1234 -d 30 -o db.data\n"
                "tsuite record --sched --block -a --max-size 100M\n"
                "tsuite record -p 1234 --last 30s --stall 20ms  # save the 30 s before each stall\n"
                "tsuite record -i perf.data -o small.data  # convert, with the symbols inside",
    .declare = declare_all,
    .run = record_all,
});

const Registration sched({
    .name = "sched record",
    .summary = "Record the scheduler's events, for the sched reports",
    .usage = usage,
    .description =
        "Records every switch and wakeup on the machine to tsuite.data: the cheapest kind of recording.\n"
        "It is tsuite record --sched.",
    .examples = "tsuite sched record -- sleep 10  # then: tsuite sched latency\n"
                "tsuite sched record --last 30s --over 20ms  # save the 30 s before each stall",
    .declare = [](Options& options) { declare_record_options(options, false); },
    .run = [](const Arguments& arguments) { return record(arguments, {.sched = true}); },
});

const Registration lock({
    .name = "lock record",
    .summary = "Record waits for kernel and user locks, for the lock reports",
    .usage = usage,
    .description =
        "Records contended kernel locks and futex waits, with the stacks of waiters and holders, to\n"
        "tsuite.data. It is tsuite record --lock.",
    .examples = "tsuite lock record -- ./server --benchmark  # then: tsuite lock report\n"
                "tsuite lock record -a -d 10 -o locks.data",
    .declare = [](Options& options) { declare_record_options(options, false); },
    .run = [](const Arguments& arguments) { return record(arguments, {.lock = true}); },
});

const Registration cpu({
    .name = "cpu record",
    .summary = "Record samples of what is running, for cpu report",
    .usage = usage,
    .description = "Samples the stacks of running threads to tsuite.data, and says which counter it used.\n"
                   "It is tsuite record --cpu.",
    .examples = "tsuite cpu record -- ./solver input.txt  # then: tsuite cpu report\n"
                "tsuite cpu record -p 1234 -F 499 -d 30\n"
                "tsuite cpu record -e page-faults -- ./loader",
    .declare = [](Options& options) { declare_record_options(options, true); },
    .run = [](const Arguments& arguments) { return record(arguments, {.cpu = true}); },
});

}  // namespace
}  // namespace tsuite::cli::record_command
