#include "common/symbols/runtimes/python/interpreter.hpp"

#include <algorithm>
#include <bit>

namespace tsuite::python {
namespace {

constexpr std::size_t most_interpreters = 256;
constexpr std::uint64_t instruction_size = 2;
/// From 3.12, frames of these owners stand for a call of the loop, and have no function.
constexpr std::uint8_t first_native_owner = 3;

/// From 3.11 a thread's frames lie one after another, so a read takes in the callers' too.
class FrameMemory {
 public:
  FrameMemory(RuntimeProcess& process, const Layout& layout)
      : process_(process),
        wanted_(std::max({layout.frame.previous, layout.frame.code, layout.frame.instruction,
                          layout.frame.owner}) +
                word_bytes),
        reach_(layout.minor >= 11 ? most_reach : 0) {}

  std::optional<Header> at(std::uint64_t address) {
    for (const Window& window : windows_) {
      if (const auto found = within(window, address)) return found;
    }
    Window& window = windows_[next_++ % windows_.size()];
    window.start = address - std::min(address % page, reach_);
    window.size =
        process_.read(window.start, std::span(window.bytes).first(address - window.start + wanted_));
    return within(window, address);
  }

 private:
  static constexpr std::uint64_t page = 4096;
  static constexpr std::uint64_t most_reach = 2048;

  struct Window {
    std::uint64_t start = 0;
    std::size_t size = 0;
    std::array<std::byte, most_reach + largest_header> bytes;
  };

  std::optional<Header> within(const Window& window, std::uint64_t address) const {
    if (window.size < wanted_ || address - window.start > window.size - wanted_) return std::nullopt;
    return Header(std::span(window.bytes).subspan(address - window.start, wanted_));
  }

  RuntimeProcess& process_;
  std::uint64_t wanted_;
  std::uint64_t reach_;
  std::array<Window, 4> windows_;
  std::size_t next_ = 0;
};

/// Notices a walk that comes back on itself, within a few times the length of the loop.
class LoopGuard {
 public:
  bool repeats(std::uint64_t address) {
    if (address == mark_) return true;
    if (std::has_single_bit(++steps_)) mark_ = address;
    return false;
  }

 private:
  std::uint64_t mark_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace

ThreadState Interpreter::thread(std::uint64_t address) const {
  const Header header(process_, address);
  const Layout::Thread& field = layout_.thread;
  return {address,
          header.at(field.interpreter),
          header.at(field.next),
          header.at(field.frame),
          header.at(field.pthread),
          field.native_id == 0 ? 0 : header.at(field.native_id)};
}

Interpreter::Threads Interpreter::threads() const {
  Threads found{.gil = layout_.gil};
  LoopGuard interpreters;
  std::uint64_t interpreter = process_.pointer(layout_.first_interpreter);
  for (std::size_t count = 0; interpreter != 0 && count < most_interpreters; ++count) {
    if (interpreters.repeats(interpreter)) break;
    if (layout_.gil == 0) {
      const std::uint64_t gil = process_.pointer(interpreter + layout_.interpreter.gil);
      found.gil = count == 0 || gil == found.gil ? gil : 0;
    }
    LoopGuard threads;
    std::uint64_t address = process_.pointer(interpreter + layout_.interpreter.first_thread);
    while (address != 0 && found.states.size() < most_threads && !threads.repeats(address)) {
      const ThreadState state = thread(address);
      if (state.interpreter != interpreter) break;  // It has just been freed.
      found.states.push_back(state);
      address = state.next;
    }
    interpreter = process_.pointer(interpreter + layout_.interpreter.next);
  }
  return found;
}

std::uint64_t Interpreter::innermost_frame(const ThreadState& state) const {
  if (layout_.minor != 11 && layout_.minor != 12) return state.frame;
  return process_.pointer(state.frame + (layout_.minor == 11 ? word_bytes : 0));
}

// A frame that has not begun is just before its first instruction.
std::uint64_t Interpreter::instruction_offset(const Header& frame, std::uint64_t code) const {
  if (layout_.minor < 11) {
    const auto index =
        static_cast<std::uint64_t>(std::max(frame.at<std::int32_t>(layout_.frame.instruction), 0));
    return layout_.minor == 9 ? index : index * instruction_size;
  }
  const std::uint64_t offset = frame.at(layout_.frame.instruction) - code - layout_.code.instructions;
  return offset + instruction_size == 0 ? 0 : offset;
}

bool Interpreter::walk(std::uint64_t innermost, std::vector<RawFrame>& frames) const {
  frames.clear();
  FrameMemory memory(process_, layout_);
  LoopGuard guard;
  std::uint64_t address = innermost;
  for (std::size_t steps = 0; address != 0; ++steps) {
    const std::optional<Header> frame = memory.at(address);
    if (!frame || guard.repeats(address) || frames.size() == most_frames || steps > 2 * most_frames)
      return false;
    const auto owner = frame->at<std::uint8_t>(layout_.frame.owner);
    if (layout_.minor < 12 || owner < first_native_owner) {
      const std::uint64_t code = untagged(frame->at(layout_.frame.code));
      frames.push_back({address, code, instruction_offset(*frame, code),
                        layout_.minor < 11 || (layout_.minor == 11 && owner != 0)});
    } else if (!frames.empty()) {
      frames.back().first = true;
    }
    address = frame->at(layout_.frame.previous);
  }
  return frames.empty() || frames.back().first;
}

}  // namespace tsuite::python
