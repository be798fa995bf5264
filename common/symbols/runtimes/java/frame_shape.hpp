// How much of its frame a piece of HotSpot's x86-64 code has built, as told by its instructions.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tsuite::java {

enum class FrameShape : std::uint8_t {
  none,     // the return address is on top of the stack
  pushed,   // the caller's frame pointer is, with the return address above it
  unsaved,  // the frame has its size, and the caller's frame pointer is still in its register
  sized,    // the frame has its size, and ends with those two
  linked,   // the frame pointer points to those two
};

/// `done` is the prologue up to the next instruction, and `next` is the code from there.
FrameShape shape_in_prologue(std::string_view done, std::string_view next);
/// Nothing unless the code is the last of an epilogue, when the frame has lost its size.
std::optional<FrameShape> shape_in_epilogue(std::string_view next);
/// For a hand-written routine, which pushes the frame pointer first and pops it last.
FrameShape shape_in_routine(std::string_view before, std::string_view next);
bool ends_with_call(std::string_view code);

}  // namespace tsuite::java
