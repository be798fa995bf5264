#include "common/capture/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <ctime>

#include "common/base/strings.hpp"
#include "common/capture/perf/perf_record.hpp"
#include "common/event/doubt_table.hpp"
#include "common/event/event_spelling.hpp"
#include "common/linux/access.hpp"
#include "common/linux/cgroups.hpp"
#include "common/linux/counters.hpp"
#include "common/linux/proc.hpp"
#include "common/linux/uprobe.hpp"
#include "common/symbols/elf/probe_site.hpp"
#include "common/symbols/kernel/kallsyms.hpp"
#include "common/symbols/symbolizer.hpp"
#include "common/symbols/unwind/architecture.hpp"

namespace tsuite {
namespace {

using Purpose = ProbeSet::Purpose;
using Reach = ProbeSet::Reach;

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;
constexpr LocalTid own_thread{0};

constexpr TracepointName sched_switch{"sched", "sched_switch"};
constexpr TracepointName sched_waking{"sched", "sched_waking"};
constexpr TracepointName task_newtask{"task", "task_newtask"};
constexpr TracepointName timer_expiry{"timer", "hrtimer_expire_entry"};
constexpr TracepointName contention_begin{"lock", "contention_begin"};
constexpr TracepointName contended_release{"lock", "contended_release"};

/// On x86 the timer and the interrupts between CPUs have no handler that irq_handler_entry would show.
constexpr std::array vector_tracepoints = {"local_timer_entry",
                                           "local_timer_exit",
                                           "reschedule_entry",
                                           "reschedule_exit",
                                           "call_function_entry",
                                           "call_function_exit",
                                           "call_function_single_entry",
                                           "call_function_single_exit",
                                           "irq_work_entry",
                                           "irq_work_exit",
                                           "x86_platform_ipi_entry",
                                           "x86_platform_ipi_exit",
                                           "spurious_apic_entry",
                                           "spurious_apic_exit",
                                           "error_apic_entry",
                                           "error_apic_exit",
                                           "thermal_apic_entry",
                                           "thermal_apic_exit",
                                           "threshold_apic_entry",
                                           "threshold_apic_exit",
                                           "deferred_error_apic_entry",
                                           "deferred_error_apic_exit"};

perf_event_attr basic_attributes(std::uint32_t type) {
  perf_event_attr attributes{};
  attributes.type = type;
  attributes.sample_type = basic_sample_type;
  attributes.sample_id_all = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;
}

/// An event that counts nothing, and that any user may open.
perf_event_attr dummy_attributes() {
  perf_event_attr attributes = basic_attributes(PERF_TYPE_SOFTWARE);
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  return attributes;
}

class Planner {
 public:
  Planner(const CaptureRequest& request, const Target& target, Kernel& kernel, const Kernel::Host& host)
      : request_(request), target_(target), kernel_(kernel), host_(host), targeted_(!target.everything()) {}

  CapturePlan make() {
    // -t names threads, not their offspring.
    plan_.follows_offspring = !target_.pids.empty() || !target_.comms.empty() || !target_.cgroups.empty();
    plan_.two_ids = host_.pid_namespace;
    plan_.budget = request_.budget;
    plan_.frugal = request_.pace == Pace::frugal;
    if (wants(Feature::cgroups) || !target_.cgroups.empty()) plan_.features.add(Feature::cgroups);
    if (wants(Feature::switches) || wants(Feature::wakeups) || wants(Feature::switch_stacks) ||
        wants(Feature::kernel_locks) || wants(Feature::block_io) || wants(Feature::syscalls) ||
        wants(Feature::interrupts)) {
      plan_scheduler_events();
    }
    if (plan_.features.has(Feature::switch_stacks) && host_.real_processes && may_read_memory()) {
      if (wants(Feature::lock_owners)) plan_.features.add(Feature::lock_owners);
      if (wants(Feature::runtime_waits)) plan_.features.add(Feature::runtime_waits);
    }
    if (wants(Feature::cpu_times)) plan_.features.add(Feature::cpu_times);
    if (wants(Feature::command_lines) && !plan_.tracepoints.empty() && host_.real_processes)
      plan_.features.add(Feature::command_lines);
    plan_.ring_owner = dummy_attributes();
    plan_.ring_owner.context_switch = host_.pid_namespace && !plan_.tracepoints.empty();
    if (wants(Feature::cpu_samples)) plan_profiles();
    plan_births();
    // Descriptors are read by process, and the sideband tells the process of a new thread.
    if (!plan_.sets.empty() || plan_.switch_records || plan_.ring_owner.context_switch != 0 ||
        plan_.features.has(Feature::descriptor_names))
      plan_sideband();
    plan_.user_memory = targeted_ ? stacks() : request_.call_graph == CallGraph::dwarf;
    size_buffers();
    return plan_;
  }

