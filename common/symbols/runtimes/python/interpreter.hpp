// CPython's threads, their chains of frames, and its GIL.
#pragma once

#include <vector>

#include "common/symbols/runtimes/python/objects.hpp"

namespace tsuite::python {

struct ThreadState {
  std::uint64_t address = 0;
  std::uint64_t interpreter = 0;
  std::uint64_t next = 0;
  std::uint64_t frame = 0;  // see Layout::Thread
  std::uint64_t pthread = 0;
  std::uint64_t native_id = 0;
};

struct RawFrame {
  std::uint64_t address = 0;
  std::uint64_t code = 0;
  std::uint64_t offset = 0;  // of its instruction, in bytes
  bool first = false;        // of those that one call of the interpreter's loop runs
};

struct Gil {
  std::uint64_t interval = 0;
  std::uint64_t last_holder = 0;
  std::int32_t locked = 0;
  std::uint64_t switches = 0;  // from one thread to another
};

class Interpreter {
 public:
  static constexpr std::size_t most_threads = 16384;
  static constexpr std::size_t most_frames = 1024;

  struct Threads {
    std::vector<ThreadState> states;
    std::uint64_t gil = 0;  // its address, if one GIL guards them all
  };

  Interpreter(RuntimeProcess& process, const Layout& layout) : process_(process), layout_(layout) {}

  Threads threads() const;
  ThreadState thread(std::uint64_t address) const;
  /// The ids that the process may know the thread by, likeliest first. Until a thread has frames, they may be
  /// its creator's.
  template <typename Lookup>
  std::optional<LocalTid> tid_of(const ThreadState& state, Lookup lookup) const {
    if (const auto tid =
            state.native_id == 0 ? std::nullopt : lookup(static_cast<std::int32_t>(state.native_id)))
      return tid;
    for (const std::uint64_t field : pthread_ids) {
      if (const auto tid = lookup(process_.get<std::int32_t>(state.pthread + field).value_or(0))) return tid;
    }
    return std::nullopt;
  }

  /// 0 if the thread runs no Python code.
  std::uint64_t innermost_frame(const ThreadState& state) const;
  /// Innermost first. False if the chain is broken, as a running thread's can be, or is too long.
  bool walk(std::uint64_t innermost, std::vector<RawFrame>& frames) const;
  std::uint64_t local(const RawFrame& frame, std::uint64_t index) const {
    return untagged(process_.pointer(frame.address + layout_.frame.locals + index * word_bytes));
  }

 private:
  /// Where glibc keeps a thread's id on x86-64 and on arm64. Before 3.11, and in a child of some later
  /// versions, Python has no such id itself.
  static constexpr std::array<std::uint64_t, 2> pthread_ids = {0x2d0, 0xd0};

  std::uint64_t instruction_offset(const Header& frame, std::uint64_t code) const;

  RuntimeProcess& process_;
  const Layout& layout_;
};

}  // namespace tsuite::python
