#include "common/capture/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <ctime>

#include "common/base/strings.hpp"
#include "common/capture/perf/perf_record.hpp"
#include "common/event/doubt_table.hpp"
#include "common/linux/access.hpp"
#include "common/linux/counters.hpp"
#include "common/linux/proc.hpp"
#include "common/symbols/symbolizer.hpp"

namespace tsuite {
namespace {

using Purpose = ProbeSet::Purpose;

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;
constexpr std::uint32_t stack_copy_bytes = 16384;
constexpr LocalTid own_thread{0};

constexpr TracepointName sched_switch{"sched", "sched_switch"};
constexpr TracepointName sched_waking{"sched", "sched_waking"};
constexpr TracepointName contention_begin{"lock", "contention_begin"};
constexpr TracepointName contended_release{"lock", "contended_release"};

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
    if (wants(Feature::cgroups) || !target_.cgroups.empty()) plan_.features.add(Feature::cgroups);
    if (wants(Feature::switches) || wants(Feature::wakeups) || wants(Feature::switch_stacks) ||
        wants(Feature::kernel_locks) || wants(Feature::block_io)) {
      plan_scheduler_events();
    }
    if (wants(Feature::lock_owners) && plan_.features.has(Feature::switch_stacks) && host_.real_processes)
      plan_.features.add(Feature::lock_owners);
    if (wants(Feature::cpu_times)) plan_.features.add(Feature::cpu_times);
    if (wants(Feature::command_lines) && !plan_.tracepoints.empty() && host_.real_processes)
      plan_.features.add(Feature::command_lines);
    plan_.ring_owner = dummy_attributes();
    plan_.ring_owner.context_switch = host_.pid_namespace && !plan_.tracepoints.empty();
    if (wants(Feature::cpu_samples)) plan_profile();
    if (!plan_.sets.empty() || plan_.switch_records || plan_.ring_owner.context_switch != 0) plan_sideband();
    plan_.user_memory = targeted_ ? stacks() : request_.call_graph == CallGraph::dwarf;
    size_buffers();
    return plan_;
  }

 private:
  bool wants(Feature feature) const { return request_.wants.has(feature); }
  bool stacks() const { return request_.call_graph != CallGraph::none; }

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
    enable({"task", "task_newtask"});
    enable({"task", "task_rename"});
    if (plan_.features.has(Feature::cgroups)) enable({"cgroup", "cgroup_attach_task"});
    if (stacks()) plan_scheduler_stacks();
    if (wants(Feature::kernel_locks)) plan_locks();
    if (wants(Feature::block_io)) plan_block();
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
      if (wants(Feature::bystander_stacks)) others.push_back(leaving);
      if (wants(Feature::bystander_stacks) || !targeted_) plan_.features.add(Feature::bystander_stacks);
    }
    if (wants(Feature::waker_stacks)) {
      own.push_back(probe(sched_waking));
      others.push_back(probe(sched_waking));
      plan_.features.add(Feature::waker_stacks);
    }
    add_stacks(Purpose::scheduler_stacks, own, others);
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

  /// Whole stacks for the target, or for everybody if there is none; kernel stacks for the others.
  void add_stacks(Purpose purpose, const std::vector<Probe>& own, const std::vector<Probe>& others) {
    ProbeSet set{.purpose = purpose, .attributes = basic_attributes(PERF_TYPE_TRACEPOINT)};
    set.attributes.sample_period = 1;
    set.attributes.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
    if (!others.empty() && (targeted_ || own.empty())) {
      ProbeSet& kernel_only = plan_.sets.emplace_back(set);
      kernel_only.probes = others;
      kernel_only.user_frames = false;
      kernel_only.attributes.exclude_callchain_user = 1;
    }
    if (own.empty()) return;
    set.probes = own;
    add_with_user_frames(set);
  }

  void add_with_user_frames(ProbeSet set) {
    perf_event_attr& attributes = set.attributes;
    if (request_.call_graph == CallGraph::dwarf) {
      attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
      attributes.sample_regs_user = Symbolizer::unwind_registers();
      attributes.sample_stack_user = stack_copy_bytes;
      attributes.exclude_callchain_user = 1;
    } else if (set.purpose == Purpose::scheduler_stacks) {
      attributes.sample_type |= PERF_SAMPLE_REGS_USER;
      attributes.sample_regs_user = Symbolizer::argument_registers();
    }
    add_for_target(std::move(set));
  }

  void add_for_target(ProbeSet set) {
    set.per_task = targeted_;
    // -t names threads, not their offspring.
    set.attributes.inherit = !target_.pids.empty() || !target_.comms.empty() || !target_.cgroups.empty();
    plan_.sets.push_back(std::move(set));
  }

  /// Tries the counter on this thread, leaving out the kernel if that is forbidden. False if it cannot be
  /// had.
  bool can_sample(perf_event_attr& attributes, const Counter& counter) {
    attributes.type = counter.type;
    attributes.config = counter.config;
    perf_event_attr trial = attributes;
    trial.disabled = 1;
    trial.exclude_kernel = trial.exclude_hv = trial.exclude_callchain_kernel = 0;
    auto event = kernel_.open_perf_event(trial, own_thread, no_cpu);
    if (!event && (errno == EACCES || errno == EPERM)) {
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

  void plan_profile() {
    const bool incidental = request_.sampling.incidental;
    if (incidental && (!stacks() || !has_descriptors_to_spare())) return;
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

    const bool chosen = !request_.sampling.counter.empty();
    Counter counter = find_counter(chosen ? request_.sampling.counter : "cycles");
    if (incidental || (!chosen && !can_sample(attributes, counter))) counter = find_counter("cpu-clock");
    if (!can_sample(attributes, counter)) {
      if (incidental) return;
      throw perf_obstacle(errno, "the counter " + counter.name);
    }
    if (attributes.exclude_kernel != 0 && !incidental) {
      plan_.doubts.push_back(doubt("user_samples_only"));
    }
    // Idle CPUs serve interrupts. In a PID namespace, though, every thread outside has the idle task's id.
    plan_.idle_samples = !incidental && !targeted_ && !host_.pid_namespace;
    attributes.exclude_idle = counter.is_clock() && !plan_.idle_samples;
    plan_.clock_samples = counter.is_clock();
    if (counter.name == "cycles") plan_.sample_weight = 1_s / frequency;
    plan_.features.add(Feature::cpu_samples);
    set.probes = {{counter.name, counter.config, ""}};
    add_with_user_frames(std::move(set));
  }

  /// Mappings, names, births and deaths: from each CPU where that is allowed, and else from the target.
  void plan_sideband() {
    bool allowed = false;
    for (const Cpu cpu : list_cpus("online", kernel_)) {
      allowed = kernel_.open_perf_event(dummy_attributes(), LocalTid::none, cpu) != nullptr;
      if (allowed || errno != ENODEV) break;  // A CPU that has just gone offline tells nothing.
    }
    if (!allowed && !targeted_) throw perf_obstacle(errno, "perf events for the whole machine");
    plan_.cpu_wide = allowed && !plan_.switch_records;
    if (!plan_.cpu_wide) {
      add_for_target(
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
    std::uint64_t usual = std::clamp(share / 2, mebibyte, (big_samples ? 16 : 2) * mebibyte);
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
