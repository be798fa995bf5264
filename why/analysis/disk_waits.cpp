#include "why/analysis/disk_waits.hpp"

#include <algorithm>

#include "common/base/ranges.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::why {
namespace {

constexpr std::size_t most_requests_of_a_wait = 4096;
/// A completion wakes its waiters from the same interrupt, well within this.
constexpr Nanos longest_completion = 500_us;

}  // namespace

void DiskWaits::on_event(const Event& event, const Thread* thread) {
  const std::optional<block::Request> request = tracker_.feed(event, thread);
  if (!request) return;
  active_ = true;
  const Done done{request->device, request->latency(), request->ended};
  if (event.cpu != no_cpu) {
    if (event.cpu >= last_on_cpu_.size()) last_on_cpu_.resize(event.cpu + 1U);
    last_on_cpu_[event.cpu] = done;
  }
  if (request->submitter == nullptr) return;
  std::vector<Done>& own = recent_[*request->submitter].own;
  if (own.size() == most_requests_of_a_wait)
    own.erase(own.begin(), own.begin() + most_requests_of_a_wait / 2);
  own.push_back(done);
}

void DiskWaits::on_wakeup(Nanos time, const Thread& wakee, const Waker& waker) {
  if (waker.kind != Waker::Kind::interrupt || waker.cpu >= last_on_cpu_.size()) return;
  const Done& last = last_on_cpu_[waker.cpu];
  Recent& recent = recent_[wakee];
  // One completion wakes a thread once.
  if (last.time > time || time - last.time > longest_completion || last.time == recent.waking.time) return;
  recent.waking = last;
  recent.woken = time;
}

RequestMatch DiskWaits::take_requests(const Wait& wait) {
  const auto during = [&](Nanos time) { return wait.blocked.begin <= time && time <= wait.blocked.end; };
  Recent& recent = recent_[*wait.thread];
  std::copy_if(recent.own.begin(), recent.own.end(), std::back_inserter(matched_),
               [&](const Done& done) { return during(done.time); });
  const bool own = !matched_.empty() || (!recent.own.empty() && during(recent.woken));
  // A fast device completes a request while its thread is still leaving the CPU, so the wakeup's time
  // decides.
  if (matched_.empty() && during(recent.woken)) matched_.push_back(recent.waking);
  recent.own.clear();
  if (matched_.empty()) return RequestMatch::none;
  return own ? RequestMatch::own : RequestMatch::foreign;
}

void DiskWaits::charge(const Thread& thread, PlaceId place) {
  for (const Done& done : matched_)
    add(uses_[key_of(thread, place)],
        {done.device, {.requests = 1, .total = done.latency, .longest = done.latency}});
}

std::vector<DeviceUse> DiskWaits::devices(const Thread& thread, PlaceId place) const {
  const auto uses = uses_.find(key_of(thread, place));
  if (uses == uses_.end()) return {};
  std::vector<DeviceUse> devices;
  for (const Use& use : uses->second)
    devices.emplace_back(use.totals).name = tracker_.device_name(use.device);
  sort_largest_first(devices, &DeviceUse::total);
  return devices;
}

void DiskWaits::fold(const Folding& folding) {
  tracker_.fold(folding);
  folding.forget(recent_);
  const auto to_heir = [&](std::uint64_t& key) {
    if (const Thread* heir = folding.heir_at(key >> 32U))
      key = key_of(*heir, PlaceId{static_cast<std::uint32_t>(key)});
  };
  rekey(uses_, to_heir, [](std::vector<Use>& sums, const std::vector<Use>& parts) {
    for (const Use& part : parts) add(sums, part);
  });
}

void DiskWaits::add(std::vector<Use>& uses, const Use& part) {
  auto use = std::ranges::find(uses, part.device, &Use::device);
  if (use == uses.end()) use = uses.insert(use, Use{.device = part.device});
  use->totals.add(part.totals);
}

}  // namespace tsuite::why
