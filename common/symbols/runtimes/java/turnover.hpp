// A sample is named some time after it was taken, by when its code may have given way to another method's.
#pragma once

#include <deque>

#include "common/base/units.hpp"
#include "common/symbols/runtimes/runtime_process.hpp"

namespace tsuite::java {

/// Follows two of the JVM's counters: of the methods that it has compiled, and of its searches for code to
/// free. It needs the JVM's symbols, but not that the JVM has started.
class Turnover {
 public:
  explicit Turnover(RuntimeProcess& process);

  /// The more often this is called, the fewer methods are in doubt.
  void read();
  /// Whether a method may be younger than a sample, and lie where the sample's own has been freed since.
  bool may_have_replaced(std::uint64_t compile_id, Nanos sampled_at) const;

 private:
  struct Reading {
    Nanos time;
    std::uint32_t compiled = 0;
    std::uint32_t searches = 0;
  };

  std::uint32_t counter(std::optional<std::uint64_t> address) const;
  /// The latest by then, or else the first.
  const Reading& reading_at(Nanos time) const;

  RuntimeProcess& process_;
  std::optional<std::uint64_t> compiled_;
  std::optional<std::uint64_t> searches_;
  std::deque<Reading> readings_;  // the first of each run of like ones
  Nanos read_at_;
};

}  // namespace tsuite::java
