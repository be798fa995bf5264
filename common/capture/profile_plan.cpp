#include "common/capture/profile_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "common/base/strings.hpp"
#include "common/capture/perf/probe_parts.hpp"
#include "common/event/doubt_table.hpp"
#include "common/event/event_spelling.hpp"
#include "common/linux/access.hpp"
#include "common/linux/cgroups.hpp"
#include "common/linux/counters.hpp"
#include "common/linux/proc.hpp"
#include "common/linux/uprobe.hpp"
#include "common/symbols/elf/probe_site.hpp"
#include "common/symbols/kernel/kallsyms.hpp"

namespace tsuite {
namespace {

using Purpose = ProbeSet::Purpose;
using Reach = ProbeSet::Reach;

constexpr LocalTid own_thread{0};
constexpr TracepointName timer_expiry{"timer", "hrtimer_expire_entry"};

class ProfilePlanner {
 public:
  ProfilePlanner(const CaptureRequest& request, const Target& target, Kernel& kernel,
                 const Kernel::Host& host, CapturePlan& plan)
      : request_(request),
        target_(target),
        kernel_(kernel),
        host_(host),
        targeted_(!target.everything()),
        plan_(plan) {}

  void plan_all() {
    if (request_.sampling.counters.empty()) plan_profile("");
    for (const std::string& name : request_.sampling.counters) {
      if (EventSpelling(name).is_probe()) {
        plan_uprobe(name);
      } else {
        plan_profile(name);
      }
    }
  }

 private:
  bool stacks() const { return request_.call_graph != CallGraph::none; }
  bool dwarf() const { return request_.call_graph == CallGraph::dwarf; }

  /// The event that copies the target's stacks for a CPU-wide profile; nothing if there can be none.
  std::optional<ProbeSet> clock_stacks() const {
    // In a PID namespace, only the scheduler's samples tell the ids that a filter needs.
    const bool has_ids =
        !host_.pid_namespace || std::ranges::count(plan_.sets, Reach::unlisted, &ProbeSet::reach) != 0;
    if (!host_.real_processes || !has_ids || !tracepoint_id(kernel_, timer_expiry)) return std::nullopt;
    const std::optional<std::uint64_t> timer = running_kernel_symbol("perf_swevent_hrtimer");
    if (!timer) return std::nullopt;
    ProbeSet set{Purpose::clock_stacks,
                 basic_attributes(PERF_TYPE_TRACEPOINT),
                 {tracepoint_probe(kernel_, timer_expiry, fmt::format("function=={:#x}", *timer))},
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
    for (const LocalTid pid :
         target_.open_ended() ? list_processes(kernel_) : with_descendants(target_.pids, kernel_))
      threads += list_threads(pid, kernel_).size();
    try {
      kernel_.reserve_descriptors((threads * each + 16) * list_cpus("online", kernel_).size());
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  /// Those that have a thread in the target now.
  std::vector<LocalTid> target_processes() const {
    std::vector<LocalTid> pids = with_descendants(target_.pids, kernel_);
    for (const LocalTid tid : target_.tids) pids.push_back(process_of(tid, kernel_).value_or(tid));
    if (!target_.open_ended()) return pids;
    const CpuCgroups cgroups(kernel_);
    for (const LocalTid pid : list_processes(kernel_)) {
      const auto chosen = [&](LocalTid tid) {
        const std::optional<ProcThread> thread = read_thread(pid, tid, kernel_);
        return thread && target_.picks(tid, thread->comm, cgroups.of_thread(pid, tid).value_or(""));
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
    if (target_.open_ended()) plan_.doubts.push_back(doubt("late_probes"));
    if (targeted_) return plan_.add_on_tasks(std::move(set));
    plan_.sets.push_back(std::move(set));
  }

  void plan_profile(const std::string& chosen) {
    const bool incidental = request_.sampling.incidental;
    if (incidental && !stacks()) return;
    // The copies of stacks from the timer could not tell two clocks apart.
    const bool of_clock =
        incidental || chosen.empty() ||
        (request_.sampling.counters.size() == 1 && find_counter(chosen).name == "cpu-clock");
    const bool privileged = targeted_ && of_clock && !kernel_.tracefs_obstacle() && may_watch_cpus(kernel_);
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
    // Only frame pointers lead from Go's system stack to the goroutine.
    attributes.exclude_callchain_user = 0;
    if (!on_cpus) return plan_.add_on_tasks(std::move(set));
    plan_.sets.push_back(std::move(set));
    if (copies) plan_.sets.push_back(std::move(*copies));
  }

  const CaptureRequest& request_;
  const Target& target_;
  Kernel& kernel_;
  const Kernel::Host& host_;
  const bool targeted_;
  CapturePlan& plan_;
};

}  // namespace

void plan_profiles(const CaptureRequest& request, const Target& target, Kernel& kernel,
                   const Kernel::Host& host, CapturePlan& plan) {
  ProfilePlanner(request, target, kernel, host, plan).plan_all();
}

}  // namespace tsuite
