#include "common/capture/perf/perf_record.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "common/base/value_in.hpp"

namespace tsuite {
namespace {

using perf::RecordType;

RecordType type_of(ByteSpan bytes) { return RecordType{ByteCursor(bytes, ByteOrder::native()).u32()}; }

Nanos time_of(const perf::Record& record) { return Nanos(static_cast<std::int64_t>(record.time())); }

}  // namespace

perf::Attribute layout_of(const perf_event_attr& attributes) {
  return {std::as_bytes(std::span(&attributes, 1)), ByteOrder::native()};
}

std::optional<std::uint64_t> sample_id(ByteSpan bytes) {
  if (type_of(bytes) != RecordType::sample) return std::nullopt;
  return ByteCursor(bytes.subspan(perf::record_header_size), ByteOrder::native()).u64();
}

std::uint16_t traced_type(ByteSpan tracepoint) { return value_in<std::uint16_t>(tracepoint, 0); }

// It follows the type, flags and preemption count.
Tid traced_thread(ByteSpan tracepoint) {
  return tracepoint.size() < 8 ? Tid::none
                               : static_cast<Tid>(ByteOrder::native().load<std::uint32_t>(&tracepoint[4]));
}

void copy_fingerprint(const perf::Record& record, const perf::SampleParts& parts, Fingerprint& copy) {
  const auto fill = [](std::span<std::uint64_t> words, ByteSpan bytes) {
    const std::size_t count = std::min(words.size(), bytes.size() / sizeof(std::uint64_t));
    if (count != 0) std::memcpy(words.data(), bytes.data(), count * sizeof(std::uint64_t));
    return static_cast<std::uint8_t>(count);
  };
  copy.time = time_of(record);
  copy.pid = record.pid();
  copy.tid = record.tid();
  copy.is_chain = !parts.callchain.empty();
  copy.register_count = fill(copy.registers, parts.registers);
  copy.word_count = fill(copy.words, copy.is_chain ? parts.callchain : parts.stack);
}

void cut_fingerprint(const perf::Record& record, perf::SampleParts parts, std::uint64_t held,
                     std::uint64_t wanted, Fingerprint& copy) {
  const ByteSpan all = std::exchange(parts.registers, {});
  parts.callchain = {};
  copy_fingerprint(record, parts, copy);
  for (; wanted != 0 && copy.register_count < copy.registers.size(); wanted &= wanted - 1) {
    const auto place = static_cast<std::size_t>(std::popcount(held & ~wanted & (wanted - 1)));
    copy.registers[copy.register_count++] = value_in<std::uint64_t>(all, place * sizeof(std::uint64_t));
  }
}

PerfRecord copy_sample(const perf::Record& record, const perf::SampleParts& parts, std::size_t group,
                       std::uint64_t register_mask) {
  PerfRecord::Sample sample{.group = group,
                            .period = record.attribute->period_place != 0 ? record.period() : 0,
                            .tracepoint = {parts.payload.begin(), parts.payload.end()},
                            .memory = {parts.stack.begin(), parts.stack.end()},
                            .register_mask = register_mask};
  perf::load_words(parts.callchain, record.order, sample.callchain);
  perf::load_words(parts.registers, record.order, sample.registers);
  if (record.attribute->ip_place != 0) {
    const auto leaf = record.leaf_chain();
    sample.callchain.assign(leaf.begin(), leaf.end());
  }
  return {time_of(record), no_cpu, record.pid(), record.tid(), std::move(sample)};
}

std::optional<PerfRecord> parse_sideband(ByteSpan bytes) {
  static const perf::Attribute layout = [] {
    perf_event_attr attributes{};
    attributes.sample_type = basic_sample_type;
    attributes.sample_id_all = 1;
    return layout_of(attributes);
  }();
  if (bytes.size() < perf::record_header_size + layout.trailer.size) return std::nullopt;
  const perf::Record record{bytes, &layout, type_of(bytes), ByteOrder::native()};
  const auto about = [&](const auto& thread, auto body) {
    return PerfRecord{time_of(record), no_cpu, thread.pid, thread.tid, std::move(body)};
  };
  const PerfRecord origin{.pid = record.pid(), .tid = record.tid()};
  switch (record.type) {
    case RecordType::mmap2: {
      std::optional<perf::MmapRecord> mmap = record.as_mmap();
      if (!mmap) return std::nullopt;
      mmap->mapping.time = time_of(record);
      return about(*mmap, std::move(mmap->mapping));
    }
    case RecordType::comm: {
      const perf::CommRecord comm = record.as_comm();
      return about(comm, PerfRecord::Renamed{std::string(comm.comm), record.exec_bit()});
    }
    case RecordType::fork: {
      const perf::TaskRecord task = record.as_task();
      return about(task, PerfRecord::Forked{task.parent_pid, task.parent_tid});
    }
    case RecordType::exit: return about(record.as_task(), PerfRecord::Exited{});
    case RecordType::task_switch:
    case RecordType::cpu_switch: return about(origin, record.as_switch());
    case RecordType::lost: return about(origin, PerfRecord::Dropped{record.lost_count()});
    case RecordType::throttle: return about(origin, PerfRecord::Throttled{});
    default: return std::nullopt;
  }
}

}  // namespace tsuite
