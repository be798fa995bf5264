// What a thread can be doing: blocked for one of the reasons, or one of the rest.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "common/event/ids.hpp"

namespace tsuite::why {

enum class Doing : std::uint8_t {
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

constexpr bool is_blocked(Doing doing) { return doing <= Doing::other; }
constexpr bool is_lock(Doing doing) { return doing == Doing::user_lock || doing == Doing::kernel_lock; }
constexpr bool is_storage(Doing doing) { return doing == Doing::disk || doing == Doing::page_fault; }

/// The name that reports use.
constexpr std::string_view doing_name(Doing doing) {
  constexpr std::array<std::string_view, raw(Doing::unknown) + 1> names = {
      "user-lock", "condition", "futex",    "kernel-lock", "disk",   "page-fault",
      "network",   "pipe",      "poll",     "sleep",       "child",  "stopped",
      "other",     "running",   "runnable", "interrupt",   "unknown"};
  return names[raw(doing)];
}

}  // namespace tsuite::why
