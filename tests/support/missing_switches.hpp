// Some sandbox kernels leave their service threads' switches out of every trace.
#pragma once

#include <cstdint>
#include <map>

#include "common/base/file.hpp"
#include "common/event/ids.hpp"

namespace tsuite::test {

/// Counts them without tsuite's help: they are the context switches that fired no sched_switch tracepoint.
class MissingSwitches {
 public:
  /// Needs root. Throws Error.
  MissingSwitches();

  /// Since the object was made.
  std::int64_t on(Cpu cpu) const;
  std::int64_t total() const;

 private:
  struct Counters {
    Fd switches;
    Fd tracepoints;
  };
  std::map<Cpu, Counters> cpus_;
};

}  // namespace tsuite::test
