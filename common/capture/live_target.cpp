#include "common/capture/live_target.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "common/linux/access.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {
namespace {

std::string cpu_model() {
  const std::string text = read_file("/proc/cpuinfo").value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "";
}

LocalTid living_process_of(LocalTid id, std::string_view noun) {
  const std::optional<LocalTid> pid = process_of(id);
  if (pid && process_alive(*pid)) return *pid;
  throw Error(fmt::format("there is no {} {}", noun, raw(id)),
              path_exists("tsuite.data")
                  ? "check the id with ps; to filter a recording, name it with -i tsuite.data"
                  : "check the id with ps, in the namespace that tsuite runs in");
}

}  // namespace

TraceInfo describe_live_trace(const CaptureRequest& request, const CpuCgroups& cgroups, LocalTid command) {
  if (read_link("/proc/self") != std::to_string(getpid())) {
    throw Error("/proc is missing, or belongs to another PID namespace",
                "mount this namespace's own: mount -t proc proc /proc, or unshare --mount-proc");
  }
  utsname names{};
  uname(&names);
  TraceInfo info{.format = "live",
                 .hostname = names.nodename,
                 .kernel = names.release,
                 .architecture = names.machine,
                 .cpu_model = cpu_model(),
                 .command_line = request.command_line,
                 .wall_time = std::time(nullptr),
                 .cpus = static_cast<Cpu>(list_cpus("online").back() + 1),
                 .target = request.target,
                 .marked_window = true};
  for (LocalTid& pid : info.target.pids) pid = living_process_of(pid, "process");
  for (const LocalTid tid : info.target.tids) living_process_of(tid, "thread");
  cgroups.resolve(info.target);
  if (command != LocalTid::none && info.target.everything() && !request.whole_machine) {
    info.target.pids = {command};
    info.target_is_command = true;
  }
  return info;
}

bool target_has_exited(const Target& target) {
  if (target.everything() || !target.comms.empty() || !target.cgroups.empty()) return false;
  const auto thread_alive = [](LocalTid tid) {
    const std::optional<ProcThread> thread = read_thread(tid, tid);
    return thread && !is_final(thread->state);
  };
  return std::none_of(target.pids.begin(), target.pids.end(), process_alive) &&
         std::none_of(target.tids.begin(), target.tids.end(), thread_alive);
}

}  // namespace tsuite
