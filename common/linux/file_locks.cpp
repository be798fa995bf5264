#include "common/linux/file_locks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "common/linux/proc.hpp"
#include "common/linux/proc_fields.hpp"

namespace tsuite {
namespace {

constexpr std::size_t most_descriptors = 1024;

/// The table names whoever took a lock, which may have handed the descriptor on or exited since.
bool still_holds(const FileLockWait& wait) {
  const std::string folder = thread_file(wait.holder, wait.holder, "fdinfo/");
  const std::string entry = fmt::format(" {} {} ", raw(wait.holder), wait.file);
  std::vector<std::string> descriptors = list_directory(folder);
  descriptors.resize(std::min(descriptors.size(), most_descriptors));
  return std::ranges::any_of(descriptors, [&](const std::string& fd) {
    return read_file(folder + fd).value_or("").find(entry) != std::string::npos;
  });
}

}  // namespace

// "1: FLOCK  ADVISORY  WRITE 359 00:13:11691 0 EOF", and then each of its waiters with "->" after the number.
std::vector<FileLockWait> parse_file_lock_waits(std::string_view text) {
  std::vector<FileLockWait> waits;
  std::string_view number;
  LocalTid holder = LocalTid::none;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() < 8) continue;
    const LocalTid pid{parse_integer<std::int32_t>(words[words.size() - 4]).value_or(-1)};
    if (words[1] != "->") {
      number = words[0];
      holder = pid;
    } else {
      waits.push_back(
          {pid, words[0] == number ? holder : LocalTid::none, std::string(words[words.size() - 3])});
    }
  }
  return waits;
}

std::optional<LocalTid> file_lock_holder(const std::vector<FileLockWait>& waits, LocalTid pid, LocalTid tid,
                                         std::int32_t fd) {
  // Before Linux 5.14 there is no such field, and any of the process's waits may be this thread's.
  const std::vector<std::int64_t> inode =
      read_numbers(thread_file(pid, tid, fmt::format("fdinfo/{}", fd)), "ino");
  const std::string ending = inode.empty() ? "" : fmt::format(":{}", inode.front());
  const FileLockWait* found = nullptr;
  for (const FileLockWait& wait : waits) {
    if (wait.waiter != pid || !wait.file.ends_with(ending)) continue;
    if (found != nullptr && found->holder != wait.holder) return std::nullopt;
    found = &wait;
  }
  return found != nullptr && still_holds(*found) ? std::optional(found->holder) : std::nullopt;
}

}  // namespace tsuite
