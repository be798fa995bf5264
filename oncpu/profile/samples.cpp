#include "oncpu/profile/samples.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/event/event_spelling.hpp"
#include "common/linux/counters.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::oncpu {
namespace {

/// "cpu-cycles" and perf's "cycles:P" both give "cycles".
std::string usual_name(std::string_view counter) {
  const EventSpelling event(counter);
  if (event.is_tracepoint()) return std::string(event.name);
  try {
    return find_counter(event.name).name;
  } catch (const UsageError&) {
    return std::string(event.name);
  }
}

bool are_alike(std::string_view counter, std::string_view asked) {
  const EventSpelling event(counter);
  return event.is_tracepoint() ? event.same_tracepoint(EventSpelling(asked))
                               : usual_name(counter) == usual_name(asked);
}

/// What perf's ":u" or ":k" keeps.
Side side_of(std::string_view counter) {
  const std::string_view modifiers = EventSpelling(counter).modifiers;
  const bool user = modifiers.find('u') != std::string_view::npos;
  const bool kernel = modifiers.find('k') != std::string_view::npos;
  return user == kernel ? Side::both : (user ? Side::user : Side::kernel);
}

}  // namespace

// A file may have the counter without the modifier, which is then applied to its samples.
SampleCollector::SampleCollector(const Timeline& timeline, SampleFilter filter)
    : timeline_(timeline),
      filter_(std::move(filter)),
      scope_(timeline, filter_.side != Side::both ? filter_.side : side_of(filter_.counter)) {}

Amount Samples::amount(const SampleSum& part) const {
  const long double share = total.events == 0 ? 0 : std::min(1.0L, 1.0L * part.events / total.events);
  Amount result{part.samples, part.events, static_cast<double>(share), std::nullopt};
  if (time) result.time = Nanos(std::llround(share * time->count()));
  return result;
}

bool Samples::lacks_periods() const {
  return total.events == total.samples && EventSpelling(catalog->name(counter)).follows_time();
}

bool Samples::are_calls() const { return EventSpelling(catalog->name(counter)).is_probe(); }

/// At a frequency, a sample stands for one interval only once the kernel has found the period for it. Until
/// then samples come far faster, so none is given time that has not passed.
Nanos SampleCollector::CounterSamples::estimate_time(const Event& event, const Thread* thread,
                                                     Nanos nominal) {
  estimated = true;
  if (thread == nullptr && event.cpu == no_cpu) return nominal;
  const std::uint64_t key = thread != nullptr ? thread->index : 1ULL << 32U | event.cpu;
  Nanos& until = accounted_until.try_emplace(key, event.time - nominal).first.value();
  // What a late sample leaves over makes up for an early one.
  until = std::max(until, event.time - nominal * 3);
  const Nanos time = std::clamp(event.time - until, 0_ns, nominal);
  until += time;
  return time;
}

void SampleCollector::on_event(const Event& event, const Thread* thread) {
  if (thread != nullptr && thread->selected && event.as<CpuSample>() != nullptr) found_target_ = true;
  const CpuSample* sample = scope_.sample_of(event);
  if (sample == nullptr) return;
  CounterSamples& counter = samples_of(sample->counter);
  Nanos time = std::max(sample->weight, 0_ns);
  if (time > 0_ns && static_cast<std::uint64_t>(time.count()) != sample->period)
    time = counter.estimate_time(event, thread, std::min(time, 60_s));
  if (const auto activity = scope_.activity_of(event); activity != SampleScope::Activity::work) {
    ++counter.idle_samples;
    if (activity == SampleScope::Activity::unnamed) ++counter.unnamed_idle_samples;
    return;
  }
  const SampleSum counts = counts_of(*sample);
  if (counts.events > std::uint64_t{std::numeric_limits<std::int64_t>::max()} - counter.events) {
    throw Error("the periods of the trace's samples add up to more than 63 bits hold",
                "it is probably damaged: copy it again, or record a new one");
  }
  counter.events += counts.events;
  const Key key{SampleScope::owner_of(event, thread), event.stack, filter_.keep_cpus ? event.cpu : no_cpu};
  Sum& sum = counter.sums[key];
  sum.counts += counts;
  sum.nanoseconds += static_cast<std::uint64_t>(time.count());
  ++counter.samples;
  counter.summed_argument = sample->argument;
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
    const auto merit = [this](const CounterSamples& c) {
      const bool of_time = c.timed || EventSpelling(timeline_.catalog().name(c.counter)).follows_time();
      return std::pair(of_time && c.samples > 0, c.samples);
    };
    return &*std::max_element(counters_.begin(), counters_.end(),
                              [&](const auto& a, const auto& b) { return merit(a) < merit(b); });
  }
  std::vector<std::string> names;
  const CounterSamples* alike = nullptr;
  for (const CounterSamples& known : counters_) {
    names.emplace_back(timeline_.catalog().name(known.counter));
    if (names.back() == filter_.counter) return &known;
    if (!are_alike(names.back(), filter_.counter)) continue;
    const Side side = side_of(names.back());
    if (side == side_of(filter_.counter)) return &known;
    if (alike == nullptr && (side == Side::both || side_of(filter_.counter) == Side::both)) alike = &known;
  }
  // A live trace sampled all that was asked, so its other counters are not this one by another name.
  if (timeline_.info().format == "live") return nullptr;
  if (alike != nullptr) return alike;
  throw Error(fmt::format("the trace has no samples of {}", filter_.counter),
              fmt::format("it has samples of {}", join(names, ", ")));
}

