// `syscall latency`: the sums of each system call, by thread and by file.
#pragma once

#include <map>

#include "common/base/histogram.hpp"
#include "syscalls/calls.hpp"

namespace tsuite::syscalls {

enum class Grouping : std::uint8_t { call, thread, file };

/// Partial calls are only in the two fields that say so.
struct Totals {
  std::uint64_t calls = 0;
  Histogram latency;  // of those that are timed
  OffCpu off_cpu;
  std::map<int, std::uint64_t> errors;  // by errno
  std::uint64_t restarts = 0;
  std::uint64_t partial_calls = 0;
  Nanos partial_time;

  void add(const SystemCall& call);
  void merge(const Totals& other);
};

struct CallRow {
  std::string name;
  Totals totals;
};

/// The calls of one thread, or on one file.
struct Group {
  ThreadName thread;
  std::optional<std::string> file;  // nothing for the descriptors that have no name
  Totals totals;
  std::vector<CallRow> calls;
};

/// Each list is sorted by total time.
struct LatencyResult {
  Grouping grouping = Grouping::call;
  bool split = false;  // the trace tells running from waiting
  std::vector<CallRow> calls;
  std::vector<Group> groups;
};

class LatencySums : public Observer {
 public:
  LatencySums(const Timeline& timeline, Grouping grouping) : timeline_(timeline), grouping_(grouping) {}

  void add(const SystemCall& call);
  LatencyResult result() const;
  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override;

 private:
  struct Key {
    const Thread* thread = nullptr;
    NameId call = NameId::none;
    std::optional<NameId> file;  // nothing if the call has no descriptor

    bool operator==(const Key&) const = default;
    std::size_t hash() const {
      return hash_of(reinterpret_cast<std::uintptr_t>(thread), call, file.value_or(NameId::none));
    }
  };

  const Timeline& timeline_;
  Grouping grouping_;
  HashMap<Key, Totals> sums_;
};

}  // namespace tsuite::syscalls
