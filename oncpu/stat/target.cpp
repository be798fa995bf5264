#include "oncpu/stat/target.hpp"

#include <unistd.h>

#include <algorithm>

#include "common/base/file.hpp"
#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "common/linux/proc.hpp"

namespace tsuite::oncpu {

std::vector<LocalTid> processes_of(const StatTarget& target, std::vector<LocalTid> roots) {
  if (roots.empty() && !target.whole_machine) return {};
  std::vector<LocalTid> processes =
      target.whole_machine ? list_processes() : with_descendants(std::move(roots));
  const LocalTid self{getpid()};
  if (std::erase(processes, self) > 0 && !target.is_command && !target.whole_machine) {
    for (const LocalTid ours : with_descendants({self})) std::erase(processes, ours);
  }
  return processes;
}

std::vector<LocalTid> threads_of(const StatTarget& target, const std::vector<LocalTid>& processes) {
  std::vector<LocalTid> threads = target.tids;
  for (const LocalTid pid : processes) {
    const std::vector<LocalTid> own = list_threads(pid);
    threads.insert(threads.end(), own.begin(), own.end());
  }
  sort_unique(threads);
  return threads;
}

bool is_exiting(LocalTid tid) {
  constexpr std::uint32_t exiting_flag = 0x4;  // PF_EXITING
  const std::string text = read_file(thread_file(tid, tid, "stat")).value_or("");
  // The flags are the seventh field after the name, which may hold anything.
  const auto fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  return fields.size() < 7 || (parse_integer<std::uint32_t>(fields[6]).value_or(0) & exiting_flag) != 0;
}

}  // namespace tsuite::oncpu
