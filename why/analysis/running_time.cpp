#include "why/analysis/running_time.hpp"

#include <algorithm>

#include "common/timeline/folding.hpp"

namespace tsuite::why {
namespace {

/// /proc/stat counts in hundredths of a second, and samples come as often: less than this is noise.
constexpr Nanos least_taken_time = 50_ms;
constexpr double least_taken_share = 0.05;
constexpr std::uint64_t least_samples = 5;
constexpr std::size_t most_periods = 64;

bool is_significant(Nanos taken, Nanos running) {
  return taken >= least_taken_time && ratio(taken, running) >= least_taken_share;
}

Obstacle taken_by(std::string object, std::string words, std::string advice, Nanos time) {
  return {FindingKind::interrupts, std::move(object), std::move(words), std::move(advice), true, time};
}

}  // namespace

void RunningTime::on_run(const Run& run) {
  if (!timeline_.shows(run.cpu)) return;
  if (run.thread != nullptr) totals_[*run.thread].running += run.span.length();
  if (run.cpu >= cpus_.size() || !cpus_[run.cpu].reading) return;
  CpuState& cpu = cpus_[run.cpu];
  const auto add = [&](Span period) {
    const Span part = run.span.within(period);
    if (run.thread != nullptr && !part.empty()) cpu.ran[run.thread] += part.length();
  };
  for (const Period& period : cpu.periods) {
    add(period.span);
    share_out(period, cpu);
  }
  cpu.periods.clear();
  add({cpu.read_at, Nanos::max()});
}

void RunningTime::on_event(const Event& event, const Thread* thread) {
  if (const CpuTimes* reading = event.as<CpuTimes>()) {
    if (event.cpu < max_cpus && timeline_.shows(event.cpu)) add_reading(event.cpu, event.time, *reading);
  } else if (thread != nullptr && is_time_sample(event) && timeline_.window().contains(event.time) &&
             timeline_.shows(event.cpu)) {
    ++counts_[thread][event.stack];
  }
}

void RunningTime::add_reading(Cpu cpu, Nanos time, const CpuTimes& reading) {
  if (cpu >= cpus_.size()) cpus_.resize(cpu + 1U);
  CpuState& state = cpus_[cpu];
  if (state.reading && time <= state.read_at) return;
  const Span span{state.read_at, time};
  if (state.reading && time > timeline_.window().begin && span.begin < timeline_.window().end) {
    // One run covers all periods but the first, so nothing is lost by joining them.
    if (state.periods.size() < most_periods) state.periods.push_back({span, {}});
    Period& period = state.periods.back();
    period.span.end = time;
    for (const auto counter : {&CpuTimes::interrupts, &CpuTimes::softirqs, &CpuTimes::stolen}) {
      const Nanos before = std::clamp((*state.reading).*counter, 0_ns, Nanos::max());
      period.lost.*counter += std::clamp(reading.*counter, before, before + span.length()) - before;
    }
  }
  state.reading = reading;
  state.read_at = time;
}

// The counters do not say whether the CPU was idle, so its idle time is taken to have had all that it can
// hold.
void RunningTime::share_out(const Period& period, CpuState& cpu) {
  Nanos busy;
  for (const auto& [thread, time] : cpu.ran) busy += time;
  const Nanos idle = std::max(period.span.length() - busy, 0_ns);
  for (const auto& [thread, time] : cpu.ran) {
    const double share = ratio(time, busy);
    Totals& totals = totals_[*thread];
    totals.measured += time;
    totals.interrupts += fraction_of(std::max(period.lost.interrupts - idle, 0_ns), share);
    totals.stolen += fraction_of(std::max(period.lost.stolen - idle, 0_ns), share);
    totals.most_softirqs += std::min(period.lost.softirqs, time);
  }
  cpu.ran.clear();
}

std::vector<HotFunction> RunningTime::hottest(const Thread& thread) const {
  const auto counts = counts_.find(&thread);
  return counts == counts_.end() ? std::vector<HotFunction>() : samples_.hottest(counts->second);
}

std::vector<Obstacle> RunningTime::taken_from(const Thread& thread, const Limits& limits) const {
  std::vector<Obstacle> taken;
  const Totals* totals = totals_.find(thread);
  if (totals == nullptr) return taken;
  if (is_significant(totals->interrupts, totals->running)) {
    taken.push_back(taken_by("hard interrupts", "hard interrupts on its CPU, by an estimate from /proc/stat",
                             "See in /proc/interrupts which they are, and steer them or it to another CPU.",
                             totals->interrupts));
  }
  if (is_significant(totals->stolen, totals->running)) {
    taken.push_back(
        taken_by("hypervisor", "the hypervisor, by an estimate from /proc/stat's steal time",
                 "The host ran something else on its CPU: ask for dedicated CPUs, or a quieter host.",
                 totals->stolen));
  }
  if (std::optional<Obstacle> soft = softirqs(thread, *totals)) taken.push_back(std::move(*soft));
  if (std::optional<Obstacle> limit = reclaim(thread, *totals, limits)) taken.push_back(std::move(*limit));
  return taken;
}

std::optional<Obstacle> RunningTime::reclaim(const Thread& thread, const Totals& totals,
                                             const Limits& limits) const {
  const auto counts = counts_.find(&thread);
  if (counts == counts_.end()) return std::nullopt;
  std::uint64_t all = 0;
  std::uint64_t reclaiming = 0;
  Place place{.doing = Activity::running};
  for (const auto& [stack, count] : counts->second) {
    all += count;
    if (!reclaims_for_cgroup(timeline_.catalog(), stack)) continue;
    reclaiming += count;
    place.stack = stack;
  }
  const Nanos time = fraction_of(totals.running, static_cast<double>(reclaiming) / static_cast<double>(all));
  if (reclaiming < least_samples || !is_significant(time, totals.running)) return std::nullopt;
  std::optional<Obstacle> limit = limits.behind(thread, place, time, {});
  if (limit) limit = Obstacle{limit->kind, limit->object, limit->words, limit->advice, true, time};
  return limit;
}

// Only a stack tells a softirq that landed on a thread from one that does the thread's own sending.
std::optional<Obstacle> RunningTime::softirqs(const Thread& thread, const Totals& totals) const {
  const auto counts = counts_.find(&thread);
  if (counts == counts_.end()) return std::nullopt;
  std::uint64_t all = 0;
  std::uint64_t foreign = 0;
  std::uint64_t network = 0;
  for (const auto& [stack, count] : counts->second) {
    all += count;
    if (!samples_.in_foreign_softirq(stack)) continue;
    foreign += count;
    if (samples_.source_of(stack) == InterruptSource::network) network += count;
  }
  const Nanos sampled = fraction_of(totals.running, static_cast<double>(foreign) / static_cast<double>(all));
  const Nanos time = std::min(sampled, totals.most_softirqs + totals.running - totals.measured);
  if (foreign < least_samples || !is_significant(time, totals.running)) return std::nullopt;
  if (network * 2 > foreign) {
    return taken_by("softirqs", "the network's softirqs on its CPU, by an estimate from samples",
                    "Steer packets to other CPUs (the interrupts' affinity, RPS), or move it off this one.",
                    time);
  }
  return taken_by("softirqs", "softirqs on its CPU, by an estimate from samples",
                  "See in /proc/softirqs which they are, and move their source or it to another CPU.", time);
}

void RunningTime::fold(const Folding& folding) {
  folding.merge(totals_, [](Totals& sum, const Totals& part) {
    for (const auto time :
         {&Totals::running, &Totals::measured, &Totals::interrupts, &Totals::stolen, &Totals::most_softirqs})
      sum.*time += part.*time;
  });
  const auto to_heir = [&](const Thread*& thread) { folding.redirect(thread); };
  rekey(counts_, to_heir, [](SampleCounts& sums, const SampleCounts& parts) {
    for (const auto& [stack, count] : parts) sums[stack] += count;
  });
  for (CpuState& cpu : cpus_) rekey(cpu.ran, to_heir);
}

}  // namespace tsuite::why
