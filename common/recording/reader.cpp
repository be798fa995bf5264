#include "common/recording/reader.hpp"

#include <fmt/core.h>

#include "common/base/limits.hpp"
#include "common/event/doubt_table.hpp"
#include "common/formats/decompressor.hpp"
#include "common/recording/chunk.hpp"
#include "common/recording/event_unpacker.hpp"

namespace tsuite {
namespace recording {
namespace {

class CutShort : public Damage {
 public:
  CutShort() : Damage("it ends too soon") {}
};

class Reader final : public Source {
 public:
  Reader(std::unique_ptr<Input> input, Catalog& catalog)
      : input_(std::move(input)), catalog_(catalog), entries_(catalog), unpacker_(&entries_, skipped_) {
    try {
      read_file_header();
      while (info_.format.empty()) {
        if (!read_chunk()) throw Damage("it does not describe its trace");
      }
    } catch (const Damage& damage) {
      throw unreadable(damage);
    }
  }

  const TraceInfo& info() const override { return info_; }
  double progress() const override { return input_->progress(); }

  std::span<const Event> next() override {
    if (finished_) return {};
    try {
      if (const auto events = next_stored(); !events.empty()) {
        latest_ = events.back().time;
        return events;
      }
      if (!input_->peek(1).empty()) add(doubt("recording_trailer"));
    } catch (const Damage& damage) {
      if (!latest_) throw unreadable(damage);
      doubt_the_rest(damage);
    }
    doubt_the_skipped();
    finished_ = true;
    return doubts_;
  }

 private:
  void read_exactly(std::string& bytes, std::size_t size) {
    bytes.resize(size);
    if (input_->read(std::as_writable_bytes(std::span(bytes))) != size) throw CutShort();
  }

  void read_file_header() {
    read_exactly(header_, file_header_size);
    ByteReader in(header_);
    if (in.take(magic.size()) != magic) throw Damage("it is not a tsuite recording");
    version_ = in.word();
    if (version_ > version) {
      throw Error(
          fmt::format("{} is a recording of format version {}, and this tsuite reads up to version {}",
                      input_->name(), version_, version),
          "read it with a newer tsuite");
    }
    if (version_ == 0) throw Damage("its format version is 0");
    checksum_ = Checksum(header_);
  }

  std::span<const Event> next_stored() {
    do {
      if (const auto events = unpacker_.next(); !events.empty()) return events;
    } while (read_chunk());
    return {};
  }

  /// False at the chunk that ends the file.
  bool read_chunk() {
    fetch_chunk();
    switch (chunk_.type) {
      case ChunkType::info:
        info_ = decode_info(decompressor_.decompress(chunk_), skipped_);
        info_.format = fmt::format("tsuite {}", version_);
        return true;
      case ChunkType::catalog:
        check_catalog_growth();
        entries_.read(decompressor_.decompress(chunk_), skipped_);
        return true;
      case ChunkType::events:
        if (info_.format.empty()) throw Damage("its events come before its description");
        unpacker_.open(decompressor_.decompress(chunk_));
        return true;
      case ChunkType::end: return false;
    }
    ++skipped_.parts;
    return true;
  }

  /// Names and stacks are all kept, where events are not.
  void check_catalog_growth() {
    catalog_bytes_ += chunk_.plain_size;
    if (!grows_too_much(input_->stored_offset(), catalog_bytes_)) return;
    throw Error(fmt::format("the names and stacks in {} grow more than {} times, which no trace's do",
                            input_->name(), limits::expansion_ratio),
                "copy it again, or record again");
  }

  void fetch_chunk() {
    chunk_offset_ = input_->offset();
    read_exactly(header_, chunk_header_size);
    ByteReader in(header_);
    chunk_.type = ChunkType{in.word()};
    const std::uint32_t stored_size = in.word();
    chunk_.plain_size = in.word();
    if (stored_size > max_chunk_size || chunk_.plain_size > max_chunk_size) {
      throw Damage("a chunk passes the limit of 32 MiB");
    }
    read_exactly(chunk_.stored, stored_size);
    if (checksum_.add(chunk_) != in.word()) throw Damage("a checksum does not match");
  }

  static bool is_cut(const Damage& damage) { return dynamic_cast<const CutShort*>(&damage) != nullptr; }

  Error unreadable(const Damage& damage) const {
    if (is_cut(damage)) {
      return Error(fmt::format("{} is cut short at offset {}, before its first events", input_->name(),
                               input_->offset()),
                   "copy it again, or record again");
    }
    return Error(fmt::format("{} is damaged at offset {}: {}", input_->name(), chunk_offset_, damage.what()),
                 "copy it again, or record again");
  }

  void doubt_the_rest(const Damage& damage) {
    add(is_cut(damage) ? doubt("recording_cut_short", chunk_offset_)
                       : doubt("recording_damaged", chunk_offset_, damage.what()));
  }

  void doubt_the_skipped() {
    std::vector<Warning> skipped;
    count_doubt(skipped, "unknown_events", skipped_.events);
    count_doubt(skipped, "unknown_fields", skipped_.parts);
    for (const Warning& warning : skipped) add(warning);
  }

  void add(const Warning& warning) {
    doubts_.push_back({.time = latest_.value_or(0_ns), .payload = warning.for_stream(catalog_)});
  }

  std::unique_ptr<Input> input_;
  Catalog& catalog_;
  TraceInfo info_;
  std::uint32_t version_ = 0;
  Skipped skipped_;
  CatalogDecoder entries_;
  EventUnpacker unpacker_;
  ChunkDecompressor decompressor_;
  Checksum checksum_{""};
  std::string header_;
  Chunk chunk_;
  std::uint64_t chunk_offset_ = 0;
  std::uint64_t catalog_bytes_ = 0;
  std::optional<Nanos> latest_;
  std::vector<Event> doubts_;
  bool finished_ = false;
};

}  // namespace
}  // namespace recording

std::unique_ptr<Source> open_recording(std::unique_ptr<Input> input, Catalog& catalog) {
  return std::make_unique<recording::Reader>(std::move(input), catalog);
}

}  // namespace tsuite
