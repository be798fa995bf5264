#include "common/recording/flight_recorder.hpp"

#include <algorithm>

#include "common/event/doubt_table.hpp"
#include "common/recording/event_unpacker.hpp"

namespace tsuite::recording {

FlightRecorder::FlightRecorder(const TraceInfo& info, Catalog& catalog, Nanos length, std::uint64_t max_size)
    : info_(info), catalog_(catalog), length_(length), max_size_(max_size) {}

void FlightRecorder::add(std::span<const Event> events) {
  for (const Event& event : events) {
    const auto* mark = event.as<Mark>();
    if (mark != nullptr && mark->kind == Mark::Kind::end && !end_) end_ = event.time;
  }
  while (!events.empty()) {
    const std::size_t taken = packer_.add(events);
    now_ = std::max(now_, events[taken - 1].time);
    events = events.subspan(taken);
    if (packer_.full()) seal();
  }
}

Contents FlightRecorder::save(const Writer::Sink& sink) {
  seal();
  forget_before(wanted_begin());
  TraceInfo info = info_;
  Writer writer(sink, info, catalog_);
  if (past_) write_opening(writer, info);
  for (const Held& held : ring_) {
    replay(held, [&](std::span<const Event> events) { writer.add(events); });
  }
  if (!end_ && info.marked_window) {
    const Event end{.time = now_, .payload = Mark{Mark::Kind::end}};
    writer.add({&end, 1});
  }
  writer.finish();
  return writer.contents();
}

Nanos FlightRecorder::wanted_begin() const { return end_.value_or(now_) - length_; }

void FlightRecorder::seal() {
  if (packer_.size() == 0) return;
  ring_.push_back({compressor_.compress(ChunkType::events, packer_.pack(nullptr)), now_});
  packer_.clear();
  size_ += ring_.back().chunk.size_in_file();
  while (ring_.size() > 1 && (size_ > max_size_ || ring_.front().last_time < wanted_begin())) {
    forget_from_oldest(ring_.front().last_time + 1_ns);
  }
}

void FlightRecorder::forget_before(Nanos time) {
  while (!ring_.empty() && ring_.front().last_time < time) forget_from_oldest(time);
  if (!ring_.empty()) forget_from_oldest(time);
  past_end_ = std::max(past_end_, time);
}

void FlightRecorder::forget_from_oldest(Nanos before) {
  Held& oldest = ring_.front();
  std::size_t forgotten = 0;
  replay(oldest, [&](std::span<const Event> events) {
    const auto kept = std::partition_point(events.begin(), events.end(),
                                           [&](const Event& event) { return event.time < before; });
    const std::span<const Event> old(events.begin(), kept);
    if (old.empty()) return;
    if (!past_) past_.emplace(info_, catalog_, catalog_.intern("tsuite:on_cpu"));
    past_->add(old);
    past_end_ = std::max(past_end_, old.back().time);
    forgotten += old.size();
  });
  oldest.forgotten += forgotten;
  if (oldest.last_time >= before) return;
  size_ -= oldest.chunk.size_in_file();
  ring_.pop_front();
}

template <typename Visit>
void FlightRecorder::replay(const Held& held, Visit visit) {
  Skipped skipped;
  EventUnpacker unpacker(nullptr, skipped);
  unpacker.open(decompressor_.decompress(held.chunk));
  std::size_t to_skip = held.forgotten;
  for (auto events = unpacker.next(); !events.empty(); events = unpacker.next()) {
    const std::size_t passed = std::min(to_skip, events.size());
    to_skip -= passed;
    visit(events.subspan(passed));
  }
}

void FlightRecorder::write_opening(Writer& writer, TraceInfo& info) {
  std::vector<Event> opening = past_->retell(past_end_, info.target);
  if (past_->holds_begin()) {
    info.marked_window = true;
    opening.push_back({.time = past_end_, .payload = Mark{Mark::Kind::begin}});
  }
  if (past_->holds_begin() && past_end_ > wanted_begin()) {
    opening.push_back({.time = past_end_, .payload = doubt("flight_too_short").for_stream(catalog_)});
  }
  writer.add(opening);
}

}  // namespace tsuite::recording
