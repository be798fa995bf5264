// A JVM's pauses, from the counters that it keeps for jstat.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/event/event.hpp"
#include "common/symbols/runtimes/java/vm.hpp"

namespace tsuite::java {

class Pauses {
 public:
  explicit Pauses(Vm& vm);

  /// Appends those that have ended since the last time. There are none under -XX:-UsePerfData.
  void read(Nanos now, std::vector<Event>& events);

 private:
  struct Counters {
    Nanos stopped;     // at safepoints of any kind, and on the way to them
    Nanos collecting;  // which for some collectors takes in concurrent work
    std::uint64_t safepoints = 0;
    std::uint64_t collections = 0;
    std::string cause;  // of the last collection
  };

  std::optional<Counters> read_counters() const;
  NameId intern_cause(const std::string& cause);

  const Vm& vm_;
  Field start_;
  Field top_;
  std::optional<Counters> told_;
  Nanos read_at_;
  std::vector<NameId> causes_;
};

}  // namespace tsuite::java
