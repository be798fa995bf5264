#include "common/formats/perf/record_queue.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/formats/file_source.hpp"
#include "common/formats/perf/parts.hpp"

namespace tsuite::perf {
namespace {

constexpr std::uint64_t end_of_time = 1ULL << 63U;

/// The last slot serves records without a CPU.
std::size_t slot_of(Cpu cpu) { return std::min(cpu, max_cpus); }

constexpr std::size_t budget = 16 * limits::mib;

template <typename Value>
Value take_last(std::vector<Value>& values) {
  Value last = std::move(values.back());
  values.pop_back();
  return last;
}

}  // namespace

RecordQueue::RecordQueue(Input& input, Header& header)
    : input_(&input),
      data_end_(header.data_end),
      header_(header),
      order_(header.order),
      last_on_cpu_(max_cpus + 1) {
  if (header.has_parts) parts_ = open_parts(input);
}

void RecordQueue::read_ahead() {
  constexpr std::size_t enough = 4 * limits::mib;
  // Records without a time describe the machine, and on a large one there are megabytes of them.
  while (!ended_ && latest_ == 0 && loaded_ < 2 * enough) load();
  for (const std::uint64_t start = loaded_; !ended_ && loaded_ - start < enough;) load();
  if (!ended_ && parts_.empty() && input_->file() != nullptr)
    scout_.emplace(*input_->file(), header_, input_->offset() - carry_.size(), Block::capacity);
}

void RecordQueue::preview(const std::function<void(const Record&)>& visit) {
  for (const auto& item : waiting_.items()) {
    for (Run run = *item.value; run.block->bytes && step(run);) visit(run.head);
  }
}

bool RecordQueue::prepare() {
  for (;;) {
    while (!waiting_.empty() && waiting_.top().time <= settled_ &&
           (active_.empty() || waiting_.top().before(active_.top()))) {
      const auto item = waiting_.top();
      waiting_.pop();
      store_.bring_back(*item.value->block);
      if (!step(*item.value)) throw Error("the file's events change their layout midway", "record it again");
      active_.push(item);
    }
    if (!active_.empty() && active_.top().time <= settled_) break;
    if (ended_) return false;
    load();
  }
  horizon_ = waiting_.empty() ? settled_ : std::min(settled_, waiting_.top().time);
  return true;
}

void RecordQueue::retire_top() {
  store_.release(*active_.top().value->block);
  spare_runs_.push_back(active_.top().value);
  active_.pop();
  horizon_ = 0;
}

void RecordQueue::stop(std::string why) {
  if (trouble_.early_end.empty()) trouble_.early_end = std::move(why);
  ended_ = true;
}

void RecordQueue::note(const Scout::Stretch& stretch) {
  Block& block = store_.make_in(*input_->file(), stretch.offset, stretch.size);
  add_run(block, 0, stretch.size, stretch.first_time);
  store_.release(block);
  last_on_cpu_[slot_of(stretch.cpu)] = stretch.last_time;
  latest_ = std::max(latest_, stretch.last_time);
  input_->skip(stretch.size);
}

void RecordQueue::load() {
  const Scout::Stretch* known = scout_ ? scout_->from(input_->offset() + (carry_.empty() ? 0 : 1)) : nullptr;
  if (known != nullptr && known->offset == input_->offset()) return note(*known);
  Block& block = store_.make();
  const std::uint64_t start = input_->offset() - carry_.size();
  const std::uint64_t end = known != nullptr ? known->offset : data_end_;
  block.file = input_->file();
  block.file_offset = start;
  std::copy(carry_.begin(), carry_.end(), block.bytes->begin());
  const std::size_t wanted = std::min<std::uint64_t>(Block::capacity - carry_.size(), end - input_->offset());
  const std::size_t added = input_->read(std::span(*block.bytes).subspan(carry_.size(), wanted));
  block.size = carry_.size() + added;
  loaded_ += added;

  const bool troubled = !trouble_.early_end.empty();
  const std::size_t used = find_runs(block, true);
  finish_block(block, used, carry_);
  if (ended_) {
    if (!troubled) trouble_.early_end += fmt::format(" at byte {}", start + used);
  } else if (!before_extra_.empty()) {
    read_extra();
  } else if (added == 0 && used == 0) {
    const bool whole = carry_.empty() && inner_carry_.empty();
    stop(whole ? "" : fmt::format("the file ends inside a record at byte {}", start));
  }
  if (parts_begun_ > 0 && !troubled && !trouble_.early_end.empty())
    trouble_.early_end += " of " + input_->name();
  if (ended_ && parts_begun_ < parts_.size()) begin_next_part();
  if (ended_) settled_ = end_of_time;
}

/// Each part spans the whole trace, so nothing is settled until the last has been read.
void RecordQueue::begin_next_part() {
  input_ = parts_[parts_begun_++].get();
  data_end_ = ~0ULL;
  ended_ = false;
  carry_.clear();
  inner_carry_.clear();
  before_extra_.clear();
  decompressor_.reset();
}

void RecordQueue::finish_block(Block& block, std::size_t used, std::vector<std::byte>& carry) {
  carry.assign(block.bytes->data() + used, block.bytes->data() + block.size);
  block.size = used;
  if (block.users > 1) store_.set_aside(block);
  store_.release(block);
}

void RecordQueue::add_run(Block& block, std::size_t begin, std::size_t end, std::uint64_t time) {
  if (begin == end) return;
  if (spare_runs_.empty()) {
    if (runs_.size() * 4 * sizeof(Run) > limits::reorder_memory) {
      throw Error("the file's records are in no order at all", "it is probably damaged: record it again");
    }
    spare_runs_.push_back(&runs_.emplace_back());
  }
  Run* run = spare_runs_.back();
  spare_runs_.pop_back();
  *run = {&block, begin, end, {.order = order_}};
  ++block.users;
  waiting_.push({time, runs_found_++, run});
}

/// Returns how many of the block's bytes it has dealt with.
std::size_t RecordQueue::find_runs(Block& block, bool outermost) {
  const std::byte* const bytes = block.bytes->data();
  const std::size_t filled = block.size;
  Record record{.order = order_};
  std::size_t at = 0;
  std::size_t run_begin = 0;
  std::uint64_t run_time = 0;
  std::uint64_t last_time = 0;
  const auto end_run = [&](std::size_t next_begin) {
    add_run(block, run_begin, at, run_time);
    latest_ = std::max(latest_, last_time);
    run_begin = next_begin;
    last_time = 0;
  };
  while (filled - at >= record_header_size) {
    const std::size_t size = record.order.load<std::uint16_t>(bytes + at + 6);
    if (size < record_header_size) stop("a record is damaged");
    if (size < record_header_size || size > filled - at) break;
    record.bytes = {bytes + at, size};
    record.type = RecordType{record.order.load<std::uint32_t>(bytes + at)};
    if (record.type > RecordType::last_of_kernel) [[unlikely]] {
      end_run(at + size);
      on_own_record(record.type, record.bytes, outermost);
      if (ended_ || !before_extra_.empty()) return ended_ ? at : at + size;
    } else if (const bool known = header_.attributes.identify(record, recents_);
               !known || !is_time(record.time())) {
      end_run(at + size);
      if (known && record.time() >= first_summary_time) {
        add_run(block, at, at + size, end_of_time - 1);
      } else {
        ++trouble_.damaged;
      }
    } else if (record.type == RecordType::lost) [[unlikely]] {
      end_run(at + size);
      add_run(block, at, at + size, std::min(last_on_cpu_[slot_of(record.cpu())], record.time()));
    } else {
      const std::uint64_t time = record.time();
      if (time < last_time) end_run(at);
      if (at == run_begin) run_time = time;
      last_time = last_on_cpu_[slot_of(record.cpu())] = time;
    }
    at += size;
  }
  end_run(at);
  return at;
}

void RecordQueue::on_own_record(RecordType type, ByteSpan record, bool outermost) {
  ByteCursor body(record.subspan(record_header_size), order_);
  if (type == RecordType::finished_round) {
    // A round is no barrier: a ring that was emptied early in it may hold older records than one emptied
    // late.
    if (parts_.empty()) settled_ = std::exchange(latest_of_last_round_, latest_);
  } else if (type == RecordType::compressed && outermost) {
    decompress(body.rest());
  } else if (type == RecordType::compressed2 && outermost) {
    decompress(body.take(body.u64()));
  } else if ((type == RecordType::tracing_data || type == RecordType::aux_trace) && outermost) {
    before_extra_.assign(record.begin(), record.end());
  } else if (type >= RecordType::attribute && type <= RecordType::last_of_perf) {
    if (type == RecordType::attribute) scout_.reset();  // It reads the attributes.
    header_.on_record(type, record, {});
  } else if (type < RecordType::first_of_simpleperf || type > RecordType::last_of_simpleperf) {
    ++trouble_.unknown;
  }
}

void RecordQueue::read_extra() {
  const std::vector<std::byte> record = std::exchange(before_extra_, {});
  ByteCursor cursor(record, order_);
  const RecordType type{cursor.u32()};
  cursor.u32();
  const std::uint64_t size = type == RecordType::tracing_data ? cursor.u32() : cursor.u64();
  const auto carried = static_cast<std::ptrdiff_t>(std::min<std::uint64_t>(size, carry_.size()));
  const std::uint64_t unread =
      std::min(size - static_cast<std::uint64_t>(carried), data_end_ - input_->offset());
  if (type == RecordType::tracing_data) {
    std::string extra(as_text(ByteSpan(carry_.begin(), carry_.begin() + carried)));
    extra += HeaderReader(*input_).bytes(unread);
    header_.on_record(type, record, as_byte_span(extra));
  } else {
    input_->skip(unread);
    ++trouble_.unknown;
  }
  carry_.erase(carry_.begin(), carry_.begin() + carried);
}

/// All the compressed records of a file are one stream, and the records inside may straddle them.
void RecordQueue::decompress(ByteSpan data) {
  if (!decompressor_) decompressor_ = Decompressor::make(Compression::zstd);
  for (bool more = true; more && !ended_;) {
    Block& block = store_.make();
    std::copy(inner_carry_.begin(), inner_carry_.end(), block.bytes->begin());
    const std::size_t offered = data.size();
    const std::size_t added = decompressor_->run(data, std::span(*block.bytes).subspan(inner_carry_.size()));
    block.size = inner_carry_.size() + added;
    finish_block(block, find_runs(block, false), inner_carry_);
    more = added != 0 || data.size() != offered;
  }
  if (decompressor_->failed()) stop("a compressed record is damaged");
}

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

Block& BlockStore::spare_block() {
  return spare_blocks_.empty() ? blocks_.emplace_back() : *take_last(spare_blocks_);
}

Block& BlockStore::make() { return spare_block() = {.bytes = take_memory(), .users = 1}; }

Block& BlockStore::make_in(const RandomFile& file, std::uint64_t offset, std::size_t size) {
  return spare_block() = {.size = size, .file = &file, .file_offset = offset, .users = 1};
}

void BlockStore::set_aside(Block& block) {
  if (in_use_ <= budget) return;
  if (block.file == nullptr) {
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
  const std::size_t size = block.file != nullptr ? block.file->read_at(block.file_offset, into)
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
