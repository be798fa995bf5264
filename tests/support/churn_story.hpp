// A long trace of short threads and processes, told a round at a time.
#pragma once

#include <cstdint>
#include <string>

#include "tests/support/story.hpp"

namespace tsuite::test {

/// In each round `server` (1) takes `table_lock`, starts three children and sleeps. Each child takes its own
/// name, waits for the lock, is sampled, reads from a disk and exits. Lengths vary by a fixed sequence.
class ChurnStory : public Story {
 public:
  enum class Children : std::uint8_t { threads, processes, numbered_threads };
  static constexpr int children_of_a_round = 3;

  /// Ids come round again after `ids` children.
  explicit ChurnStory(Children children, int ids = 1 << 20);

  void add_rounds(int count);
  void close() { end(now_ + 1); }

 private:
  std::int64_t later(int most_us);
  void switch_to(int tid, NameId comm, TaskState state);
  void wake_up(int tid, NameId comm, Wakeup::Phase phase = Wakeup::Phase::waking);

  Children children_;
  int ids_;
  int born_ = 0;
  std::int64_t now_ = 0;
  std::uint64_t draws_ = 0;
};

}  // namespace tsuite::test
