#include "common/formats/perf/scout.hpp"

#include <algorithm>

#include "common/base/limits.hpp"
#include "common/formats/file_source.hpp"

namespace tsuite::perf {
namespace {

/// The reader takes in a whole round of perf's at once, so the scout must be that far ahead.
constexpr std::uint64_t leg_length = 64 * limits::mib;
/// A shorter one is not worth a read of its own.
constexpr std::size_t shortest_stretch = 8 * limits::kib;

bool changes_what_follows(RecordType type) {
  using enum RecordType;
  return type == attribute || type == tracing_data || type == aux_trace || type == compressed ||
         type == compressed2;
}

}  // namespace

Scout::Scout(const RandomFile& file, const Header& header, std::uint64_t offset, std::size_t block_size)
    : file_(file), header_(header), block_size_(block_size) {
  set_out(offset);
}

void Scout::set_out(std::uint64_t offset) {
  next_leg_ = std::async(std::launch::async | std::launch::deferred, &Scout::walk, this, offset);
}

const Scout::Stretch* Scout::from(std::uint64_t offset) {
  for (;;) {
    for (; passed_ < leg_.stretches.size(); ++passed_) {
      if (leg_.stretches[passed_].offset >= offset) return &leg_.stretches[passed_];
    }
    // After a leg with none, the reader goes on alone rather than wait for the whole file to be scouted.
    if (leg_.last || (leg_.stretches.empty() && offset < leg_.end)) return nullptr;
    leg_ = next_leg_.get();
    passed_ = 0;
    if (!leg_.last) set_out(leg_.end);
  }
}

Scout::Leg Scout::walk(std::uint64_t offset) {
  Leg leg{.end = offset};
  std::vector<std::byte> block(block_size_);
  while (!leg.last && leg.end - offset < leg_length) {
    const auto room =
        std::span(block).first(std::min<std::uint64_t>(block_size_, header_.data_end - leg.end));
    walk_block(room.first(file_.read_at(leg.end, room)), leg);
  }
  return leg;
}

void Scout::walk_block(ByteSpan bytes, Leg& leg) {
  const ByteOrder order = header_.order;
  Stretch stretch;
  const auto end_stretch = [&] {
    if (stretch.size >= shortest_stretch) leg.stretches.push_back(stretch);
    stretch.size = 0;
  };
  std::size_t at = 0;
  while (bytes.size() - at >= record_header_size) {
    const std::size_t size = order.load<std::uint16_t>(&bytes[at + 6]);
    const RecordType type{order.load<std::uint32_t>(&bytes[at])};
    if (size < record_header_size || size > bytes.size() - at || changes_what_follows(type)) break;
    Record record{.bytes = bytes.subspan(at, size), .type = type, .order = order};
    if (type == RecordType::sample && header_.attributes.identify(record, recents_) &&
        is_time(record.time())) {
      const std::uint64_t time = record.time();
      if (time < stretch.last_time || record.cpu() != stretch.cpu) end_stretch();
      if (stretch.size == 0) stretch = {.offset = leg.end + at, .first_time = time, .cpu = record.cpu()};
      stretch.size += size;
      stretch.last_time = time;
    } else {
      end_stretch();
    }
    at += size;
  }
  end_stretch();
  leg.end += at;
  leg.last = at == 0;
}

}  // namespace tsuite::perf
