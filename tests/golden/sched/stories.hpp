// The stories that the scheduler's commands are tried on.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "tests/support/process.hpp"
#include "tests/support/recordings.hpp"

namespace tsuite::test {

/// Ten milliseconds from 1 s, on two CPUs. The server's two threads wait for a hog, and then for each other.
inline void tell_server_and_hog(Story& story) {
  constexpr std::int64_t t = 1'000'000;
  story.info.features.add(Feature::cgroups);
  story.thread(10, "server", 10, "/web").thread(11, "worker", 10, "/web").thread(20, "hog", 20, "/batch");
  story.run(t - 100, 0, 20).run(t - 100, 1, 0).begin(t);
  story.wake(t + 1000, 0, 10).in_interrupt();
  story.run(t + 4000, 0, 10, TaskState::preempted);
  story.wake(t + 4500, 0, 11, 1).run(t + 4600, 1, 11);
  story.run(t + 5000, 0, 20).with_stack("main;read;ksys_read_[k];schedule_[k]");
  story.wake(t + 6000, 1, 10, 0).add(t + 6500, 1, Migrate{.moved = Tid{10}, .from = 0, .to = 1});
  story.run(t + 8000, 1, 10, TaskState::uninterruptible);
  story.run(t + 9000, 1, 0).end(t + 10'000);
}

/// Runs tsuite on a story's recording.
inline Outcome run_on(const Story& story, std::vector<std::string> words) {
  std::vector<Event> events = story.events;
  std::stable_sort(events.begin(), events.end(),
                   [](const Event& a, const Event& b) { return a.time < b.time; });
  words.insert(words.end(), {"-i", "-"});
  return run_tsuite(words, recording_of(events, story.info, story.catalog));
}

inline Outcome run_on_server_and_hog(const std::vector<std::string>& words) {
  Story story;
  tell_server_and_hog(story);
  return run_on(story, words);
}

/// Standard output behind a line break, to compare with a raw string that begins on a line of its own.
inline std::string printed(const Outcome& outcome) {
  return "\n" + (outcome.status == 0 ? outcome.out : outcome.err);
}

}  // namespace tsuite::test
