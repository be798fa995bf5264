// Tells the user what a report's stacks lack, and how to get it.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/event/summary.hpp"

namespace tsuite {

class StackCoverage {
 public:
  explicit StackCoverage(const Catalog& catalog) : catalog_(catalog) {}

  /// Call it once for each distinct stack of the report, with its time.
  void add(StackId stack, Nanos weight);
  /// The share of the time whose stacks are cut short, from 0 to 1.
  double truncated_share() const { return ratio(truncated_, total_); }
  /// "truncated_stacks" if 1% of the time is cut short, and "missing_symbols" for the modules whose
  /// nameless frames are 15% or more of all frames, by time.
  std::vector<Warning> warnings() const;

 private:
  struct Nameless {
    double weight = 0;
    Frame example;
  };

  const Catalog& catalog_;
  Nanos total_;
  Nanos truncated_;
  std::uint64_t truncated_stacks_ = 0;
  std::map<std::string, Nameless> nameless_;  // by module
};

}  // namespace tsuite
