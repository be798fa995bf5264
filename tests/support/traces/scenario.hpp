// Traces with known answers, as files of every format, for tests of whole commands.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/traces/traced.hpp"

namespace tsuite::test {

/// A Story, told in tracepoints. Times are in microseconds, and must not go back.
class Scenario {
 public:
  enum State { sleeping = 1, uninterruptible = 2, preempted = 256 };

  /// `next` takes the CPU from whichever thread was last put there, which leaves in `state`.
  Scenario& run(std::int64_t us, int cpu, const Task& next, State state = sleeping);
  /// The thread on `cpu` wakes `wakee`, for the CPU `target`.
  Scenario& wake(std::int64_t us, int cpu, const Task& wakee, int target);
  /// Any other event, by the thread on `cpu`.
  Scenario& add(std::int64_t us, int cpu, std::string name, decltype(Traced::values) values);

  // These change the event that was added last.
  /// Kernel functions, root first: "ksys_read;pipe_read;schedule".
  Scenario& with_stack(std::string_view folded);
  Scenario& in_interrupt();

  std::string kallsyms() const;
  /// `format` is one of other_tools_formats().
  std::string bytes(std::string_view format) const;

  Trace trace;

 private:
  std::string text(bool from_perf) const;

  std::map<int, Task> on_cpu_;
  std::vector<std::string> functions_;
};

std::vector<std::string> other_tools_formats();
/// Those, and tsuite's own.
std::vector<std::string> all_formats();

class ScenarioFile {
 public:
  explicit ScenarioFile(const Scenario& scenario, std::string_view format = "perf.data");

  const std::string& path() const { return path_; }
  /// Runs tsuite on it.
  Outcome run(std::vector<std::string> words) const;
  Json report(std::vector<std::string> words) const;

 private:
  TempDir folder_;
  std::string path_;
};

/// 80 threads that wake, preempt and move each other at random on 8 CPUs, with the accounts of it. Each
/// switch has a stack. All are asleep at the start and at the end.
struct Crowd {
  struct Account {
    std::vector<std::int64_t> runs_ns;
    std::int64_t runtime_ns = 0;
    std::int64_t delay_ns = 0;
  };

  Crowd();

  Scenario scenario;
  std::map<std::int64_t, Account> threads;       // by tid
  std::map<std::int64_t, std::int64_t> busy_ns;  // by CPU
  std::map<std::string, std::int64_t> counts;    // by event
  std::int64_t duration_ns = 0;
};

/// As simpleperf records an Android app, with switch records, user stacks and the symbols inside the file.
/// The app has 52 samples of 1 ms in `draw`. It waits 100 ms in `__epoll_pwait`, 50 in `pthread_cond_wait`,
/// 20 in `std::__1::mutex::lock` and 10 in `ioctl`. Newer versions write the symbols as protobuf.
std::string simpleperf_file(bool protobuf);

/// A perf.data of a 32-bit machine, with only samples of `cycles`: 100 of the idle task, 200 of `gzip` in the
/// kernel, and 400 of `tar` in user space. `compression` is as in PerfWriter; type 83 comes in pipe mode.
std::string profile_file(int compression = 0);

}  // namespace tsuite::test
