// Some stacks show a limit at work, and the readings only name it. A wait for the disk looks the same with or
// without one, so there the readings must account for it. CgroupLimits says what they count.
#include "why/analysis/limits.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.hpp"
#include "common/event/cgroup_path.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::why {
namespace {

using Direction = MemoryWait::Direction;

/// This share of a limit's rate is near it.
constexpr double near_the_rate = 0.75;
/// Any cgroup at its limit loses a few pages that it wanted.
constexpr double least_read_back = 16;

bool is_on_memory(LimitStat::Kind kind) {
  return kind == LimitStat::Kind::memory_max || kind == LimitStat::Kind::memory_high;
}
bool is_on_bytes(LimitStat::Kind kind) {
  return kind == LimitStat::Kind::read_bytes || kind == LimitStat::Kind::write_bytes;
}
bool is_on_reads(LimitStat::Kind kind) {
  return kind == LimitStat::Kind::read_bytes || kind == LimitStat::Kind::read_requests;
}

Nanos from_seconds(double seconds) { return Nanos(static_cast<std::int64_t>(std::min(seconds, 1e6) * 1e9)); }

DeviceUse sum_of(const std::vector<DeviceUse>& devices) {
  DeviceUse sum;
  for (const DeviceUse& use : devices) sum.add(use);
  return sum;
}

/// The item that `rank` puts highest, above 0; null if there is none.
template <typename Item, typename Rank>
const Item* highest(const std::vector<const Item*>& items, Rank rank) {
  const auto top = std::ranges::max_element(items, {}, [&](const Item* item) { return rank(*item); });
  return top != items.end() && rank(**top) > 0 ? *top : nullptr;
}

Obstacle swap_obstacle() {
  return {.kind = FindingKind::page_fault,
          .object = "swap",
          .words = "swap, reading its memory back",
          .advice = "Its memory had been swapped out: use less, give the machine more, or lock the pages."};
}

Obstacle dirty_obstacle(const std::string& writing) {
  return {.kind = FindingKind::io_limit,
          .object = "vm.dirty_ratio",
          .words = fmt::format("the limit on dirty pages, {} faster than they are flushed", writing),
          .advice =
              "Write less, or to a faster disk. For bursts, raise vm.dirty_ratio or, on cgroup v2, the "
              "memory limit that it is a share of."};
}

}  // namespace

void Limits::on_event(const Event& event, const Thread* /*thread*/) {
  if (const auto* reading = event.as<LimitStat>()) {
    add_reading(event, *reading);
  } else if (const auto* io = event.as<BlockIo>()) {
    if (io->phase == BlockIo::Phase::issue && !limits_.empty()) queues_.insert(io->device);
  } else if (event.as<DeviceName>() != nullptr) {
    device_names_.feed(event, nullptr);
  }
}

void Limits::add_reading(const Event& event, const LimitStat& reading) {
  if (reading.limit == 0) return;
  Limit& limit =
      limits_.try_emplace({reading.cgroup, reading.kind, reading.device}, Limit{reading, event.time})
          .first->second;
  if (const Thread* thread = timeline_.find(event.tid)) limit.processes.insert(thread->process_key());
  const Span span{limit.read_at, event.time};
  if (span.empty()) return;
  // A counter that falls was reset, or is that of a new cgroup of the same name.
  const double growth = std::max(0, static_cast<std::int32_t>(reading.hits - limit.reading.hits));
  const Nanos inside = span.within(timeline_.window()).length();
  const double share = ratio(inside, span.length());
  if (is_on_memory(reading.kind)) {
    if (growth > 0) limit.biting += inside;
    limit.read_back += std::max(0.0, growth - 1) * share;
  } else {
    // I/O is counted when it is submitted, which may be long before the limit lets it pass.
    if (reading.limit != limit.reading.limit) limit.backlog = 0_ns;
    const double amount = growth * (is_on_bytes(reading.kind) ? 1024 : 1);
    const Nanos due = limit.backlog + from_seconds(amount / static_cast<double>(reading.limit));
    const Nanos passed = std::min(due, span.length());
    limit.backlog = from_seconds((due - passed).seconds());
    limit.paced += from_seconds(passed.seconds() * share);
    if (ratio(passed, span.length()) >= near_the_rate) limit.biting += inside;
  }
  limit.reading = reading;
  limit.read_at = event.time;
}

