#include "common/linux/proc.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "common/base/file.hpp"
#include "common/base/strings.hpp"

namespace tsuite {
namespace {

std::vector<LocalTid> numbered_entries(const std::string& directory) {
  std::vector<LocalTid> ids;
  for (const std::string& name : list_directory(directory)) {
    if (const auto id = parse_integer<std::int32_t>(name)) ids.push_back(LocalTid{*id});
  }
  return ids;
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
  // The name may hold anything, parentheses too.
  const std::size_t open = text.find(" (");
  const std::size_t close = text.rfind(") ");
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return std::nullopt;
  const std::vector<std::string_view> fields = split(text.substr(close + 2), ' ');
  if (fields.size() < 37) return std::nullopt;
  // As proc(5) numbers them.
  const auto field = [&](std::size_t number) { return fields[number - 3]; };
  const auto cpu = parse_integer<Cpu>(field(39));
  const auto priority = parse_integer<Priority>(field(18));
  return ProcThread{.tid = LocalTid{parse_integer<std::int32_t>(text.substr(0, open)).value_or(-1)},
                    .parent = LocalTid{parse_integer<std::int32_t>(field(4)).value_or(-1)},
                    .comm = std::string(text.substr(open + 2, close - open - 2)),
                    .state = state_of(field(3)),
                    .cpu = cpu && *cpu < max_cpus ? *cpu : no_cpu,
                    .priority = priority ? static_cast<Priority>(*priority + 100) : no_priority,
                    .kernel = (parse_integer<std::uint32_t>(field(9)).value_or(0) & kernel_thread_flag) != 0};
}

std::string thread_file(LocalTid pid, LocalTid tid, std::string_view name) {
  return fmt::format("/proc/{}/task/{}/{}", raw(pid), raw(tid), name);
}

std::optional<ProcThread> read_thread(LocalTid pid, LocalTid tid) {
  std::optional<ProcThread> thread = parse_thread_stat(read_file(thread_file(pid, tid, "stat")).value_or(""));
  if (thread) thread->pid = pid;
  return thread;
}

std::vector<LocalTid> list_processes() { return numbered_entries("/proc"); }

std::vector<LocalTid> list_threads(LocalTid pid) {
  return numbered_entries(fmt::format("/proc/{}/task", raw(pid)));
}

std::optional<LocalTid> process_of(LocalTid tid) {
  const std::string status = read_file(fmt::format("/proc/{}/status", raw(tid))).value_or("");
  for (const std::string_view line : split(status, '\n')) {
    if (!line.starts_with("Tgid:")) continue;
    if (const auto pid = parse_integer<std::int32_t>(trim(line.substr(5)))) return LocalTid{*pid};
  }
  return std::nullopt;
}

std::vector<LocalTid> with_descendants(std::vector<LocalTid> pids) {
  if (pids.empty()) return pids;
  std::map<LocalTid, std::vector<LocalTid>> children;
  for (const LocalTid pid : list_processes()) {
    const bool given = std::find(pids.begin(), pids.end(), pid) != pids.end();
    if (const auto leader = read_thread(pid, pid); leader && !given) children[leader->parent].push_back(pid);
  }
  for (std::size_t i = 0; i < pids.size(); ++i) {
    const std::vector<LocalTid> next = std::move(children[pids[i]]);
    pids.insert(pids.end(), next.begin(), next.end());
  }
  return pids;
}

bool process_alive(LocalTid pid) {
  const auto alive = [&](LocalTid tid) {
    const std::optional<ProcThread> thread = read_thread(pid, tid);
    return thread && !is_final(thread->state);
  };
  if (alive(pid)) return true;
  const std::vector<LocalTid> tids = list_threads(pid);
  return std::any_of(tids.begin(), tids.end(), alive);
}

std::vector<Cpu> list_cpus(std::string_view which) {
  const std::string text = read_file(fmt::format("/sys/devices/system/cpu/{}", which))
                               .value_or(fmt::format("0-{}", sysconf(_SC_NPROCESSORS_CONF) - 1));
  std::vector<Cpu> cpus;
  for (const std::uint32_t cpu : parse_ranges(text, max_cpus - 1).value_or(std::vector<std::uint32_t>{0})) {
    cpus.push_back(static_cast<Cpu>(cpu));
  }
  return cpus;
}

}  // namespace tsuite
