#include "common/capture/perf/perf_record.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace tsuite {
namespace {

/// Reads the running kernel's own structures. Past the end it gives zeros.
class Fields {
 public:
  explicit Fields(std::span<const std::byte> bytes) : rest_(bytes) {}

  std::span<const std::byte> bytes(std::size_t count) {
    const std::span<const std::byte> taken = rest_.first(std::min(count, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }
  template <typename Value>
  Value get() {
    Value value{};
    if (rest_.size() >= sizeof value) std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }
  std::vector<std::uint64_t> words(std::size_t count) {
    std::vector<std::uint64_t> values(std::min(count, rest_.size() / 8));
    for (std::uint64_t& value : values) value = get<std::uint64_t>();
    return values;
  }
  std::string text() const {
    const auto* start = reinterpret_cast<const char*>(rest_.data());
    return {start, strnlen(start, rest_.size())};
  }

 private:
  std::span<const std::byte> rest_;
};

void read_origin(Fields& fields, PerfRecord& record) {
  record.pid = fields.get<LocalTid>();
  record.tid = fields.get<LocalTid>();
  record.time = Nanos(fields.get<std::int64_t>());
}

Mapping read_mapping(Fields& fields, Nanos time) {
  Mapping mapping;
  mapping.time = time;
  mapping.start = fields.get<std::uint64_t>();
  mapping.length = fields.get<std::uint64_t>();
  mapping.file_offset = fields.get<std::uint64_t>();
  mapping.device_major = fields.get<std::uint32_t>();
  mapping.device_minor = fields.get<std::uint32_t>();
  mapping.inode = fields.get<std::uint64_t>();
  fields.get<std::uint64_t>();  // the inode's generation
  mapping.executable = (fields.get<std::uint32_t>() & PROT_EXEC) != 0;
  fields.get<std::uint32_t>();  // flags
  mapping.path = fields.text();
  return mapping;
}

}  // namespace

Tid PerfRecord::Sample::host_tid() const {
  Fields fields(tracepoint);
  fields.get<std::uint32_t>();  // the type, flags and preemption count
  return tracepoint.size() < 8 ? Tid::none : fields.get<Tid>();
}

std::optional<std::uint64_t> sample_id(std::span<const std::byte> bytes) {
  Fields fields(bytes);
  if (fields.get<perf_event_header>().type != PERF_RECORD_SAMPLE) return std::nullopt;
  return fields.get<std::uint64_t>();
}

PerfRecord parse_sample(std::span<const std::byte> bytes, const perf_event_attr& layout, bool with_memory) {
  const auto has = [&](std::uint64_t part) { return (layout.sample_type & part) != 0; };
  Fields fields(bytes);
  const auto header = fields.get<perf_event_header>();
  PerfRecord record;
  auto& sample = record.body.emplace<PerfRecord::Sample>(PerfRecord::Sample{});
  fields.get<std::uint64_t>();  // the id
  if (has(PERF_SAMPLE_IP)) {
    const bool user = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    sample.callchain = {user ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL, fields.get<std::uint64_t>()};
  }
  read_origin(fields, record);
  if (has(PERF_SAMPLE_PERIOD)) sample.period = fields.get<std::uint64_t>();
  if (has(PERF_SAMPLE_CALLCHAIN)) sample.callchain = fields.words(fields.get<std::uint64_t>());
  if (has(PERF_SAMPLE_RAW)) {
    const std::span<const std::byte> payload = fields.bytes(fields.get<std::uint32_t>());
    sample.tracepoint.assign(payload.begin(), payload.end());
  }
  if (has(PERF_SAMPLE_REGS_USER)) {
    const auto abi = fields.get<std::uint64_t>();
    if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
      sample.registers = fields.words(static_cast<std::size_t>(std::popcount(layout.sample_regs_user)));
    }
    if (abi != PERF_SAMPLE_REGS_ABI_64) sample.registers.clear();
  }
  if (has(PERF_SAMPLE_STACK_USER) && with_memory) {
    const std::span<const std::byte> room = fields.bytes(fields.get<std::uint64_t>());
    const auto filled =
        static_cast<std::ptrdiff_t>(std::min<std::size_t>(fields.get<std::uint64_t>(), room.size()));
    sample.memory.assign(room.begin(), room.begin() + filled);
  }
  return record;
}

std::optional<PerfRecord> parse_sideband(std::span<const std::byte> bytes) {
  constexpr std::size_t trailer_size = 24;
  if (bytes.size() < sizeof(perf_event_header) + trailer_size) return std::nullopt;
  PerfRecord record;
  Fields trailer(bytes.last(trailer_size));
  read_origin(trailer, record);
  Fields fields(bytes.first(bytes.size() - trailer_size));
  const auto header = fields.get<perf_event_header>();
  switch (header.type) {
    case PERF_RECORD_MMAP2:
      record.pid = fields.get<LocalTid>();
      record.tid = fields.get<LocalTid>();
      record.body = read_mapping(fields, record.time);
      return record;
    case PERF_RECORD_COMM:
      record.pid = fields.get<LocalTid>();
      record.tid = fields.get<LocalTid>();
      record.body = PerfRecord::Renamed{fields.text(), (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0};
      return record;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
      record.pid = fields.get<LocalTid>();
      const auto parent_pid = fields.get<LocalTid>();
      record.tid = fields.get<LocalTid>();
      record.body = PerfRecord::Forked{parent_pid, fields.get<LocalTid>()};
      if (header.type == PERF_RECORD_EXIT) record.body = PerfRecord::Exited{};
      return record;
    }
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
      record.body = PerfRecord::Switched{(header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0,
                                         (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0,
                                         fields.get<LocalTid>(), fields.get<LocalTid>()};
      return record;
    case PERF_RECORD_LOST:
      fields.get<std::uint64_t>();  // the id
      record.body = PerfRecord::Dropped{fields.get<std::uint64_t>()};
      return record;
    case PERF_RECORD_THROTTLE: record.body = PerfRecord::Throttled{}; return record;
    default: return std::nullopt;
  }
}

}  // namespace tsuite
