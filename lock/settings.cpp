#include "lock/settings.hpp"

#include <fmt/core.h>

#include <utility>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"

namespace tsuite::lock {

std::vector<std::string> view_names() { return {"lock", "caller", "thread", "holder", "kind", "name"}; }

std::vector<std::string> field_names() {
  return {"contended", "acquired", "wait_total", "wait_spin", "wait_queued",
          "avg_wait",  "wait_p99", "wait_max",   "wait_min"};
}

KindFilter parse_kind_filter(std::string_view text) {
  constexpr std::pair<std::string_view, LockKind> perf_names[] = {{"pcpu-sem", LockKind::percpu_rwsem},
                                                                  {"rtmutex", LockKind::rt_mutex},
                                                                  {"rwlock-rt", LockKind::rt_rwlock},
                                                                  {"mutex-spin", LockKind::mutex}};
  std::string_view name = text;
  LockAccess access = LockAccess::plain;
  if (name.ends_with(":R") || name.ends_with(":W")) {
    access = name.back() == 'R' ? LockAccess::read : LockAccess::write;
    name.remove_suffix(2);
  }
  for (std::size_t kind = 0; kind < lock_kind_names.size(); ++kind) {
    if (lock_kind_names[kind] == name) return {static_cast<LockKind>(kind), access};
  }
  for (const auto& [alias, kind] : perf_names) {
    if (alias == name) return {kind, access};
  }
  const std::vector<std::string> names(lock_kind_names.begin(), lock_kind_names.end());
  throw UsageError(fmt::format("'{}' is not a kind of lock", text),
                   fmt::format("use {}, with :R or :W for readers or writers", join(names, ", ")));
}

}  // namespace tsuite::lock
