#include "common/formats/perf/records.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>

#include "common/base/error.hpp"

namespace tsuite::perf {
namespace {

// Newer than some build machines' headers.
constexpr std::uint64_t read_lost = 1U << 4U;
constexpr std::uint64_t branch_index = 1U << 17U;
constexpr std::uint64_t branch_counters = 1U << 19U;

/// Hands out the places of 8-byte values, each present if its bit is set.
struct Placer {
  std::uint64_t sample_type = 0;
  std::uint8_t used = 0;

  std::uint8_t from_start(std::uint64_t bit) {
    return from_end(bit) != 0 ? static_cast<std::uint8_t>(used - 8) : 0;
  }
  std::uint8_t from_end(std::uint64_t bit) {
    if ((sample_type & bit) == 0) return 0;
    used = static_cast<std::uint8_t>(used + 8);
    return used;
  }
};

void place_sample(Attribute& attribute) {
  Placer placer{attribute.sample_type, record_header_size};
  const std::uint8_t identifier = placer.from_start(PERF_SAMPLE_IDENTIFIER);
  attribute.ip_place = placer.from_start(PERF_SAMPLE_IP);
  attribute.sample.ids = placer.from_start(PERF_SAMPLE_TID);
  attribute.sample.time = placer.from_start(PERF_SAMPLE_TIME);
  placer.from_start(PERF_SAMPLE_ADDR);
  const std::uint8_t id = placer.from_start(PERF_SAMPLE_ID);
  placer.from_start(PERF_SAMPLE_STREAM_ID);
  attribute.sample.cpu = placer.from_start(PERF_SAMPLE_CPU);
  attribute.period_place = placer.from_start(PERF_SAMPLE_PERIOD);
  attribute.sample.id = identifier != 0 ? identifier : id;
  attribute.sample.size = placer.used;
}

Attribute::Places place_trailer(std::uint64_t sample_type) {
  Placer placer{sample_type};
  Attribute::Places trailer;
  const std::uint8_t identifier = placer.from_end(PERF_SAMPLE_IDENTIFIER);
  trailer.cpu = placer.from_end(PERF_SAMPLE_CPU);
  placer.from_end(PERF_SAMPLE_STREAM_ID);
  const std::uint8_t id = placer.from_end(PERF_SAMPLE_ID);
  trailer.time = placer.from_end(PERF_SAMPLE_TIME);
  trailer.ids = placer.from_end(PERF_SAMPLE_TID);
  trailer.id = identifier != 0 ? identifier : id;
  trailer.size = placer.used;
  return trailer;
}

/// The name for a file that gives none.
std::string usual_name(std::uint32_t type, std::uint64_t config) {
  if (type == PERF_TYPE_HARDWARE && config <= 1) return config == 0 ? "cycles" : "instructions";
  if (type == PERF_TYPE_SOFTWARE && config <= 1) return config == 0 ? "cpu-clock" : "task-clock";
  return fmt::format("event-{}-{:#x}", type, config);
}

void skip_counts(ByteCursor& cursor, std::uint64_t format) {
  const auto words = [&](std::uint64_t bits) {
    return static_cast<std::size_t>(std::popcount(format & bits));
  };
  const std::uint64_t counters = (format & PERF_FORMAT_GROUP) != 0 ? cursor.u64() : 1;
  cursor.take(8 * words(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
  cursor.take_array(counters, 8 * (1 + words(PERF_FORMAT_ID | read_lost)));
}

void read_after_payload(ByteCursor& cursor, const Attribute& attribute, SampleParts& parts) {
  if ((attribute.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0) {
    const std::uint64_t branches = cursor.u64();
    if ((attribute.branch_type & branch_index) != 0) cursor.u64();
    cursor.take_array(branches, (attribute.branch_type & branch_counters) != 0 ? 32 : 24);
  }
  if ((attribute.sample_type & PERF_SAMPLE_REGS_USER) != 0) {
    const std::uint64_t abi = cursor.u64();
    const auto count = static_cast<std::uint64_t>(std::popcount(attribute.register_mask));
    const ByteSpan registers = cursor.take_array(abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : count, 8);
    if (abi == PERF_SAMPLE_REGS_ABI_64) parts.registers = registers;
  }
  if ((attribute.sample_type & PERF_SAMPLE_STACK_USER) != 0) {
    const ByteSpan room = cursor.take(cursor.u64());
    if (!room.empty()) parts.stack = room.first(std::min<std::uint64_t>(cursor.u64(), room.size()));
  }
}

}  // namespace

Attribute::Attribute(ByteSpan bytes, ByteOrder order) {
  // Whatever an older, shorter attribute lacks reads as 0.
  ByteCursor cursor(bytes, order);
  type = cursor.u32();
  cursor.u32();
  config = cursor.u64();
  period = cursor.u64();
  sample_type = cursor.u64();
  read_format = cursor.u64();
  const std::uint64_t flags = cursor.u64();
  cursor.take(24);
  branch_type = cursor.u64();
  register_mask = cursor.u64();

  // A big-endian compiler fills a bit field from the top.
  const auto flag = [&](unsigned bit) { return (flags >> (order.big ? 63 - bit : bit) & 1U) != 0; };
  by_frequency = flag(10);
  switch_records = flag(26);
  place_sample(*this);
  if (flag(18)) trailer = place_trailer(sample_type);
  constexpr std::uint64_t extras = PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
  plain_tracepoint = has_payload() && (sample_type & extras) == 0;
  name = usual_name(type, config);
}

bool Attribute::has_payload() const { return is_tracepoint() && (sample_type & PERF_SAMPLE_RAW) != 0; }
bool Attribute::has_callchain() const { return (sample_type & PERF_SAMPLE_CALLCHAIN) != 0; }

bool SampleParts::read(const Record& sample) {
  const Attribute& attribute = *sample.attribute;
  const std::uint64_t present = attribute.sample_type;
  ByteCursor cursor(sample.bytes.subspan(attribute.sample.size), sample.order);
  if ((present & PERF_SAMPLE_READ) != 0) skip_counts(cursor, attribute.read_format);
  if ((present & PERF_SAMPLE_CALLCHAIN) != 0) callchain = cursor.take_array(cursor.u64(), 8);
  if ((present & PERF_SAMPLE_RAW) != 0) payload = cursor.take(cursor.u32());
  if ((present & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)) != 0)
    read_after_payload(cursor, attribute, *this);
  return cursor.ok();
}

void Attributes::add(ByteSpan attribute, ByteSpan ids, ByteOrder order) {
  constexpr std::size_t most_ids = 1U << 22U;
  if (all_.size() == limits::event_types || by_id_.size() + ids.size() / 8 > most_ids) {
    throw Error(
        fmt::format("the file has more than {} events, or {} ids for them", limits::event_types, most_ids),
        "it is probably damaged: copy it again, or record a new one");
  }
  Attribute& added = all_.emplace_back(attribute, order);
  for (ByteCursor cursor(ids, order); cursor.rest().size() >= 8;) by_id_.emplace(cursor.u64(), &added);
  // perf refuses to record events whose ids lie in different places.
  id_place_ = all_.front().sample.id;
  only_ = all_.size() == 1 || id_place_ == 0 ? &all_.front() : nullptr;
}

Attribute* Attributes::with_id(std::uint64_t id) {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

bool Attributes::identify_other(Record& record) {
  if (all_.empty()) return false;
  // The records that perf makes up itself have the id 0, and the first event's layout.
  record.attribute = &all_.front();
  const std::size_t place = record.attribute->trailer.id;
  const std::size_t size = record.bytes.size();
  if (place != 0 && size >= record_header_size + place) {
    const auto id = record.order.load<std::uint64_t>(record.bytes.data() + size - place);
    if (const Attribute* own = with_id(id)) record.attribute = own;
  }
  return size >= record_header_size + record.attribute->trailer.size;
}

}  // namespace tsuite::perf