 private:
  bool wants(Feature feature) const { return request_.wants.has(feature); }
  bool stacks() const { return request_.call_graph != CallGraph::none; }
  bool dwarf() const { return request_.call_graph == CallGraph::dwarf; }
  /// The words of locks, and the code before a fingerprint.
  bool may_read_memory() const { return request_.pace == Pace::brief || targeted_ || dwarf(); }
  bool takes_fingerprints() const { return may_read_memory() && !plan_.frugal; }

  std::optional<std::uint64_t> tracepoint_id(TracepointName tracepoint) const {
    return parse_integer<std::uint64_t>(trim(kernel_.tracepoint_file(tracepoint, "id").value_or("")));
  }

  bool enable(TracepointName tracepoint) {
    const bool present = tracepoint_id(tracepoint).has_value();
    if (present) plan_.tracepoints.push_back(tracepoint);
    return present;
  }

  Probe probe(TracepointName tracepoint, std::string filter = {}) const {
    return {fmt::format("the tracepoint {}", tracepoint.name), tracepoint_id(tracepoint).value_or(0),
            std::move(filter)};
  }

  void plan_scheduler_events() {
    if (const std::optional<Error> obstacle = kernel_.tracefs_obstacle()) {
      Features possible{Feature::switches, Feature::switch_stacks, Feature::cpu_samples, Feature::cgroups};
      const bool enough =
          request_.needs.has(Feature::switches) && (request_.needs.bits & ~possible.bits) == 0;
      if (!targeted_ || !enough) throw Error(*obstacle);
      plan_switch_records(*obstacle);
      return;
    }
    if (!enable(sched_switch) || !enable(sched_waking)) {
      throw Error("this kernel lacks the sched_switch and sched_waking tracepoints",
                  "boot Linux 4.3 or later, built with CONFIG_EVENT_TRACING");
    }
    plan_.features.add(Feature::switches);
    plan_.features.add(Feature::wakeups);
    if (wants(Feature::limits)) plan_.features.add(Feature::limits);
    // sched_wakeup is left out: it would add a third to the cost, and migrations give the CPU as well.
    for (const char* name :
         {"sched_wakeup_new", "sched_migrate_task", "sched_process_exec", "sched_process_exit"}) {
      enable({"sched", name});
    }
    enable(task_newtask);
    enable({"task", "task_rename"});
    if (plan_.features.has(Feature::cgroups)) enable({"cgroup", "cgroup_attach_task"});
    if (stacks()) plan_scheduler_stacks();
    if (wants(Feature::kernel_locks)) plan_locks();
    if (wants(Feature::block_io)) plan_block();
    if (wants(Feature::syscalls)) plan_syscalls();
    if (wants(Feature::interrupts)) plan_interrupts();
    if (wants(Feature::sockets) && host_.real_processes) plan_.features.add(Feature::sockets);
  }

