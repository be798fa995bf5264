// The list in which Go's runtime keeps every goroutine that it has made.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/symbols/elf/go_program.hpp"
#include "common/symbols/runtimes/runtime_process.hpp"

namespace tsuite::go {

/// A goroutine at one moment.
struct Goroutine {
  enum class State : std::uint8_t { dead, active, parked, runnable };

  State state = State::dead;
  /// It differs once the goroutine has run.
  std::uint64_t turn = 0;
  // Of one that is parked or runnable.
  std::uint64_t pc = 0;
  std::uint64_t stack_pointer = 0;
  std::uint64_t stack_end = 0;
  /// The same for goroutines that wait in the same way with stacks of the same depth.
  std::uint64_t shape = 0;

  bool has_stack() const { return state >= State::parked; }
};

/// A goroutine's record never moves and is never freed, and the list only grows.
class GoroutineList {
 public:
  static constexpr std::size_t most_goroutines = 2'000'000;

  GoroutineList(RuntimeProcess& process, const GoProgram& program);

  /// Looks for the list among the program's variables. It is not there until the runtime has started.
  bool find();
  bool found() const { return list_ != 0; }
  /// Where the records are that it has not told of yet, lowest first.
  std::vector<std::uint64_t> additions();
  /// Whether there were more than it follows.
  bool overflowed() const { return overflowed_; }

  /// Nothing if there is no record there.
  std::optional<Goroutine> read(std::uint64_t address);
  /// The same, from a copy of the memory at `address`.
  std::optional<Goroutine> decode(std::uint64_t address, std::string_view record) const;
  std::size_t record_size() const;

 private:
  struct Slice {
    std::uint64_t first = 0;
    std::uint64_t length = 0;
    std::uint64_t capacity = 0;

    bool is_plausible() const;
  };
  bool is_list(const Slice& slice);

  RuntimeProcess& process_;
  AddressRange variables_;
  std::size_t status_at_;
  std::uint64_t list_ = 0;
  std::size_t told_ = 0;
  bool overflowed_ = false;
};

}  // namespace tsuite::go
