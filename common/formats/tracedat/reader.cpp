// Reads trace-cmd's trace.dat.
#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/hash_map.hpp"
#include "common/base/limits.hpp"
#include "common/base/merge_heap.hpp"
#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "common/formats/file_source.hpp"
#include "common/formats/readers.hpp"
#include "common/formats/tracedat/contents.hpp"
#include "common/kernel_abi/ring_page.hpp"
#include "common/kernel_abi/tracepoints.hpp"
#include "common/symbols/symbolizer.hpp"

namespace tsuite {
namespace tracedat {
namespace {

/// The records of one CPU.
class CpuStream {
 public:
  /// What the streams of a file share.
  struct Shared {
    const RandomFile& file;
    const Contents& contents;
    std::unique_ptr<Decompressor> decompressor;
    std::vector<std::byte> packed;
    std::size_t memory = 0;
    std::uint64_t pages_read = 0;  // in bytes of the file
    std::uint64_t damaged_pages = 0;
    std::optional<std::uint64_t> first_damage;  // its offset
  };

  CpuStream(Shared& shared, const CpuData& data) : shared_(shared), data_(data) {}

  const CpuData& data() const { return data_; }
  /// Moves to the next record. False at the end.
  bool advance();
  /// Its time is in nanoseconds. Valid until the next advance().
  const RingPage::Record& record() const { return record_; }
  /// If records are missing since the last call: how many, or 0 if the file does not say.
  std::optional<std::uint64_t> take_loss() { return std::exchange(loss_, std::nullopt); }

 private:
  bool next_page();
  bool read_pages();
  bool read_chunk();
  bool read(std::span<std::byte> into);
  void resize(std::size_t size);
  void note_damage();

  Shared& shared_;
  CpuData data_;
  std::uint64_t position_ = 0;
  std::optional<std::uint32_t> chunks_left_;
  std::vector<std::byte> pages_;
  ByteSpan unread_;
  RingPage page_;
  RingPage::Record record_;
  std::optional<std::uint64_t> loss_;
};

bool CpuStream::advance() {
  for (;;) {
    if (const std::optional<RingPage::Record> next = page_.next()) {
      record_ = {shared_.contents.clock.nanoseconds(next->time), next->bytes};
      if (is_time(record_.time)) return true;
      note_damage();
    } else if (page_.damaged()) {
      note_damage();
    } else if (!next_page()) {
      return false;
    }
  }
}

void CpuStream::note_damage() {
  page_ = {};
  ++shared_.damaged_pages;
  loss_ = loss_.value_or(0);
  if (!shared_.first_damage) shared_.first_damage = std::min(data_.offset + position_, shared_.file.size());
}

bool CpuStream::next_page() {
  while (unread_.empty()) {
    if (!(data_.compressed ? read_chunk() : read_pages())) return false;
  }
  const std::size_t size = std::min(unread_.size(), data_.page_size);
  page_ = RingPage(unread_.first(size), shared_.contents.tracing.order, shared_.contents.tracing.long_size);
  unread_ = unread_.subspan(size);
  if (page_.lost()) loss_ = loss_.value_or(0) + *page_.lost();
  return true;
}

void CpuStream::resize(std::size_t size) {
  if (size <= pages_.size()) return;
  shared_.memory += size - pages_.size();
  if (shared_.memory > limits::reorder_memory) {
    throw Error(fmt::format("reading the file's CPUs together takes more than {} MiB",
                            limits::reorder_memory / limits::mib),
                "it is probably damaged: copy it again, or record a new one");
  }
  pages_ = std::vector<std::byte>(size);
}

bool CpuStream::read(std::span<std::byte> into) {
  const std::size_t size = shared_.file.read_at(data_.offset + position_, into);
  position_ += size;
  shared_.pages_read += size;
  // Without this, a small file could name the same pages for thousands of CPUs.
  if (shared_.pages_read / 2 > shared_.file.size()) {
    throw Error("the file's CPUs share their pages", "it is damaged: copy it again, or record a new one");
  }
  return size == into.size();
}

bool CpuStream::read_pages() {
  if (position_ >= data_.size) return false;
  const std::size_t at_once = std::max<std::size_t>(1, 32 * limits::kib / data_.page_size) * data_.page_size;
  const std::size_t size = std::min<std::uint64_t>(at_once, data_.size - position_);
  resize(size);
  const std::uint64_t start = position_;
  read(std::span(pages_).first(size));
  unread_ = ByteSpan(pages_).first(position_ - start);
  if (unread_.empty()) note_damage();
  return !unread_.empty();
}

/// The data is a count of chunks, and then for each its two sizes and its bytes.
bool CpuStream::read_chunk() {
  const ByteOrder order = shared_.contents.tracing.order;
  std::array<std::byte, 8> words{};
  if (!chunks_left_) {
    chunks_left_ = read(std::span(words).first(4)) ? order.load<std::uint32_t>(words.data()) : 1;
  }
  if (*chunks_left_ == 0) return false;
  --*chunks_left_;
  bool whole = read(words);
  const std::size_t packed_size = order.load<std::uint32_t>(words.data());
  const std::size_t size = order.load<std::uint32_t>(words.data() + 4);
  whole = whole && packed_size != 0 && std::max(packed_size, size) <= 2 * limits::ring_page_size;
  if (whole) shared_.packed.resize(packed_size);
  if (!whole || !read(shared_.packed)) {
    chunks_left_ = 0;
    note_damage();
    return false;
  }
  resize(size);
  if (shared_.decompressor->run_whole(shared_.packed, std::span(pages_).first(size))) {
    unread_ = ByteSpan(pages_).first(size);
  } else {
    note_damage();
  }
  return true;
}

/// A CPU's stream, and how many of its losses have been reported.
struct Ring {
  CpuStream stream;
  std::uint64_t lost = 0;
};

/// What the reader does with the records of one format.
struct Use {
  const EventFormat* format = nullptr;
  Tracepoint::Kind kind = Tracepoint::Kind::other;
  bool kernel_stack = false;
  bool user_stack = false;
};

class Reader final : public FileSource {
 public:
  Reader(std::unique_ptr<Input> input, ReadOptions options, Catalog& catalog);
  double progress() const override {
    return std::min(1.0, static_cast<double>(shared_.pages_read) / static_cast<double>(shared_.file.size()));
  }

