// Keeps all that a timeline delivers, for tests to read.
#pragma once

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

#include "common/base/strings.hpp"
#include "tests/support/story.hpp"

namespace tsuite::test {

struct Recorded : Observer {
  struct Piece {
    std::string what;
    Span span;
  };

  void on_run(const Run& run) override {
    runs.push_back(run);
    if (run.thread != nullptr) note(*run.thread, "run", run.span);
  }
  void on_wait(const Wait& wait) override {
    waits.push_back(wait);
    queues.emplace_back(wait.queues.begin(), wait.queues.end());
    note(*wait.thread, "blocked", wait.blocked);
    note(*wait.thread, wait.preempted() ? "preempted" : "queued", wait.queued);
  }
  void on_gap(const Gap& gap) override { note(*gap.thread, "unknown", gap.span); }
  void on_window_end(Span window) override { windows.push_back(window); }

  /// "blocked 0-5, queued 5-8, run 8-20", in microseconds. The lives of a reused tid are joined by " | ".
  std::string life(int tid) const {
    std::vector<std::string> each;
    for (const auto& [index, pieces] : lives) {
      if (raw(threads.at(index)->tid) != tid) continue;
      std::vector<std::string> words;
      for (const Piece& piece : pieces) {
        words.push_back(fmt::format("{} {}-{}", piece.what, piece.span.begin.count() / 1000,
                                    piece.span.end.count() / 1000));
      }
      each.push_back(join(words, ", "));
    }
    return join(each, " | ");
  }

  std::vector<Wait> waits_of(int tid) const {
    std::vector<Wait> found;
    for (const Wait& wait : waits) {
      if (raw(wait.thread->tid) == tid) found.push_back(wait);
    }
    return found;
  }

  std::vector<Run> runs;
  std::vector<Wait> waits;
  std::vector<std::vector<QueueStay>> queues;
  std::vector<Span> windows;
  std::map<std::uint32_t, std::vector<Piece>> lives;
  std::map<std::uint32_t, const Thread*> threads;

 private:
  void note(const Thread& thread, const char* what, Span span) {
    threads[thread.index] = &thread;
    if (span.length() != 0_ns) lives[thread.index].push_back({what, span});
  }
};

inline Recorded record(Story& story) {
  Recorded recorded;
  story.play({&recorded});
  return recorded;
}

}  // namespace tsuite::test
