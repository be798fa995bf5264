// Seeded traces and profiles, for tests of properties.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "tests/support/traces/scenario.hpp"

namespace tsuite::test {

/// Threads on three CPUs that wake and preempt each other, wait for the kernel's locks, and use two disks.
Scenario random_machine(unsigned seed);

/// Samples of one counter whose periods differ widely, with an exec, idling and interrupt work.
struct RandomProfile {
  /// `spelled` is "cpu-clock", "cycles" or "page-faults", with any terms and modifiers.
  RandomProfile(unsigned seed, const std::string& spelled);

  std::string perf_data;
  std::string kallsyms;                         // for that
  std::string text;                             // as `perf script` prints it
  std::map<std::string, std::int64_t> periods;  // by folded stack, without the idling
  std::int64_t total = 0;
};

}  // namespace tsuite::test
