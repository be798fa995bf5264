// The records of one CPU in a trace.dat.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/formats/tracedat/contents.hpp"
#include "common/kernel_abi/ring_page.hpp"

namespace tsuite::tracedat {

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

}  // namespace tsuite::tracedat
