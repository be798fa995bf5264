#include "common/capture/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "common/capture/perf/perf_record.hpp"
#include "common/capture/perf/probe_parts.hpp"
#include "common/capture/profile_plan.hpp"
#include "common/event/doubt_table.hpp"
#include "common/linux/access.hpp"
#include "common/linux/proc.hpp"
#include "common/symbols/unwind/architecture.hpp"

namespace tsuite {
namespace {

using Purpose = ProbeSet::Purpose;
using Reach = ProbeSet::Reach;

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;

constexpr TracepointName sched_switch{"sched", "sched_switch"};
constexpr TracepointName sched_waking{"sched", "sched_waking"};
constexpr TracepointName task_newtask{"task", "task_newtask"};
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

class Planner {
 public:
  Planner(const CaptureRequest& request, const Target& target, Kernel& kernel, const Kernel::Host& host)
      : request_(request), target_(target), kernel_(kernel), host_(host), targeted_(!target.everything()) {}

  CapturePlan make() {
    // -t names threads, not their offspring.
    plan_.follows_offspring = !target_.pids.empty() || target_.open_ended();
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
    if (wants(Feature::cpu_samples)) plan_profiles(request_, target_, kernel_, host_, plan_);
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

  bool enable(TracepointName tracepoint) {
    const bool present = tracepoint_id(kernel_, tracepoint).has_value();
    if (present) plan_.tracepoints.push_back(tracepoint);
    return present;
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
    const Probe leaving = tracepoint_probe(kernel_, sched_switch, "prev_pid!=0");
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
      Probe waking = tracepoint_probe(kernel_, sched_waking);
      waking.of_wakeups = plan_.features.has(Feature::switch_stacks);
      own.push_back(waking);
      others.push_back(waking);
      plan_.features.add(Feature::waker_stacks);
    }
    add_stacks(Purpose::scheduler_stacks, own, others);
    if (plan_.features.has(Feature::switch_stacks) && Architecture::host() != nullptr && takes_fingerprints())
      plan_fingerprints(plan_.sets.back());
    if (!own.empty() && (plan_.sets.back().fingerprints || plan_.frugal))
      plan_.sets.back().crowd_factor = ProbeSet::ready_crowd_factor;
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
    set.fingerprints = {attributes,
                        {tracepoint_probe(kernel_, sched_switch, "prev_state!=0&&prev_state!=256")}};
    // They double the cost, which is worth it only where the releases of locks are asked for.
    if (wants(Feature::waker_stacks) && wants(Feature::lock_releases))
      set.fingerprints->probes.push_back(tracepoint_probe(kernel_, sched_waking));
  }

  void plan_births() {
    const bool any_listed = std::ranges::count(plan_.sets, Reach::listed, &ProbeSet::reach) != 0;
    if (!any_listed || !plan_.follows_offspring || !tracepoint_id(kernel_, task_newtask)) return;
    ProbeSet set{Purpose::births,
                 basic_attributes(PERF_TYPE_TRACEPOINT),
                 {tracepoint_probe(kernel_, task_newtask)},
                 Reach::listed};
    set.attributes.sample_period = set.attributes.wakeup_events = 1;
    plan_.sets.push_back(std::move(set));
  }

  void plan_locks() {
    if (!enable(contention_begin) || !enable({"lock", "contention_end"})) return;
    plan_.features.add(Feature::kernel_locks);
    std::vector<Probe> probes{tracepoint_probe(kernel_, contention_begin)};
    if (wants(Feature::lock_releases) && enable(contended_release)) {
      plan_.features.add(Feature::lock_releases);
      probes.push_back(tracepoint_probe(kernel_, contended_release));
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

  /// Mappings, names, births and deaths: from each CPU where that is allowed, and else from the target.
  void plan_sideband() {
    const bool allowed = may_watch_cpus(kernel_);
    if (!allowed && !targeted_) throw perf_obstacle(errno, "perf events for the whole machine");
    plan_.cpu_wide = allowed && !plan_.switch_records;
    if (!plan_.cpu_wide) {
      plan_.add_on_tasks(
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
