// Profiling samples, added up by thread and stack. Every view of a profile starts from these.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/timeline/timeline.hpp"
#include "oncpu/profile/sample_scope.hpp"

namespace tsuite::oncpu {

struct SampleSum {
  std::uint64_t samples = 0;
  std::uint64_t events = 0;  // what the counter counted: the sum of the samples' periods

  SampleSum& operator+=(const SampleSum& other) {
    samples += other.samples;
    events += other.events;
    return *this;
  }
};

/// One sample. A trace without periods gives each sample the same weight.
inline SampleSum counts_of(const CpuSample& sample) {
  return {1, sample.period == 0 && sample.argument == 0 ? 1 : sample.period};
}

/// A part of a profile, in the terms that reports print.
struct Amount {
  std::uint64_t samples = 0;
  std::uint64_t events = 0;
  double share = 0;
  std::optional<Nanos> time;  // nothing if the samples do not stand for time
};

struct SampledStack {
  ThreadName thread;  // as it was named at the time; empty where the trace does not say
  std::optional<std::string> last_comm;
  Cpu cpu = no_cpu;  // only with SampleFilter::keep_cpus
  StackId stack = StackId::none;
  SampleSum counts;
};

struct Samples {
  const Catalog* catalog = nullptr;
  NameId counter = NameId::none;
  Side side = Side::both;
  std::vector<SampledStack> stacks;
  SampleSum total;
  std::optional<Nanos> time;
  bool has_callers = false;                // without call stacks, Children cannot be told
  bool time_capped = false;                // the estimate of `time` was well above what the window holds
  bool core_asked = false;                 // the filter named one kind of core, and the samples are of all
  std::uint64_t idle_samples = 0;          // left out
  std::uint64_t unnamed_idle_samples = 0;  // those of them that may be interrupt work
  std::vector<std::string> other_counters;
  std::uint8_t summed_argument = 0;  // see CpuSample::argument
  Nanos window;

  /// The profile's time is shared out by events, so shares and times agree even where periods vary.
  Amount amount(const SampleSum& part) const;
  /// Whether `events` are mere samples. Old perf printed no periods, and nobody samples every single cycle.
  bool lacks_periods() const;
  /// Each is a call of a probed function.
  bool are_calls() const;
};

struct SampleFilter {
  /// Empty: one that stands for time, and of those the one with the most samples.
  std::string counter;
  Side side = Side::both;
  bool keep_cpus = false;
  std::uint8_t summed_argument = 0;  // that which a probe's samples must have; 0 for whichever they do
};

class SampleCollector : public Observer {
 public:
  SampleCollector(const Timeline& timeline, SampleFilter filter);

  void on_event(const Event& event, const Thread* thread) override;
  /// The samples since the last call. Throws Error if there are some, but none of the counter asked for.
  Samples take();
  /// Whether a sample so far was of a thread that the target matched at the time.
  bool found_target() const { return found_target_; }
  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override;

 private:
  struct Key {
    SampleOwner owner;
    StackId stack;
    Cpu cpu;

    bool operator==(const Key&) const = default;
    std::size_t hash() const { return hash_of(owner.hash(), stack, cpu); }
  };
  struct Sum {
    SampleSum counts;
    std::uint64_t nanoseconds = 0;
  };
  struct CounterSamples {
    NameId counter = NameId::none;
    HashMap<Key, Sum> sums;
    std::uint64_t samples = 0;
    std::uint64_t idle_samples = 0;
    std::uint64_t unnamed_idle_samples = 0;
    std::uint64_t events = 0;
    std::uint8_t summed_argument = 0;
    bool timed = true;
    bool estimated = false;                         // Its times come from a frequency, and not from a clock.
    HashMap<std::uint64_t, Nanos> accounted_until;  // by thread, or for the idle task by CPU

    Nanos estimate_time(const Event& event, const Thread* thread, Nanos nominal);
  };

  CounterSamples& samples_of(NameId counter);
  const CounterSamples* choose_counter() const;
  void cap_time(const CounterSamples& chosen, Samples& result) const;
  void summarise(const CounterSamples& chosen, Samples& result) const;

  const Timeline& timeline_;
  SampleFilter filter_;
  SampleScope scope_;
  std::vector<CounterSamples> counters_;
  bool found_target_ = false;
};

}  // namespace tsuite::oncpu
