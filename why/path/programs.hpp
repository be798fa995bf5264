// Which program each process was running, through its forks and execs.
#pragma once

#include <vector>

#include "common/base/hash_map.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite::why {

class Programs {
 public:
  explicit Programs(const Timeline& timeline) : timeline_(timeline) {}

  void on_event(const Event& event, const Thread* thread);

  struct Running {
    Nanos since;
    NameId command = NameId::none;  // its command line, or else the path that it was started by
  };
  /// What the thread's process ran just before `time`.
  Running before(const Thread& thread, Nanos time) const;

 private:
  struct Change {
    Nanos time;
    std::size_t command;  // in `commands_`; a line is read after its exec, and holds for children since
  };
  using Process = std::vector<Change>;

  std::optional<std::size_t> find(const Thread& thread) const;
  std::size_t index_of(const Thread& thread);
  std::size_t add_command(NameId text);

  const Timeline& timeline_;
  std::vector<NameId> commands_;
  std::vector<Process> processes_;
  PerThread<std::optional<std::size_t>> born_into_;
  HashMap<Tid, std::size_t> by_pid_;  // for threads that are older than the trace
};

}  // namespace tsuite::why
