// A thread that reads command lines as programs start: many are gone before the stream tells of them.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "common/event/source.hpp"
#include "common/linux/perf_event.hpp"

namespace tsuite {

struct ArgumentReading {
  LocalTid pid = LocalTid::none;
  Span taken;        // from just before the reading to just after it
  std::string text;  // words between spaces; empty if the process had gone
};

/// The first 4 KiB of a process's arguments. It blocks for as long as that process's mmap_lock is held.
ArgumentReading read_arguments(LocalTid pid, const Kernel& kernel);

class ExecWatcher {
 public:
  /// It first reads `running`. From then on it reads only the processes that `target` has by id or by name,
  /// and their descendants. CPUs that cannot be watched are left out.
  ExecWatcher(Kernel& kernel, Target target, std::vector<LocalTid> running);
  ~ExecWatcher();
  ExecWatcher(const ExecWatcher&) = delete;
  ExecWatcher& operator=(const ExecWatcher&) = delete;

  /// Has it close its events, without waiting for that. Any thread may call it.
  void stop() const;
  /// Those since the last call, in order of time.
  std::vector<ArgumentReading> take();
  /// The process has ended, and its id may go to a stranger.
  void forget(LocalTid pid);

 private:
  void run(const std::vector<LocalTid>& running);
  void keep(ArgumentReading reading);
  bool wanted(LocalTid pid);

  Kernel& kernel_;
  Target target_;
  std::set<LocalTid> roots_;  // those of its processes that live
  std::vector<std::unique_ptr<PerfRing>> rings_;
  Pipe stop_ = make_pipe();
  std::mutex mutex_;  // for `readings_` and `roots_`
  std::vector<ArgumentReading> readings_;
  std::thread thread_;
};

}  // namespace tsuite
