#include "oncpu/stat/measurement.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/linux/child_command.hpp"
#include "common/linux/proc.hpp"
#include "common/linux/signals.hpp"
#include "oncpu/stat/counter_set.hpp"
#include "oncpu/stat/delay_meter.hpp"

namespace tsuite::oncpu {
namespace {

template <typename Id>
std::string listed(std::string_view one, std::string_view several, const std::vector<Id>& ids) {
  std::vector<std::string> numbers;
  numbers.reserve(ids.size());
  for (const Id id : ids) numbers.push_back(std::to_string(static_cast<int>(id)));
  return fmt::format("{} {}", ids.size() == 1 ? one : several, join(numbers, ", "));
}

std::string describe(const StatRequest& request) {
  const StatTarget& target = request.target;
  if (target.is_command) return join(request.command, " ");
  if (target.whole_machine)
    return target.cpus.empty() ? "the whole machine" : listed("CPU", "CPUs", target.cpus);
  std::vector<std::string> parts;
  if (!target.pids.empty()) parts.push_back(listed("process", "processes", target.pids));
  if (!target.tids.empty()) parts.push_back(listed("thread", "threads", target.tids));
  return join(parts, " and ");
}

/// Also takes a thread's id for its process's.
void check_target(StatTarget& target) {
  for (LocalTid& pid : target.pids) {
    const auto process = process_of(pid);
    if (!process || !any_process_alive({*process}))
      throw Error(fmt::format("there is no process {}", raw(pid)));
    pid = *process;
  }
  for (const LocalTid tid : target.tids) {
    if (is_exiting(tid)) throw Error(fmt::format("there is no thread {}", raw(tid)));
  }
  const std::vector<Cpu> online = list_cpus("online");
  for (const Cpu cpu : target.cpus) {
    if (std::find(online.begin(), online.end(), cpu) == online.end())
      throw Error(fmt::format("CPU {} is not online", cpu));
  }
}

/// Reaps the command's orphans, but leaves the command itself a zombie, whose accounts can still be read.
bool has_exited(const ChildCommand& command) {
  while (true) {
    siginfo_t child{};
    if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0) return true;
    if (child.si_pid == 0 || child.si_pid == raw(command.pid())) return child.si_pid != 0;
    waitpid(child.si_pid, nullptr, 0);
  }
}

bool has_exited(const StatTarget& target) {
  return !target.whole_machine && !any_process_alive(target.pids) &&
         std::all_of(target.tids.begin(), target.tids.end(), is_exiting);
}

void await_end(const StatTarget& target, const ChildCommand* command, const StopSignals& signals,
               Nanos deadline, DelayMeter& delay) {
  const bool prompt = command != nullptr && command->exit_fd() >= 0;
  std::array<pollfd, 2> news{{{signals.fd(), POLLIN, 0}, {prompt ? command->exit_fd() : -1, POLLIN, 0}}};
  while (true) {
    const Nanos left = deadline - monotonic_now();
    if (left <= 0_ns || signals.received()) return;
    const timespec tick{0, std::min(left, prompt ? 50_ms : 10_ms).count()};
    ppoll(news.data(), news.size(), &tick, nullptr);
    if ((command != nullptr && has_exited(*command)) || (!target.is_command && has_exited(target))) return;
    delay.poll();
  }
}

rusage usage_of_children() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return usage;
}

/// `before` holds the children that this process had before it became tsuite.
void add_usage(Statistics& statistics, const rusage& before) {
  const rusage after = usage_of_children();
  const auto between = [](const timeval& a, const timeval& b) {
    return 1_s * (b.tv_sec - a.tv_sec) + 1_us * (b.tv_usec - a.tv_usec);
  };
  statistics.user_time = between(before.ru_utime, after.ru_utime);
  statistics.system_time = between(before.ru_stime, after.ru_stime);
  const auto switches =
      static_cast<std::uint64_t>(after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw);
  for (Count& count : statistics.counts) {
    if (count.counter.name != "context-switches" || count.status != Count::Status::not_permitted) continue;
    count = {.counter = count.counter, .value = switches, .raw = switches, .from_rusage = true};
  }
}

std::optional<std::uint64_t> switches_in(const std::vector<Count>& counts) {
  for (const Count& count : counts) {
    if (count.counter.name == "context-switches" && count.status == Count::Status::counted)
      return count.value;
  }
  return std::nullopt;
}

}  // namespace

Measurement measure(StatRequest request) {
  StatTarget& target = request.target;
  check_target(target);
  const rusage earlier_children = usage_of_children();
  std::optional<ChildCommand> command;
  if (!request.command.empty()) command.emplace(request.command, request.divert_command_output);
  if (command && target.pids.empty() && target.tids.empty() && !target.whole_machine) {
    target = {.pids = {command->pid()}, .is_command = true};
    prctl(PR_SET_CHILD_SUBREAPER, 1);  // so that its orphans stay in the family
  }
  const StopSignals signals;
  CounterSet counters(request.counters.empty() ? default_counters(target) : request.counters, target);
  DelayMeter delay(target);

  Measurement result{.statistics = {.subject = describe(request), .raced = counters.raced()}};
  result.window.begin = monotonic_now();
  counters.start();
  if (command && target.is_command) {
    Nanos earlier_delay;
    result.window.begin = command->start(&earlier_delay);
    delay.leave_out(command->pid(), earlier_delay);
  } else if (command) {
    command->start();
  } else if (request.on_start != nullptr) {
    request.on_start(result.statistics.subject);
  }
  await_end(target, command ? &*command : nullptr, signals,
            result.window.begin + request.duration.value_or(Nanos::max()), delay);

  result.window.end = monotonic_now();
  Statistics& statistics = result.statistics;
  statistics.counts = counters.stop();
  statistics.elapsed = result.window.length();
  statistics.delay = delay.finish(switches_in(statistics.counts));
  if (const std::optional<int> status = command ? command->status() : std::nullopt) {
    result.status = *status;
    if (target.is_command) add_usage(statistics, earlier_children);
  }
  return result;
}

}  // namespace tsuite::oncpu
