// A thread's memory: the copy in a sample, or the live process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/units.hpp"
#include "common/event/ids.hpp"

namespace tsuite {

class ThreadMemory {
 public:
  ThreadMemory() = default;
  ThreadMemory(std::uint64_t base, std::span<const std::byte> copy) : base_(base), copy_(copy) {}

  /// From now on, what the copy lacks is read from this live thread, which is not stopped.
  void extend(LocalTid tid) { live_ = tid; }
  std::optional<std::uint64_t> word(std::uint64_t address);
  bool is_past_copy(std::uint64_t address) const { return address >= base_ && !in_copy(address); }

  LocalTid thread = LocalTid::none;  // whose stack it is, during a walk
  std::optional<Nanos> copied_at;    // by monotonic_now(), if that was some time ago

 private:
  struct Block {
    std::uint64_t start;
    std::string bytes;
  };
  bool in_copy(std::uint64_t address) const {
    return copy_.size() >= sizeof address && address - base_ <= copy_.size() - sizeof address;
  }

  std::uint64_t base_ = 0;
  std::span<const std::byte> copy_;
  LocalTid live_ = LocalTid::none;
  std::vector<Block> blocks_;
};

/// Up to `size` bytes of a live thread's memory; fewer where it cannot be read.
std::string read_live_memory(LocalTid tid, std::uint64_t address, std::size_t size);
/// The same in place. Returns how many.
std::size_t read_live_memory(LocalTid tid, std::uint64_t address, std::span<std::byte> into);

}  // namespace tsuite
