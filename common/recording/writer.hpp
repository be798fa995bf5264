// Writes events as a recording.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/event/source.hpp"
#include "common/recording/catalog_codec.hpp"
#include "common/recording/chunk.hpp"
#include "common/recording/event_packer.hpp"

namespace tsuite::recording {

/// What a file holds, for telling the user.
struct Contents {
  std::optional<Span> window;
  std::uint64_t events = 0;  // those traced inside the window
  bool ended = false;        // a Mark has closed the window
};

class Writer {
 public:
  /// Takes the file's next bytes, or throws. After that the writer must not be used again.
  using Sink = std::function<void(std::string_view)>;

  /// `info` is read again at each flush, since a source completes it as it goes. The file never passes
  /// `max_size`.
  Writer(Sink sink, const TraceInfo& info, const Catalog& catalog, std::uint64_t max_size = UINT64_MAX);

  /// Once the file is full, events are dropped, but for doubts about what it already holds.
  void add(std::span<const Event> events);
  /// Makes everything so far readable, even if finish() is never reached.
  void flush();
  void finish();

  /// It has reached `max_size`, or holds as many names and stacks as a reader accepts.
  bool full() const { return cut_.has_value(); }
  std::uint64_t size() const { return size_; }
  const Contents& contents() const { return written_; }

 private:
  std::size_t stage(std::span<const Event> events);
  bool write_if_fits(std::uint64_t reserve);
  void write_what_fits(std::span<const Event> events, std::uint64_t reserve);
  void keep_doubts(std::span<const Event> events);
  void write(std::span<const Chunk> chunks);

  Sink sink_;
  const TraceInfo& info_;
  std::uint64_t max_size_;
  CatalogEncoder catalog_;
  EventPacker packer_;
  ChunkCompressor compressor_;
  Checksum checksum_{file_header()};
  std::string written_info_;
  std::uint64_t size_ = 0;
  Contents written_;
  Contents staged_;             // with the packer's events
  std::optional<Nanos> cut_;    // the time of the first event that did not fit
  std::vector<Event> closing_;  // what is still to go into a full file
};

}  // namespace tsuite::recording
