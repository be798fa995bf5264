// What the lock tests share.
#pragma once

#include <string>
#include <vector>

#include "common/base/strings.hpp"
#include "lock/analysis.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/story.hpp"

namespace tsuite::test {

// The flags of lock:contention_begin.
constexpr std::uint32_t spin = 1;
constexpr std::uint32_t reading = 2;
constexpr std::uint32_t writing = 4;
constexpr std::uint32_t real_time = 8;
constexpr std::uint32_t per_cpu = 16;
constexpr std::uint32_t mutex_sleep = 32;
constexpr std::uint32_t mutex_spin = 33;

// Futex operations.
constexpr std::uint32_t plain_wait = 128;
constexpr std::uint32_t bitset_wait = 128 + 256 + 9;
constexpr std::uint32_t shared_bitset_wait = 256 + 9;

/// A private futex of process 1.
inline Call futex(Story& story, std::uint64_t address, std::uint32_t operation, std::uint32_t expected,
                  std::string_view symbol = {}) {
  return {.syscall = story.catalog.intern("futex"),
          .object = symbol.empty() ? NameId::none : story.catalog.intern(symbol),
          .mapping = story.catalog.intern("[heap]"),
          .operation = operation,
          .expected = expected,
          .address = address,
          .key_space = 1,
          .key_offset = address};
}

inline lock::LockResult analyse(Story& story, const lock::Settings& settings = {}) {
  story.info.features.add(Feature::kernel_locks);
  story.info.features.add(Feature::calls);
  lock::LockAnalysis analysis(story.timeline(), settings);
  story.play({&analysis});
  return analysis.result();
}

using Lines = std::vector<std::string>;

inline std::string micros(Nanos time) { return std::to_string(time.count() / 1000); }

/// "name kind COUNTx MICROSECONDS" for each row.
inline Lines rows_of(const lock::LockResult& result) {
  Lines lines;
  for (const lock::LockRow& row : result.rows) {
    lines.push_back(join({row.name, std::string(row.kind ? kind_name(*row.kind) : "several"),
                          std::to_string(row.waits.count()) + "x", micros(row.total)},
                         " "));
  }
  return lines;
}

/// "comm caller MICROSECONDS" for each thread of each party, with "?" behind what is inferred.
inline Lines parties_of(const std::vector<lock::Party>& parties) {
  Lines lines;
  for (const lock::Party& party : parties) {
    for (const lock::ThreadShare& thread : party.threads) {
      lines.push_back(join({thread.name.comm.value_or(""), party.path.empty() ? "-" : party.path.front(),
                            micros(thread.time)},
                           " ") +
                      (party.inferred ? "?" : ""));
    }
  }
  return lines;
}

/// "name COUNT" for each warning.
inline Lines warnings_of(const lock::LockResult& result) {
  Lines lines;
  for (const Warning& warning : result.warnings) {
    if (warning.name != "sleeps_without_stack")
      lines.push_back(warning.name + " " + std::to_string(warning.count));
  }
  return lines;
}

}  // namespace tsuite::test
