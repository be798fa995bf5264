// Threads as reports name them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/render/report/json.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite::sched {

struct ThreadName {
  std::int32_t tid = 0;
  std::optional<std::int32_t> pid;
  std::optional<std::string> comm;
  /// The tracer was in a PID namespace that has no id for the thread, so these are the host's.
  bool host_ids = false;

  /// An id, with a star if it is the host's.
  std::string marked(std::int32_t id) const;
  /// "redis-server (1440)".
  std::string label() const;
  /// An object of tid, pid, comm and host_ids.
  Json json() const;
};

inline constexpr std::string_view host_ids_note =
    "* The host's id: the thread has none in this PID namespace.";

ThreadName name_of(const Timeline& timeline, const Thread& thread);

/// The thread that stands for each thread's process: its leader, or else the first that the trace showed.
/// A reused pid is another process, and a thread whose pid is not known is a process of its own.
class Leaders {
 public:
  explicit Leaders(const Timeline& timeline);
  const Thread& of(const Thread& thread) const;

 private:
  PerThread<const Thread*> leaders_;
};

}  // namespace tsuite::sched