  void plan_switch_records(const Error& obstacle) {
    plan_.switch_records = true;
    plan_.features.add(Feature::switches);
    if (wants(Feature::switch_stacks) && stacks()) plan_.features.add(Feature::switch_stacks);
    plan_.doubts.push_back(doubt("switch_records_only", obstacle.what(), obstacle.hint()));
  }

  void plan_scheduler_stacks() {
    const Probe leaving = probe(sched_switch, "prev_pid!=0");
    std::vector<Probe> own;
    std::vector<Probe> others;
    if (wants(Feature::switch_stacks) || wants(Feature::calls)) {
      own.push_back(leaving);
      plan_.features.add(Feature::switch_stacks);
      plan_.features.add(Feature::calls);
      others.push_back(leaving);
      others.back().for_newcomers = !wants(Feature::bystander_stacks);
      if (targeted_ && dwarf() && host_.real_processes && Architecture::host() != nullptr)
        plan_.late_copies_of = leaving.config;
      if (wants(Feature::bystander_stacks) || !targeted_) plan_.features.add(Feature::bystander_stacks);
    }
    if (wants(Feature::waker_stacks)) {
      own.push_back(probe(sched_waking));
      others.push_back(probe(sched_waking));
      plan_.features.add(Feature::waker_stacks);
    }
    add_stacks(Purpose::scheduler_stacks, own, others);
    if (plan_.features.has(Feature::switch_stacks) && Architecture::host() != nullptr && takes_fingerprints())
      plan_fingerprints(plan_.sets.back());
  }

  /// They leave out the kernel's stack, which costs as much as all the rest. A preempted thread can be
  /// anywhere, so it gives none.
  void plan_fingerprints(ProbeSet& set) const {
    perf_event_attr attributes = basic_attributes(PERF_TYPE_TRACEPOINT);
    attributes.sample_type |=
        PERF_SAMPLE_REGS_USER | (dwarf() ? PERF_SAMPLE_STACK_USER : PERF_SAMPLE_CALLCHAIN);
    attributes.sample_regs_user = Architecture::host()->fingerprint_mask();
    attributes.sample_stack_user = dwarf() ? Fingerprint::stack_bytes : 0;
    attributes.exclude_callchain_kernel = 1;
    set.fingerprints = {attributes, {probe(sched_switch, "prev_state!=0&&prev_state!=256")}};
    // They double the cost, which is worth it only where the releases of locks are asked for.
    if (wants(Feature::waker_stacks) && wants(Feature::lock_releases))
      set.fingerprints->probes.push_back(probe(sched_waking));
  }

  void plan_births() {
    const bool any_listed = std::ranges::count(plan_.sets, Reach::listed, &ProbeSet::reach) != 0;
    if (!any_listed || !plan_.follows_offspring || !tracepoint_id(task_newtask)) return;
    ProbeSet set{
        Purpose::births, basic_attributes(PERF_TYPE_TRACEPOINT), {probe(task_newtask)}, Reach::listed};
    set.attributes.sample_period = set.attributes.wakeup_events = 1;
    plan_.sets.push_back(std::move(set));
  }

  void plan_locks() {
    if (!enable(contention_begin) || !enable({"lock", "contention_end"})) return;
    plan_.features.add(Feature::kernel_locks);
    std::vector<Probe> probes{probe(contention_begin)};
    if (wants(Feature::lock_releases) && enable(contended_release)) {
      plan_.features.add(Feature::lock_releases);
      probes.push_back(probe(contended_release));
    }
    add_stacks(Purpose::lock_stacks, stacks() ? probes : std::vector<Probe>(), probes);
  }

  void plan_block() {
    if (!enable({"block", "block_rq_issue"}) || !enable({"block", "block_rq_complete"})) return;
    plan_.features.add(Feature::block_io);
    for (const char* name : {"block_getrq", "block_io_start", "block_rq_insert", "block_rq_requeue",
                             "block_rq_merge", "block_bio_backmerge", "block_bio_frontmerge"}) {
      enable({"block", name});
    }
  }

