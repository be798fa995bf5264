// The kernel's records of a perf.data, in time order.
//
// perf empties one CPU's ring after another, so a file is a series of sorted runs. Reading finds the runs,
// and a heap merges them. No record is copied or sorted.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/limits.hpp"
#include "common/base/merge_heap.hpp"
#include "common/base/prefetch.hpp"
#include "common/formats/decompressor.hpp"
#include "common/formats/input.hpp"
#include "common/formats/perf/scout.hpp"

namespace tsuite::perf {

/// The totals of `perf record --off-cpu` have made-up times, from this one on.
inline constexpr std::uint64_t first_summary_time = 0xffffffff00000000;

/// Whole records, as they came. The largest record fits.
struct Block {
  static constexpr std::size_t capacity = 64 * limits::kib;
  using Bytes = std::array<std::byte, capacity>;

  std::unique_ptr<Bytes> bytes;  // null while the block is on disk
  std::size_t size = 0;
  const RandomFile* file = nullptr;  // if the input can be read again
  std::uint64_t file_offset = 0;
  std::optional<std::uint64_t> spill_offset;
  std::size_t users = 0;
};

/// The memory in which records wait for their turn.
/// Past a budget, a block that has to wait gives up its memory, and is read again when its turn comes: from
/// the file, or if that is a pipe or compressed, from a temporary one.
class BlockStore {
 public:
  /// An empty block with one user. Throws Error past the limit on memory.
  Block& make();
  /// The same, for records that stay in their file until they are brought back.
  Block& make_in(const RandomFile& file, std::uint64_t offset, std::size_t size);
  /// The block will not be needed for a while.
  void set_aside(Block& block);
  void bring_back(Block& block);
  /// One user is done with it.
  void release(Block& block);

 private:
  Block& spare_block();
  std::unique_ptr<Block::Bytes> take_memory();
  void give_back_memory(Block& block);

  std::optional<RandomFile> spill_;
  std::deque<Block> blocks_;
  std::vector<Block*> spare_blocks_;
  std::vector<std::unique_ptr<Block::Bytes>> spare_memory_;
  std::vector<std::uint64_t> spare_spill_;
  std::uint64_t spill_end_ = 0;
  std::size_t in_use_ = 0;
};

class RecordQueue {
 public:
  struct Trouble {
    std::uint64_t unknown = 0;
    std::uint64_t damaged = 0;
    std::string early_end;  // why reading stopped, if it was not the end of the data
  };

  /// The recorder's own records go to `header` as they are read.
  RecordQueue(Input& input, Header& header);

  /// Reads the first few megabytes.
  void read_ahead();
  /// Shows the records that have been read, in no order, without taking them.
  void preview(const std::function<void(const Record&)>& visit);

  /// Gives `take` the next records, for as long as it returns true, each with the time that placed it. That
  /// is its own, but a report of lost records is placed with its CPU's last record before them. False at the
  /// end. Where one run goes on, `take_more` is shown the rest of its bytes, and may take from their start
  /// any samples that are before the given time.
  template <typename Take, typename TakeMore>
  [[gnu::always_inline]] bool take_while(Take take, TakeMore take_more) {
    const Run* previous = nullptr;
    for (bool more = true; more;) {
      if (active_.empty() || active_.top().time >= horizon_) [[unlikely]] {
        if (!prepare()) return false;
      }
      Run& run = *active_.top().value;
      std::uint64_t time = active_.top().time;
      // A run that comes twice in a row may well go on, and needs no heap while it does.
      const std::uint64_t limit =
          std::exchange(previous, &run) == &run ? std::min(active_.next_time(), horizon_) : 0;
      bool alive = false;
      do {
        more = take(run.head, time);
        if (more && time < limit) {
          ByteSpan rest(run.block->bytes->data() + run.begin, run.end - run.begin);
          more = take_more(rest, limit);
          run.begin = run.end - rest.size();
        }
        alive = step(run);
        if (alive) time = std::min<std::uint64_t>(run.head.time(), ~0ULL >> 1U);
      } while (alive && more && time < limit);
      alive ? active_.retime_top(time) : retire_top();
    }
    return true;
  }

  const Trouble& trouble() const { return trouble_; }

 private:
  /// Neighbouring records of one block, in time order.
  struct Run {
    Block* block = nullptr;
    std::size_t begin = 0;
    std::size_t end = 0;
    Record head;  // once the run is being merged
  };

  /// Moves the run's next record to its head. Sizes are checked again, since the file may have been read
  /// twice.
  [[gnu::always_inline]] bool step(Run& run) {
    if (run.end - run.begin < record_header_size) return false;
    const std::byte* at = run.block->bytes->data() + run.begin;
    const std::size_t size = order_.load<std::uint16_t>(at + 6);
    if (size < record_header_size || size > run.end - run.begin) return false;
    // Each record's place depends on the one before, and there may be more runs than the hardware follows.
    if (run.begin + 512 < Block::capacity) {
      prefetch_line(at + 384);
      prefetch_line(at + 448);
    }
    run.begin += size;
    run.head.bytes = {at, size};
    run.head.type = RecordType{order_.load<std::uint32_t>(at)};
    return header_.attributes.identify(run.head, recents_);
  }
  [[gnu::noinline]] bool prepare();
  [[gnu::noinline]] void retire_top();

  void load();
  void note(const Scout::Stretch& stretch);
  std::size_t find_runs(Block& block, bool outermost);
  void add_run(Block& block, std::size_t begin, std::size_t end, std::uint64_t time);
  void on_own_record(RecordType type, ByteSpan record, bool outermost);
  void read_extra();
  void decompress(ByteSpan data);
  void finish_block(Block& block, std::size_t used, std::vector<std::byte>& carry);
  void stop(std::string why);
  void begin_next_part();

  Input* input_;  // the file, and then each of its parts
  std::uint64_t data_end_;
  std::vector<std::unique_ptr<Input>> parts_;
  std::size_t parts_begun_ = 0;
  Header& header_;
  ByteOrder order_;
  Attributes::Recents recents_;
  std::optional<Scout> scout_;
  BlockStore store_;
  Trouble trouble_;
  bool ended_ = false;
  std::uint64_t loaded_ = 0;  // bytes

  std::vector<std::byte> carry_;         // read, but not yet a whole record
  std::vector<std::byte> inner_carry_;   // the same, inside compressed records
  std::vector<std::byte> before_extra_;  // a record whose data follows it, outside its size
  std::unique_ptr<Decompressor> decompressor_;

  std::deque<Run> runs_;
  std::vector<Run*> spare_runs_;
  MergeHeap<Run*> waiting_;
  MergeHeap<Run*> active_;
  std::uint64_t runs_found_ = 0;
  std::vector<std::uint64_t> last_on_cpu_;
  std::uint64_t latest_ = 0;
  std::uint64_t latest_of_last_round_ = 0;
  std::uint64_t settled_ = 0;  // No record still to be read is earlier.
  std::uint64_t horizon_ = 0;  // Before this, the top of `active_` is the next record.
};

}  // namespace tsuite::perf
