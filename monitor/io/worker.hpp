// A thread for work that may be slow, so that a disk, a pipe or a server never holds up the capture.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "monitor/settings.hpp"

namespace tsuite::monitor {

class Worker {
 public:
  struct Job {
    std::function<void()> run;  // throws if it fails
    std::size_t bytes = 0;      // that it holds
    std::uint64_t items = 1;    // that it counts for
  };
  struct Counts {
    std::uint64_t done = 0;
    std::uint64_t failed = 0;
    std::uint64_t dropped = 0;
  };

  /// The queue holds `most_bytes`, or else one job. Make it before the trace, whose priority it would
  /// inherit.
  Worker(const char* thread_name, std::size_t most_bytes, Log log);
  /// Does what is queued first.
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// It never waits: the oldest jobs make room.
  void post(Job job);
  Counts counts() const;

  // For jobs.
  /// False, and at once, if the worker is to end.
  bool rest(Nanos duration);
  /// How long ago it was told to end; 0 if it has not been.
  Nanos ending_for() const;
  /// Logs a warning, at most once a minute.
  void complain(const std::string& text);

 private:
  void run();
  bool attempt(const Job& job);

  std::size_t most_bytes_;
  Log log_;
  Nanos quiet_until_;

  mutable std::mutex mutex_;  // for the members below
  std::condition_variable changed_;
  std::deque<Job> queue_;
  std::size_t bytes_ = 0;
  Counts counts_;
  std::optional<Nanos> ending_since_;

  std::thread thread_;
};

}  // namespace tsuite::monitor
