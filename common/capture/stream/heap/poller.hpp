// A thread that reads the frames on interpreters' heaps, some 250 times a second.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "common/symbols/runtimes/heap_stacks.hpp"

namespace tsuite {

class HeapPoller {
 public:
  using Processes = std::map<LocalTid, std::shared_ptr<HeapStacks>>;
  struct Round {
    LocalTid pid;
    std::vector<HeapReading> readings;
  };

  /// `sample_interval` is that of the profile's clock; 0 if there is none.
  HeapPoller(Catalog& catalog, Nanos sample_interval);
  ~HeapPoller();

  /// From now on it reads just these.
  void set_processes(const Processes& processes);
  /// A profile's sample of a process. Its clock is regular, so readings can be timed to follow later ones.
  void note_sample(LocalTid pid, Nanos time);
  /// All since the last time, in order.
  std::vector<Round> take();

 private:
  struct Polled;

  void run();
  Nanos next_turn(const Polled& polled, Span gap, Nanos usual) const;

  Catalog& catalog_;
  const Nanos sample_interval_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<LocalTid, std::shared_ptr<Polled>> processes_;
  std::vector<Round> rounds_;
  std::size_t untaken_ = 0;  // readings
  bool news_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace tsuite
