// Samples the waits of a process's goroutines, at a cost that does not grow with their number.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "common/event/event.hpp"
#include "common/symbols/runtimes/go/parked_stacks.hpp"

namespace tsuite::go {

/// A round reads the next part of the list, and those goroutines that have lately been seen to move. Each
/// reading stands for the time since that goroutine's last, so no time counts twice however often it is read.
/// Stacks cost more, and are read from a few of each shape, picked in proportion to the time they stand for.
class GoroutineSampler {
 public:
  /// `list` has been found.
  GoroutineSampler(RuntimeProcess& process, const GoProgram& program, GoroutineList& list);

  /// A `whole` round reads all of the list.
  void take(Nanos now, bool whole, std::vector<Event>& events);

 private:
  struct Entry {
    std::uint64_t address = 0;
    Nanos last_read;
    std::uint32_t turn = 0;
    bool is_new = true;
    bool was_there = false;        // at the first round, so that nothing tells when it last moved
    std::uint8_t extra_reads = 0;  // it is among the lively until it has sat still for so many more
  };
  struct Member {
    std::uint64_t address;
    Nanos weight;
  };
  /// The goroutines of one round that look alike.
  struct Stratum {
    std::vector<Member> members;
    Nanos weight;
  };
  struct StratumKey {
    std::uint64_t shape;
    bool unmoved;
    /// Of the weights, as a sample tells only their mean. 0 for those that reach back to before the window.
    int scale;

    auto operator<=>(const StratumKey&) const = default;
  };
  struct Pick {
    ParkedStack parked;
    Nanos weight;
  };
  struct LastStack {
    ParkedStack parked;
    bool has_locks = false;  // this or an earlier one of its shape, which a lock may share with other waits
  };

  void sweep(Nanos now, bool whole);
  std::size_t read_neighbours(std::size_t first, std::size_t most, Nanos now);
  void read_lively(Nanos now);
  void count(std::size_t index, const std::optional<Goroutine>& goroutine, Nanos now);
  std::optional<ParkedStack> read_stack(std::uint64_t address, std::uint64_t shape);
  std::vector<Pick> pick_stacks(const StratumKey& key, const Stratum& stratum);
  void report(const StratumKey& key, const Stratum& stratum, std::vector<Event>& events);
  NameId name_of(std::uint64_t object);

  RuntimeProcess& process_;
  GoroutineList& list_;
  ParkedStacks stacks_;
  std::vector<Entry> entries_;
  std::size_t next_ = 0;  // of the sweep
  std::deque<std::size_t> lively_;
  Nanos first_round_;
  std::optional<Nanos> last_round_;
  std::map<StratumKey, Stratum> strata_;
  HashMap<std::uint64_t, std::uint32_t> first_shapes_;  // how many had each when they were first read
  HashMap<std::uint64_t, LastStack> last_stacks_;       // by shape, and whether it had moved
  double phase_ = 0;  // where the picks start; steps of the golden ratio cover all places evenly
  std::string buffer_;
};

}  // namespace tsuite::go
