#include "common/symbols/runtimes/java/code_cache.hpp"

#include <algorithm>

#include "common/symbols/word.hpp"

namespace tsuite::java {
namespace {

constexpr std::uint64_t most_heaps = 8;
constexpr std::uint64_t most_segment_bits = 16;
constexpr std::uint8_t free_segment = 0xff;
constexpr int most_hops = 512;
constexpr std::size_t longest_blob_name = 80;
constexpr std::uint64_t largest_blob = 64U << 20U;
constexpr std::uint64_t largest_frame_words = 1U << 16U;
constexpr std::size_t most_blob_bytes = 32U << 20U;
/// A sample is older than this when it is unwound, so a blob that was there this recently was there after it.
constexpr Nanos blob_trusted_for = 2_ms;

Blob::Kind kind_of(std::string_view name) {
  if (name == "Interpreter") return Blob::Kind::interpreter;
  if (name == "nmethod" || name == "native nmethod") return Blob::Kind::method;
  return name.starts_with("StubRoutines") ? Blob::Kind::routines : Blob::Kind::stub;
}

}  // namespace

// Java 23 turned most addresses into offsets and moved the tables out of the blob; 25 moved the metadata too.
CodeCache::Layout::Layout(Vm& vm)
    : block_size(vm.need_size("HeapBlock")),
      method_size(vm.need_size("nmethod")),
      used(vm.need("HeapBlock::Header::_used")),
      name(vm.need("CodeBlob::_name")),
      size(vm.need("CodeBlob::_size")),
      frame_size(vm.need("CodeBlob::_frame_size")),
      frame_complete(vm.need("CodeBlob::_frame_complete_offset")),
      code_begin(vm.find("CodeBlob::_code_begin")),
      code_offset(code_begin ? Field() : vm.need("CodeBlob::_code_offset")),
      data_offset(vm.need("CodeBlob::_data_offset")),
      method(vm.need("nmethod::_method CompiledMethod::_method")),
      compile_id(vm.need("nmethod::_compile_id")),
      entry(vm.find("nmethod::_verified_entry_point")),
      entry_offset(entry ? Field() : vm.need("nmethod::_verified_entry_offset")),
      stub_offset(vm.need("nmethod::_stub_offset")),
      true_pc_offset(vm.need("nmethod::_orig_pc_offset")),
      deopt_begin(vm.find("CompiledMethod::_deopt_handler_begin")),
      deopt_mh_begin(vm.find("CompiledMethod::_deopt_mh_handler_begin")),
      deopt_offset(deopt_begin ? Field() : vm.need("nmethod::_deopt_handler_offset")),
      deopt_mh_offset(vm.find("nmethod::_deopt_mh_handler_offset")),
      pcs_offset(vm.need("nmethod::_scopes_pcs_offset")),
      pcs_end_offset(vm.need("nmethod::_dependencies_offset nmethod::_scopes_data_offset")),
      scopes_begin(vm.find("CompiledMethod::_scopes_data_begin")),
      scopes_offset(scopes_begin ? Field() : vm.need("nmethod::_scopes_data_offset")),
      metadata_offset(vm.find("nmethod::_metadata_offset")),
      immutable_data(scopes_begin ? Field() : vm.need("nmethod::_immutable_data")),
      mutable_data(metadata_offset ? Field() : vm.need("CodeBlob::_mutable_data")),
      relocation_size(metadata_offset ? Field() : vm.need("CodeBlob::_relocation_size")) {}

CodeCache::CodeCache(Vm& vm)
    : vm_(vm),
      at_(vm),
      bounds_{vm.get_static(vm.need("CodeCache::_low_bound")),
              vm.get_static(vm.need("CodeCache::_high_bound"))} {
  read_heaps(vm);
}

void CodeCache::read_heaps(Vm& vm) {
  const std::uint64_t list = vm.get_static(vm.need("CodeCache::_heaps"));
  const std::uint64_t count = vm.get(list, vm.need("GrowableArrayBase::_len GenericGrowableArray::_len"));
  const std::uint64_t items = vm.get(list, vm.need("GrowableArray<int>::_data"));
  const std::uint64_t memory = vm.need("CodeHeap::_memory").offset;
  const std::uint64_t segment_map = vm.need("CodeHeap::_segmap").offset;
  const Field segment_bits = vm.need("CodeHeap::_log2_segment_size");
  const Field low = vm.need("VirtualSpace::_low_boundary");
  const Field high = vm.need("VirtualSpace::_high_boundary");
  for (std::uint64_t index = 0; index < std::min(count, most_heaps); ++index) {
    const std::uint64_t heap = vm.process().pointer(items + index * word_bytes);
    heaps_.push_back({{vm.get(heap + memory, low), vm.get(heap + memory, high)},
                      vm.get(heap + segment_map, low),
                      static_cast<unsigned>(std::min(vm.get(heap, segment_bits), most_segment_bits))});
  }
}

// The map has a byte for each segment, which says how far back to look for the first of its block.
std::optional<std::uint64_t> CodeCache::block_of(std::uint64_t address) const {
  const auto heap =
      std::ranges::find_if(heaps_, [&](const Heap& one) { return one.memory.contains(address); });
  if (heap == heaps_.end()) return std::nullopt;
  std::uint64_t segment = (address - heap->memory.begin) >> heap->segment_bits;
  for (int hop = 0; hop < most_hops; ++hop) {
    const auto back = vm_.process().get<std::uint8_t>(heap->segment_map + segment).value_or(free_segment);
    if (back == 0) return heap->memory.begin + (segment << heap->segment_bits);
    if (back == free_segment || back > segment) break;
    segment -= back;
  }
  return std::nullopt;
}

/// Of the blob in a block; empty if the block is free.
std::string CodeCache::read_header(std::uint64_t block) const {
  std::string bytes = vm_.process().some_bytes(block, at_.block_size + at_.method_size);
  return at_.used.in(bytes) == 0 ? "" : bytes.erase(0, at_.block_size);
}

std::uint64_t CodeCache::identity_of(std::string_view header, Blob::Kind kind) const {
  const bool method = kind == Blob::Kind::method;
  return hash_of(at_.name.in(header), at_.size.in(header), at_.frame_size.in(header),
                 method ? at_.compile_id.in(header) : 0, method ? at_.method.in(header) : 0);
}

std::shared_ptr<Blob> CodeCache::read_blob(std::uint64_t start, std::string_view header) const {
  const std::uint64_t size = at_.size.in(header);
  if (size > largest_blob || at_.data_offset.in(header) > size) return nullptr;
  auto blob = std::make_shared<Blob>();
  blob->name = vm_.process().text(at_.name.in(header), longest_blob_name).value_or("stub");
  blob->kind = kind_of(blob->name);
  blob->code = {at_.code_begin ? at_.code_begin.in(header) : start + at_.code_offset.in(header),
                start + at_.data_offset.in(header)};
  if (blob->code.begin < start) return nullptr;
  if (const std::uint64_t words = at_.frame_size.in(header); words <= largest_frame_words)
    blob->frame_size = words * word_bytes;
  if (blob->kind == Blob::Kind::method) read_method(start, header, *blob);
  return blob;
}

void CodeCache::read_method(std::uint64_t start, std::string_view header, Blob& blob) const {
  const auto address = [&](Field whole, Field offset, std::uint64_t base) {
    return whole ? whole.in(header) : base + offset.in(header);
  };
  blob.method = at_.method.in(header);
  blob.compile_id = at_.compile_id.in(header);
  blob.prologue.begin = address(at_.entry, at_.entry_offset, blob.code.begin);
  blob.prologue.end = blob.code.begin + at_.frame_complete.in(header);
  if (!blob.code.contains(blob.prologue.end)) blob.prologue.end = blob.prologue.begin;
  blob.stubs = start + at_.stub_offset.in(header);
  if (blob.stubs <= blob.prologue.end) blob.stubs = blob.code.end;
  blob.deopt_handlers = {address(at_.deopt_begin, at_.deopt_offset, start),
                         address(at_.deopt_mh_begin, at_.deopt_mh_offset, start)};
  blob.true_pc_slot = at_.true_pc_offset.in(header);
  const std::uint64_t tables = at_.immutable_data ? at_.immutable_data.in(header) : start;
  blob.pc_table = {tables + at_.pcs_offset.in(header), tables + at_.pcs_end_offset.in(header)};
  blob.scopes = address(at_.scopes_begin, at_.scopes_offset, tables);
  blob.metadata = at_.mutable_data
                      ? at_.mutable_data.in(header) + at_.relocation_size.in(header)
                      : (at_.immutable_data ? blob.code.end : start) + at_.metadata_offset.in(header);
}

std::shared_ptr<Blob> CodeCache::find(std::uint64_t address) {
  if (!contains(address)) return nullptr;
  const Nanos now = monotonic_now();
  const auto found = known_.upper_bound(address);
  if (found == known_.end() || !found->second.blob->code.contains(address)) return add(address, now);
  Known& known = found->second;
  if (now - known.checked_at <= blob_trusted_for) return known.blob;
  if (identity_of(read_header(known.block), known.blob->kind) == known.identity) {
    known.checked_at = now;
    return known.blob;
  }
  known_.erase(found);
  return add(address, now);
}

std::shared_ptr<Blob> CodeCache::add(std::uint64_t address, Nanos now) {
  const std::optional<std::uint64_t> block = block_of(address);
  const std::string header = block ? read_header(*block) : "";
  std::shared_ptr<Blob> blob = header.empty() ? nullptr : read_blob(*block + at_.block_size, header);
  if (!blob || !blob->code.contains(address)) return nullptr;
  charge({});
  known_bytes_ += sizeof(Blob);
  // Those that it overlaps have been freed, though their headers may be left.
  auto stale = known_.upper_bound(*block);
  while (stale != known_.end() && stale->second.block < blob->code.end) stale = known_.erase(stale);
  known_[blob->code.end] = {blob, *block, identity_of(header, blob->kind), now};
  return blob;
}

void CodeCache::charge(const CodePoint& point) {
  known_bytes_ += 2 * sizeof point + point.frames.size() * sizeof(FrameId);
  if (known_bytes_ <= most_blob_bytes) return;
  known_.clear();
  known_bytes_ = 0;
}

}  // namespace tsuite::java