 private:
  void learn_task_states();
  void start();
  bool fill() override;
  std::vector<Warning> finish() override;
  const Use& use_of(ByteSpan record);
  bool is_repeat(const Ring& ring, const Use& use);
  bool add_event(const Ring& ring, const Use& use);
  void name_thread(const Event& event);
  void tell_process(Tid tid);
  void add_stack(Event& event, const Use& owner, ByteSpan record, const EventFormat& format);
  void report_loss(Ring& ring, bool more);

  ReadOptions options_;
  Contents contents_ = read_contents(*input_, info_);
  ByteOrder order_ = contents_.tracing.order;
  TracepointDecoder decoder_{{.kernel = info_.kernel,
                              .big_endian = order_.big,
                              .architecture = info_.architecture,
                              .wants = options_.wants},
                             catalog_};
  Symbolizer symbolizer_{{.kallsyms = options_.kallsyms, .symfs = options_.symfs}, catalog_};
  CpuStream::Shared shared_{*input_->file(), contents_};
  std::deque<Ring> rings_;
  MergeHeap<Ring*> heap_;
  std::vector<std::optional<Use>> uses_;        // by format id
  HashMap<Tid, NameId> unnamed_;                // saved names of threads that no event has named yet
  HashMap<Tid, Tid> untold_processes_;          // of threads that have not run yet
  HashMap<std::uint32_t, std::size_t> owners_;  // the instance, by format id and CPU
  std::vector<std::uint64_t> chain_;
  std::uint64_t repeats_ = 0;
  std::uint64_t deep_stacks_ = 0;
  bool started_ = false;
  bool traced_ = false;
};

Reader::Reader(std::unique_ptr<Input> input, ReadOptions options, Catalog& catalog)
    : FileSource(std::move(input), catalog), options_(std::move(options)) {
  bad_formats_ = contents_.tracing.give_formats_to(decoder_);
  if (options_.kallsyms.empty() && !contents_.tracing.kernel_symbols.empty()) {
    symbolizer_.set_kernel_symbols(std::move(contents_.tracing.kernel_symbols));
  }
  if (contents_.compression) shared_.decompressor = Decompressor::make(*contents_.compression);
  for (const std::string_view line : split(contents_.thread_names, '\n')) {
    const std::size_t space = line.find(' ');
    const auto tid = parse_integer<std::int32_t>(line.substr(0, space));
    if (tid && is_tid(*tid) && *tid != 0 && space != std::string_view::npos) {
      unnamed_[Tid{*tid}] = catalog_.intern(line.substr(space + 1));
    }
  }
  for (const std::string_view line : split(contents_.thread_processes, '\n')) {
    const std::size_t space = line.find(' ');
    const std::int32_t tid = parse_integer<std::int32_t>(line.substr(0, space)).value_or(0);
    const std::int32_t pid = parse_integer<std::int32_t>(line.substr(space + 1)).value_or(0);
    if (space != std::string_view::npos && tid > 0 && pid > 0 && is_tid(tid) && is_tid(pid))
      untold_processes_[Tid{tid}] = Tid{pid};
  }
  learn_task_states();
}

void Reader::learn_task_states() {
  CpuStream::Shared scratch{shared_.file, contents_};
  if (contents_.compression) scratch.decompressor = Decompressor::make(*contents_.compression);
  for (const CpuData& data : contents_.cpus) {
    CpuStream stream(scratch, data);
    Event event;
    for (int i = 0; i < 256 && stream.advance(); ++i) decoder_.decode(stream.record().bytes, event);
  }
}

/// A ring that wrapped has a hole from the start of the trace to its own first record.
void Reader::start() {
  for (const CpuData& data : contents_.cpus) {
    rings_.push_back({CpuStream(shared_, data)});
    Ring& ring = rings_.back();
    if (ring.stream.advance()) heap_.push({ring.stream.record().time, rings_.size(), &ring});
  }
  if (!heap_.empty()) batch_.advance(heap_.top().time);
  for (const auto& item : heap_.items()) report_loss(*item.value, true);
  for (Ring& ring : rings_) report_loss(ring, false);
}

void Reader::report_loss(Ring& ring, bool more) {
  const std::optional<std::uint64_t> count = ring.stream.take_loss();
  if (!count) return;
  const Nanos end = more ? Nanos(static_cast<std::int64_t>(ring.stream.record().time)) : Nanos::max();
  ring.lost += *count;
  batch_.add(ring.stream.data().cpu, Tid::none).payload =
      Lost{{batch_.now(), std::max(end, batch_.now())}, *count};
}

const Use& Reader::use_of(ByteSpan record) {
  const std::size_t id = ByteCursor(record, order_).u16();
  if (id >= uses_.size()) uses_.resize(id + 1);
  if (!uses_[id]) {
    Use& use = uses_[id].emplace(Use{decoder_.format(id)});
    if (use.format != nullptr) {
      use.kind = decoder_.kind(id);
      use.kernel_stack = use.format->system == "ftrace" && use.format->name == "kernel_stack";
      use.user_stack = use.format->system == "ftrace" && use.format->name == "user_stack";
    }
  }
  return *uses_[id];
}

/// Two instances that trace the same event on the same CPU would tell everything twice.
bool Reader::is_repeat(const Ring& ring, const Use& use) {
  if (contents_.instances < 2 || use.kind == Tracepoint::Kind::other) return false;
  const CpuData& data = ring.stream.data();
  const std::uint32_t key = std::uint32_t{use.format->id} << 16U | data.cpu;
  const bool repeat = owners_.try_emplace(key, data.instance).first->second != data.instance;
  repeats_ += repeat ? 1 : 0;
  return repeat;
}

bool Reader::fill() {
  if (!std::exchange(started_, true)) start();
  while (!batch_.full()) {
    if (heap_.empty()) return false;
    Ring& ring = *heap_.top().value;
    const Use use = use_of(ring.stream.record().bytes);
    const bool added = !use.kernel_stack && !use.user_stack && !is_repeat(ring, use) && add_event(ring, use);
    bool more = ring.stream.advance();
    // A stack is a record of its own, right after its event.
    if (const ByteSpan next = ring.stream.record().bytes; more && added && use_of(next).kernel_stack) {
      add_stack(batch_.last(), use, next, *use_of(next).format);
      more = ring.stream.advance();
    }
    report_loss(ring, more);
    if (more) {
      heap_.retime_top(ring.stream.record().time);
    } else {
      heap_.pop();
    }
  }
  return true;
}

bool Reader::add_event(const Ring& ring, const Use& use) {
  if (!traced_ && use.format != nullptr && is_printk(use.format->name)) return false;
  traced_ = true;
  const RingPage::Record& record = ring.stream.record();
  Event event{.cpu = ring.stream.data().cpu};
  if (!decoder_.decode(record.bytes, event)) {
    ++damaged_records_;
    return false;
  }
  advance(record.time);
  event.time = batch_.now();
  add_features(info_.features, use.kind, false);
  if (auto* begin = std::get_if<LockBegin>(&event.payload)) {
    begin->symbol = symbolizer_.kernel_data_symbol(begin->address);
  } else if (auto* other = std::get_if<Other>(&event.payload); other != nullptr && options_.describe_other) {
    other->text = catalog_.intern(use.format->describe(record.bytes, order_));
  }
  name_thread(event);
  if (!untold_processes_.empty()) {
    tell_process(event.tid);
    if (const Switch* change = event.as<Switch>()) tell_process(change->next);
  }
  batch_.add(event.cpu, event.tid) = event;
  if (event.as<SyscallEnter>() != nullptr) {
    if (const auto more = decoder_.more_arguments(record.bytes, event))
      batch_.add(event.cpu, event.tid) = *more;
  }
  return true;
}

/// The saved name is that of the tid's last owner, so it serves only where the events give none.
void Reader::name_thread(const Event& event) {
  if (unnamed_.empty()) return;
  const Switch* change = event.as<Switch>();
  if (change != nullptr) unnamed_.erase(change->next);
  const auto found = unnamed_.find(event.tid);
  if (found == unnamed_.end()) return;
  if (change == nullptr) batch_.add(no_cpu, event.tid).payload = ThreadInfo{.comm = found->second};
  unnamed_.erase(found);
}

void Reader::tell_process(Tid tid) {
  const auto found = untold_processes_.find(tid);
  if (found == untold_processes_.end()) return;
  batch_.add(no_cpu, tid).payload = ThreadInfo{.pid = found->second};
  untold_processes_.erase(found);
}

void Reader::add_stack(Event& event, const Use& owner, ByteSpan record, const EventFormat& format) {
  Event header;
  const Field depth = format.field("size");
  const Field callers = format.field("caller");
  if (!decoder_.decode(record, header) || header.tid != event.tid || header.context != event.context ||
      record.size() < std::max<std::size_t>(depth.end(), callers.offset)) {
    return;
  }
  add_features(info_.features, owner.kind, true);
  if (!options_.stacks) return;
  // The format declares eight slots, whatever the record has.
  const std::size_t word = contents_.tracing.long_size;
  const std::uint64_t most = depth ? depth.number(record, order_) : ~0ULL;
  chain_ = {PERF_CONTEXT_KERNEL};
  for (ByteCursor cursor(record.subspan(callers.offset), order_);
       cursor.rest().size() >= word && chain_.size() <= most;) {
    const std::uint64_t address = word == 4 ? cursor.u32() : cursor.u64();
    if (address == 0 || address == ~0ULL >> (64 - 8 * word)) break;
    if (chain_.size() > limits::stack_depth) {
      ++deep_stacks_;
      break;
    }
    chain_.push_back(address);
  }
  event.stack = symbolizer_.resolve({.callchain = chain_}).stack;
}

std::vector<Warning> Reader::finish() {
  for (const Ring& ring : rings_) {
    const CpuData& data = ring.stream.data();
    if (data.lost <= ring.lost) continue;
    batch_.add(data.cpu, Tid::none).payload = Lost{{batch_.now(), batch_.now()}, data.lost - ring.lost};
  }
  std::vector<Warning> doubts;
  count_doubt(doubts, "damaged_pages", shared_.damaged_pages, shared_.first_damage.value_or(0));
  count_doubt(doubts, "unknown_options", contents_.unknown_options);
  count_doubt(doubts, "repeated_events", repeats_);
  count_doubt(doubts, "deep_stacks", deep_stacks_, limits::stack_depth);
  if (decoder_.states_shifted()) doubts.push_back(doubt("shifted_states"));
  return append(doubts, symbolizer_.doubts());
}

}  // namespace
}  // namespace tracedat

std::unique_ptr<Source> open_trace_dat(std::unique_ptr<Input> input, const ReadOptions& options,
                                       Catalog& catalog) {
  return std::make_unique<tracedat::Reader>(std::move(input), options, catalog);
}

}  // namespace tsuite
