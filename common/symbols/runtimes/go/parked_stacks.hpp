// Where a parked goroutine is, and what it waits for.
#pragma once

#include <optional>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/frames/user/go_names.hpp"
#include "common/symbols/runtimes/go/goroutine_list.hpp"

namespace tsuite::go {

struct ParkedStack {
  StackId stack = StackId::none;
  TaskWait wait = TaskWait::other;
  std::uint64_t object = 0;  // the lock, channel or WaitGroup
  /// It is one of the runtime's own, such as the collector's, or it is runnable and wants no lock.
  bool left_out = false;

  bool operator==(const ParkedStack&) const = default;
};

class ParkedStacks {
 public:
  ParkedStacks(RuntimeProcess& process, const GoProgram& program);

  /// From a copy of its stack, which starts at its stack pointer and may stop short. Nothing if that makes no
  /// sense.
  std::optional<ParkedStack> unwind(const Goroutine& goroutine, std::string_view copy);

 private:
  /// All that is needed of a return address.
  struct Site {
    std::vector<FrameId> frames;         // innermost first; none if it is no return address
    std::vector<const WaitRule*> waits;  // of those that have one
    std::uint64_t frame_size = 0;        // with the return address
    bool outermost = false;
    bool takes_object = false;
    bool of_runtime = true;
  };
  const Site& site_at(std::uint64_t pc);
  Site describe(std::uint64_t linked);

  RuntimeProcess& process_;
  const GoProgram& program_;
  Frame like_;
  std::uint64_t load_bias_;
  HashMap<std::uint64_t, Site> sites_;
};

}  // namespace tsuite::go
