// A story for the commands that work in periods.
#pragma once

#include "tests/support/story.hpp"

namespace tsuite::test {

/// Threads 1 and 2, "server" and "rotator", each have a CPU, from 1 s on. Times are in milliseconds after
/// that.
struct Contention : Story {
  Contention() {
    info.features.add(Feature::cgroups);
    thread(1, "server", 1, "/web.service").thread(2, "rotator", 1, "/web.service");
    run(at(-1), 0, 1).run(at(-1), 1, 2).begin(at(0));
  }

  static std::int64_t at(std::int64_t ms) { return 1'000'000 + ms * 1000; }

  void wants(std::int64_t ms, int tid, std::string_view lock, std::uint64_t address) {
    run(at(ms), static_cast<Cpu>(tid - 1), 0).with_stack("main;serve;pthread_mutex_lock;futex_wait_[k]");
    with_call({.syscall = catalog.intern("futex"),
               .object = catalog.intern(lock),
               .operation = 128,
               .expected = 2,
               .address = address,
               .key_space = 1,
               .key_offset = address});
  }

  /// The server waits for a lock that the rotator holds.
  void stall(std::int64_t from, std::int64_t to, std::string_view lock = "log_mutex") {
    wants(from, 1, lock, 0x1000 * lock.size());
    wake(at(to), 1, 1, 0).with_stack("main;rotate_log;pthread_mutex_unlock;futex_wake_[k]").run(at(to), 0, 1);
  }
};

}  // namespace tsuite::test
