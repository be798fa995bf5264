// A bounded set of named counters, in which the busiest names keep their places.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "monitor/groups.hpp"

namespace tsuite::monitor {

using Names = std::set<std::string, std::less<>>;

/// Nothing ever moves from one value to another, so each only grows until it ends.
template <typename Value>
class Roster {
 public:
  /// A name that has no threads stays for this many periods, so that a scrape sees its last value.
  static constexpr int lingering_periods = 24;

  explicit Roster(std::size_t most) : most_(most) {}

  /// The name's own value, or else that of `other`. In each period, ask for the busiest names first.
  Value& at(const std::string& name, Nanos activity) {
    auto found = entries_.find(name);
    if (found == entries_.end()) {
      if (name == other_group || !make_room(activity)) return other_ ? *other_ : other_.emplace(Value{});
      found = entries_.try_emplace(name).first;
    }
    found->second.weight += activity;
    found->second.absent_for = 0;
    return found->second.value;
  }

  /// Call it after each period, with the names that still have threads.
  void age(const Names& living) {
    for (auto& [name, entry] : entries_) {
      entry.weight = entry.weight / 10 * 9;
      entry.absent_for = living.contains(name) ? 0 : entry.absent_for + 1;
    }
    std::erase_if(entries_, [](const auto& entry) { return entry.second.absent_for > lingering_periods; });
  }

  /// Calls `visit(name, value)` in order of name, and then for `other`.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [name, entry] : entries_) visit(name, entry.value);
    if (other_) visit(std::string(other_group), *other_);
  }
  template <typename Change>
  void change_each(const Change& change) {
    for (auto& [name, entry] : entries_) change(entry.value);
    if (other_) change(*other_);
  }

 private:
  struct Entry {
    Value value{};
    Nanos weight;  // its activity, of about the last ten periods
    int absent_for = 0;
  };

  /// A newcomer must be far busier than the one that it replaces, or the two would take turns.
  bool make_room(Nanos activity) {
    if (entries_.size() < most_) return true;
    const auto lightest =
        std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second.weight; });
    if (lightest == entries_.end() || activity <= lightest->second.weight * 2) return false;
    entries_.erase(lightest);
    return true;
  }

  std::size_t most_;
  std::map<std::string, Entry> entries_;
  std::optional<Value> other_;
};

}  // namespace tsuite::monitor
