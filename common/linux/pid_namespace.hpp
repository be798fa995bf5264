// Finds threads by the ids that a process in a container knows them by.
#pragma once

#include <cstdint>
#include <optional>

#include "common/event/ids.hpp"

namespace tsuite {

struct ThreadIds {
  LocalTid pid = LocalTid::none;
  LocalTid tid = LocalTid::none;
};

/// The id that a thread has in its own namespace.
std::optional<std::int32_t> innermost_id(ThreadIds thread);

/// The PID namespace of one thread, which is the tracer's or lies below it.
class PidNamespace {
 public:
  explicit PidNamespace(ThreadIds member);

  /// Whether it lies below the tracer's.
  bool nested() const { return depth_ > 1; }
  /// The thread that has this id there: in the member's own process, or in any.
  std::optional<ThreadIds> find_sibling(std::int32_t id) const { return find_in(member_.pid, id); }
  std::optional<ThreadIds> find_anywhere(std::int32_t id) const;

 private:
  std::optional<ThreadIds> find_in(LocalTid pid, std::int32_t id) const;

  ThreadIds member_;
  std::size_t depth_ = 0;
  std::int64_t offset_ = 0;  // from the member's id there to its id here
};

}  // namespace tsuite
