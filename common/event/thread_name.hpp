// The one description of a thread in every report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tsuite {

/// Made by Timeline::name_of(). Without a tid it stands for something else: several threads of one name, an
/// interrupt or the idle task.
struct ThreadName {
  std::optional<std::int32_t> tid;
  std::optional<std::int32_t> pid;
  std::optional<std::string> comm;
  /// The tracer was in a PID namespace that has no id for the thread, so these are the host's.
  bool host_ids = false;
  /// If not 0, it stands for this many dead threads, and has no tid.
  std::uint64_t folded = 0;

  std::uint64_t stands_for() const { return folded != 0 ? folded : 1; }
  /// An id, with a star if it is the host's.
  std::string marked(std::int32_t id) const { return std::to_string(id) + (host_ids ? "*" : ""); }
  /// "redis-server (1440)", "worker (9000 dead)", or the name alone.
  std::string label() const {
    if (folded != 0) return comm.value_or("?") + " (" + std::to_string(folded) + " dead)";
    return comm.value_or("?") + (tid ? " (" + marked(*tid) + ")" : "");
  }
};

/// The kernel's threads that run softirqs which were put off.
inline bool serves_softirqs(std::string_view comm) {
  return comm.starts_with("ksoftirqd/") || comm.starts_with("ktimers/");
}

}  // namespace tsuite
