// Every thread's waits and samples, kept so that the critical path can be walked back from the end.
#pragma once

#include <vector>

#include "why/analysis/wait_reader.hpp"
#include "why/path/programs.hpp"

namespace tsuite::why {

class PathLog : public Observer {
 public:
  /// Blocked from `begin`, and runnable from `woken` to `end`. Whatever lies between two is running.
  struct Pause {
    Nanos begin;
    Nanos woken;
    Nanos end;
    Nanos forgotten;  // the time of the pauses that were dropped between the last one and this
    const Thread* waker = nullptr;
    PlaceId place{};
  };
  struct Sample {
    Nanos time;
    StackId stack = StackId::none;
  };
  struct Life {
    Span span{Nanos::max(), 0_ns};
    Nanos active_until;  // running or runnable
    Nanos running;
    Nanos forgotten;  // since its last pause
    const Thread* creator = nullptr;
    std::vector<Pause> pauses;
    std::vector<Sample> samples;
  };

  /// At `most_records` pauses the shorter half is dropped, and at as many samples every other one.
  explicit PathLog(const Timeline& timeline, std::size_t most_records = 1'000'000)
      : timeline_(timeline), most_records_(most_records), reader_(timeline), programs_(timeline) {}

  void on_run(const Run& run) override;
  void on_wait(const Wait& wait) override;
  void on_gap(const Gap& gap) override;
  void on_wakeup(Nanos time, const Thread& wakee, const Waker& waker) override;
  void on_event(const Event& event, const Thread* thread) override;

  const Timeline& timeline() const { return timeline_; }
  const Places& places() const { return reader_.places; }
  const Programs& programs() const { return programs_; }
  /// Its span is empty if the thread has no time in the window.
  const Life& life_of(const Thread& thread) const;
  /// How many records it holds.
  std::size_t size() const { return pauses_ + samples_; }

 private:
  Life& extend(const Thread& thread, Span span);
  void add(Life& life, Pause pause);
  void drop_short_pauses();
  void thin_samples();

  const Timeline& timeline_;
  std::size_t most_records_;
  WaitReader reader_;
  Programs programs_;
  PerThread<Life> lives_;
  std::size_t pauses_ = 0;
  std::size_t samples_ = 0;
  Nanos longest_dropped_;
};

}  // namespace tsuite::why
