#include "common/formats/tracedat/cpu_stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/formats/file_source.hpp"

namespace tsuite::tracedat {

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

}  // namespace tsuite::tracedat
