#include "common/capture/perf/sampler.hpp"

#include <algorithm>

namespace tsuite {

Sampler::Sampler(const CapturePlan& plan, Kernel& kernel, LocalTid own_pid) : rings_(plan, kernel, own_pid) {
  for (const ProbeSet& set : plan.sets) groups_.emplace_back(set, groups_.size(), rings_);
}

void Sampler::attach(LocalTid thread) {
  for (ProbeGroup& group : groups_) group.attach(thread);
}

bool Sampler::attaching() const {
  return std::any_of(groups_.begin(), groups_.end(),
                     [](const ProbeGroup& group) { return group.attaching(); });
}

std::vector<int> Sampler::descriptors() const {
  std::vector<int> all;
  for (const auto& entry : rings_.rings()) all.push_back(entry.second->owner().fd());
  return all;
}

std::size_t Sampler::drain(std::vector<PerfRecord>& records, bool shed) {
  const std::size_t first = records.size();
  std::size_t kept_bytes = 0;
  for (const auto& entry : rings_.rings()) {
    std::uint64_t dropped = 0;
    if (const std::optional<bool> full = entry.second->full()) was_full_[entry.first] = *full;
    entry.second->drain([&](std::span<const std::byte> bytes) {
      std::optional<PerfRecord> record;
      std::size_t size = bytes.size() + sizeof(PerfRecord);
      if (const std::optional<std::uint64_t> id = sample_id(bytes)) {
        const RingSet::Origin* origin = rings_.origin(*id);
        if (origin == nullptr) return;
        ProbeGroup& group = groups_[origin->group];
        const perf::Record sample{bytes, &group.layout(), perf::RecordType::sample, ByteOrder::native()};
        perf::SampleParts parts;
        if (bytes.size() < group.layout().sample.size || !parts.read(sample)) return;
        if (!group.admit(sample, parts.payload, origin->thinned)) return;
        dropped += shed ? 1 : 0;
        if (shed) return;
        record = copy_sample(sample, parts, origin->group);
        // The ring has room for a whole copy even of a shallow stack.
        size = sizeof(PerfRecord) + parts.callchain.size() + parts.payload.size() + parts.registers.size() +
               parts.stack.size();
      } else if (!(record = parse_sideband(bytes))) {
        return;
      }
      record->cpu = entry.first;
      records.push_back(std::move(*record));
      kept_bytes += size;
    });
    if (dropped > 0)
      records.push_back({.time = rings_.now(), .cpu = entry.first, .body = PerfRecord::Dropped{dropped}});
  }
  rings_.forget_closed_events();
  follow_lives(std::span(records).subspan(first));
  return kept_bytes;
}

void Sampler::report_overflows(std::vector<PerfRecord>& records) const {
  for (const auto& [cpu, full] : was_full_) {
    if (full) records.push_back({.time = rings_.now(), .cpu = cpu, .body = PerfRecord::Dropped{}});
  }
}

void Sampler::follow_lives(std::span<const PerfRecord> records) {
  std::vector<const PerfRecord*> births;
  std::vector<const PerfRecord*> deaths;
  for (const PerfRecord& record : records) {
    if (std::holds_alternative<PerfRecord::Forked>(record.body)) births.push_back(&record);
    if (std::holds_alternative<PerfRecord::Exited>(record.body)) deaths.push_back(&record);
  }
  for (const PerfRecord& record : records) {
    // A thread that execs takes over the id of its leader, which has just exited.
    const auto* renamed = std::get_if<PerfRecord::Renamed>(&record.body);
    if (renamed == nullptr || !renamed->exec) continue;
    std::erase(exited_, record.tid);
    std::erase_if(deaths, [&](const PerfRecord* death) {
      return death->tid == record.tid && death->time < record.time;
    });
  }
  std::sort(births.begin(), births.end(), [](const auto* a, const auto* b) { return a->time < b->time; });
  for (ProbeGroup& group : groups_) {
    for (const PerfRecord* birth : births) {
      group.on_fork(std::get<PerfRecord::Forked>(birth->body).parent_tid, birth->tid, birth->time);
    }
    // Deaths wait a round: a last fork may lie in a ring that was drained just before it came.
    for (const LocalTid thread : exited_) group.on_exit(thread);
  }
  exited_.clear();
  for (const PerfRecord* death : deaths) exited_.push_back(death->tid);
}

void Sampler::maintain(std::vector<PerfRecord>& records) {
  if (const Nanos now = rings_.now(); now >= next_hotplug_check_) {
    next_hotplug_check_ = now + 100_ms;
    if (rings_.follow_hotplug()) {
      for (ProbeGroup& group : groups_) group.reopen();
    }
  }
  for (ProbeGroup& group : groups_) group.maintain(rings_.now() + 2_ms, records);
}

}  // namespace tsuite
