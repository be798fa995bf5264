#include "common/formats/perf/scout.hpp"

#include <algorithm>

#include "common/base/limits.hpp"
#include "common/formats/file_source.hpp"
#include "common/formats/perf/plain_sample.hpp"

namespace tsuite::perf {
namespace {

/// The reader takes in a whole round of perf's at once, so the scout must be that far ahead.
constexpr std::uint64_t leg_length = 64 * limits::mib;
/// A shorter one is not worth a read of its own.
constexpr std::size_t shortest_stretch = 8 * limits::kib;

/// That of the record at the start of `bytes`; 0 if it is not whole, or changes what follows it.
std::size_t size_to_pass(ByteSpan bytes) {
  using enum RecordType;
  ByteCursor header(bytes, ByteOrder::native());
  const RecordType type{header.u32()};
  header.u16();
  const std::size_t size = header.u16();
  const bool changes = type == attribute || type == tracing_data || type == aux_trace || type == compressed ||
                       type == compressed2;
  return changes || size < record_header_size || size > bytes.size() ? 0 : size;
}

}  // namespace

Scout::Scout(const RandomFile& file, const Header& header, std::uint64_t offset, std::size_t block_size)
    : file_(file),
      header_(header),
      places_(header.attributes.plain_places().value()),
      block_size_(block_size) {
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
  Stretch stretch;
  const auto end_stretch = [&] {
    if (stretch.size >= shortest_stretch) leg.stretches.push_back(Stretch(stretch));
    stretch.size = 0;
  };
  const Attribute::Places places = places_;
  std::size_t at = 0;
  for (;;) {
    const PlainSample sample(bytes.subspan(at), places);
    if (Record record = sample.record();
        sample && header_.attributes.identify(record, recents_) && is_time(sample.time())) [[likely]] {
      if (sample.time() < stretch.last_time || sample.cpu() != stretch.cpu) end_stretch();
      if (stretch.size == 0)
        stretch = {.offset = leg.end + at, .first_time = sample.time(), .cpu = sample.cpu()};
      stretch.size += sample.size();
      stretch.last_time = sample.time();
      at += sample.size();
    } else if (const std::size_t size = size_to_pass(bytes.subspan(at))) {
      end_stretch();
      at += size;
    } else {
      break;
    }
  }
  end_stretch();
  leg.end += at;
  leg.last = at == 0;
}

}  // namespace tsuite::perf