/// Time is shared out by events, so a thread on a faster core can get more than the window holds.
void SampleCollector::cap_time(const CounterSamples& chosen, Samples& result) const {
  HashMap<std::uint32_t, std::uint64_t> events;
  std::uint64_t most = 0;
  for (const auto& [key, sum] : chosen.sums) {
    if (key.owner.thread != nullptr && key.owner.thread->folded == 0 && scope_.is_reported(key.owner))
      most = std::max(most, events[key.owner.thread->index] += sum.counts.events);
  }
  if (most == 0) return;
  const long double limit = 1.0L * timeline_.summary().window.length().count() * result.total.events / most;
  const long double estimate = result.time->count();
  if (estimate <= limit) return;
  result.time = Nanos(static_cast<std::int64_t>(limit));
  if (result.time == 0_ns) result.time.reset();
  result.time_capped = result.time && limit < 0.9L * estimate;
}

void SampleCollector::summarise(const CounterSamples& chosen, Samples& result) const {
  const Catalog& catalog = timeline_.catalog();
  std::uint64_t nanoseconds = 0;
  for (const auto& [key, sum] : chosen.sums) {
    if (!scope_.is_reported(key.owner)) continue;
    const ThreadName name = scope_.name_of(key.owner);
    result.stacks.push_back({name, key.owner.idle ? name.comm : timeline_.name_of(key.owner.thread).comm,
                             key.cpu, key.stack, sum.counts});
    result.total += sum.counts;
    nanoseconds += sum.nanoseconds;
    if (catalog.stack(key.stack).frames.size() > 1) result.has_callers = true;
  }
  if (chosen.timed && nanoseconds <= static_cast<std::uint64_t>(Nanos::max().count())) {
    result.time = Nanos(static_cast<std::int64_t>(nanoseconds));
    if (chosen.estimated) cap_time(chosen, result);
  }
  if (!timeline_.scope().target.everything()) return;
  result.idle_samples = chosen.idle_samples;
  result.unnamed_idle_samples = chosen.unnamed_idle_samples;
}

Samples SampleCollector::take() {
  Samples result{
      .catalog = &timeline_.catalog(), .side = filter_.side, .window = timeline_.summary().window.length()};
  if (const CounterSamples* chosen = choose_counter()) {
    result.counter = chosen->counter;
    result.summed_argument = chosen->summed_argument;
    if (side_of(timeline_.catalog().name(result.counter)) == Side::both && result.side == Side::both)
      result.side = side_of(filter_.counter);
    if (filter_.summed_argument != 0 && filter_.summed_argument != chosen->summed_argument) {
      throw Error(
          fmt::format("the trace does not hold argument {} of {}", filter_.summed_argument, filter_.counter),
          "give the same --sum-arg to tsuite cpu record");
    }
    const std::string_view core = EventSpelling(filter_.counter).core;
    result.core_asked = !core.empty() && core != "cpu";
    summarise(*chosen, result);
    for (const CounterSamples& other : counters_) {
      if (&other != chosen) result.other_counters.emplace_back(timeline_.catalog().name(other.counter));
    }
  }
  counters_.clear();
  return result;
}

void SampleCollector::on_fold(const Folding& folding) {
  const auto add = [](Sum& sum, const Sum& part) {
    sum.counts += part.counts;
    sum.nanoseconds += part.nanoseconds;
  };
  const auto to_heir = [&](Key& key) { key.owner.fold(folding); };
  for (CounterSamples& counter : counters_) {
    rekey(counter.sums, to_heir, add);
    for (const Thread* thread : folding.threads()) counter.accounted_until.erase(thread->index);
  }
}

}  // namespace tsuite::oncpu
