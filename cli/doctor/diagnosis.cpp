#include "cli/doctor/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite::cli {
namespace {

using Status = Check::Status;

constexpr const char* use_sudo = "run the same command with sudo";
constexpr std::uint64_t ample_lockable_bytes_per_cpu = std::uint64_t{4} << 20U;
constexpr std::uint64_t ample_descriptors = 4096;

Check failure(std::string subject, const Error& obstacle) {
  return {std::move(subject), Status::fails, obstacle.what(), obstacle.hint()};
}

std::string shown(const std::optional<long>& setting) {
  return setting ? std::to_string(*setting) : "not set";
}

Check check_privilege(const Probes& probes) {
  if (probes.uid != 0)
    return {"privilege", Status::limited, fmt::format("user {}, not root", probes.uid), use_sudo};
  if (probes.missing_capabilities.empty())
    return {"privilege", Status::ok, "root, with every capability needed"};
  return {"privilege", Status::limited, "root, without " + join(probes.missing_capabilities, ", "),
          "start the container with --privileged, or run tsuite on the host"};
}

Check check_paranoid(const Probes& probes) {
  const char* subject = "perf_event_paranoid";
  const std::string level = shown(probes.paranoid);
  if (probes.own_user_samples) return failure(subject, *probes.own_user_samples);
  if (!probes.machine_samples) return {subject, Status::ok, level + ": any process and CPU may be sampled"};
  return {subject, Status::limited,
          level + ": only your own processes may be sampled" +
              (probes.own_kernel_samples ? ", in user space" : ""),
          probes.machine_samples->hint()};
}

Check check_symbols(const Probes& probes) {
  const std::string level = shown(probes.kptr_restrict);
  if (probes.kernel_symbols) return {"kptr_restrict", Status::ok, level + ": kernel frames have names"};
  std::string fix =
      probes.uid == 0 ? "give the container CAP_SYSLOG, and an unmasked /proc/kallsyms" : use_sudo;
  if (probes.kptr_restrict > 1) fix = "sudo sysctl kernel.kptr_restrict=1";
  return {"kptr_restrict", Status::limited, level + ": the kernel's symbols are hidden", fix};
}

Check check_lockdown(const Probes& probes) {
  if (probes.lockdown != "confidentiality") {
    return {"lockdown", Status::ok, probes.lockdown.empty() ? "none" : probes.lockdown};
  }
  return {"lockdown", Status::fails, "confidentiality, which forbids tracing",
          "boot with lockdown=integrity"};
}

Check check_tracefs(const Probes& probes) {
  if (probes.tracefs) return failure("tracefs", *probes.tracefs);
  return {"tracefs", Status::ok, "a private instance can be made"};
}

Check check_tracepoints(const Probes& probes) {
  if (probes.tracefs)
    return {"tracepoints", Status::fails, "out of reach without tracefs", probes.tracefs->hint()};
  if (probes.missing_tracepoints.empty()) return {"tracepoints", Status::ok, "scheduler, lock and block"};
  // Few kernels have this one, and tsuite does without it.
  std::vector<std::string> missing = probes.missing_tracepoints;
  std::erase(missing, "contended_release");
  const std::string detail = "this kernel has no " + join(missing, ", ");
  if (probes.lacks("sched_switch")) {
    return {"tracepoints", Status::fails, detail, "boot a kernel with CONFIG_EVENT_TRACING"};
  }
  if (missing.empty()) {
    return {"tracepoints", Status::ok, "scheduler, lock and block; holders of kernel locks are inferred"};
  }
  return {"tracepoints", Status::limited, detail,
          probes.lacks("block_rq_issue") ? "boot Linux 5.19 or later, with CONFIG_BLOCK"
                                         : "boot Linux 5.19 or later"};
}

Check check_locked_memory(const Probes& probes) {
  if (probes.may_lock_memory || !probes.lockable_bytes)
    return {"locked memory", Status::ok, "no limit applies"};
  const std::string detail = format_bytes(*probes.lockable_bytes) + " for the buffers of stacks";
  const std::uint64_t ample = ample_lockable_bytes_per_cpu * probes.cpus;
  if (*probes.lockable_bytes >= ample) return {"locked memory", Status::ok, detail};
  return {"locked memory", Status::limited, detail + ", so some may be dropped",
          fmt::format("ulimit -l {}", ample / 1024)};
}

Check check_descriptors(const Probes& probes) {
  if (!probes.descriptor_limit) return {"descriptors", Status::ok, "no limit"};
  const std::string detail = fmt::format("up to {}", *probes.descriptor_limit);
  const std::uint64_t ample = std::max(ample_descriptors, 16 * probes.cpus);
  if (*probes.descriptor_limit >= ample) return {"descriptors", Status::ok, detail};
  return {"descriptors", Status::limited, detail + ", which a target with many threads may pass",
          fmt::format("raise the hard limit, as root: ulimit -Hn {}", 16 * ample)};
}

std::vector<Check> checks(const Probes& probes) {
  return {{"kernel", Status::ok,
           fmt::format("{}, {} CPUs{}", probes.kernel, probes.cpus,
                       probes.pid_namespace ? ", in a PID namespace" : "")},
          check_privilege(probes),
          check_paranoid(probes),
          check_symbols(probes),
          check_lockdown(probes),
          check_tracefs(probes),
          check_tracepoints(probes),
          check_locked_memory(probes),
          check_descriptors(probes)};
}

Obstacle scheduler_obstacle(const Probes& probes) {
  if (probes.tracefs || !probes.lacks("sched_switch")) return probes.tracefs;
  return Error("this kernel has no sched_switch", "boot a kernel with CONFIG_EVENT_TRACING");
}

/// For a command that switch records of the user's own processes can feed in part.
Check with_fallback(std::string subject, const Probes& probes, const Error& obstacle,
                    const char* what_is_left) {
  if (probes.own_user_samples) return failure(std::move(subject), *probes.own_user_samples);
  return {std::move(subject), Status::limited, what_is_left, obstacle.hint()};
}

/// For a command that has all the events it needs, and shows stacks.
Check with_stacks(std::string subject, const Probes& probes) {
  if (!probes.kernel_symbols) {
    return {std::move(subject), Status::limited, "kernel frames have no names", check_symbols(probes).fix};
  }
  if (!probes.may_read_processes) {
    return {std::move(subject), Status::limited, "other users' processes have no symbols",
            check_privilege(probes).fix};
  }
  return {std::move(subject)};
}

Check judge_sched(const Probes& probes) {
  const Obstacle obstacle = scheduler_obstacle(probes);
  if (!obstacle) return {"sched, record"};
  return with_fallback("sched, record", probes, *obstacle, "only your own command, and no wakeup delays");
}

Check judge_offcpu(const Probes& probes) {
  const Obstacle obstacle = probes.tracefs ? probes.tracefs : probes.machine_samples;
  if (!obstacle) return with_stacks("offcpu, why", probes);
  return with_fallback("offcpu, why", probes, *obstacle, "only your own command, and no wakers");
}

Check judge_lock(const Probes& probes) {
  if (const Obstacle obstacle = probes.tracefs ? probes.tracefs : probes.machine_samples) {
    return failure("lock", *obstacle);
  }
  if (!probes.lacks("contention_begin")) return with_stacks("lock", probes);
  return {"lock", Status::limited, "of the kernel's locks only sleeping ones, by call site",
          "boot Linux 5.19 or later"};
}

Check judge_block(const Probes& probes) {
  if (probes.tracefs) return failure("block", *probes.tracefs);
  if (!probes.lacks("block_rq_issue")) return {"block"};
  return {"block", Status::fails, "this kernel has no block_rq_issue", "boot a kernel with CONFIG_BLOCK"};
}

Check judge_cpu(const Probes& probes) {
  if (probes.machine_samples)
    return with_fallback("cpu, stat", probes, *probes.machine_samples, "only your own processes");
  Check check = with_stacks("cpu, stat", probes);
  if (check.status == Status::ok && !probes.hardware_counters) {
    check.detail = "with software counters: this machine has no hardware ones";
  }
  return check;
}

}  // namespace

bool Diagnosis::any_command_fails() const {
  return std::any_of(commands.begin(), commands.end(),
                     [](const Check& f) { return f.status == Status::fails; });
}

Diagnosis diagnose(const Probes& probes) {
  return {checks(probes),
          {judge_sched(probes),
           judge_offcpu(probes),
           judge_lock(probes),
           judge_block(probes),
           judge_cpu(probes),
           {"any report with -i", Status::ok, "reading a file needs no privilege"}}};
}

}  // namespace tsuite::cli
