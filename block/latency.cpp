#include "block/latency.hpp"

#include <algorithm>

#include "common/base/ranges.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::block {
namespace {

template <typename Item>
void sort_by_time(std::vector<Item>& items) {
  sort_largest_first(items, [](const Item& item) { return item.totals.latency.total(); });
}

template <typename Key, typename Item>
std::vector<Item> sorted_values(std::map<Key, Item> items) {
  std::vector<Item> values;
  values.reserve(items.size());
  for (auto& [key, item] : items) values.push_back(std::move(item));
  sort_by_time(values);
  return values;
}

}  // namespace

void Totals::add(const Request& request) {
  latency.add(request.latency());
  if (const auto time = request.queue_time()) queue.add(*time);
  if (const auto time = request.service_time()) service.add(*time);
  bytes += request.bytes;
  merges += request.merges;
  requeues += request.requeues;
  if (request.error != 0) ++errors;
}

void Totals::merge(const Totals& other) {
  latency.merge(other.latency);
  queue.merge(other.queue);
  service.merge(other.service);
  bytes += other.bytes;
  merges += other.merges;
  requeues += other.requeues;
  errors += other.errors;
}

void LatencyAnalysis::report_slow(Nanos limit, std::function<void(const SlowRequest&)> listener) {
  slow_limit_ = limit;
  slow_listener_ = std::move(listener);
}

void LatencyAnalysis::on_event(const Event& event, const Thread* thread) {
  const Span window = timeline_.window();
  const bool over = ended_ || event.time > std::min(window.end, timeline_.scope().time.end);
  if (over && event.as<DeviceName>() == nullptr) return;
  const std::optional<Request> request = tracker_.feed(event, thread);
  if (!request || event.time < window.begin || !timeline_.shows(request->cpu)) return;

  const Thread* submitter = request->submitter;
  Entry& entry =
      entries_[{submitter == nullptr ? 0 : submitter->index + 1, request->device, request->operation}];
  entry.submitter = submitter;
  entry.totals.add(*request);
  check_slow(*request, true);
}

void LatencyAnalysis::on_window_end(Span window) {
  ended_ = true;
  unfinished_ = tracker_.unfinished(window.end);
  std::erase_if(unfinished_, [this](const Request& request) {
    return !shows(request.submitter) || !timeline_.shows(request.cpu);
  });
  for (const Request& request : unfinished_) check_slow(request, false);
}

LatencyResult LatencyAnalysis::result() const {
  std::map<std::uint32_t, DeviceLatency> devices;
  std::map<std::uint32_t, ThreadLatency> threads;
  std::map<std::pair<std::uint32_t, Operation>, Totals> operations;
  for (const auto& [key, entry] : entries_) {
    if (!shows(entry.submitter)) continue;
    const auto [index, device, operation] = key;
    operations[{device, operation}].merge(entry.totals);
    ThreadLatency& thread = threads[index];
    thread.submitter = timeline_.name_of(entry.submitter);
    thread.totals.merge(entry.totals);
    thread.operations.push_back({tracker_.device_name(device), operation, entry.totals});
  }
  for (const auto& [key, totals] : operations) {
    DeviceLatency& device = devices[key.first];
    device.totals.merge(totals);
    device.operations.push_back({tracker_.device_name(key.first), key.second, totals});
  }
  for (const Request& request : unfinished_) {
    DeviceLatency& device = devices[request.device];
    if (device.unfinished++ == 0) device.oldest_unfinished = request.latency();
  }
  for (auto& [number, device] : devices) device.name = tracker_.device_name(number);
  for (auto& [index, thread] : threads) sort_by_time(thread.operations);
  return {sorted_values(std::move(devices)), sorted_values(std::move(threads)), tracker_.warnings()};
}

bool LatencyAnalysis::shows(const Thread* submitter) const {
  return submitter != nullptr ? submitter->selected : timeline_.scope().target.everything();
}

void LatencyAnalysis::check_slow(const Request& request, bool finished) const {
  if (request.latency() <= slow_limit_ || !shows(request.submitter)) return;
  slow_listener_(
      {request, tracker_.device_name(request.device), timeline_.name_of(request.submitter), finished});
}

void LatencyAnalysis::on_fold(const Folding& folding) {
  tracker_.fold(folding);
  const auto to_heir = [&](Key& key) {
    std::uint32_t& place = std::get<0>(key);
    if (const Thread* heir = place == 0 ? nullptr : folding.heir_at(place - 1)) place = heir->index + 1;
  };
  rekey(entries_, to_heir, [&](Entry& sum, const Entry& part) {
    sum.submitter = &folding.heir_of(*part.submitter);
    sum.totals.merge(part.totals);
  });
}

}  // namespace tsuite::block
