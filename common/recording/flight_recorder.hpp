// Keeps the recent past of a trace in memory, compressed, and writes it out as a recording on demand.
#pragma once

#include <deque>
#include <optional>

#include "common/recording/past.hpp"
#include "common/recording/writer.hpp"

namespace tsuite::recording {

class FlightRecorder {
 public:
  /// It keeps `length` of the trace, or as much of that as fits in `max_size` bytes.
  FlightRecorder(const TraceInfo& info, Catalog& catalog, Nanos length, std::uint64_t max_size);

  void add(std::span<const Event> events);
  /// Writes a whole recording that ends with the last event added. What is kept stays.
  Contents save(const Writer::Sink& sink);
  /// The bytes of events that it holds.
  std::uint64_t size() const { return size_; }

 private:
  struct Held {
    Chunk chunk;
    Nanos last_time;
    std::size_t forgotten = 0;  // how many of its first events have gone into the past
  };

  Nanos wanted_begin() const;
  void seal();
  void forget_before(Nanos time);
  void forget_from_oldest(Nanos before);
  template <typename Visit>
  void replay(const Held& held, Visit visit);
  void write_opening(Writer& writer, TraceInfo& info);

  const TraceInfo& info_;
  Catalog& catalog_;
  Nanos length_;
  std::uint64_t max_size_;
  EventPacker packer_;
  Compressor compressor_;
  Decompressor decompressor_;
  std::deque<Held> ring_;
  std::uint64_t size_ = 0;
  std::optional<Past> past_;
  Nanos past_end_;
  Nanos now_;
  std::optional<Nanos> end_;
};

}  // namespace tsuite::recording
