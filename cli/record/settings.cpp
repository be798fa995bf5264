#include "cli/record/settings.hpp"

#include <algorithm>

#include "cli/profile_options.hpp"
#include "common/base/error.hpp"
#include "common/event/event_spelling.hpp"
#include "common/linux/counters.hpp"

namespace tsuite::cli {
namespace {

constexpr std::uint64_t least_max_size = 4096;

Features wanted_features(const Purposes& purposes, bool stacks_asked_for) {
  Features wants{Feature::cgroups};
  const auto add_if = [&](bool wanted, const Features& features) {
    wants.bits |= wanted ? features.bits : 0;
  };
  const bool waits = purposes.sched || purposes.offcpu || purposes.lock || purposes.block ||
                     purposes.syscalls || purposes.irq;
  add_if(waits, {Feature::switches, Feature::wakeups});
  add_if(waits && stacks_asked_for, {Feature::switch_stacks});
  add_if(purposes.offcpu || purposes.lock, {Feature::switch_stacks, Feature::waker_stacks, Feature::calls});
  add_if(purposes.offcpu, {Feature::bystander_stacks, Feature::sockets});
  add_if(purposes.offcpu || purposes.lock, {Feature::lock_owners, Feature::runtime_waits});
  add_if(purposes.offcpu, {Feature::cpu_times, Feature::command_lines});
  add_if(purposes.lock, {Feature::kernel_locks, Feature::lock_releases});
  add_if(purposes.offcpu || purposes.block, {Feature::block_io});
  add_if(purposes.offcpu, {Feature::limits});
  add_if(purposes.cpu, {Feature::cpu_samples});
  add_if(purposes.syscalls,
         {Feature::syscalls, Feature::syscall_arguments, Feature::descriptor_names, Feature::switch_stacks});
  add_if(purposes.irq, {Feature::interrupts});
  return wants;
}

Sampling sampling(const Arguments& arguments, const Purposes& purposes) {
  if (!purposes.cpu && (arguments.has("freq") || arguments.has("event") || arguments.has("sum-arg"))) {
    throw UsageError("-F and -e are for CPU samples, which were not asked for", "add --cpu");
  }
  Sampling chosen = read_profile_settings(arguments).sampling;
  for (std::string& counter : chosen.counters) {
    if (!EventSpelling(counter).is_probe()) counter = find_counter(counter).name;
  }
  return chosen;
}

void check(const RecordSettings& settings, const Arguments& arguments) {
  if (settings.path.empty()) throw UsageError("-o needs the name of a file");
  if (settings.max_size && *settings.max_size < least_max_size) {
    throw UsageError("--max-size must be at least 4K", "sizes are such as 64K, 100M or 2G");
  }
  if (settings.last && *settings.last <= 0_ns) throw UsageError("--last must be longer than 0");
  if (settings.watches_stalls() && !settings.last) {
    throw UsageError(
        settings.over ? "--over is for the flight recorder" : "--stall is for the flight recorder",
        "add --last 30s, for the time to keep before a stall");
  }
  if (settings.over && !settings.plan.wants.has(Feature::wakeups)) {
    throw UsageError("--over needs the scheduler's events", "use tsuite record --cpu --sched");
  }
  if (settings.stall &&
      (!settings.plan.wants.has(Feature::calls) || arguments.text("call-graph") == "none")) {
    throw UsageError("--stall needs the stacks of waits, to tell a hold-up from idling",
                     "use tsuite record or tsuite record --offcpu, or --over for the run queue alone");
  }
  if (arguments.has("max-stalls") && !settings.watches_stalls())
    throw UsageError("--max-stalls needs --over or --stall");
}

}  // namespace

void declare_record_options(Options& options, bool with_sampling) {
  options.group("The recording");
  options.value("output,o", "FILE", "write it here, or to standard output for - (default: tsuite.data)");
  options.value("max-size", "SIZE", "stop at this size; with --last, the memory to use (default: 256M)");
  options.value("input,i", "FILE", "convert this trace, of any readable format, instead of tracing");
  options.value("kallsyms", "FILE", "with -i: the kernel symbols of the machine that was traced");
  options.value("symfs", "DIR", "with -i: a folder that holds that machine's binaries");
  declare_redact_option(options);
  if (with_sampling) {
    options.group("CPU samples");
    options.value("freq,F", "HZ", "samples a second (default: 99, or 999 for a command)");
    options.value("event,e", "COUNTER",
                  "what to sample: counters, or probe:BINARY:FUNCTION (default: cycles, or cpu-clock)");
    declare_summed_argument(options);
  }
  options.group("Flight recorder");
  options.value("last", "DURATION", "keep only this much, in memory; save it on SIGUSR2 and at exit");
  options.value("over", "DURATION", "also save it when a thread waits this long for a CPU, such as 20ms");
  options.value("stall", "DURATION",
                "also save it when anything holds a thread up this long: a lock, a disk, a CPU");
  options.value("max-stalls", "N", "save it for at most this many stalls (default: 10)");
  options.clash('g', "stacks are chosen with --call-graph fp or --call-graph dwarf");
  options.clash('z', "recordings are always compressed");
  options.clash('m', "buffers are sized with --buffer-size");
  declare_live_options(options);
}

RecordSettings record_settings(const Arguments& arguments, const Purposes& purposes) {
  RecordSettings settings{.path = arguments.text("output").value_or("tsuite.data"),
                          .max_size = arguments.size("max-size"),
                          .last = arguments.duration("last"),
                          .over = arguments.duration("over", 1_ms),
                          .stall = arguments.duration("stall", 1_ms),
                          .max_stalls = arguments.integer("max-stalls", 1, 1'000'000).value_or(10)};
  Plan& plan = settings.plan;
  plan.wants = wanted_features(purposes, arguments.text("call-graph").value_or("none") != "none");
  plan.whole_machine = !purposes.offcpu && !purposes.lock && !purposes.cpu && !purposes.syscalls;
  // A conversion keeps whatever its file has.
  if (arguments.has("input"))
    plan.wants.bits |= Features{Feature::syscalls, Feature::syscall_arguments, Feature::interrupts}.bits;
  plan.always_live = true;
  plan.sampling = sampling(arguments, purposes);
  // Periods free the memory of dead threads, and bring word of a stall that does not end.
  if (settings.watches_stalls() && settings.last) plan.period = std::clamp(*settings.last / 4, 10_ms, 1_s);
  check(settings, arguments);
  return settings;
}

}  // namespace tsuite::cli
