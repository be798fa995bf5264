#include "common/kernel_abi/perf_records.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/text.hpp"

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
  // On a hybrid CPU, the upper half says which kind of core.
  const auto low = static_cast<std::uint32_t>(config);
  if (type == PERF_TYPE_HARDWARE && low <= 1) return low == 0 ? "cycles" : "instructions";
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

LocalTid next_id(ByteCursor& body) { return Record::local_id(body.u32()); }

/// The part of an MMAP2 record that says which file is mapped. Returns the inode's generation, or 0.
std::uint64_t read_identity(ByteCursor& body, std::uint16_t misc, Mapping& mapping) {
  constexpr std::uint16_t has_build_id = 1U << 14U;
  ByteCursor identity(body.take(24), body.order());
  if ((misc & has_build_id) != 0) {
    const std::size_t size = identity.u8();
    identity.take(3);
    mapping.build_id = to_hex(as_text(identity.take(size)));
  } else {
    mapping.device_major = identity.u32();
    mapping.device_minor = identity.u32();
    mapping.inode = identity.u64();
  }
  body.u64();  // The protection and flags; the misc bits already tell code from data.
  return (misc & has_build_id) != 0 ? 0 : identity.u64();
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
  inherited = flag(1);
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

TaskRecord Record::as_task() const {
  ByteCursor rest = body();
  return {next_id(rest), next_id(rest), next_id(rest), next_id(rest)};
}

CommRecord Record::as_comm() const {
  ByteCursor rest = body();
  return {next_id(rest), next_id(rest), c_string(rest.rest())};
}

SwitchRecord Record::as_switch() const {
  const bool out = (misc() & PERF_RECORD_MISC_SWITCH_OUT) != 0;
  const bool runnable = (misc() & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
  if (type != RecordType::cpu_switch) return {out, runnable};
  ByteCursor rest = body();
  return {out, runnable, next_id(rest), next_id(rest), rest.ok()};
}

std::optional<MmapRecord> Record::as_mmap() const {
  ByteCursor rest = body();
  MmapRecord mmap{
      next_id(rest), next_id(rest), {.start = rest.u64(), .length = rest.u64(), .file_offset = rest.u64()}};
  mmap.mapping.executable = (misc() & PERF_RECORD_MISC_MMAP_DATA) == 0;
  if (type == RecordType::mmap2) mmap.inode_generation = read_identity(rest, misc(), mmap.mapping);
  if (!rest.ok()) return std::nullopt;
  mmap.mapping.path = c_string(rest.rest());
  return mmap;
}

std::uint64_t Record::lost_count() const {
  ByteCursor rest = body();
  rest.u64();  // the event's id
  return rest.u64();
}

std::array<std::uint64_t, 2> Record::leaf_chain() const {
  const bool in_user = (misc() & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
  return {in_user ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL,
          order.load<std::uint64_t>(&bytes[attribute->ip_place])};
}

void read_counts(const Record& sample, const SampleParts& parts, std::vector<CounterReading>& readings) {
  readings.clear();
  const std::uint64_t format = sample.attribute->read_format;
  if (parts.counts.empty() || (format & PERF_FORMAT_ID) == 0) return;
  const auto times = 8 * static_cast<std::size_t>(std::popcount(
                             format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
  const bool group = (format & PERF_FORMAT_GROUP) != 0;
  ByteCursor cursor(parts.counts, sample.order);
  // A group has its size and its times first. A lone counter has its times between its value and its id.
  if (group) cursor.take(8 + times);
  while (!cursor.rest().empty() && cursor.ok()) {
    const std::uint64_t value = cursor.u64();
    if (!group) cursor.take(times);
    readings.push_back({cursor.u64(), value});
    if ((format & read_lost) != 0) cursor.u64();
  }
}

void load_words(ByteSpan bytes, ByteOrder order, std::vector<std::uint64_t>& words) {
  words.resize(bytes.size() / 8);
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = order.load<std::uint64_t>(&bytes[8 * i]);
}

bool SampleParts::read(const Record& sample) {
  const Attribute& attribute = *sample.attribute;
  const std::uint64_t present = attribute.sample_type;
  ByteCursor cursor(sample.bytes.subspan(attribute.sample.size), sample.order);
  if ((present & PERF_SAMPLE_READ) != 0) {
    const ByteSpan start = cursor.rest();
    skip_counts(cursor, attribute.read_format);
    counts = start.first(start.size() - cursor.rest().size());
  }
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
  if (added.is_dummy()) return;
  const Attribute::Places& places = added.sample;
  all_plain_ = all_plain_ && added.plain_tracepoint && order.big == ByteOrder::native().big &&
               places.ids != 0 && places.time != 0 && places.cpu != 0 &&
               places == plain_places_.value_or(places);
  plain_places_ = all_plain_ ? std::optional(places) : std::nullopt;
}

Attribute* Attributes::with_id(std::uint64_t id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

const Attribute* Attributes::attribute_of_other(ByteSpan record, ByteOrder order) const {
  if (all_.empty()) return nullptr;
  // The records that perf makes up itself have the id 0, and the first event's layout.
  const Attribute* attribute = &all_.front();
  const std::size_t place = attribute->trailer.id;
  if (place != 0 && record.size() >= record_header_size + place) {
    if (const Attribute* own = with_id(order.load<std::uint64_t>(record.last(place).data()))) attribute = own;
  }
  return record.size() >= record_header_size + attribute->trailer.size ? attribute : nullptr;
}

}  // namespace tsuite::perf
