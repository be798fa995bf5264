// What a task that a runtime runs on its threads, such as a goroutine, can wait for.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "common/event/ids.hpp"

namespace tsuite {

enum class TaskWait : std::uint8_t {
  mutex,
  read_lock,
  write_lock,
  send,
  receive,
  select,
  wait_group,
  condition,
  network,
  sleep,
  other,
};

/// As in TaskSample::reason, and in reports.
inline constexpr std::array<std::string_view, raw(TaskWait::other) + 1> task_wait_names = {
    "mutex",      "read-lock", "write-lock", "chan-send", "chan-receive", "select",
    "wait-group", "condition", "network",    "sleep",     "other"};

constexpr std::string_view wait_name(TaskWait wait) { return task_wait_names[raw(wait)]; }
constexpr TaskWait task_wait_named(std::string_view name) {
  const auto index = std::ranges::find(task_wait_names, name) - task_wait_names.begin();
  return std::min(static_cast<TaskWait>(index), TaskWait::other);
}
constexpr bool is_lock(TaskWait wait) { return wait <= TaskWait::write_lock; }

}  // namespace tsuite
