// The memory in which records wait for their turn.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "common/base/limits.hpp"
#include "common/formats/input.hpp"

namespace tsuite::perf {

/// Whole records, as they came. The largest record fits.
struct Block {
  static constexpr std::size_t capacity = 64 * limits::kib;
  using Bytes = std::array<std::byte, capacity>;

  std::unique_ptr<Bytes> bytes;  // null while the block is on disk
  std::size_t size = 0;
  std::optional<std::uint64_t> file_offset;  // if the input can be read again
  std::optional<std::uint64_t> spill_offset;
  std::size_t users = 0;
};

/// Past a budget, a block that has to wait gives up its memory, and is read again when its turn comes: from
/// the file, or if that is a pipe or compressed, from a temporary one.
class BlockStore {
 public:
  /// `file` may be null.
  explicit BlockStore(const RandomFile* file) : file_(file) {}

  /// An empty block with one user. Throws Error past the limit on memory.
  Block& make();
  /// The block will not be needed for a while.
  void set_aside(Block& block);
  void bring_back(Block& block);
  /// One user is done with it.
  void release(Block& block);

 private:
  std::unique_ptr<Block::Bytes> take_memory();
  void give_back_memory(Block& block);

  const RandomFile* file_;
  std::optional<RandomFile> spill_;
  std::deque<Block> blocks_;
  std::vector<Block*> spare_blocks_;
  std::vector<std::unique_ptr<Block::Bytes>> spare_memory_;
  std::vector<std::uint64_t> spare_spill_;
  std::uint64_t spill_end_ = 0;
  std::size_t in_use_ = 0;
};

}  // namespace tsuite::perf
