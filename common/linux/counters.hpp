// The things that perf_event can count or sample, by the names that perf gives them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tsuite {

/// `type` and `config` are those of perf_event_attr.
struct Counter {
  std::string name;  // an alias, such as "cs", becomes the usual name
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  bool user_only = false;    // ":u", which `name` then ends in
  bool kernel_only = false;  // ":k"

  /// It counts nanoseconds: cpu-clock and task-clock.
  bool is_clock() const;
};

/// A hardware, cache or software counter, a raw one such as "r01c2", or a tracepoint as "system:name".
/// Whether this machine can count it shows only when it is opened. An unknown name is a UsageError.
Counter find_counter(std::string_view name);

}  // namespace tsuite
