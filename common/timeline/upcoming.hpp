// The threads of a few events that are soon to be fed, on their way into the cache.
#pragma once

#include <array>
#include <span>

#include "common/base/prefetch.hpp"
#include "common/timeline/tid_index.hpp"

namespace tsuite {

class Upcoming {
 public:
  static constexpr std::size_t most_events = 16;

  void name(std::span<const Event> events, const TidIndex& index) {
    arriving_.count = leaving_.count = 0;
    Tid wakee = Tid::none;
    for (const Event& event : events) {
      if (const Wakeup* wakeup = event.as<Wakeup>()) {
        arriving_.name(wakee = wakeup->wakee, index);
      } else if (const Switch* change = event.as<Switch>()) {
        leaving_.name(event.tid, index);
        if (change->next != wakee) arriving_.name(change->next, index);
      }
    }
  }
  void find(const TidIndex& index) {
    arriving_.find(index);
    leaving_.find(index);
  }
  void announce(std::span<Observer* const> observers) const {
    for (const Observer* observer : observers) observer->prefetch(arriving_.found(), leaving_.found());
  }

 private:
  struct List {
    void name(Tid tid, const TidIndex& index) { index.prefetch(tids[count++] = tid); }
    void find(const TidIndex& index) {
      std::size_t known = 0;
      for (const Tid tid : std::span(tids).first(count)) {
        const Tracked* thread = index.find(tid);
        if (thread == nullptr) continue;
        prefetch_whole(thread);
        threads[known++] = thread;
      }
      count = known;
    }
    std::span<const Thread* const> found() const { return std::span(threads).first(count); }

    std::array<Tid, most_events> tids{};
    std::array<const Thread*, most_events> threads{};
    std::size_t count = 0;
  };

  List arriving_;
  List leaving_;
};

}  // namespace tsuite
