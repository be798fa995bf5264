#include "common/linux/pid_namespace.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "common/base/file.hpp"
#include "common/linux/proc.hpp"
#include "common/linux/proc_fields.hpp"

namespace tsuite {
namespace {

/// From the tracer's namespace down to the thread's own.
std::vector<std::int64_t> ids_of(LocalTid pid, LocalTid tid) {
  return read_numbers(thread_file(pid, tid, "status"), "NSpid");
}

std::optional<std::string> namespace_of(LocalTid pid) { return read_link(thread_file(pid, pid, "ns/pid")); }

}  // namespace

std::optional<std::int32_t> innermost_id(ThreadIds thread) {
  const std::vector<std::int64_t> ids = ids_of(thread.pid, thread.tid);
  return ids.empty() ? std::nullopt : std::optional(static_cast<std::int32_t>(ids.back()));
}

PidNamespace::PidNamespace(ThreadIds member) : member_(member) {
  const std::vector<std::int64_t> ids = ids_of(member.pid, member.tid);
  depth_ = ids.size();
  if (!ids.empty()) offset_ = ids.front() - ids.back();
}

std::optional<ThreadIds> PidNamespace::find_in(LocalTid pid, std::int32_t id) const {
  // Threads born at about the same time are about as far apart in both namespaces.
  std::vector<LocalTid> candidates = nested() ? list_threads(pid) : std::vector{LocalTid{id}};
  std::ranges::sort(candidates, {}, [&](LocalTid tid) { return std::abs(raw(tid) - offset_ - id); });
  for (const LocalTid tid : candidates) {
    // A kernel without PID namespaces has no NSpid.
    if (depth_ == 0 && path_exists(thread_file(pid, tid, ""))) return ThreadIds{pid, tid};
    const std::vector<std::int64_t> ids = ids_of(pid, tid);
    if (!ids.empty() && ids.size() == depth_ && ids.back() == id) return ThreadIds{pid, tid};
  }
  return std::nullopt;
}

std::optional<ThreadIds> PidNamespace::find_anywhere(std::int32_t id) const {
  if (!nested()) {
    const std::optional<LocalTid> pid = process_of(LocalTid{id});
    return pid ? find_in(*pid, id) : std::nullopt;
  }
  const std::optional<std::string> own = namespace_of(member_.pid);
  for (const LocalTid pid : list_processes()) {
    if (!own || namespace_of(pid) != own) continue;
    if (const std::optional<ThreadIds> found = find_in(pid, id)) return found;
  }
  return std::nullopt;
}

}  // namespace tsuite