// A process that no reading names, such as a short-lived one, goes by its cgroup of the cpu controller. That
// is exact in v2, and containers have one path in all of v1's hierarchies.
std::vector<const Limits::Limit*> Limits::limits_over(const Thread& thread) const {
  std::vector<const Limit*> named;
  std::vector<const Limit*> by_path;
  const Catalog& catalog = timeline_.catalog();
  for (const auto& entry : limits_) {
    const Limit& limit = entry.second;
    if (limit.processes.contains(thread.process_key())) {
      named.push_back(&limit);
    } else if (thread.role != ThreadInfo::Role::kernel &&
               in_cgroup(catalog.name(thread.cgroup), catalog.name(limit.reading.cgroup))) {
      by_path.push_back(&limit);
    }
  }
  return named.empty() ? by_path : named;
}

// A throttle holds I/O back before it becomes a request, so the wait is far longer than its requests took.
Limits::Throttle Limits::throttle_of(const std::vector<const Limit*>& limits, Direction direction, Nanos time,
                                     const std::vector<DeviceUse>& devices) const {
  const Nanos excess = time - sum_of(devices).total;
  if (excess <= time / 2) return {};
  const auto is_steady = [&](const Limit& limit) { return limit.biting >= excess / 2; };
  // Bursts leave the mean rate low, but each takes as long as the limit needs for it.
  const auto fits_bursts = [&](const Limit& limit) {
    return !devices.empty() && ratio(limit.paced, excess) >= near_the_rate && limit.paced <= time * 2;
  };
  const Limit* found = highest(limits, [&](const Limit& limit) {
    const LimitStat& reading = limit.reading;
    if (is_on_memory(reading.kind) ||
        direction == (is_on_reads(reading.kind) ? Direction::write : Direction::read))
      return 0.0;
    // A device such as a logical volume has no requests of its own to compare.
    const bool elsewhere = !devices.empty() && queues_.contains(reading.device) &&
                           std::ranges::find(devices, device_names_.device_name(reading.device),
                                             &DeviceUse::name) == devices.end();
    return !elsewhere && (is_steady(limit) || fits_bursts(limit)) ? limit.paced.seconds() : 0.0;
  });
  return {found,
          found != nullptr && is_steady(*found) && (!devices.empty() || direction != Direction::unknown)};
}

