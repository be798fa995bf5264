#include "common/symbols/runtimes/java/unwinder.hpp"

#include <algorithm>

#include "common/symbols/word.hpp"

namespace tsuite::java {
namespace {

using Step = Runtime::Step;

constexpr std::uint64_t largest_java_frame = 1U << 20U;

// Registers, by their DWARF numbers.
constexpr unsigned rbp = 6;
constexpr unsigned rsp = 7;
constexpr unsigned r13 = 13;  // the bytecode; the caller's rsp on entry, and its pc on exit

// How far below its frame pointer an interpreted frame has each of these.
constexpr std::uint64_t callers_top_slot = 1 * word_bytes;
constexpr std::uint64_t own_top_slot = 2 * word_bytes;  // 0 unless it is calling a method
constexpr std::uint64_t method_slot = 3 * word_bytes;
constexpr std::uint64_t bytecode_slot = 8 * word_bytes;
constexpr std::uint64_t fixed_part = 9 * word_bytes;

std::uint64_t top_of(const Cursor& cursor) { return cursor.registers.get(rsp).value_or(0); }

Step stop(Walk::End end) { return {.end = end}; }

Walk::End unreadable(const ThreadMemory& memory, std::uint64_t address) {
  return memory.is_past_copy(address) ? Walk::End::past_copy : Walk::End::lost;
}

/// To the return address in `slot`. The caller's frame pointer is either just below it, or in its register.
Step return_through(std::uint64_t slot, bool saved_pointer, const Cursor& from, ThreadMemory& memory) {
  if (slot - top_of(from) > largest_java_frame) return stop(Walk::End::lost);
  const std::optional<std::uint64_t> pc = memory.word(slot);
  if (!pc) return stop(unreadable(memory, slot));
  Cursor caller{.registers = from.registers, .interrupted = false, .return_slot = slot};
  caller.registers.pc = *pc;
  caller.registers.set(rsp, slot + word_bytes);
  if (saved_pointer) caller.registers.set(rbp, memory.word(slot - word_bytes));
  return {caller};
}

Step return_from(FrameShape shape, std::uint64_t frame_size, const Cursor& from, ThreadMemory& memory) {
  const std::uint64_t top = top_of(from);
  switch (shape) {
    case FrameShape::none: return return_through(top, false, from, memory);
    case FrameShape::pushed: return return_through(top + word_bytes, true, from, memory);
    case FrameShape::unsaved: return return_through(top + frame_size - word_bytes, false, from, memory);
    case FrameShape::sized: return return_through(top + frame_size - word_bytes, true, from, memory);
    case FrameShape::linked: break;
  }
  return return_through(from.registers.get(rbp).value_or(0) + word_bytes, true, from, memory);
}

/// As a method is entered or left, the frame pointer is still or again an outer frame's. That may lie beyond
/// compiled frames, which must not be skipped.
bool is_innermost(std::uint64_t frame_pointer, AddressRange interpreter, const Cursor& cursor,
                  ThreadMemory& memory) {
  std::uint64_t top = memory.word(frame_pointer - own_top_slot).value_or(0);
  if (top == 0) return true;
  if (0 - top < largest_java_frame) top = frame_pointer + top * word_bytes;  // in words, from Java 22
  const std::uint64_t passed = cursor.registers.get(r13).value_or(0);
  return top_of(cursor) + word_bytes >= top || passed == top || interpreter.contains(passed) ||
         interpreter.contains(memory.word(top_of(cursor)).value_or(0));
}

}  // namespace

Unwinder::Unwinder(Vm& vm, const Classes& classes, Threads& threads, Turnover& turnover)
    : threads_(threads),
      turnover_(turnover),
      methods_(vm, classes),
      code_(vm),
      points_(vm, code_, methods_) {}

Unwinder::Interpreted Unwinder::read_interpreted(const Blob& blob, const Cursor& cursor,
                                                 ThreadMemory& memory) {
  // /proc does not give the register, and the native frames of a sleeper need not have saved it.
  std::optional<std::uint64_t> pointer = cursor.registers.get(rbp);
  if (!pointer) pointer = threads_.last_frame_pointer(top_of(cursor));
  Interpreted frame{pointer.value_or(0)};
  const std::uint64_t size = frame.frame_pointer - top_of(cursor);
  if (size < fixed_part || size > largest_java_frame) return frame;
  const std::optional<std::uint64_t> address = memory.word(frame.frame_pointer - method_slot);
  if (!address) return {.failure = unreadable(memory, frame.frame_pointer)};
  if (cursor.interrupted && !is_innermost(frame.frame_pointer, blob.code, cursor, memory)) return frame;
  const Method* method = methods_.find(*address);
  if (method == nullptr) return frame;

  const std::uint64_t saved = memory.word(frame.frame_pointer - bytecode_slot).value_or(0) - method->bytecode;
  const std::uint64_t present = cursor.registers.get(r13).value_or(0) - method->bytecode;
  if (method->bytecode_size != 0) {
    if (saved >= method->bytecode_size) return frame;
    frame.position = cursor.interrupted && present < method->bytecode_size ? present : saved;
    // The interpreter steps past `synchronized` before it waits there.
    const bool in_jvm = !cursor.interrupted && memory.word(frame.frame_pointer - own_top_slot) == 0U;
    if (in_jvm && methods_.follows_monitor_enter(*method, saved)) frame.position = saved - 1;
  }
  frame.method = method;
  return frame;
}

const CodePoint& Unwinder::point_of(Blob& blob, const Cursor& cursor, ThreadMemory& memory) {
  std::uint64_t pc = cursor.registers.pc;
  if (!cursor.interrupted && std::ranges::count(blob.deopt_handlers, pc) != 0) {
    const std::uint64_t before = memory.word(top_of(cursor) + blob.true_pc_slot).value_or(0);
    if (blob.code.contains(before)) pc = before;
  }
  return points_.at(blob, pc, cursor.interrupted);
}

bool Unwinder::is_foreign(Blob& method, const Cursor& cursor, ThreadMemory& memory) {
  turnover_.read();
  if (memory.copied_at && *memory.copied_at < method.found_at &&
      turnover_.may_have_replaced(method.compile_id, *memory.copied_at))
    return true;
  return cursor.interrupted ? leave_compiled(method, cursor, memory).end == Walk::End::lost
                            : !point_of(method, cursor, memory).returns_here;
}

bool Unwinder::name_frame(const Cursor& cursor, ThreadMemory& memory, std::vector<FrameId>& frames) {
  const std::shared_ptr<Blob> blob = code_.find(cursor.inside());
  if (!blob) return false;
  if (blob->kind == Blob::Kind::interpreter) {
    const Interpreted frame = read_interpreted(*blob, cursor, memory);
    if (frame.method != nullptr) {
      methods_.add_frame(*frame.method, frame.position, frames);
    } else if (frame.failure == Walk::End::lost) {
      frames.push_back(points_.stub_frame(blob->name));
    }
    return true;
  }
  if (blob->kind == Blob::Kind::method && is_foreign(*blob, cursor, memory)) {
    frames.push_back(points_.stub_frame("unknown Java method"));
    return true;
  }
  const CodePoint& point = point_of(*blob, cursor, memory);
  frames.insert(frames.end(), point.frames.begin(), point.frames.end());
  return true;
}

Step Unwinder::leave_frame(const Cursor& cursor, ThreadMemory& memory) {
  const std::shared_ptr<Blob> blob = code_.find(cursor.inside());
  if (!blob) return stop(Walk::End::lost);
  return blob->kind == Blob::Kind::interpreter ? leave_interpreted(*blob, cursor, memory)
                                               : leave_compiled(*blob, cursor, memory);
}

Step Unwinder::leave_interpreted(const Blob& blob, const Cursor& cursor, ThreadMemory& memory) {
  const Interpreted frame = read_interpreted(blob, cursor, memory);
  const std::uint64_t size = frame.frame_pointer - top_of(cursor);
  const bool unfinished = cursor.interrupted && size < fixed_part;
  if (frame.method == nullptr && !unfinished) return stop(frame.failure);
  Step step = return_through(frame.frame_pointer + word_bytes, true, cursor, memory);
  if (step.end) return step;
  // The callee's locals lie between, in what it added to its caller's frame.
  const std::uint64_t top =
      (size == 0 ? cursor.registers.get(r13) : memory.word(frame.frame_pointer - callers_top_slot))
          .value_or(0);
  if (top - frame.frame_pointer > largest_java_frame) return stop(Walk::End::lost);
  step.caller.registers.set(rsp, top);
  return checked(step, memory);
}

Step Unwinder::leave_compiled(Blob& blob, const Cursor& cursor, ThreadMemory& memory) {
  const CodePoint& point = point_of(blob, cursor, memory);
  const FrameShape shape = point.shape;
  const bool method = blob.kind == Blob::Kind::method;
  if (method && !cursor.interrupted && !point.returns_here) return stop(Walk::End::lost);
  const Step step = return_from(shape, blob.frame_size, cursor, memory);
  // The JVM calls Java code through one of its routines.
  if (!step.end && blob.kind == Blob::Kind::routines && !covers(step.caller) && !cursor.interrupted)
    return step;
  const Step likeliest = checked(step, memory);
  if (likeliest.end != Walk::End::lost || (method && !cursor.interrupted)) return likeliest;
  // Hand-written code keeps to no pattern, and nor do a compiled method's rare paths.
  for (const FrameShape other : {FrameShape::none, FrameShape::pushed, FrameShape::linked}) {
    const bool possible = other == FrameShape::linked ? !method : cursor.interrupted;
    if (other == shape || !possible) continue;
    if (const Step found = checked(return_from(other, 0, cursor, memory), memory); !found.end) return found;
  }
  return likeliest;
}

Step Unwinder::checked(Step step, ThreadMemory& memory) {
  if (step.end) return step;
  const std::shared_ptr<Blob> blob = code_.find(step.caller.inside());
  if (!blob) return stop(Walk::End::lost);
  if (blob->kind == Blob::Kind::interpreter) {
    const Interpreted frame = read_interpreted(*blob, step.caller, memory);
    return frame.method != nullptr ? step : stop(frame.failure);
  }
  return point_of(*blob, step.caller, memory).returns_here ? step : stop(Walk::End::lost);
}

}  // namespace tsuite::java