  /// Each call's own tracepoints cost less than raw_syscalls, name the call and its parameters, and skip
  /// 32-bit programs, whose numbers mean other calls.
  void plan_syscalls() {
    for (std::string& name : kernel_.list_directory(tracefs_directory() + "/events/syscalls")) {
      if (name.starts_with("sys_")) plan_.syscall_tracepoints.push_back(std::move(name));
    }
    if (plan_.syscall_tracepoints.empty()) {
      throw Error("this kernel lacks the tracepoints of system calls",
                  "boot one that was built with CONFIG_FTRACE_SYSCALLS");
    }
    plan_.features.add(Feature::syscalls);
    if (wants(Feature::syscall_arguments)) plan_.features.add(Feature::syscall_arguments);
    if (wants(Feature::descriptor_names) && host_.real_processes)
      plan_.features.add(Feature::descriptor_names);
  }

  void plan_interrupts() {
    for (const char* name :
         {"irq_handler_entry", "irq_handler_exit", "softirq_entry", "softirq_exit", "softirq_raise"}) {
      if (enable({"irq", name})) plan_.features.add(Feature::interrupts);
    }
    for (const char* name : vector_tracepoints) enable({"irq_vectors", name});
  }

  /// Whole stacks for the target, or for everybody if there is none; kernel stacks for the others.
  void add_stacks(Purpose purpose, const std::vector<Probe>& own, const std::vector<Probe>& others) {
    ProbeSet set{.purpose = purpose, .attributes = basic_attributes(PERF_TYPE_TRACEPOINT)};
    set.spares_the_hot = purpose == Purpose::scheduler_stacks && takes_fingerprints();
    set.attributes.sample_period = 1;
    set.attributes.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
    if (!others.empty() && (targeted_ || own.empty())) {
      ProbeSet& rest = plan_.sets.emplace_back(set);
      rest.probes = others;
      rest.reach = own.empty() ? Reach::everyone : Reach::unlisted;
      rest.user_frames = false;
      rest.attributes.exclude_callchain_user = own.empty() || dwarf();
      if (purpose == Purpose::scheduler_stacks) ask_for_registers(rest.attributes);
    }
    if (own.empty()) return;
    set.probes = own;
    set.reach = targeted_ ? Reach::listed : Reach::everyone;
    if (purpose == Purpose::scheduler_stacks) ask_for_registers(set.attributes);
    if (dwarf()) ask_for_stack_copy(set.attributes);
    plan_.sets.push_back(std::move(set));
  }

  static void ask_for_registers(perf_event_attr& attributes) {
    attributes.sample_type |= PERF_SAMPLE_REGS_USER;
    attributes.sample_regs_user = Symbolizer::unwind_registers();
  }

  static void ask_for_stack_copy(perf_event_attr& attributes) {
    ask_for_registers(attributes);
    attributes.sample_type |= PERF_SAMPLE_STACK_USER;
    attributes.sample_stack_user = stack_copy_bytes;
    attributes.exclude_callchain_user = 1;
  }

  void add_on_tasks(ProbeSet set) {
    set.reach = Reach::tasks;
    set.attributes.inherit = plan_.follows_offspring;
    plan_.sets.push_back(std::move(set));
  }

  bool may_watch_cpus() {
    for (const Cpu cpu : list_cpus("online", kernel_)) {
      if (kernel_.open_perf_event(dummy_attributes(), LocalTid::none, cpu) != nullptr) return true;
      if (errno != ENODEV) break;  // A CPU that has just gone offline tells nothing.
    }
    return false;
  }

