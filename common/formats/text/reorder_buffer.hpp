// Puts events that are nearly in time order fully into it.
#pragma once

#include <deque>
#include <map>

#include "common/event/event.hpp"

namespace tsuite::text {

/// Events of equal time keep their order.
class ReorderBuffer {
 public:
  bool empty() const { return in_order_.empty() && stragglers_.empty(); }
  bool full() const { return in_order_.size() + stragglers_.size() >= 200'000; }

  /// The result can be changed until it is popped, which it has not been while holds() its time.
  Event& push(const Event& event) {
    if (in_order_.empty() || event.time >= in_order_.back().time) return in_order_.emplace_back(event);
    return stragglers_.emplace(event.time, event)->second;
  }
  bool holds(Nanos time) const { return time > latest_popped_; }

  const Event& front() const { return straggler_is_next() ? stragglers_.begin()->second : in_order_.front(); }
  Event pop() {
    const Event event = front();
    if (straggler_is_next()) {
      stragglers_.erase(stragglers_.begin());
    } else {
      in_order_.pop_front();
    }
    if (event.time > latest_popped_) latest_popped_ = event.time;
    return event;
  }

 private:
  bool straggler_is_next() const {
    return !stragglers_.empty() && (in_order_.empty() || stragglers_.begin()->first < in_order_.front().time);
  }

  std::deque<Event> in_order_;
  std::multimap<Nanos, Event> stragglers_;
  Nanos latest_popped_{-1};
};

}  // namespace tsuite::text
