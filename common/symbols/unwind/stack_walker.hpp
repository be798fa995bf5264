// Steps from frame to frame, by unwind rules or else by frame pointers.
#pragma once

#include <cstdint>
#include <vector>

#include "common/symbols/process/process_image.hpp"

namespace tsuite {

/// The state of a thread as it was in one frame.
struct Cursor {
  Registers registers;
  bool interrupted = true;          // the innermost frame, or one under a signal: not at a return address
  bool stack_pointer_exact = true;  // otherwise it is a lower bound
  std::uint64_t return_slot = 0;    // where the program counter was read from, if from memory

  /// An address inside the frame's function.
  std::uint64_t inside() const { return registers.pc - (interrupted ? 0 : 1); }
};

/// A walk so far. The cursor is at the last of the frames.
struct Walk {
  enum class End : std::uint8_t {
    entry,             // the thread's entry point
    lost,              // the stack makes no sense from here
    past_copy,         // the next frame is beyond the memory at hand
    other_stack,       // so is it, on a stack that the thread has switched from
    no_frame_pointer,  // the next step needs a register that is not known
    no_link_register,
  };

  Cursor cursor;
  std::vector<FrameId> frames;              // leaf first
  std::vector<std::uint64_t> return_slots;  // each cursor's so far
  End end = End::lost;
  bool inferred = false;
  bool named = true;  // the cursor's frame added to `frames`
};

class StackWalker {
 public:
  static constexpr std::size_t most_frames = 1024;

  StackWalker(const Architecture& architecture, ProcessImage& process, ThreadMemory& memory)
      : architecture_(architecture), process_(process), runtime_(process.runtime()), memory_(memory) {}

  /// Adds the cursor's own frame to a walk. False if there is no code there.
  bool enter(Walk& walk);
  /// Adds the caller's frame. Otherwise sets `end` and returns false.
  bool step(Walk& walk);
  /// Steps for as long as it can.
  void finish(Walk& walk);

 private:
  /// Each moves the cursor to the caller, or says why not.
  using Stop = std::optional<Walk::End>;
  Stop follow_rule(const UnwindRule& rule, const Cursor& from, Cursor& to);
  Stop follow_frame_pointer(const Cursor& from, Cursor& to);
  Stop cross_stacks(const UnwindRule& rule, const Cursor& from, Cursor& to);
  bool leave_frameless_function(const Cursor& from, Cursor& to);
  bool leave_by_link_register(const Cursor& from, Cursor& to);
  std::optional<std::uint64_t> frame_address(const UnwindRule& rule, const Cursor& cursor);
  Walk::End unreadable(std::uint64_t address) const;
  void add_frames(Walk& walk, const CodeSite& site);
  bool advance(Walk& walk, const CodeSite& site, CodeSite& next);
  void step_to_end(Walk& walk);

  const Architecture& architecture_;
  ProcessImage& process_;
  Runtime* runtime_;  // may be null
  ThreadMemory& memory_;
};

}  // namespace tsuite
