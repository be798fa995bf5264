#include "common/capture/stream/heap/heap_watch.hpp"

#include "common/capture/stream/heap/heap_joiner.hpp"
#include "common/capture/stream/heap/poller.hpp"
#include "common/symbols/runtimes/runtime.hpp"

namespace tsuite {

HeapWatch::HeapWatch(CaptureState& state) : state_(state) {}

HeapWatch::~HeapWatch() = default;

LocalTid HeapWatch::local_id(Tid id) const {
  const LocalTid behind{raw(id) ^ raw(placeholder_tid(LocalTid{0}))};
  return placeholder_tid(behind) == id ? behind : state_.known.local_id(id);
}

void HeapWatch::follow_runtimes() {
  HeapPoller::Processes processes;
  for (const auto& [pid, runtime] : state_.symbolizer.runtimes()) {
    if (auto stacks = runtime->heap_stacks()) processes[pid] = std::move(stacks);
  }
  if (!joiner_ && !processes.empty()) {
    const CapturePlan& plan = state_.plan;
    poller_ = std::make_unique<HeapPoller>(
        state_.catalog, std::ranges::any_of(plan.sets, &ProbeSet::of_clock) ? plan.sample_interval : 0_ns);
    joiner_ = std::make_unique<HeapJoiner>(state_.catalog, processes.begin()->second->loop(),
                                           [this](Tid id) { return local_id(id); });
  }
  if (poller_) poller_->set_processes(processes);
}

void HeapWatch::insert_into(std::vector<Event>& events) {
  if (!poller_) return;
  for (HeapPoller::Round& round : poller_->take()) {
    for (HeapReading& reading : round.readings) joiner_->add(round.pid, std::move(reading));
  }
  HashMap<LocalTid, Nanos> sampled;
  for (const Event& event : events) {
    const auto* member = event.as<CpuSample>() != nullptr ? state_.known.find(local_id(event.tid)) : nullptr;
    if (member != nullptr) sampled[member->pid] = event.time;
  }
  for (const auto& [pid, time] : sampled) poller_->note_sample(pid, time);
  joiner_->join(events);
}

void HeapWatch::stop() { poller_.reset(); }

}  // namespace tsuite
