#include "common/capture/stream/runtime_watch.hpp"

#include "common/capture/random_gap.hpp"
#include "common/symbols/runtimes/runtime.hpp"

namespace tsuite {
namespace {

constexpr Nanos names_interval = 200_ms;
constexpr Nanos shortest_gap = 10_ms;
constexpr Nanos longest_gap = 20_ms;
constexpr std::int64_t frugal_factor = 5;

}  // namespace

void RuntimeWatch::read(bool edge) {
  const Nanos began = state_.kernel.now();
  if (!edge && began < due_) return;
  const auto runtimes = state_.symbolizer.runtimes();
  if (runtimes.empty()) return processes_.clear();
  const Nanos gap = random_gap(shortest_gap, longest_gap, began);
  const bool of_waits = state_.plan.features.has(Feature::runtime_waits);
  due_ = began + (of_waits ? gap * (state_.plan.frugal ? frugal_factor : 1) : names_interval);
  const Nanos used = read_clock(CLOCK_THREAD_CPUTIME_ID);
  const bool names = edge || names_pacer_.affords(began);
  HashMap<LocalTid, Watched> living;
  for (const auto& [pid, runtime] : runtimes) {
    Watched& watched = living[pid] = std::move(processes_[pid]);
    if (!names || (!edge && began < watched.next_names)) continue;
    watched.next_names = began + names_interval;
    read_names(*runtime, watched);
  }
  processes_ = std::move(living);
  const Nanos named = state_.kernel.now();
  // Both are paid for in CPU time: by the wall clock, one preemption would put them off for seconds.
  const Nanos used_by_names = read_clock(CLOCK_THREAD_CPUTIME_ID);
  names_pacer_.charge({began, began + (used_by_names - used)});

  if (!of_waits || !(edge || waits_pacer_.affords(named))) return;
  for (const auto& [pid, runtime] : runtimes) read_waits(pid, *runtime, edge);
  if (!edge) waits_pacer_.charge({named, named + read_clock(CLOCK_THREAD_CPUTIME_ID) - used_by_names});
}

void RuntimeWatch::read_names(Runtime& runtime, Watched& watched) {
  HashMap<LocalTid, NameId> names;
  for (const auto& [tid, text] : runtime.thread_names()) {
    if (text.empty()) continue;
    const NameId name = names[tid] = state_.catalog.intern_thread_name(text);
    const auto told = watched.names.find(tid);
    if (told != watched.names.end() && told->second == name) continue;
    state_.merger.add(
        {.time = state_.kernel.now(), .tid = state_.known.stream_id(tid), .payload = RuntimeName{name}});
  }
  watched.names = std::move(names);
}

void RuntimeWatch::read_waits(LocalTid pid, Runtime& runtime, bool edge) {
  events_.clear();
  const Nanos now = state_.kernel.now();
  edge ? runtime.read_all_waits(now, events_) : runtime.read_waits(now, events_);
  for (Event& event : events_) {
    event.time = now;
    event.tid = state_.known.stream_id(event.tid == Tid::none ? pid : LocalTid{raw(event.tid)});
    state_.merger.add(event);
  }
}

}  // namespace tsuite
