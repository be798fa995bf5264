// Who holds the file lock that a thread is waiting for, by /proc/locks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/event/ids.hpp"

namespace tsuite {

/// Both ids are of processes. A lock of an open file description has none.
struct FileLockWait {
  LocalTid waiter = LocalTid::none;
  LocalTid holder = LocalTid::none;
  std::string file;  // "MAJOR:MINOR:INODE"

  bool operator==(const FileLockWait&) const = default;
};

/// The text of /proc/locks.
std::vector<FileLockWait> parse_file_lock_waits(std::string_view text);

/// The process that keeps a thread from locking its descriptor `fd`. Nothing unless `waits` leave no doubt,
/// and that process has the lock still.
std::optional<LocalTid> file_lock_holder(const std::vector<FileLockWait>& waits, LocalTid pid, LocalTid tid,
                                         std::int32_t fd);

}  // namespace tsuite
