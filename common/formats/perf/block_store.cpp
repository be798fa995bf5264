#include "common/formats/perf/block_store.hpp"

#include <fmt/core.h>

#include "common/base/error.hpp"

namespace tsuite::perf {
namespace {

constexpr std::size_t budget = 16 * limits::mib;

template <typename Value>
Value take_last(std::vector<Value>& values) {
  Value last = std::move(values.back());
  values.pop_back();
  return last;
}

}  // namespace

std::unique_ptr<Block::Bytes> BlockStore::take_memory() {
  in_use_ += Block::capacity;
  if (in_use_ > limits::reorder_memory) {
    throw Error(fmt::format("putting the file's records in order takes more than {} MiB",
                            limits::reorder_memory / limits::mib),
                "it is probably damaged: copy it again, or record a new one");
  }
  return spare_memory_.empty() ? std::make_unique_for_overwrite<Block::Bytes>() : take_last(spare_memory_);
}

void BlockStore::give_back_memory(Block& block) {
  if (!block.bytes) return;
  in_use_ -= Block::capacity;
  spare_memory_.push_back(std::move(block.bytes));
}

Block& BlockStore::make() {
  Block& block = spare_blocks_.empty() ? blocks_.emplace_back() : *take_last(spare_blocks_);
  block = {.bytes = take_memory(), .users = 1};
  return block;
}

void BlockStore::set_aside(Block& block) {
  if (in_use_ <= budget) return;
  if (!block.file_offset) {
    if (!spill_) spill_ = RandomFile::temporary();
    if (spare_spill_.empty()) spare_spill_.push_back(std::exchange(spill_end_, spill_end_ + Block::capacity));
    block.spill_offset = take_last(spare_spill_);
    spill_->write_at(*block.spill_offset, std::span(*block.bytes).first(block.size));
  }
  give_back_memory(block);
}

void BlockStore::bring_back(Block& block) {
  if (block.bytes) return;
  block.bytes = take_memory();
  const auto into = std::span(*block.bytes).first(block.size);
  const std::size_t size = block.file_offset ? file_->read_at(*block.file_offset, into)
                                             : spill_->read_at(*block.spill_offset, into);
  if (size != block.size) throw Error("the file changed while it was being read", "try again");
}

void BlockStore::release(Block& block) {
  if (--block.users != 0) return;
  give_back_memory(block);
  if (block.spill_offset) spare_spill_.push_back(*block.spill_offset);
  spare_blocks_.push_back(&block);
}

}  // namespace tsuite::perf
