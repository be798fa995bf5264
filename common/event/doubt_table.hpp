// Every doubt that tsuite can have about a result: its name, its text and its remedy.
#pragma once

#include <fmt/core.h>

#include <string_view>

#include "common/event/summary.hpp"

namespace tsuite {

struct DoubtKind {
  /// The name in JSON and in recordings. After a ':' comes the occasion, where a name has several texts.
  std::string_view key;
  /// It reads after the count, if there is one. "<is|are>" agrees with the count, and must come before
  /// any "{}".
  std::string_view text;
  /// Empty where there is nothing to be done.
  std::string_view remedy;
};

// clang-format off
inline constexpr DoubtKind doubt_table[] = {
    // The timeline.
    {"lost_events", "<event was lost, and the time that it touches|events were lost, and the time that they touch> is unknown", "{}"},
    {"lost_events:at_least", "or more events were lost, and the time that they touch is unknown", "{}"},
    {"broken_chains", "<switch is|switches are> missing from the trace, with no sign of lost events; the time around each is unknown"},
    {"broken_chains:perf_script", "<switch is|switches are> missing from the trace, with no sign of lost events; the time around each is unknown", "perf record leaves out the switches of other threads unless it is given -a"},
    {"skewed_clocks", "<switch puts|switches put> a thread on two CPUs at once, for up to {}: the CPUs' clocks differ, and delays may be wrong by as much", "record on one clock: perf record -k mono, or trace-cmd record -C mono"},
    {"missing_wakeups", "<wakeup is|wakeups are> missing from the trace, so the delay after each counts as blocked time"},
    {"folded_threads", "dead <thread was|threads were> folded into rows by name, as there were more than {}; totals are exact", "for a row each, raise --keep-dead"},
    {"numbered_names", "too many threads had names that differ only in their numbers, so later ones have * for those"},

    // The live capture.
    {"lost_samples", "stack <sample was|samples were> lost, so some stacks are missing", "trace with a larger --buffer-size, such as 64M"},
    {"unfollowed_threads", "of the target's threads gave no samples: {}"},
    {"unfollowed_processes", "<process that the target waits for was|processes that the target waits for were> not followed, as --follow stops at {} processes or {} threads", "name those that matter with -p"},
    {"no_tcp_diag", "this kernel does not list its TCP sockets, so a wait for a reply may be taken for idleness, and a chain may stop short", "run: modprobe tcp_diag"},
    {"unread_sockets", "the machine has too many sockets to read them all, so a wait for a peer may be missed", "name the peer too, with -p"},
    {"unread_sockets:refused", "the sockets of a network namespace could not be listed, so a wait for a reply may be taken for idleness, and a chain may stop short", "allow tsuite AF_NETLINK, and CAP_SYS_ADMIN for other namespaces"},
    {"over_budget", "tsuite went over its --budget with the fewest stacks of waits that it can take, as it still reads every switch and every sample of a profile", "raise --budget"},
    {"throttled_sampling", "<time|times> the kernel throttled the sampling, so samples are missing", "lower -F"},
    {"memory_limit", "the trace was stopped after {} to leave room for the report: tsuite's cgroup {} was within {} of its memory limit of {}", "raise the limit, or run tsuite in another cgroup"},
    {"switch_records_only", "only the target's own switches were traced, so there are no wakeup delays, other threads or kernel stacks, and user stacks only for long waits ({}; {})"},
    {"frequency_lowered", "sampled at {} Hz, the most that kernel.perf_event_max_sample_rate allows"},
    {"user_samples_only", "time in the kernel was not sampled, as that needs root", "run with sudo"},

    // Other tools' files.
    {"unparsed_lines", "<line was|lines were> not understood; the first is line {}"},
    {"switches_without_cpu", "<switch does not say its CPU, and was|switches do not say their CPU, and were> not used", "print with perf script -F +cpu"},
    {"events_without_time", "<event does not say its time, and was|events do not say their time, and were> not used", "print with `time` among the fields of perf script -F"},
    {"no_event_names", "the text does not name its events, so all are taken for samples of one counter", "if several were recorded, print with `event` among the fields of perf script -F"},
    {"no_thread_ids", "the text has no thread ids, so each name counts as one thread, with an id that is made up", "print with `tid` among the fields of perf script -F"},
    {"damaged_file", "{}; the report covers what could be read", "copy it again, or record again"},
    {"damaged_compression", "{}; the report covers what came before", "copy it again, or record again"},
    {"damaged_pages", "<stretch of the file is|stretches of the file are> damaged or missing, the first near byte {}", "copy it again, or record again"},
    {"damaged_records", "<record was damaged, and was|records were damaged, and were> skipped", "copy the file again, or record again"},
    {"damaged_formats", "event <format was not understood, so its|formats were not understood, so their> events were skipped"},
    {"damaged_symbols", "the file's symbols are damaged, so some frames have no names", "copy it again, or give --symfs"},
    {"unknown_records", "<record of an unknown kind was|records of unknown kinds were> skipped"},
    {"unknown_options", "<option of an unknown kind was|options of unknown kinds were> skipped"},
    {"skipped_samples", "<sample|samples> from BPF, such as those of `perf record --off-cpu`, <was|were> skipped"},
    {"late_events", "<event was out of order, and was|events were out of order, and were> given the time of the one before"},
    {"repeated_events", "<event was|events were> also in another tracing instance, and <was|were> skipped"},
    {"deep_stacks", "<stack was|stacks were> cut at {} frames"},
    {"shifted_states", "this kernel wrote each task state one bit too high; the states were corrected"},
    {"unmarked_preemption", "before Linux 4.17 switch records do not mark preemption: it counts as blocked", "record with perf sched record"},
    {"one_sided_switches", "perf record ran without -a, so the file has its threads' switches off the CPU and lacks those back on; most times are unknown or too low", "record again with -a, or add --switch-events"},

    // Python.
    {"unknown_runtime:python", "{} is not understood, so its stacks have only the interpreter's own functions", "tsuite reads the usual builds of CPython 3.9 and later"},
    {"invisible_tasks:asyncio", "the target uses asyncio: a task that awaits is on no thread, so its waits do not show, and the loop's own wait counts as idle"},

    // Node.
    {"unknown_runtime:node", "this build of Node, with V8 {}.{}, is not one whose memory tsuite can read, so its stacks have native frames", "start it with --perf-basic-prof --interpreted-frames-native-stack"},
    {"too_many_names", "a process has made over 64 MiB of functions' names, so its later ones have none", "trace for less time"},
    {"deep_python_stacks", "a Python stack was over {} frames deep, and has only the interpreter's own functions"},
    {"unknown_js_frames", "JavaScript <frame has|frames have> no name, as the collector had moved <its function|their functions> before the stack was read"},
    {"invisible_tasks:node", "Node's promises and asynchronous calls are invisible while they wait: only its threads show"},

    // Go.
    {"unknown_runtime:go_table", "{} was built by {}, whose table of functions is not understood: it has only its native symbols, and its goroutines are not seen", "build it with Go 1.{} to 1.{}"},
    {"unknown_runtime:go_release", "{} was built by {}, which tsuite does not know: its inlined calls and its goroutines are not seen", "build it with Go 1.{} to 1.{}"},
    {"unknown_runtime:goroutines", "the goroutines of {} could not be read, so their waits are not seen: {}"},
    {"unseen_goroutines", "{} is a Go program, and the trace has no samples of its goroutines, so their waits are not seen", "trace it live or with tsuite record, with -p and --call-graph dwarf"},

    // Recordings.
    {"recording_cut_short", "the recording is cut short at offset {}, so the trace ends early: it is truncated or still being written, or its recorder was killed or ran out of disk"},
    {"recording_damaged", "the recording is damaged at offset {} ({}), so the trace ends early", "copy it again, or record again"},
    {"recording_trailer", "bytes follow the recording, and were ignored"},
    {"unknown_events", "<event has a kind or value|events have kinds or values> that this tsuite does not know, and <was|were> skipped", "read it with a newer tsuite"},
    {"unknown_fields", "<part of the recording is|parts of the recording are> from a newer tsuite, and <was|were> skipped", "read it with that one"},
    {"flight_too_short", "the flight recorder's memory held less than the time asked of --last", "raise --max-size"},
    {"redacted", "this trace is redacted: paths, addresses, command lines and the names of uninvolved threads are stand-ins"},

    // Stacks and names.
    {"no_kernel_symbols:live", "kernel addresses are hidden, so kernel frames have no names", "run as root, with kernel.kptr_restrict below 2"},
    {"no_kernel_symbols:file", "kernel frames have no names", "give the recording machine's /proc/kallsyms with --kallsyms"},
    {"refused_jit_maps", "JIT <map was|maps were> not read", "perf-PID.map must be a plain file that its process wrote, not a link or another user's"},
    {"unnamed_calls", "<call is without its|calls are without their> futex or descriptor, as there were too many distinct ones", "trace a narrower target, or for less time"},
    {"truncated_stacks", "<stack is|stacks are> cut short and marked [truncated], {:.0f}% of the time", "code without frame pointers needs --call-graph dwarf, the default for a target, and JIT code needs frame pointers"},
    {"unknown_runtime:java", "the JVM is not understood, as {}, so its stacks have only native frames", "tsuite reads HotSpot 11 to 25 on x86-64"},
    {"invisible_tasks:java", "the JVM has virtual threads: one that waits is on no thread, so its waits do not show, and those that run go by their carriers' names"},
    {"missing_symbols:jvm", "libjvm.so has no symbols, so waits for monitors and at safepoints cannot be told from idleness", "install the JDK's debug symbols"},
    {"missing_symbols", "{:.0f}% of the frames are in {} and have no name", "{}"},
    {"no_debug_info", "no binary with debug information is at hand, so there are no lines or inlined frames", "build with -g, install the -dbgsym packages, or give --symfs"},
    {"missing_stacks", "{} of the time off the CPU is under {}: those waits began before the trace, or their stacks were not kept"},
    {"estimated_stacks", "{} of the time off the CPU has estimated stacks, as those of busy threads are sampled; each thread's total is exact"},
    {"estimated_waker_stacks", "{} of the time off the CPU has an estimated stack for its waker"},

    // sched and block.
    {"no_wakeups:sched", "the trace has neither sched_waking nor sched_wakeup, so delays are those of preemption alone", "record with tsuite sched record, or perf sched record"},
    {"unknown_process", "<thread has a row of its own|threads have rows of their own>, as the trace does not name <its|their> process"},
    {"maybe_throttled", "<thread|threads> waited long for an idle CPU, as throttled ones do; the trace has no cpu.stat readings to tell", "tsuite sched record takes them"},
    {"maybe_throttled:hidden", "<thread was|threads were> kept off an idle CPU, as throttled ones are, by no quota that could be read; it may lie above the tracer's cgroup namespace", "trace from the host to name it"},
    {"runs_without_cpu", "<run was|runs were> left out, as the trace does not say on which CPU <it was|they were>"},
    {"block_requests_dropped", "block <request is|requests are> left out, since events were missing"},

    // syscall and irq.
    {"syscalls_in_holes", "system <call ran into lost events, and is|calls ran into lost events, and are> left out"},
    {"unmatched_syscalls", "system <call has only one of its two events, and is|calls have only one of their two events, and are> left out", "a file needs both sys_enter and sys_exit; seccomp hides the start of a call that it answers itself"},
    {"unknown_syscalls", "no system call is known by the name {}", "use the kernel's names, such as pread64 and newfstatat, or a pattern such as 'pread*'"},
    {"numbered_syscalls", "the trace has only the numbers of calls, which were named as on {}: those of a 32-bit program would be misnamed", "record syscalls:* in place of raw_syscalls:*"},
    {"numbered_syscalls:unnamed", "the trace has only the numbers of calls, and is not known to be of x86-64 or arm64, so they have no names", "record syscalls:* in place of raw_syscalls:*"},
    {"no_call_split", "the trace has no sched_switch events, so the time of calls is not split into running, runnable and blocked", "record with tsuite record --syscalls"},
    {"no_wakeups:syscall", "the trace has no wakeups, so a call's wait for a CPU after a sleep counts as blocked", "record sched:sched_waking too"},
    {"unnamed_descriptors", "<call was on a descriptor that has|calls were on descriptors that have> no name: names are read some 50 ms after the first use, and one that is closed by then is missed"},
    {"unnamed_descriptors:none", "the trace has no names of descriptors", "record with tsuite record --syscalls"},
    {"unmatched_interrupts", "<interrupt has only one of its two events, and is|interrupts have only one of their two events, and are> left out"},

    // lock.
    {"no_kernel_lock_events", "no lock:contention_begin and _end events (Linux 5.19 and later have them): of the kernel's locks only sleeping ones show, and only by call site"},
    {"no_user_lock_events", "no sched:sched_switch events with stacks, so only the kernel's locks show", "'tsuite lock record' records both"},
    {"unmatched_lock_begins", "kernel lock <wait had no end event, and is|waits had no end event, and are> left out"},
    {"unmatched_lock_ends", "kernel lock <wait had no begin event, and is|waits had no begin event, and are> not counted"},
    {"lock_waits_in_holes", "kernel lock <wait ran into lost events, and is|waits ran into lost events, and are> left out"},
    {"sleeps_without_stack", "<sleep|sleeps> ({}) came with no stack, so any user lock among them is missing"},
    {"unexplained_sleeps", "<sleep|sleeps> ({}) could not be told from a wait for a lock, as the kernel's frames have no names", "trace with kernel.kptr_restrict below 2, or give --kallsyms"},
    {"estimated_stacks:lock", "stacks were sampled: for {} of the wait, the call site, or the user lock, is an estimate"},

    // offcpu.
    {"no_cpu_samples", "the trace has no CPU samples, so running time has no stacks", "record them with tsuite record --offcpu --cpu"},
    {"no_waker_stacks:offcpu", "the trace has no stacks at sched_waking, so wakers have only names", "record them with tsuite record"},
    {"unknown_states", "--state left out {} of waits whose state the trace does not give"},
    {"unknown_roles", "<thread was|threads were> left out, as the trace does not tell whether <it is a kernel thread|they are kernel threads>"},
    {"off_cpu_totals", "these are the totals of perf record --off-cpu: they have only user frames, count the run queue as blocked, and leave out preemption and waits that had not ended"},
    {"no_waits", "no wait of the chosen threads matched, so the profile is empty"},

    // flame.
    {"unparsed_lines:one_folded", "1 line of {} was not understood and is left out: line {}"},
    {"unparsed_lines:folded", "{} lines of {} were not understood and are left out; the first is line {}"},
    {"other_maps", "only the map {} of {} is drawn, and not {}", "cut the file down to the one that you want"},
    {"two_counts", "every line of {} ends in two numbers, and the first was read as part of a name", "to compare them use --diff"},

    // why.
    {"no_wakeups:why", "the trace has no wakeups, so waits have no causes and include their time on the run queue"},
    {"no_switch_stacks", "the trace has no stacks, so most waits have neither a reason nor a call site"},
    {"no_waker_stacks:why", "the trace has no stacks of wakers, which would show where locks are released and what interrupts were for"},
    {"no_calls", "the trace has no arguments of calls, which would name locks, files and sockets"},
    {"no_block_io", "the trace has no block events, which would give the devices of disk waits"},
    {"estimated_stacks:why", "stacks were sampled: reasons are estimated for {} of the blocked time"},
    {"missing_stacks:why", "{} of the blocked time has no stack, so any reason or call site may have more time than is shown"},
    {"estimated_causes", "wakers were too busy to follow exactly: causes are estimated for {} of the blocked time"},

    // cpu and stat.
    {"no_samples", "no sample was taken of the target: it hardly ran, or -F is too low"},
    {"lost_samples:probe", "<sample was|samples were> lost, so the counts and sums of probes are too low", "trace with --call-graph fp or none, or a larger --buffer-size, such as 256M"},
    {"late_probes", "a process that joins the target by its name or cgroup is probed only once tsuite has noticed it, so its first calls are not counted, nor any of a short one", "for every call, run it after --, name its parent with -p, or give -a"},
    {"probe_rate", "{} was called {} times a second, and a probe can add tens of microseconds to each call, which slows the program", "trust the counts, and not the timing; probe a rarer function, or for less time"},
    {"huge_arguments", "<call has an argument that is negative or over 2^48, which was|calls have arguments that are negative or over 2^48, which were> summed as 0", "check that --sum-arg names a size"},
    {"other_counters", "the trace also has samples of {}: choose with -e"},
    {"all_cores", "the samples of {} are those of every kind of core", "choose CPUs with -C"},
    {"capped_cpu_time", "times are estimated from {}, and were scaled down so that no thread has more than the window holds; shares are not affected", "sample cpu-clock for times"},
    {"no_call_stacks", "the samples have no call stacks: record with --call-graph"},
    {"empty_baseline", "the baseline has no samples of the target"},
    {"unlike_counters", "the baseline sampled {}, and this profile {}", "record both with the same -e"},
    {"baseline", "in the baseline, {}"},
    {"unlike_stand_ins", "the stand-ins of a redacted trace, such as thread-b, mean nothing in another, so their rows compare unrelated things", "compare the originals, with --redact"},
    {"unlike_targets", "only one of the two runs is of the whole machine, so rows may be new or gone for that reason alone", "name the same threads in both with --comm, or give -a"},
    {"unlike_traces", "only one of the two runs has {}, so rows may differ for that reason alone", "record both in the same way"},
    {"annotation", "{}: {}"},
    {"run_queue_delay:none", "there is no run-queue delay: {}"},
    {"run_queue_delay:partial", "the run-queue delay is a lower bound: {}"},
    {"threads_missed", "threads born while the counters were being opened may be missing"},
    {"user_space_only", "counting what happens in the kernel needs root, or kernel.perf_event_paranoid=1"},
};
// clang-format on

/// A row of the table, by its key. A key that is not there does not compile.
struct DoubtKey {
  consteval DoubtKey(const char* key) {
    while (doubt_table[row].key != key) ++row;
  }
  std::size_t row = 0;
};

Warning worded_doubt(DoubtKey key, std::uint64_t count, fmt::format_args details);

/// A doubt that has no count. `details` fill the "{}" of its text, and then of its remedy.
template <typename... Details>
Warning doubt(DoubtKey key, const Details&... details) {
  return worded_doubt(key, 0, fmt::make_format_args(details...));
}

/// Adds a doubt that has a count, unless that is 0.
template <typename... Details>
void count_doubt(std::vector<Warning>& warnings, DoubtKey key, std::uint64_t count,
                 const Details&... details) {
  if (count != 0) warnings.push_back(worded_doubt(key, count, fmt::make_format_args(details...)));
}

}  // namespace tsuite
