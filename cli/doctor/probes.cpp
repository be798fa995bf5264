#include "cli/doctor/probes.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/strings.hpp"
#include "common/linux/access.hpp"
#include "common/linux/perf_event.hpp"

namespace tsuite::cli {
namespace {

constexpr TracepointName used_tracepoints[] = {
    {"sched", "sched_switch"},     {"sched", "sched_waking"},   {"lock", "contention_begin"},
    {"lock", "contended_release"}, {"block", "block_rq_issue"},
};

constexpr std::pair<int, const char*> used_capabilities[] = {
    {CAP_SYS_ADMIN, "CAP_SYS_ADMIN"},
    {CAP_SYS_PTRACE, "CAP_SYS_PTRACE"},
    {CAP_SYSLOG, "CAP_SYSLOG"},
    {CAP_IPC_LOCK, "CAP_IPC_LOCK"},
};

enum class Reach : std::uint8_t { own_user, own_kernel, machine };

/// Opens an event that is never enabled.
Obstacle try_event(std::uint32_t type, std::uint64_t config, Reach reach) {
  perf_event_attr attributes{};
  attributes.type = type;
  attributes.config = config;
  attributes.disabled = 1;
  attributes.exclude_hv = 1;
  attributes.exclude_kernel = reach == Reach::own_user;
  const Fd event = reach == Reach::machine
                       ? open_perf_event(attributes, LocalTid::none, static_cast<Cpu>(sched_getcpu()))
                       : open_perf_event(attributes, LocalTid{getpid()}, no_cpu);
  if (event) return std::nullopt;
  return perf_obstacle(errno, reach == Reach::machine ? "a perf event for a whole CPU" : "a perf event");
}

/// Hidden addresses read as zeros.
bool kernel_symbols_visible() {
  const Fd file(open("/proc/kallsyms", O_RDONLY | O_CLOEXEC));
  std::string text(4096, '\0');
  const ssize_t size = read(file.get(), text.data(), text.size());
  text.resize(size < 0 ? 0 : static_cast<std::size_t>(size));
  const std::vector<std::string_view> lines = split(text, '\n');
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    return parse_integer<std::uint64_t>(line.substr(0, line.find(' ')), 16).value_or(0) != 0;
  });
}

void probe_limits(Probes& probes) {
  probes.cpus = static_cast<std::uint64_t>(sysconf(_SC_NPROCESSORS_ONLN));
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_max != RLIM_INFINITY) {
    probes.descriptor_limit = limit.rlim_max;
  }
  if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    const auto allowance = static_cast<std::uint64_t>(read_sysctl("kernel/perf_event_mlock_kb").value_or(0));
    probes.lockable_bytes = limit.rlim_cur + allowance * 1024 * probes.cpus;
  }
}

}  // namespace

bool Probes::lacks(std::string_view tracepoint) const {
  return std::find(missing_tracepoints.begin(), missing_tracepoints.end(), tracepoint) !=
         missing_tracepoints.end();
}

Probes probe_machine() {
  utsname system{};
  uname(&system);
  Probes probes{.kernel = std::string(system.release) + " " + system.machine, .uid = geteuid()};
  for (const auto& [capability, name] : used_capabilities) {
    if (!has_capability(capability)) probes.missing_capabilities.emplace_back(name);
  }
  probes.pid_namespace = in_pid_namespace();
  probes.lockdown = lockdown_mode();
  probes.paranoid = read_sysctl("kernel/perf_event_paranoid");
  probes.kptr_restrict = read_sysctl("kernel/kptr_restrict");
  probes.may_read_processes = has_capability(CAP_SYS_PTRACE);
  probes.may_lock_memory = has_capability(CAP_IPC_LOCK) || probes.paranoid == -1;
  probes.kernel_symbols = kernel_symbols_visible();

  probes.tracefs = tracefs_obstacle();
  for (const TracepointName& tracepoint : used_tracepoints) {
    if (!probes.tracefs && !running_kernel().tracepoint_file(tracepoint, "id"))
      probes.missing_tracepoints.emplace_back(tracepoint.name);
  }
  probes.own_user_samples = try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, Reach::own_user);
  probes.own_kernel_samples = try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, Reach::own_kernel);
  probes.machine_samples = try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, Reach::machine);
  probes.hardware_counters = !try_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, Reach::own_user);
  probe_limits(probes);
  return probes;
}

}  // namespace tsuite::cli