  /// The event that copies the target's stacks for a CPU-wide profile; nothing if there can be none.
  std::optional<ProbeSet> clock_stacks() const {
    // In a PID namespace, only the scheduler's samples tell the ids that a filter needs.
    const bool has_ids =
        !host_.pid_namespace || std::ranges::count(plan_.sets, Reach::unlisted, &ProbeSet::reach) != 0;
    if (!host_.real_processes || !has_ids || !tracepoint_id(timer_expiry)) return std::nullopt;
    const std::optional<std::uint64_t> timer = running_kernel_symbol("perf_swevent_hrtimer");
    if (!timer) return std::nullopt;
    ProbeSet set{Purpose::clock_stacks,
                 basic_attributes(PERF_TYPE_TRACEPOINT),
                 {probe(timer_expiry, fmt::format("function=={:#x}", *timer))},
                 Reach::listed};
    set.attributes.sample_period = 1;
    ask_for_stack_copy(set.attributes);
    return set;
  }

  /// Tries the counter on this thread, leaving out the kernel if that is forbidden. False if it cannot be
  /// had.
  bool can_sample(perf_event_attr& attributes, const Counter& counter) {
    attributes.type = counter.type;
    attributes.config = counter.config;
    perf_event_attr trial = attributes;
    trial.disabled = 1;
    trial.exclude_kernel = trial.exclude_hv = trial.exclude_callchain_kernel = counter.user_only;
    attributes.exclude_user = trial.exclude_user = counter.kernel_only;
    auto event = kernel_.open_perf_event(trial, own_thread, no_cpu);
    if (!event && !counter.kernel_only && (errno == EACCES || errno == EPERM)) {
      // New kernels refuse a user their call chains too, unless those are excluded by name.
      trial.exclude_kernel = trial.exclude_hv = trial.exclude_callchain_kernel = 1;
      event = kernel_.open_perf_event(trial, own_thread, no_cpu);
    }
    attributes.exclude_kernel = attributes.exclude_hv = attributes.exclude_callchain_kernel =
        trial.exclude_kernel;
    return static_cast<bool>(event);
  }

