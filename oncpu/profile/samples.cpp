#include "oncpu/profile/samples.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/linux/counters.hpp"

namespace tsuite::oncpu {
namespace {

/// "cpu-cycles" and perf's "cycles:P" both give "cycles".
std::string usual_name(std::string_view counter) {
  try {
    return find_counter(counter.substr(0, counter.find(':'))).name;
  } catch (const UsageError&) {
    return std::string(counter);
  }
}

}  // namespace

Amount Samples::amount(const SampleSum& part) const {
  const long double share = total.events == 0 ? 0 : std::min(1.0L, 1.0L * part.events / total.events);
  Amount result{part.samples, part.events, static_cast<double>(share), std::nullopt};
  if (time) result.time = Nanos(std::llround(share * time->count()));
  return result;
}

FrameId leaf_of(const Catalog& catalog, StackId stack) {
  const auto frames = catalog.stack(stack).frames;
  return frames.empty() ? FrameId::none : frames.back();
}

const CpuSample* sample_in_scope(const Event& event, const Timeline& timeline, Side side) {
  const auto* sample = event.as<CpuSample>();
  if (sample == nullptr || !timeline.shows(event.cpu)) return nullptr;
  if (!timeline.window().contains(event.time) || !timeline.scope().time.contains(event.time)) return nullptr;
  if (side == Side::both) return sample;
  const FrameId leaf = leaf_of(timeline.catalog(), event.stack);
  if (leaf == FrameId::none) return nullptr;
  const bool in_kernel = timeline.catalog().frame(leaf).space == Frame::Space::kernel;
  return in_kernel == (side == Side::kernel) ? sample : nullptr;
}

bool is_reported(const Thread* thread, const Timeline& timeline) {
  return thread == nullptr ? timeline.scope().target.everything() : thread->selected;
}

void SampleCollector::on_event(const Event& event, const Thread* thread) {
  const CpuSample* sample = sample_in_scope(event, timeline_, filter_.side);
  if (sample == nullptr) return;
  CounterSamples& counter = samples_of(sample->counter);
  if (event.tid == Tid::idle) {
    ++counter.idle_samples;
    return;
  }
  Sum& sum = counter.sums[{thread, event.stack, filter_.keep_cpus ? event.cpu : no_cpu}];
  sum.counts += counts_of(*sample);
  sum.nanoseconds += static_cast<std::uint64_t>(sample->weight.count());
  ++counter.samples;
  if (sample->weight <= 0_ns) counter.timed = false;
}

SampleCollector::CounterSamples& SampleCollector::samples_of(NameId counter) {
  for (CounterSamples& known : counters_) {
    if (known.counter == counter) return known;
  }
  counters_.push_back({.counter = counter});
  return counters_.back();
}

const SampleCollector::CounterSamples* SampleCollector::choose_counter() const {
  if (counters_.empty()) return nullptr;
  if (filter_.counter.empty()) {
    const auto merit = [](const CounterSamples& c) { return std::pair(c.timed && c.samples > 0, c.samples); };
    return &*std::max_element(counters_.begin(), counters_.end(),
                              [&](const auto& a, const auto& b) { return merit(a) < merit(b); });
  }
  std::vector<std::string> names;
  const CounterSamples* alike = nullptr;
  for (const CounterSamples& known : counters_) {
    names.emplace_back(timeline_.catalog().name(known.counter));
    if (names.back() == filter_.counter) return &known;
    if (alike == nullptr && usual_name(names.back()) == usual_name(filter_.counter)) alike = &known;
  }
  if (alike != nullptr) return alike;
  throw Error(fmt::format("the trace has no samples of {}", filter_.counter),
              fmt::format("it has samples of {}", join(names, ", ")));
}

void SampleCollector::summarise(const CounterSamples& chosen, Samples& result) const {
  const Catalog& catalog = timeline_.catalog();
  std::uint64_t nanoseconds = 0;
  for (const auto& [key, sum] : chosen.sums) {
    if (!is_reported(key.thread, timeline_)) continue;
    result.stacks.push_back({timeline_.name_of(key.thread), key.cpu, key.stack, sum.counts});
    result.total += sum.counts;
    nanoseconds += sum.nanoseconds;
    if (catalog.stack(key.stack).frames.size() > 1) result.has_callers = true;
  }
  if (chosen.timed && nanoseconds <= static_cast<std::uint64_t>(Nanos::max().count())) {
    result.time = Nanos(static_cast<std::int64_t>(nanoseconds));
  }
  if (timeline_.scope().target.everything()) result.idle_samples = chosen.idle_samples;
}

Samples SampleCollector::take() {
  Samples result{.catalog = &timeline_.catalog(), .side = filter_.side};
  if (const CounterSamples* chosen = choose_counter()) {
    result.counter = chosen->counter;
    summarise(*chosen, result);
    for (const CounterSamples& other : counters_) {
      if (&other != chosen) result.other_counters.emplace_back(timeline_.catalog().name(other.counter));
    }
  }
  counters_.clear();
  return result;
}

}  // namespace tsuite::oncpu
