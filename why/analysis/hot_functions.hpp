// What CPU samples say of a thread: the functions that it ran, and the softirqs that landed on it.
#pragma once

#include <string>
#include <vector>

#include "common/frames/wait_classifier.hpp"

namespace tsuite::why {

struct HotFunction {
  std::string name;
  StackId stack = StackId::none;  // the commonest that leads to it
  std::uint64_t samples = 0;
};

/// Their sum; 0 if they are too few to say where the time went.
std::uint64_t telling_samples(const std::vector<HotFunction>& functions);

using SampleCounts = HashMap<StackId, std::uint64_t>;

/// Whether it is a sample of time with a stack, and not one of page faults or the like.
bool is_time_sample(const Event& event);

class SampleReader {
 public:
  explicit SampleReader(const Catalog& catalog) : catalog_(catalog), classifier_(catalog) {}

  /// Hottest first. A sample counts for the application's innermost function, if it has one.
  std::vector<HotFunction> hottest(const SampleCounts& counts);
  /// A softirq that follows an interrupt is not the thread's doing. One that follows its own send is.
  bool in_foreign_softirq(StackId stack);
  InterruptSource source_of(StackId stack) { return classifier_.interrupt_frames(stack).source; }

 private:
  std::string function_of(StackId stack);
  /// Empty unless the frame is the application's.
  const std::string& own_name(const Frame& frame);

  const Catalog& catalog_;
  WaitClassifier classifier_;
  HashMap<std::uint64_t, std::string> own_names_;  // by function and module
};

}  // namespace tsuite::why