std::optional<Obstacle> Limits::behind(const Thread& thread, const Place& place, Nanos time,
                                       const std::vector<DeviceUse>& devices) const {
  const auto [known, added] = meanings_.try_emplace(place.stack);
  if (added) known.value() = memory_wait(timeline_.catalog(), place.stack);
  const MemoryWait wait = known->second;
  const bool storage = is_storage(place.doing);
  if (wait.kind == MemoryWait::Kind::none && !storage) return {};

  const std::vector<const Limit*> limits = limits_over(thread);
  const auto pressing = [&](std::optional<LimitStat::Kind> kind) {
    return highest(limits, [&](const Limit& limit) {
      const bool fits = kind ? limit.reading.kind == kind : is_on_memory(limit.reading.kind);
      return fits ? limit.biting.seconds() + limit.read_back : 0.0;
    });
  };
  const std::string writing = place.label.empty() ? "writing" : "writing " + place.label;
  const auto or_on_cpu = [&](const char* waiting) {
    return place.doing == Activity::running ? "reclaiming memory on the CPU" : waiting;
  };
  switch (wait.kind) {
    case MemoryWait::Kind::over_high: {
      // One such sleep can last for 2 s, in which the counter stands still.
      const auto is_high = [](const Limit* limit) {
        return limit->reading.kind == LimitStat::Kind::memory_high;
      };
      const Limit* limit = std::ranges::count_if(limits, is_high) == 1
                               ? *std::ranges::find_if(limits, is_high)
                               : pressing(LimitStat::Kind::memory_high);
      return memory_obstacle(limit, true, or_on_cpu("held back for being over it"));
    }
    case MemoryWait::Kind::charge:
      return memory_obstacle(pressing(LimitStat::Kind::memory_max), false,
                             or_on_cpu("waiting for memory to be reclaimed"));
    case MemoryWait::Kind::dirty: {
      const Throttle throttle = throttle_of(limits, wait.direction, time, {});
      if (throttle.limit == nullptr) return dirty_obstacle(writing);
      return io_obstacle(throttle, writing + " with too many dirty pages");
    }
    default: break;
  }
  if (!storage) return {};

  const bool swapped = wait.kind == MemoryWait::Kind::swap_in;
  const Limit* memory = swapped || wait.kind == MemoryWait::Kind::cache_miss ? pressing({}) : nullptr;
  if (memory != nullptr && memory->biting >= time / 4) {
    const bool high = memory->reading.kind == LimitStat::Kind::memory_high;
    if (swapped) return memory_obstacle(memory, high, "reading its memory back from swap");
    // Reading a large file once fills the cache up to the limit too, and would be no faster without it.
    if (memory->read_back >= std::max(least_read_back, static_cast<double>(sum_of(devices).requests) / 2)) {
      const char* unnamed = place.doing == Activity::page_fault ? "a mapped file" : "a file";
      return memory_obstacle(
          memory, high, "reading back evicted pages of " + (place.label.empty() ? unnamed : place.label));
    }
  }
  if (swapped) return swap_obstacle();
  const Throttle throttle = throttle_of(limits, wait.direction, time, devices);
  if (throttle.limit == nullptr) return {};
  const char* verb = is_on_reads(throttle.limit->reading.kind) ? "reading " : "writing ";
  return io_obstacle(throttle, place.label.empty() ? "" : verb + place.label);
}

Obstacle Limits::memory_obstacle(const Limit* limit, bool high, const std::string& doing) const {
  const char* noun = high ? "memory.high" : "memory limit";
  Obstacle obstacle{
      .kind = FindingKind::memory_limit,
      .words = fmt::format("a cgroup's {}, {}", noun, doing),
      .advice = fmt::format("Raise {}, or keep less in memory.",
                            high ? "memory.high" : "the limit (memory.max, or memory.limit_in_bytes)")};
  if (limit == nullptr) return obstacle;
  obstacle.object = timeline_.catalog().name(limit->reading.cgroup);
  obstacle.words =
      fmt::format("the {} {} of {}, {}", format_bytes(limit->reading.limit), noun, obstacle.object, doing);
  return obstacle;
}

Obstacle Limits::io_obstacle(Throttle throttle, const std::string& doing) const {
  const LimitStat& reading = throttle.limit->reading;
  const std::string_view cgroup = timeline_.catalog().name(reading.cgroup);
  const bool bytes = is_on_bytes(reading.kind);
  const char* way = is_on_reads(reading.kind) ? "read" : "write";
  return {.kind = FindingKind::io_limit,
          .object = std::string(cgroup),
          .words = fmt::format(
              "{}the {} {} limit of {} on {}{}{}", throttle.sure ? "" : "what seems to be ",
              bytes ? format_bytes(reading.limit) + "/s" : fmt::format("{} IOPS", reading.limit), way, cgroup,
              device_names_.device_name(reading.device), doing.empty() ? "" : ", ", doing),
          .advice = fmt::format("Raise the limit (io.max, or blkio.throttle.{0}_{1}_device), or {0} {2}.",
                                way, bytes ? "bps" : "iops", bytes ? "less" : "in larger pieces"),
          .estimated = !throttle.sure};
}

void Limits::fold(const Folding& folding) {
  for (auto& [key, limit] : limits_) {
    std::vector<Tid> gone;
    for (const Thread* thread : folding.threads()) {
      const Thread& heir = folding.heir_of(*thread);
      if (heir.shown_pid() || !limit.processes.contains(thread->process_key())) continue;
      limit.processes.insert(heir.process_key());
      gone.push_back(thread->process_key());
    }
    for (const Tid id : gone) limit.processes.erase(id);
  }
}

}  // namespace tsuite::why