  /// Whether each of the target's threads can have one more event on each CPU.
  bool has_descriptors_to_spare() {
    const std::size_t each = plan_.probes_of_a_thread() + 1;
    std::size_t threads = target_.tids.size();
    // Any thread may turn out to have the name, or to be in the cgroup.
    const bool open_ended = !target_.comms.empty() || !target_.cgroups.empty();
    for (const LocalTid pid : open_ended ? list_processes(kernel_) : with_descendants(target_.pids, kernel_))
      threads += list_threads(pid, kernel_).size();
    try {
      kernel_.reserve_descriptors((threads * each + 16) * list_cpus("online", kernel_).size());
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  void plan_profiles() {
    if (request_.sampling.counters.empty()) plan_profile("");
    for (const std::string& name : request_.sampling.counters) {
      if (EventSpelling(name).is_probe()) {
        plan_uprobe(name);
      } else {
        plan_profile(name);
      }
    }
  }

  /// Those that have a thread in the target now.
  std::vector<LocalTid> target_processes() const {
    std::vector<LocalTid> pids = with_descendants(target_.pids, kernel_);
    const CpuCgroups cgroups(kernel_);
    for (const LocalTid pid : targeted_ ? list_processes(kernel_) : std::vector<LocalTid>()) {
      const auto chosen = [&](LocalTid tid) {
        const auto thread = target_.comms.empty() ? std::nullopt : read_thread(pid, tid, kernel_);
        const auto cgroup = target_.cgroups.empty() ? std::nullopt : cgroups.of_thread(pid, tid);
        return std::ranges::count(target_.tids, tid) != 0 || (thread && target_.matches_comm(thread->comm)) ||
               (cgroup && target_.matches_cgroup(*cgroup));
      };
      if (std::ranges::any_of(list_threads(pid, kernel_), chosen)) pids.push_back(pid);
    }
    return pids;
  }

  /// On the target's own threads, so that no other process gets the breakpoint.
  void plan_uprobe(const std::string& name) {
    if (const std::optional<Error> obstacle = kernel_.tracefs_obstacle()) throw Error(*obstacle);
    const ProbeSite site =
        find_probe_site(name, request_.command.empty() ? target_processes() : std::vector<LocalTid>(),
                        request_.sampling.summed_argument != 0);
    ProbeSet set{.purpose = Purpose::profile, .attributes = basic_attributes(PERF_TYPE_TRACEPOINT)};
    set.uprobe = std::make_shared<Uprobe>(site.file, site.offset, request_.sampling.summed_argument);
    // The tracer's own calls would each make more of them.
    const std::string own_name(trim(kernel_.read_file("/proc/self/comm").value_or("tsuite")));
    set.probes = {{name, set.uprobe->tracepoint_id(),
                   targeted_ ? "" : fmt::format(R"(comm!="{}"&&!(comm~"tsuite*"))", own_name)}};
    set.attributes.sample_period = 1;
    set.attributes.sample_type |= stacks() ? PERF_SAMPLE_CALLCHAIN : PERF_SAMPLE_IP;
    if (set.uprobe->argument() != 0) set.attributes.sample_type |= PERF_SAMPLE_RAW;
    if (dwarf()) ask_for_stack_copy(set.attributes);
    plan_.features.add(Feature::cpu_samples);
    if (!target_.comms.empty() || !target_.cgroups.empty()) plan_.doubts.push_back(doubt("late_probes"));
    if (targeted_) return add_on_tasks(std::move(set));
    plan_.sets.push_back(std::move(set));
  }

  void plan_profile(const std::string& chosen) {
    const bool incidental = request_.sampling.incidental;
    if (incidental && !stacks()) return;
    // The copies of stacks from the timer could not tell two clocks apart.
    const bool of_clock =
        incidental || chosen.empty() ||
        (request_.sampling.counters.size() == 1 && find_counter(chosen).name == "cpu-clock");
    const bool privileged = targeted_ && of_clock && !kernel_.tracefs_obstacle() && may_watch_cpus();
    std::optional<ProbeSet> copies = privileged && dwarf() ? clock_stacks() : std::nullopt;
    const bool on_cpus = !targeted_ || (privileged && (copies || !dwarf()));
    if (incidental && !on_cpus && !has_descriptors_to_spare()) return;
    ProbeSet set{.purpose = Purpose::profile, .attributes = basic_attributes(PERF_TYPE_SOFTWARE)};
    perf_event_attr& attributes = set.attributes;
    attributes.sample_type |= PERF_SAMPLE_PERIOD | (stacks() ? PERF_SAMPLE_CALLCHAIN : PERF_SAMPLE_IP);
    const long fastest = read_sysctl("kernel/perf_event_max_sample_rate", kernel_).value_or(100'000);
    const long frequency = std::min<long>(request_.sampling.frequency, fastest);
    if (frequency < request_.sampling.frequency && !incidental) {
      plan_.doubts.push_back(doubt("frequency_lowered", frequency));
    }
    attributes.freq = 1;
    attributes.sample_freq = static_cast<std::uint64_t>(frequency);

    plan_.sample_interval = 1_s / frequency;

    Counter counter = find_counter(chosen.empty() ? "cycles" : chosen);
    if (incidental || (targeted_ && on_cpus) || (chosen.empty() && !can_sample(attributes, counter)))
      counter = find_counter("cpu-clock");
    if (!can_sample(attributes, counter)) {
      if (incidental) return;
      throw perf_obstacle(errno, "the counter " + counter.name);
    }
    if (attributes.exclude_kernel != 0 && !incidental && !counter.user_only) {
      plan_.doubts.push_back(doubt("user_samples_only"));
    }
    // Idle CPUs serve interrupts. In a PID namespace, though, every thread outside has the idle task's id.
    plan_.idle_samples = !incidental && !targeted_ && !host_.pid_namespace;
    attributes.exclude_idle = counter.is_clock() && !plan_.idle_samples;
    set.of_clock = counter.is_clock();
    if (EventSpelling(counter.name).name == "cycles") set.sample_weight = 1_s / frequency;
    plan_.features.add(Feature::cpu_samples);
    set.probes = {{counter.name, counter.config, ""}};
    if (dwarf() && !copies) ask_for_stack_copy(attributes);
    attributes.exclude_callchain_user =
        0;  // Only frame pointers lead from Go's system stack to the goroutine.
    if (!on_cpus) return add_on_tasks(std::move(set));
    plan_.sets.push_back(std::move(set));
    if (copies) plan_.sets.push_back(std::move(*copies));
  }

  /// Mappings, names, births and deaths: from each CPU where that is allowed, and else from the target.
  void plan_sideband() {
    const bool allowed = may_watch_cpus();
    if (!allowed && !targeted_) throw perf_obstacle(errno, "perf events for the whole machine");
    plan_.cpu_wide = allowed && !plan_.switch_records;
    if (!plan_.cpu_wide) {
      add_on_tasks(
          {.attributes = dummy_attributes(), .probes = {{"the target's events", PERF_COUNT_SW_DUMMY, ""}}});
    }
    perf_event_attr& attributes = plan_.cpu_wide ? plan_.ring_owner : plan_.sets.back().attributes;
    if (plan_.switch_records) attributes.context_switch = 1;
    attributes.task = attributes.comm = attributes.comm_exec = 1;
    attributes.mmap = attributes.mmap2 = stacks() || plan_.features.has(Feature::cpu_samples);
    attributes.mmap_data = plan_.features.has(Feature::calls) && wants(Feature::calls);
  }

  void size_buffers() {
    const std::size_t cpus = list_cpus("online", kernel_).size();
    const std::uint64_t share = 256 * mebibyte / cpus;
    const bool big_samples = request_.call_graph == CallGraph::dwarf;
    plan_.trace_buffer_bytes = request_.buffer_size.value_or(std::clamp(share, 2 * mebibyte, 8 * mebibyte));
    if (plan_.features.has(Feature::syscalls) && !request_.buffer_size)
      plan_.trace_buffer_bytes = std::clamp(share, 2 * mebibyte, 16 * mebibyte);
    // A probe's samples come in bursts, and each one counts.
    const std::uint64_t most = (big_samples ? 16U : 2U) * (plan_.has_uprobes() ? 4U : 1U) * mebibyte;
    std::uint64_t usual = std::clamp(share / 2, mebibyte, most);
    // Others may lock half a mebibyte for each CPU, and as a rule eight more in all.
    if (!host_.may_lock_memory) usual = std::min(usual, mebibyte / 2 + 4 * mebibyte / cpus);
    usual = std::bit_floor(usual);
    plan_.ring_bytes = std::max(request_.buffer_size.value_or(usual), mebibyte / 16);
    const std::uint64_t each = (plan_.tracepoints.empty() ? 0 : plan_.trace_buffer_bytes) +
                               (plan_.uses_perf() ? std::bit_ceil(plan_.ring_bytes) : 0);
    if (request_.buffer_size && each * cpus > host_.memory_bytes / 8) {
      throw Error(
          fmt::format("the buffers of {} CPUs would pin {} MiB, over an eighth of the machine's memory", cpus,
                      each * cpus / mebibyte),
          "choose a smaller --buffer-size");
    }
    plan_.ring_owner.watermark = 1;
    plan_.ring_owner.wakeup_watermark = static_cast<std::uint32_t>(std::min(plan_.ring_bytes / 8, mebibyte));
  }

  const CaptureRequest& request_;
  const Target& target_;
  Kernel& kernel_;
  const Kernel::Host& host_;
  const bool targeted_;
  CapturePlan plan_;
};

}  // namespace

CapturePlan plan_capture(const CaptureRequest& request, const Target& target, Kernel& kernel,
                         const Kernel::Host& host) {
  return Planner(request, target, kernel, host).make();
}

}  // namespace tsuite
