// perf_event descriptors and their rings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "common/base/file.hpp"
#include "common/linux/kernel.hpp"

namespace tsuite {

/// `tid` is `none` for every thread, and `cpu` is `no_cpu` for every CPU. Not open on failure: see errno,
/// and perf_obstacle().
Fd open_perf_event(perf_event_attr attributes, LocalTid tid, Cpu cpu);

/// Makes room for `count` descriptors beyond the usual few, or throws an Error that says how many are needed.
void reserve_descriptors(std::size_t count);

/// The ring that an event, and those redirected to it, write to.
class PerfRing {
 public:
  /// Maps up to `bytes`, and less where the limit on locked memory demands it. Throws Error.
  PerfRing(std::unique_ptr<PerfEvent> owner, std::size_t bytes);

  PerfEvent& owner() const { return *owner_; }
  /// Whether it is so full that it may be refusing records; nothing if it is empty.
  std::optional<bool> full() const;
  /// Passes on each record that is there now, header included, and frees its room.
  void drain(const std::function<void(std::span<const std::byte>)>& take);

 private:
  std::unique_ptr<PerfEvent> owner_;
  std::size_t page_size_;
  std::size_t data_size_;
  std::byte* mapping_ = nullptr;
  std::vector<std::byte> unwrapped_;
};

}  // namespace tsuite
