#include "common/formats/perf/profile_samples.hpp"

#include <linux/perf_event.h>

#include <utility>

#include "common/event/event_spelling.hpp"

namespace tsuite::perf {
namespace {

bool counts_cycles(const Attribute& attribute) {
  // The term `name` can give it any name.
  return (attribute.type == PERF_TYPE_HARDWARE && static_cast<std::uint32_t>(attribute.config) == 0) ||
         EventSpelling(attribute.name).follows_time();
}

/// `period` is empty if the file does not give it. A counter that `leads` chose the moment of the sample.
CpuSample sample_of(const Attribute& attribute, std::optional<std::uint64_t> period, bool leads) {
  constexpr std::uint64_t second = 1'000'000'000;
  CpuSample sample{.period = period.value_or(1), .counter = attribute.name_id};
  if (attribute.is_clock() && period) {
    sample.weight = sample_weight(*period);
  } else if (leads && attribute.by_frequency && attribute.period != 0 &&
             (attribute.is_clock() || counts_cycles(attribute))) {
    sample.weight = sample_weight(second / attribute.period);
  }
  return sample;
}

bool is_wanted(const Attribute& attribute) { return attribute.is_profile() || attribute.counted; }

}  // namespace

const std::vector<CpuSample>& ProfileSamples::of(const Record& record, const SampleParts& parts) {
  const Attribute& leader = *record.attribute;
  samples_.clear();
  read_counts(record, parts, readings_);
  if (readings_.empty() && is_wanted(leader)) {
    std::optional<std::uint64_t> period;
    if (!leader.by_frequency) period = leader.period;
    if (leader.period_place != 0) period = record.period();
    samples_.push_back(sample_of(leader, period, true));
  }
  for (const CounterReading& reading : readings_) {
    const Attribute* member = attributes_.with_id(reading.id);
    if (member == nullptr || !is_wanted(*member)) continue;
    // An inherited counter keeps its id, and starts from 0 in each thread. So does it in a reused tid.
    const Counter counter{reading.id, leader.inherited ? record.tid() : LocalTid::none};
    const std::uint64_t last = std::exchange(last_values_[counter], reading.value);
    const std::uint64_t period = reading.value - (reading.value < last ? 0 : last);
    if (period != 0) samples_.push_back(sample_of(*member, period, member == &leader));
  }
  return samples_;
}

bool is_off_cpu(const Attribute& attribute) {
  return !attribute.is_profile() && !attribute.is_tracepoint() && attribute.name == off_cpu_event;
}

std::optional<OffCpuSample> read_off_cpu(const Record& record, const SampleParts& parts) {
  if ((record.attribute->sample_type & PERF_SAMPLE_RAW) == 0) {
    if (record.attribute->period_place == 0) return std::nullopt;
    return OffCpuSample{record.pid(), record.tid(), record.period(), parts.callchain};
  }
  // Newer perf has BPF write the sample, whose own fields are then those of whichever thread was running.
  ByteCursor cursor(parts.payload, record.order);
  const OffCpuSample sample{Record::local_id(cursor.u32()), Record::local_id(cursor.u32()), cursor.u64(),
                            cursor.take_array(cursor.u64(), 8)};
  return cursor.ok() ? std::optional(sample) : std::nullopt;
}

}  // namespace tsuite::perf
