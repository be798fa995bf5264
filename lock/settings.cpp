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
  constexpr std::pair<std::string_view, Kind> perf_names[] = {{"pcpu-sem", Kind::percpu_rwsem},
                                                              {"rtmutex", Kind::rt_mutex},
                                                              {"rwlock-rt", Kind::rt_rwlock},
                                                              {"mutex-spin", Kind::mutex}};
  std::string_view name = text;
  Access access = Access::plain;
  if (name.ends_with(":R") || name.ends_with(":W")) {
    access = name.back() == 'R' ? Access::read : Access::write;
    name.remove_suffix(2);
  }
  if (const auto kind = kind_named(name)) return {*kind, access};
  for (const auto& [alias, kind] : perf_names) {
    if (alias == name) return {kind, access};
  }
  std::vector<std::string> names;
  names.reserve(kind_count);
  for (std::size_t i = 0; i < kind_count; ++i) names.emplace_back(kind_name(static_cast<Kind>(i)));
  throw UsageError(fmt::format("'{}' is not a kind of lock", text),
                   fmt::format("use {}, with :R or :W for readers or writers", join(names, ", ")));
}

}  // namespace tsuite::lock
