// A thread that reads command lines as programs start: many are gone before the stream tells of them.
#pragma once

#include <memory>
#include <mutex>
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

/// The first 4 KiB of a process's arguments.
ArgumentReading read_arguments(LocalTid pid, const Kernel& kernel);

class ExecWatcher {
 public:
  /// It reads only the processes that `target` has by id or by name, and their descendants. CPUs that cannot
  /// be watched are left out.
  ExecWatcher(Kernel& kernel, Target target);
  ~ExecWatcher();
  ExecWatcher(const ExecWatcher&) = delete;
  ExecWatcher& operator=(const ExecWatcher&) = delete;

  /// Those since the last call, in order of time.
  std::vector<ArgumentReading> take();

 private:
  void run();
  void on_exec(LocalTid pid);
  bool wanted(LocalTid pid) const;

  Kernel& kernel_;
  Target target_;
  std::vector<std::unique_ptr<PerfRing>> rings_;
  Pipe stop_ = make_pipe();
  std::mutex mutex_;  // for `readings_`
  std::vector<ArgumentReading> readings_;
  std::thread thread_;
};

}  // namespace tsuite
