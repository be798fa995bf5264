#include "common/symbols/unwind/thread_memory.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>

namespace tsuite {
namespace {

constexpr std::uint64_t memory_block_size = 4096;
constexpr std::size_t most_blocks = 32;

}  // namespace

std::optional<std::uint64_t> ThreadMemory::word(std::uint64_t address) {
  std::uint64_t value = 0;
  if (in_copy(address)) {
    std::memcpy(&value, copy_.data() + (address - base_), sizeof value);
    return value;
  }
  if (live_ == LocalTid::none) return std::nullopt;
  const std::uint64_t start = address / memory_block_size * memory_block_size;
  auto block = std::find_if(blocks_.begin(), blocks_.end(), [&](const Block& b) { return b.start == start; });
  if (block == blocks_.end()) {
    if (blocks_.size() == most_blocks) blocks_.clear();
    block = blocks_.insert(blocks_.end(), {start, read_live_memory(live_, start, memory_block_size)});
  }
  if (address - start + sizeof value > block->bytes.size()) return std::nullopt;
  std::memcpy(&value, block->bytes.data() + (address - start), sizeof value);
  return value;
}

std::string read_live_memory(LocalTid tid, std::uint64_t address, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(read_live_memory(tid, address, std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

std::size_t read_live_memory(LocalTid tid, std::uint64_t address, std::span<std::byte> into) {
  const iovec here{into.data(), into.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process.
  const iovec there{reinterpret_cast<void*>(address), into.size()};
  const ssize_t got = process_vm_readv(raw(tid), &here, 1, &there, 1, 0);
  return got < 0 ? 0 : static_cast<std::size_t>(got);
}

}  // namespace tsuite
