// The threads that a map is about.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/timeline/timeline.hpp"

namespace tsuite::sched {

/// The target, narrowed by --task-name.
struct TaskFilter {
  std::vector<std::string> names;
  bool fuzzy = false;  // a name may be a part of the thread's

  bool admits(const Thread* thread, const Catalog& catalog) const {
    if (thread == nullptr || !thread->selected) return false;
    if (names.empty()) return true;
    const std::string_view comm = catalog.name(thread->comm);
    return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
      return fuzzy ? comm.find(name) != std::string_view::npos : comm == name;
    });
  }
};

}  // namespace tsuite::sched
