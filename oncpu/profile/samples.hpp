// Profiling samples, added up by thread and stack. Every view of a profile starts from these.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/timeline/timeline.hpp"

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
inline SampleSum counts_of(const CpuSample& sample) { return {1, sample.period == 0 ? 1 : sample.period}; }

/// A part of a profile, in the terms that reports print.
struct Amount {
  std::uint64_t samples = 0;
  std::uint64_t events = 0;
  double share = 0;
  std::optional<Nanos> time;  // nothing if the samples do not stand for time
};

struct SampledStack {
  ThreadName thread;  // empty where the trace does not say
  Cpu cpu = no_cpu;   // only with SampleFilter::keep_cpus
  StackId stack = StackId::none;
  SampleSum counts;
};

/// Where the sampled instruction lies.
enum class Side : std::uint8_t { both, user, kernel };

struct Samples {
  const Catalog* catalog = nullptr;
  NameId counter = NameId::none;
  Side side = Side::both;
  std::vector<SampledStack> stacks;
  SampleSum total;
  std::optional<Nanos> time;
  bool has_callers = false;        // without call stacks, Children cannot be told
  std::uint64_t idle_samples = 0;  // left out, since the idle task is not a thread
  std::vector<std::string> other_counters;

  /// The profile's time is shared out by events, so shares and times agree even where periods vary.
  Amount amount(const SampleSum& part) const;
};

struct SampleFilter {
  /// Empty: one that stands for time, and of those the one with the most samples.
  std::string counter;
  Side side = Side::both;
  bool keep_cpus = false;
};

/// The event's sample, if it lies in the window, on a CPU that is shown and on this side; otherwise null.
const CpuSample* sample_in_scope(const Event& event, const Timeline& timeline, Side side);
/// Whether the samples of this thread belong in the report. Null stands for samples that name no thread.
bool is_reported(const Thread* thread, const Timeline& timeline);
/// The sampled instruction.
FrameId leaf_of(const Catalog& catalog, StackId stack);

class SampleCollector : public Observer {
 public:
  SampleCollector(const Timeline& timeline, SampleFilter filter)
      : timeline_(timeline), filter_(std::move(filter)) {}

  void on_event(const Event& event, const Thread* thread) override;
  /// The samples since the last call. Throws Error if there are some, but none of the counter asked for.
  Samples take();

 private:
  struct Key {
    const Thread* thread;
    StackId stack;
    Cpu cpu;

    bool operator==(const Key&) const = default;
    std::size_t hash() const { return hash_of(thread == nullptr ? 0 : thread->index + 1, stack, cpu); }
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
    bool timed = true;
  };

  CounterSamples& samples_of(NameId counter);
  const CounterSamples* choose_counter() const;
  void summarise(const CounterSamples& chosen, Samples& result) const;

  const Timeline& timeline_;
  SampleFilter filter_;
  std::vector<CounterSamples> counters_;
};

}  // namespace tsuite::oncpu
