// Adds up the sampled waits of the tasks that a runtime runs on its threads: so far, goroutines.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/frames/task_wait.hpp"
#include "common/frames/wait_classifier.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite::tasks {

/// The tasks of one process that wait at one stack, for one object. All of it is an estimate, and none of it
/// is any thread's time.
struct Waiting {
  ThreadName process;  // it has no tid
  TaskWait reason = TaskWait::other;
  Intent intent = Intent::unknown;
  StackId stack = StackId::none;
  CallSite site;
  std::optional<std::uint64_t> address;
  std::string name;  // of the object, if it has one
  Nanos time;
  std::uint64_t samples = 0;
  std::uint64_t arrivals = 0;  // how often one was found there that had run since its last reading

  /// Its name, or else its address; empty if it has neither.
  std::string object() const;
  /// The application's innermost function, or else the library's outermost.
  std::string function() const { return site.functions.empty() ? "" : site.functions.front(); }
  /// As the root of its stacks, apart from the process's threads: "server [goroutines]".
  ThreadName owner() const;
  void add(const Waiting& other);
};

struct TaskTimes {
  std::vector<Waiting> waits;  // longest first
  Nanos window;
  std::set<std::int32_t> sampled;  // the processes whose tasks were looked at, by their shown ids

  /// How many tasks were waiting on average, to have lost so much time.
  double mean(Nanos time) const { return ratio(time, window); }
};

/// An analysis hands it its events. It keeps no threads, and so has nothing to fold.
class TaskWaits {
 public:
  explicit TaskWaits(const Timeline& timeline) : timeline_(timeline) {}

  void on_event(const Event& event) {
    if (const TaskSample* sample = event.as<TaskSample>()) add(event, *sample);
  }
  TaskTimes result() const;

 private:
  struct Where {
    std::int32_t process;
    StackId stack;
    NameId reason;

    auto operator<=>(const Where&) const = default;
  };

  void add(const Event& event, const TaskSample& sample);

  const Timeline& timeline_;
  std::map<Where, std::map<std::uint64_t, Waiting>> waits_;  // by object; 0 for none, or for the rest
  std::set<std::int32_t> sampled_;
};

}  // namespace tsuite::tasks
