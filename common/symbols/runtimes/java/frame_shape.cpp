#include "common/symbols/runtimes/java/frame_shape.hpp"

#include <algorithm>
#include <initializer_list>

#include "common/symbols/unwind/machine_code.hpp"

namespace tsuite::java {
namespace {

using Instructions = std::initializer_list<std::string_view>;

constexpr char push_rbp = '\x55';
constexpr char pop_rbp = '\x5d';
constexpr char ret = '\xc3';

bool starts_with_any(std::string_view code, Instructions instructions) {
  return std::ranges::any_of(instructions, [&](std::string_view one) { return code.starts_with(one); });
}

/// Skips an instruction of `length` bytes, if it is next.
void skip(std::string_view& code, std::string_view opcode, std::size_t length) {
  if (code.starts_with(opcode)) code.remove_prefix(std::min(length, code.size()));
}

}  // namespace

// Either "push rbp; sub rsp, SIZE", or "sub rsp, SIZE; mov [rsp + SIZE - 8], rbp".
FrameShape shape_in_prologue(std::string_view done, std::string_view next) {
  const bool has_size = done.find("\x48\x83\xec") != std::string_view::npos ||
                        done.find("\x48\x81\xec") != std::string_view::npos;
  if (has_size) {
    return starts_with_any(next, {"\x48\x89\x6c\x24", "\x48\x89\xac\x24"}) ? FrameShape::unsaved
                                                                           : FrameShape::sized;
  }
  // With -XX:+PreserveFramePointer, and in native methods, "mov rbp, rsp" follows the push.
  if (done.ends_with("\x48\x8b\xec") || done.ends_with("\x48\x89\xe5")) done.remove_suffix(3);
  return done.ends_with(push_rbp) ? FrameShape::pushed : FrameShape::none;
}

// "add rsp, SIZE; pop rbp", then a check for a safepoint, and "ret".
std::optional<FrameShape> shape_in_epilogue(std::string_view next) {
  const bool pops = next.starts_with(pop_rbp);
  if (pops) next.remove_prefix(1);
  skip(next, "\x49\x3b\xa7", 7);  // cmp rsp, [r15 + POLL]
  skip(next, "\x49\x3b\x67", 4);
  skip(next, "\x0f\x87", 6);      // ja SLOW
  skip(next, "\x4d\x8b\x97", 7);  // mov r10, [r15 + POLL]
  skip(next, "\x41\x85\x02", 3);  // test [r10], eax
  if (!next.starts_with(ret)) return std::nullopt;
  return pops ? FrameShape::pushed : FrameShape::none;
}

FrameShape shape_in_routine(std::string_view before, std::string_view next) {
  if (next.starts_with(push_rbp) || next.starts_with(ret)) return FrameShape::none;
  const bool links = before.ends_with(push_rbp) && starts_with_any(next, {"\x48\x8b\xec", "\x48\x89\xe5"});
  return links || next.starts_with(pop_rbp) ? FrameShape::pushed : FrameShape::linked;
}

bool ends_with_call(std::string_view code) {
  return std::ranges::any_of(find_branches(*Architecture::named("x86_64"), code, 0),
                             [&](const Branch& branch) { return branch.call && branch.end == code.size(); });
}

}  // namespace tsuite::java
