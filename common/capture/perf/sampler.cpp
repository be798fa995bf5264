#include "common/capture/perf/sampler.hpp"

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/capture/cost_meter.hpp"
#include "common/symbols/unwind/architecture.hpp"
#include "common/symbols/unwind/thread_memory.hpp"

namespace tsuite {

namespace {

using Purpose = ProbeSet::Purpose;
using Reach = ProbeSet::Reach;
using Rate = RingSet::Origin::Rate;

/// The ids of dead threads must leave the filters before the kernel gives them out again.
constexpr Nanos longest_outdated = 250_ms;
constexpr Nanos longest_wait_for_ids = 300_ms;
/// New threads' stacks are copied from outside a hundred times a second.
constexpr Nanos copy_interval = 10_ms;
/// Of the usual rations of stacks.
constexpr double frugal_share = 0.125;
constexpr double glimpse_share = 0.5;

LocalTid newest_thread(const Kernel& kernel) {
  const std::string text = kernel.read_file("/proc/loadavg").value_or("");
  return LocalTid{
      parse_integer<std::int32_t>(trim(std::string_view(text).substr(text.rfind(' ') + 1))).value_or(-1)};
}

}  // namespace

Sampler::Sampler(const CapturePlan& plan, Kernel& kernel, LocalTid own_pid)
    : plan_(plan),
      kernel_(kernel),
      rings_(plan, kernel, own_pid),
      target_(plan.follows_offspring, plan.two_ids, newest_thread(kernel)) {
  for (const ProbeSet& set : plan.sets) {
    const std::size_t index = groups_.size();
    Group& group = groups_.emplace_back(
        Group{layout_of(set.attributes),
              layout_of(set.fingerprints ? set.fingerprints->attributes : set.attributes)});
    if (set.reach == Reach::tasks) {
      group.on_tasks.emplace(set, index, rings_);
    } else {
      group.on_cpus.emplace(set, index, rings_);
    }
  }
  if (plan.budget) budget_.emplace(*plan.budget);
  reopen(false);
  pace_.forgive();
}

void Sampler::attach(LocalTid thread) {
  // Its exit may have been drained already.
  if (!kernel_.thread_exists(thread)) return;
  target_.add(thread, rings_.now());
  for (Group& group : groups_) {
    if (group.on_tasks) group.on_tasks->attach(thread);
  }
}

bool Sampler::attaching() const {
  return std::ranges::any_of(
      groups_, [](const Group& group) { return group.on_tasks && group.on_tasks->attaching(); });
}

std::vector<int> Sampler::descriptors() const {
  std::vector<int> all;
  for (const auto& entry : rings_.rings()) all.push_back(entry.second->owner().fd());
  return all;
}

std::size_t Sampler::drain(std::vector<PerfRecord>& records, std::vector<Fingerprint>& fingerprints,
                           bool shed) {
  const Nanos began = rings_.now();
  const std::size_t first = records.size();
  std::size_t kept_bytes = 0;
  for (const auto& entry : rings_.rings()) {
    const Cpu cpu = entry.first;
    Ring& ring = ring_states_[cpu];
    std::uint64_t dropped = 0;
    ring.was_full = entry.second->full().value_or(ring.was_full);
    entry.second->drain([&](ByteSpan bytes) {
      const std::optional<std::uint64_t> id = sample_id(bytes);
      const RingSet::Origin* origin = id ? rings_.origin(*id) : nullptr;
      if (id && origin == nullptr) return;
      if (id && origin->rate >= Rate::fingerprint) {
        groups_[origin->group].on_cpus->count_fingerprint(cpu);
        if (!shed) read_fingerprint(bytes, *origin, cpu, fingerprints);
        return;
      }
      std::optional<PerfRecord> record =
          id ? read_sample(bytes, *origin, cpu, shed ? nullptr : &fingerprints) : parse_sideband(bytes);
      if (!record) return;
      dropped += id && shed ? 1 : 0;
      if (id && shed) return;
      // The ring has room for a whole copy even of a shallow stack.
      const auto* sample = std::get_if<PerfRecord::Sample>(&record->body);
      kept_bytes += sizeof(PerfRecord) +
                    (sample != nullptr ? sample->memory.size() + 8 * sample->callchain.size() : bytes.size());
      record->cpu = cpu;
      records.push_back(std::move(*record));
    });
    if (dropped > 0)
      records.push_back({.time = rings_.now(), .cpu = cpu, .body = PerfRecord::Dropped{dropped}});
  }
  rings_.forget_closed_events();
  follow_lives(std::span(records).subspan(first));
  target_.on_drained(began);
  meet_newcomers(std::span(records).subspan(first));
  return kept_bytes + fingerprints.size() * sizeof(Fingerprint);
}

std::optional<PerfRecord> Sampler::read_sample(ByteSpan bytes, const RingSet::Origin& origin, Cpu cpu,
                                               std::vector<Fingerprint>* fingerprints) {
  Group& group = groups_[origin.group];
  const ProbeSet& set = plan_.sets[origin.group];
  const perf::Record sample{bytes, &group.layout, perf::RecordType::sample, ByteOrder::native()};
  perf::SampleParts parts;
  if (set.purpose == Purpose::births || bytes.size() < group.layout.sample.size || !parts.read(sample))
    return std::nullopt;
  if (group.on_cpus && !group.on_cpus->admit(sample, parts.payload, origin.rate)) {
    if (fingerprints != nullptr) keep_as_fingerprint(sample, parts, origin.group, cpu, *fingerprints);
    return std::nullopt;
  }
  Ring& ring = ring_states_[cpu];
  PerfRecord record = copy_sample(sample, parts, origin.group, set.attributes.sample_regs_user);
  if (set.purpose == Purpose::clock_stacks) {
    ring.clock_stack = std::move(record);
    return std::nullopt;
  }
  if (set.purpose != Purpose::profile) return record;
  // The two are of one interrupt, unless its sample was skipped and the thread has since left the list.
  std::optional<PerfRecord> stack = std::exchange(ring.clock_stack, std::nullopt);
  if (stack && stack->tid == record.tid && record.time - stack->time < plan_.sample_interval / 2) {
    auto& from = std::get<PerfRecord::Sample>(stack->body);
    auto& to = std::get<PerfRecord::Sample>(record.body);
    to.registers = std::move(from.registers);
    to.register_mask = from.register_mask;
    to.memory = std::move(from.memory);
  }
  return record;
}

// A thread that has turned hot goes on giving whole samples until its events are replaced.
void Sampler::keep_as_fingerprint(const perf::Record& sample, const perf::SampleParts& parts,
                                  std::size_t group, Cpu cpu, std::vector<Fingerprint>& fingerprints) const {
  const ProbeSet& set = plan_.sets[group];
  if (!set.fingerprints || parts.stack.empty() || parts.registers.empty()) return;
  const std::vector<Probe>& probes = set.fingerprints->probes;
  const auto probe = std::ranges::find(probes, traced_type(parts.payload), &Probe::config);
  if (probe == probes.end()) return;
  Fingerprint& copy = fingerprints.emplace_back();
  cut_fingerprint(sample, parts, set.attributes.sample_regs_user,
                  set.fingerprints->attributes.sample_regs_user, copy);
  copy.cpu = cpu;
  copy.group = static_cast<std::uint8_t>(group);
  copy.of_waker = probe != probes.begin();
}

void Sampler::read_fingerprint(ByteSpan bytes, const RingSet::Origin& origin, Cpu cpu,
                               std::vector<Fingerprint>& fingerprints) {
  const perf::Attribute& layout = groups_[origin.group].fingerprint_layout;
  const perf::Record sample{bytes, &layout, perf::RecordType::sample, ByteOrder::native()};
  perf::SampleParts parts;
  if (bytes.size() < layout.sample.size || !parts.read(sample) || parts.registers.empty()) return;
  Fingerprint& copy = fingerprints.emplace_back();
  copy_fingerprint(sample, parts, copy);
  copy.cpu = cpu;
  copy.group = static_cast<std::uint8_t>(origin.group);
  copy.of_waker = origin.rate == Rate::waker_fingerprint;
}

// The latest samples are the likeliest to be of threads that are still asleep.
void Sampler::meet_newcomers(std::span<PerfRecord> records) {
  std::vector<PerfRecord*> sleepers;
  for (PerfRecord& record : records) {
    const auto* sample = std::get_if<PerfRecord::Sample>(&record.body);
    if (sample == nullptr || !target_.sight(record.tid, traced_thread(sample->tracepoint), record.time))
      continue;
    const bool unlisted = plan_.sets[sample->group].reach == Reach::unlisted;
    const bool is_switch = plan_.late_copies_of == traced_type(sample->tracepoint);
    if (unlisted && is_switch && !sample->registers.empty()) sleepers.push_back(&record);
  }
  std::ranges::sort(sleepers, std::greater(), &PerfRecord::time);
  const Nanos now = rings_.now();
  const Nanos interval = copy_interval * static_cast<std::int64_t>(budget_ ? 1 / budget_->share() : 1);
  patience_ = sleepers.empty() ? Nanos::max() : interval;
  HashMap<LocalTid, bool> seen;
  for (PerfRecord* record : sleepers) {
    if (!copies_.affords(now)) break;
    if (!seen.emplace(record->tid, true).second || std::ranges::count(exited_, record->tid) != 0) continue;
    auto& sample = std::get<PerfRecord::Sample>(record->body);
    const Architecture& architecture = *Architecture::host();
    const auto top =
        architecture.from_sample(sample.register_mask, sample.registers).get(architecture.stack_pointer);
    const std::string memory = read_live_memory(record->tid, top.value_or(0), stack_copy_bytes);
    const ByteSpan bytes = std::as_bytes(std::span(memory));
    sample.memory.assign(bytes.begin(), bytes.end());
    sample.copied_at = rings_.now();
    copies_.charge({now, now + interval});
  }
}

void Sampler::report_overflows(std::vector<PerfRecord>& records) const {
  for (const auto& [cpu, ring] : ring_states_) {
    if (ring.was_full) records.push_back({.time = rings_.now(), .cpu = cpu, .body = PerfRecord::Dropped{}});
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
  for (const PerfRecord* birth : births) {
    const LocalTid parent = std::get<PerfRecord::Forked>(birth->body).parent_tid;
    target_.on_fork(parent, birth->tid, birth->time);
    for (Group& group : groups_) {
      if (group.on_tasks) group.on_tasks->on_fork(parent, birth->tid, birth->time);
    }
  }
  // Deaths wait a round: a last fork may lie in a ring that was drained just before it came.
  for (const LocalTid thread : exited_) {
    target_.on_exit(thread);
    for (Group& group : groups_) {
      if (group.on_tasks) group.on_tasks->on_exit(thread);
      if (group.on_cpus) group.on_cpus->on_exit(thread);
    }
  }
  exited_.clear();
  for (const PerfRecord* death : deaths) exited_.push_back(death->tid);
}

void Sampler::maintain(std::vector<PerfRecord>& records) {
  const Nanos now = rings_.now();
  bool afresh = false;
  if (now >= next_hotplug_check_) {
    next_hotplug_check_ = now + (plan_.frugal ? 1_s : 100_ms);
    afresh = rings_.follow_hotplug();
  }
  if (budget_ && budget_->due(now)) {
    budget_->review(now, own_cpu_time());
    if (budget_->exhausted()) records.push_back({.time = now, .body = PerfRecord::OverBudget{}});
  }
  glimpse(now, records);
  double share = budget_ ? budget_->share() : 1;
  if (plan_.frugal)
    share = std::min(share, glimpses_.phase() == Glimpses::Phase::steady ? frugal_share : glimpse_share);
  bool heat_changed = false;
  for (Group& group : groups_) {
    if (group.on_tasks && afresh) group.on_tasks->reopen();
    if (group.on_tasks) group.on_tasks->maintain(rings_.now() + 2_ms, records);
    if (group.on_cpus) group.on_cpus->review(share, records);
    heat_changed = heat_changed || (group.on_cpus && group.on_cpus->stale());
  }
  const bool routine = (target_.outdated() || !hears_births_) && now - reopened_ >= longest_outdated;
  const bool urgent =
      target_.wrapped() || (target_.lacks_members() && (pace_.affords(now) || target_.listed().empty()));
  if (afresh || urgent || (heat_changed && pace_.affords_for_heat(now)) || (routine && pace_.affords(now)))
    reopen(afresh);
  const bool awaits_ids = target_.last_unbound() && now - *target_.last_unbound() < longest_wait_for_ids;
  if (glimpses_.phase() == Glimpses::Phase::closed) return;
  if (awaits_ids && hears_births_ && plan_.late_copies_of) patience_ = 1_ms;
  // A thread that went to sleep meanwhile was not yet listed.
  if (urgent && plan_.late_copies_of) patience_ = 0_ns;
}

void Sampler::count_trace(std::uint64_t bytes) {
  if (plan_.frugal && plan_.features.has(Feature::switch_stacks)) glimpses_.count(rings_.now(), bytes);
}

void Sampler::glimpse(Nanos now, std::vector<PerfRecord>& records) {
  using enum Glimpses::Phase;
  const Glimpses::Phase before = glimpses_.phase();
  const Glimpses::Phase phase = glimpses_.review(now);
  if (phase == before) return;
  if (phase == steady || before == steady)
    records.push_back({.time = now, .body = PerfRecord::Glimpsing{before == steady}});
  RingSet::Handles to_close;
  for (Group& group : groups_) {
    if (!group.on_cpus || group.on_cpus->set().purpose != Purpose::scheduler_stacks) continue;
    // A crowd is sampled as thinly as the busiest threads are, and may fit the larger ration of a glimpse.
    if (before == steady) group.on_cpus->disband_crowd();
    if (before == closed) group.on_cpus->resume();
    if (phase == closed) group.on_cpus->pause(to_close);
  }
  if (phase == closed) {
    // Closing a tracepoint's last event waits out a grace period, in which the buffers could fill.
    closing_ = std::async(std::launch::async | std::launch::deferred,
                          [events = std::move(to_close)]() mutable { events.clear(); });
  }
  if (before != closed) return;
  closing_.wait();
  const Nanos used = read_clock(CLOCK_THREAD_CPUTIME_ID);
  reopen(false);
  glimpses_.opened_in(read_clock(CLOCK_THREAD_CPUTIME_ID) - used);
}

// The listed come first, so that no thread falls between the two. Births wake the drainer only while it can
// afford to list each one.
void Sampler::reopen(bool afresh) {
  const Nanos began = rings_.now();
  target_.remake();
  hears_births_ = pace_.affords_births(began);
  TidRanges quiet;
  for (const Group& group : groups_) {
    if (group.on_cpus && group.on_cpus->set().purpose == Purpose::scheduler_stacks &&
        group.on_cpus->set().user_frames)
      quiet = group.on_cpus->cool_threads(target_);
  }
  for (const bool listed : {true, false}) {
    for (Group& group : groups_) {
      if (!group.on_cpus || (group.on_cpus->set().reach == Reach::listed) != listed) continue;
      if (group.on_cpus->set().purpose == Purpose::births && !hears_births_) {
        group.on_cpus->silence();
      } else {
        group.on_cpus->reopen(target_, quiet, afresh);
      }
    }
  }
  reopened_ = rings_.now();
  pace_.charge({began, reopened_});
}

}  // namespace tsuite
