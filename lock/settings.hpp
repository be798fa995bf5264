// What the user asked of a lock report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/frames/kinds.hpp"

namespace tsuite::lock {

/// What a row is. `name` joins the locks that share a name.
enum class View : std::uint8_t { lock, caller, thread, holder, kind, name };
/// In the order of View.
std::vector<std::string> view_names();

/// A figure of a row, to sort by or to show.
enum class Field : std::uint8_t {
  contended,
  acquired,
  wait_total,
  wait_spin,
  wait_queued,
  avg_wait,
  wait_p99,
  wait_max,
  wait_min
};
/// In the order of Field.
std::vector<std::string> field_names();

struct KindFilter {
  LockKind kind = LockKind::futex;
  LockAccess access = LockAccess::plain;  // `plain` lets both in
};
/// "mutex", "rwsem:W", or one of perf's names such as "pcpu-sem". Throws UsageError.
KindFilter parse_kind_filter(std::string_view text);

struct Settings {
  View view = View::lock;
  Field sort = Field::wait_total;
  bool idle = false;
  /// In the view by lock, the kernel's spinning locks of one name share a row: some have one for each CPU.
  bool joins_spinlocks = false;
  // A wait must match one entry of each list that is not empty.
  std::vector<KindFilter> kinds;
  std::vector<std::string> locks;      // globs of names, or addresses
  std::vector<std::string> functions;  // parts of a name on the waiter's stack

  bool filters() const { return !kinds.empty() || !locks.empty() || !functions.empty(); }
};

}  // namespace tsuite::lock
