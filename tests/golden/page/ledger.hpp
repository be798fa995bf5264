// A service with one slow lock, whose figures are known, as a recording.
#pragma once

#include <string>
#include <vector>

#include "tests/support/process.hpp"
#include "tests/support/story.hpp"

namespace tsuite::test {

/// In each round of 10 ms, `worker` (11) waits for ledger_mutex. Its holder `flusher` (12) spends all but 200
/// us of that waiting for `signer` (20), of another process. The worker then sleeps until the round's last
/// millisecond. Every name that only a bystander has, or that is a path or an address, has "secret" in it.
struct Ledger {
  int rounds = 50;
  std::int64_t hold_us = 6'000;
  std::int64_t cache_us = 0;  // a second wait of the worker, for cache_mutex
  std::string worker = "worker";
  std::string site = "post_entry";
  bool targeted = true;  // at process 10

  void tell(Story& story) const;
};

class LedgerFile {
 public:
  explicit LedgerFile(const Ledger& ledger = {});
  explicit LedgerFile(const Story& story);

  const std::string& path() const { return path_; }
  Outcome run(std::vector<std::string> words) const;
  Json report(std::vector<std::string> words) const;
  /// Throws if the command fails.
  std::string page(std::vector<std::string> words) const;

 private:
  TempDir folder_;
  std::string path_;
};

}  // namespace tsuite::test
