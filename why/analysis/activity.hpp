// What a thread can be doing: blocked for one of the reasons, or one of the rest.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "common/event/ids.hpp"

namespace tsuite::why {

enum class Activity : std::uint8_t {
  user_lock,
  condition,
  futex,
  kernel_lock,
  disk,
  page_fault,
  network,
  pipe,
  poll,
  sleep,
  child,
  stopped,
  other,
  // These are not reasons for being blocked.
  running,
  runnable,
  interrupt,
  unknown,
};

constexpr bool is_blocked(Activity doing) { return doing <= Activity::other; }
constexpr bool is_lock(Activity doing) {
  return doing == Activity::user_lock || doing == Activity::kernel_lock;
}
constexpr bool is_storage(Activity doing) { return doing == Activity::disk || doing == Activity::page_fault; }

/// The name that reports use.
constexpr std::string_view activity_name(Activity doing) {
  constexpr std::array<std::string_view, raw(Activity::unknown) + 1> names = {
      "user-lock", "condition", "futex",    "kernel-lock", "disk",   "page-fault",
      "network",   "pipe",      "poll",     "sleep",       "child",  "stopped",
      "other",     "running",   "runnable", "interrupt",   "unknown"};
  return names[raw(doing)];
}

}  // namespace tsuite::why
