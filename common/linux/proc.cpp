#include "common/linux/proc.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "common/linux/proc_fields.hpp"

namespace tsuite {
namespace {

std::vector<LocalTid> numbered_entries(const std::string& directory, const Kernel& kernel) {
  std::vector<LocalTid> ids;
  for (const std::string& name : kernel.list_directory(directory)) {
    if (const auto id = parse_integer<std::int32_t>(name)) ids.push_back(LocalTid{*id});
  }
  return ids;
}

/// The second is the name, which may hold anything, parentheses too.
std::vector<std::string_view> stat_fields(std::string_view text) {
  const std::size_t open = text.find(" (");
  const std::size_t close = text.rfind(") ");
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return {};
  std::vector<std::string_view> fields = split(text.substr(close + 2), ' ');
  fields.insert(fields.begin(), {text.substr(0, open), text.substr(open + 2, close - open - 2)});
  return fields;
}

TaskState state_of(std::string_view letter) {
  for (auto value = raw(TaskState::running); value < raw(TaskState::blocked); ++value) {
    if (state_letters(TaskState{value}) == letter) return TaskState{value};
  }
  return TaskState::blocked;
}

}  // namespace

std::optional<ProcThread> parse_thread_stat(std::string_view text) {
  constexpr std::uint32_t kernel_thread_flag = 0x00200000;
  const std::vector<std::string_view> fields = stat_fields(text);
  if (fields.size() < 39) return std::nullopt;
  const auto field = [&](std::size_t number) { return fields[number - 1]; };  // as proc(5) numbers them
  const auto cpu = parse_integer<Cpu>(field(39));
  const auto priority = parse_integer<Priority>(field(18));
  return ProcThread{.tid = LocalTid{parse_integer<std::int32_t>(field(1)).value_or(-1)},
                    .parent = LocalTid{parse_integer<std::int32_t>(field(4)).value_or(-1)},
                    .comm = std::string(field(2)),
                    .state = state_of(field(3)),
                    .cpu = cpu && *cpu < max_cpus ? *cpu : no_cpu,
                    .priority = priority ? static_cast<Priority>(*priority + 100) : no_priority,
                    .kernel = (parse_integer<std::uint32_t>(field(9)).value_or(0) & kernel_thread_flag) != 0};
}

std::string thread_file(LocalTid pid, LocalTid tid, std::string_view name) {
  return fmt::format("/proc/{}/task/{}/{}", raw(pid), raw(tid), name);
}

std::optional<ProcThread> read_thread(LocalTid pid, LocalTid tid, const Kernel& kernel) {
  std::optional<ProcThread> thread =
      parse_thread_stat(kernel.read_file(thread_file(pid, tid, "stat")).value_or(""));
  if (thread) thread->pid = pid;
  return thread;
}

std::optional<std::uint64_t> read_stat_field(LocalTid pid, StatField field) {
  const std::string text = read_file(fmt::format("/proc/{}/stat", raw(pid))).value_or("");
  const std::vector<std::string_view> fields = stat_fields(text);
  return raw(field) <= fields.size() ? parse_integer<std::uint64_t>(fields[raw(field) - 1U]) : std::nullopt;
}

std::vector<LocalTid> list_processes(const Kernel& kernel) { return numbered_entries("/proc", kernel); }

std::vector<LocalTid> list_threads(LocalTid pid, const Kernel& kernel) {
  return numbered_entries(fmt::format("/proc/{}/task", raw(pid)), kernel);
}

std::optional<LocalTid> process_of(LocalTid tid, const Kernel& kernel) {
  const std::string status = kernel.read_file(fmt::format("/proc/{}/status", raw(tid))).value_or("");
  const auto pid = parse_integer<std::int32_t>(field_of(status, "Tgid"));
  return pid ? std::optional(LocalTid{*pid}) : std::nullopt;
}

std::vector<LocalTid> with_descendants(std::vector<LocalTid> pids, const Kernel& kernel) {
  if (pids.empty()) return pids;
  std::map<LocalTid, std::vector<LocalTid>> children;
  for (const LocalTid pid : list_processes(kernel)) {
    const bool given = std::find(pids.begin(), pids.end(), pid) != pids.end();
    if (const auto leader = read_thread(pid, pid, kernel); leader && !given)
      children[leader->parent].push_back(pid);
  }
  for (std::size_t i = 0; i < pids.size(); ++i) {
    const std::vector<LocalTid> next = std::move(children[pids[i]]);
    pids.insert(pids.end(), next.begin(), next.end());
  }
  return pids;
}

bool thread_alive(LocalTid tid, const Kernel& kernel) {
  const std::optional<ProcThread> thread = read_thread(tid, tid, kernel);
  return thread && !is_final(thread->state);
}

bool any_process_alive(const std::vector<LocalTid>& pids, const Kernel& kernel) {
  const auto alive = [&](LocalTid tid) { return thread_alive(tid, kernel); };
  return std::any_of(pids.begin(), pids.end(), [&](LocalTid pid) {
    return alive(pid) || std::ranges::any_of(list_threads(pid, kernel), alive);
  });
}

std::vector<Cpu> list_cpus(std::string_view which, const Kernel& kernel) {
  const std::string text = kernel.read_file(fmt::format("/sys/devices/system/cpu/{}", which))
                               .value_or(fmt::format("0-{}", sysconf(_SC_NPROCESSORS_CONF) - 1));
  std::vector<Cpu> cpus;
  for (const std::uint32_t cpu : parse_ranges(text, max_cpus - 1).value_or(std::vector<std::uint32_t>{0})) {
    cpus.push_back(static_cast<Cpu>(cpu));
  }
  return cpus;
}

std::optional<SyscallState> parse_syscall_state(std::string_view text) {
  // The number, six arguments if it is in a call, the stack pointer and the program counter.
  const auto words = split(trim(text), ' ');
  if (words.size() != 3 && words.size() != 9) return std::nullopt;
  const auto number = parse_integer<std::int64_t>(words[0]);
  if (!number) return std::nullopt;
  const auto value = [&](std::size_t index) {
    return words[index].starts_with("0x")
               ? parse_integer<std::uint64_t>(words[index].substr(2), 16).value_or(0)
               : 0;
  };
  SyscallState state{.stack_pointer = value(words.size() - 2), .pc = value(words.size() - 1)};
  if (words.size() == 9 && state.pc != 0) {
    state.number = *number;
    state.arguments = {value(1), value(2), value(3), value(4)};
  }
  return state;
}

std::optional<Sleeper> Sleeper::find(LocalTid pid, LocalTid tid) {
  Sleeper sleeper;
  sleeper.folder_ = thread_file(pid, tid, "");
  sleeper.statistics_ = read_file(sleeper.folder_ + "schedstat").value_or("");
  sleeper.syscall_ = read_file(sleeper.folder_ + "syscall").value_or("");
  const auto state = parse_syscall_state(sleeper.syscall_);
  if (!state) return std::nullopt;
  sleeper.state_ = *state;
  return sleeper;
}

std::string Sleeper::kernel_stack() const { return read_file(folder_ + "stack").value_or(""); }

bool Sleeper::still_asleep() const {
  // Each switch-in is counted, so this catches even a thread that woke and slept again in the same place.
  return read_file(folder_ + "syscall") == syscall_ &&
         read_file(folder_ + "schedstat").value_or("") == statistics_;
}

}  // namespace tsuite
