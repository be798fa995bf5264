#include "common/symbols/runtimes/node/v8_frames.hpp"

#include "common/base/ranges.hpp"
#include "common/symbols/runtimes/node/js_names.hpp"
#include "common/symbols/word.hpp"

namespace tsuite::node {
namespace {

constexpr std::uint64_t largest_v8_frame = 64U << 10U;
constexpr std::uint64_t largest_frame_type = 128;
constexpr std::size_t most_owners = 65'536;
/// Where a FeedbackVector points to its function: that moved from one release to another.
constexpr std::uint32_t feedback_function[] = {16, 24, 32};

}  // namespace

V8Frames::Slots V8Frames::read_slots(const Cursor& cursor, ThreadMemory& memory) const {
  const std::uint64_t frame = cursor.registers.get(architecture_.frame_pointer).value_or(0);
  const std::uint64_t size = frame - cursor.registers.get(architecture_.stack_pointer).value_or(0);
  const auto slot = [&](std::uint64_t index) {
    const bool in_frame = size <= largest_v8_frame && index * word_bytes <= size;
    return Tagged{in_frame ? memory.word(frame - index * word_bytes).value_or(0) : 0};
  };
  return {
      .context = slot(1), .closure = slot(2), .bytecode = slot(4), .offset = slot(5), .feedback = slot(6)};
}

std::optional<Object> V8Frames::function_of_closure(Tagged closure) {
  return functions_.find(heap_.field(closure, heap_.layout().closure_function));
}

// Bytecode does not point to its function, so each candidate is asked whether it has this bytecode.
std::optional<Object> V8Frames::function_of_bytecode(const Slots& slots) {
  const auto owns = [&](const std::optional<Object>& function) {
    return function && functions_.owns(*function, slots.bytecode);
  };
  if (const auto known = owners_.find(slots.bytecode.bits); known != owners_.end()) {
    if (auto function = functions_.find(known->second); owns(function)) return function;
  }
  if (!heap_.object(slots.bytecode, heap_.layout().types.bytecode)) return std::nullopt;
  std::optional<Object> function = function_of_closure(slots.closure);
  for (const Tagged feedback : {slots.offset, slots.feedback}) {
    for (const std::uint32_t field : feedback_function) {
      if (!owns(function)) function = functions_.find(heap_.field(feedback, field));
    }
  }
  if (!function || !owns(function)) return std::nullopt;
  if (owners_.size() == most_owners) owners_.clear();
  owners_[slots.bytecode.bits] = function->self;
  return function;
}

/// Nothing unless the frame is the interpreter's or baseline code's. Its offset is saved only for a call.
std::optional<FrameId> V8Frames::bytecode_frame(const Slots& slots, bool calling) {
  if (!slots.of_function()) return std::nullopt;
  const std::uint64_t key = hash_of(slots.bytecode.bits, calling ? slots.offset.integer().value_or(0) : 0);
  std::optional<FrameId> frame;
  if (const auto function = function_of_bytecode(slots)) {
    // It counts from the tagged pointer.
    const std::int64_t offset =
        std::int64_t{slots.offset.integer().value_or(0)} + 1 - heap_.layout().bytecode_data;
    frame = calling && offset >= 0
                ? functions_.frame_in_bytecode(*function, slots.bytecode, static_cast<std::uint32_t>(offset))
                : functions_.frame(*function);
  } else if (!heap_.object(slots.bytecode, heap_.layout().types.bytecode)) {
    const auto last = last_frames_.find(key);
    return last != last_frames_.end() && heap_.is_gone() ? std::optional(last->second) : std::nullopt;
  }
  if (last_frames_.size() == most_owners) last_frames_.clear();
  if (frame) return last_frames_[key] = *frame;
  ++unknown_frames_;
  return heap_.catalog().intern(unknown_js_frame(heap_.catalog()));
}

/// Code that has made no frame has its caller's frame pointer, and its return address on top of the stack.
/// In a frame of its own, the word on top may be a return address that an earlier call left behind.
void V8Frames::add_optimised_caller(const Cursor& cursor, const Slots& slots, Tagged callee,
                                    ThreadMemory& memory, std::vector<FrameId>& frames) {
  const auto top = memory.word(cursor.registers.get(architecture_.stack_pointer).value_or(0));
  const auto owner = top && slots.of_function() ? function_of_closure(slots.closure) : std::nullopt;
  if (!owner || owner->self == callee) return;
  const V8Code::Site* caller = code_.find(*top - 1);
  if (caller != nullptr && caller->function == owner->self) append(frames, caller->frames);
}

bool V8Frames::name_frame(const Cursor& cursor, const CodeSite& site, ThreadMemory& memory,
                          std::vector<FrameId>& frames) {
  if (site.rule != nullptr) return false;
  const bool compiled = heap_.catalog().frame(site.frame).space == Frame::Space::jit;
  const V8Code::Site* optimised = compiled ? code_.find(cursor.inside()) : nullptr;
  const Tagged function = optimised != nullptr ? optimised->function : Tagged();
  if (optimised != nullptr) append(frames, optimised->frames);
  if (optimised != nullptr && !cursor.interrupted) return true;

  const Slots slots = read_slots(cursor, memory);
  // The innermost frame's code may be one of V8's routines, run in the frame of the function that called it.
  if (optimised == nullptr && cursor.interrupted && !compiled) frames.push_back(site.frame);
  const std::size_t before = frames.size();
  // A loop that was optimised while it ran has taken over the interpreter's frame.
  if (const auto own = optimised != nullptr ? functions_.find(function) : std::nullopt;
      own && functions_.owns(*own, slots.bytecode))
    return true;
  if (const auto frame = bytecode_frame(slots, !cursor.interrupted)) {
    frames.push_back(*frame);
  } else if (cursor.interrupted) {
    add_optimised_caller(cursor, slots, function, memory, frames);
  }
  return optimised != nullptr || (cursor.interrupted && !compiled) || frames.size() > before;
}

// The walker would take any return address on top of the stack for the caller's.
std::optional<Runtime::Step> V8Frames::leave_frame(const Cursor& cursor, const CodeSite& site,
                                                   ThreadMemory& memory) const {
  if (site.rule != nullptr || !cursor.interrupted) return std::nullopt;
  const Slots slots = read_slots(cursor, memory);
  const bool typed = !slots.context.is_object() && slots.context.bits - 1 < largest_frame_type;
  const std::uint64_t frame = cursor.registers.get(architecture_.frame_pointer).value_or(0);
  const bool half_made = frame - cursor.registers.get(architecture_.stack_pointer).value_or(0) <= word_bytes;
  const auto caller =
      half_made || typed || slots.of_function() ? memory.word(frame + word_bytes) : std::nullopt;
  if (!caller) return std::nullopt;
  Cursor outer{.registers = cursor.registers, .interrupted = false, .return_slot = frame + word_bytes};
  outer.registers.pc = *caller;
  outer.registers.set(architecture_.frame_pointer, memory.word(frame));
  outer.registers.set(architecture_.stack_pointer, frame + 2 * word_bytes);
  return Runtime::Step{outer};
}

}  // namespace tsuite::node
