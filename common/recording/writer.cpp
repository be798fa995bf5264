#include "common/recording/writer.hpp"

#include <algorithm>

#include "common/recording/chunk.hpp"

namespace tsuite::recording {
namespace {

/// Kept free for the end of the window, late doubts and the last description of the trace.
constexpr std::uint64_t closing_room = 1024;
constexpr std::size_t most_closing_events = 1024;

void count(const Event& event, bool marked_window, Contents& contents) {
  if (contents.ended) return;
  const auto* mark = event.as<Mark>();
  if (mark == nullptr && !is_traced(event)) return;
  if (!contents.window) {
    const bool opens = mark != nullptr ? mark->kind == Mark::Kind::begin : !marked_window;
    if (!opens) return;
    contents.window = Span{event.time, event.time};
  }
  contents.window->end = event.time;
  contents.events += mark == nullptr ? 1 : 0;
  contents.ended = mark != nullptr && mark->kind == Mark::Kind::end;
}

}  // namespace

Writer::Writer(Sink sink, const TraceInfo& info, const Catalog& catalog, std::uint64_t max_size)
    : sink_(std::move(sink)), info_(info), max_size_(max_size), catalog_(catalog) {}

void Writer::add(std::span<const Event> events) {
  while (!events.empty() && !full()) {
    events = events.subspan(stage(events));
    if (packer_.full()) flush();
  }
  keep_doubts(events);
}

void Writer::flush() {
  if (full()) return;
  const std::uint64_t reserve = closing_room + encode_info(info_).bytes().size();
  if (write_if_fits(reserve)) return;
  if (packer_.size() > 0) write_what_fits(packer_.take_back(), reserve);
}

void Writer::finish() {
  flush();
  // The end of the window comes first, so it is the last to be given up.
  for (std::size_t count = closing_.size(); count > 0; count /= 2) {
    stage(std::span(closing_).first(count));
    if (write_if_fits(chunk_header_size)) break;
    packer_.take_back();
  }
  if (size_ == 0) throw Error("the size limit leaves no room for a recording", "raise --max-size");
  const Chunk end{.type = ChunkType::end};
  write({&end, 1});
}

std::size_t Writer::stage(std::span<const Event> events) {
  const std::size_t taken = packer_.add(events);
  for (const Event& event : events.first(taken)) count(event, info_.marked_window, staged_);
  return taken;
}

/// Writes the staged events behind what they refer to, if that leaves `reserve` bytes.
bool Writer::write_if_fits(std::uint64_t reserve) {
  std::vector<Chunk> chunks;
  const ByteWriter info = encode_info(info_);
  if (info.bytes() != written_info_) chunks.push_back(compressor_.compress(ChunkType::info, info));
  if (packer_.size() > 0) {
    const ByteWriter& events = packer_.pack(&catalog_);
    for (const ByteWriter& entries : catalog_.pending()) {
      chunks.push_back(compressor_.compress(ChunkType::catalog, entries));
    }
    chunks.push_back(compressor_.compress(ChunkType::events, events));
  }
  std::uint64_t needed = std::max<std::uint64_t>(size_, file_header_size) + reserve;
  for (const Chunk& chunk : chunks) needed += chunk.size_in_file();
  if (needed > max_size_ || !catalog_.within_limit()) {
    catalog_.roll_back();
    staged_ = written_;
    return false;
  }
  write(chunks);
  catalog_.commit();
  packer_.clear();
  written_info_ = info.bytes();
  written_ = staged_;
  return true;
}

/// Fills the file with ever smaller pieces, and ends its window at the first event that is left out.
void Writer::write_what_fits(std::span<const Event> events, std::uint64_t reserve) {
  for (std::size_t count = events.size() / 2; count > 0;) {
    stage(events.first(count));
    if (write_if_fits(reserve)) {
      events = events.subspan(count);
      // Pieces may pack better than the whole did.
      if (events.empty()) return;
      count = std::min(count, events.size());
    } else {
      packer_.take_back();
      count /= 2;
    }
  }
  cut_ = events.front().time;
  if (!written_.ended) closing_.push_back({.time = *cut_, .payload = Mark{Mark::Kind::end}});
  keep_doubts(events);
}

void Writer::keep_doubts(std::span<const Event> events) {
  for (const Event& event : events) {
    const auto* lost = event.as<Lost>();
    const bool matters = event.as<Doubt>() != nullptr || (lost != nullptr && lost->hole.begin < *cut_);
    if (matters && closing_.size() < most_closing_events) closing_.push_back(event);
  }
}

void Writer::write(std::span<const Chunk> chunks) {
  if (chunks.empty()) return;
  std::string bytes = size_ == 0 ? file_header() : std::string();
  for (const Chunk& chunk : chunks) bytes += framed(chunk, checksum_);
  sink_(bytes);
  size_ += bytes.size();
}

}  // namespace tsuite::recording
