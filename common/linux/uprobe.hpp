// A tracepoint at an instruction of a program or library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "common/linux/watchdog.hpp"

namespace tsuite {

/// Only the definition, which costs nothing: breakpoints come and go with the perf events on it. perf's own
/// `uprobe` events need no definition, but a new thread cannot inherit one, as the kernel would read the
/// file's path again, from the memory of the thread's parent.
class Uprobe {
 public:
  static constexpr std::uint8_t most_arguments = 6;

  /// Its records carry the function's `argument`, from 1, unless that is 0. Throws Error.
  Uprobe(const Fd& file, std::uint64_t offset, std::uint8_t argument);
  /// Close its events first.
  ~Uprobe();
  Uprobe(const Uprobe&) = delete;
  Uprobe& operator=(const Uprobe&) = delete;

  std::uint64_t tracepoint_id() const { return id_; }
  std::uint8_t argument() const { return argument_; }
  static std::uint64_t argument_in(std::span<const std::byte> record);

 private:
  std::string group_;
  Watchdog watchdog_;
  std::uint8_t argument_;
  std::uint64_t id_ = 0;
};

}  // namespace tsuite
