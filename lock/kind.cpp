#include "lock/kind.hpp"

#include <array>

#include "common/event/ids.hpp"

namespace tsuite::lock {
namespace {

constexpr std::array<std::string_view, kind_count> names = {
    "spinlock",  "rwlock",     "mutex",       "rwsem",          "percpu-rwsem", "semaphore", "rt-mutex",
    "rt-rwlock", "user-mutex", "user-rwlock", "user-semaphore", "gil",          "monitor",   "lwlock",
    "futex",     "condition",  "join",        "barrier",        "park"};

}  // namespace

std::string_view kind_name(Kind kind) { return names[raw(kind)]; }

std::optional<Kind> kind_named(std::string_view name) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Kind>(i);
  }
  return std::nullopt;
}

}  // namespace tsuite::lock
