#include "common/symbols/unwind/musl_code.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "common/symbols/unwind/x86_decoder.hpp"

namespace tsuite {
namespace {

using namespace std::string_view_literals;
using Effect = X86Instruction::Effect;

/// musl's __set_thread_area, which is written in assembly and which every program calls as it starts.
constexpr std::string_view signature = "\x48\x89\xfe\xbf\x02\x10\x00\x00\xb8\x9e\x00\x00\x00\x0f\x05\xc3"sv;
constexpr std::size_t largest_text = 128U << 20U;
constexpr std::size_t most_instructions = 4096;

constexpr std::int64_t slot_bytes = 8;
constexpr std::uint8_t dwarf_rsp = 7;
constexpr std::uint8_t dwarf_rbp = 6;
constexpr std::uint8_t kept_registers[] = {3, 6, 12, 13, 14, 15};

/// An address on the stack, from a register as it is where the search began.
struct Position {
  std::uint8_t base = dwarf_rsp;
  std::int64_t offset = 0;
};

struct Path {
  std::uint64_t at = 0;
  std::optional<Position> stack = Position();
  std::optional<Position> frame = Position{dwarf_rbp};
  std::int64_t highest = 0;             // what lies below this was pushed on the way
  std::optional<std::int64_t> at_call;  // the highest that the stack was at a call
  std::map<std::uint8_t, std::int64_t> popped;

  void move(std::int64_t distance) {
    if (!stack) return;
    stack->offset += distance;
    highest = std::max(highest, stack->offset);
  }
  void pop(std::uint8_t number) {
    if (stack && stack->offset >= highest && std::ranges::count(kept_registers, number) != 0)
      popped[number] = stack->offset;
    if (number == dwarf_rbp) frame.reset();
    move(slot_bytes);
  }
  void stack_from_frame(std::int64_t distance) {
    stack = frame;
    if (stack && stack->base == dwarf_rbp && popped.count(dwarf_rbp) == 0) {
      popped.clear();
      at_call.reset();
      highest = stack->offset + distance;
    }
    move(distance);
  }
  void apply(const X86Instruction& instruction) {
    switch (instruction.effect) {
      case Effect::call:
        if (stack) at_call = std::max(at_call.value_or(stack->offset), stack->offset);
        break;
      case Effect::push: move(-slot_bytes); break;
      case Effect::pop: pop(static_cast<std::uint8_t>(instruction.value)); break;
      case Effect::add_to_stack_pointer: move(instruction.value); break;
      case Effect::stack_from_frame: stack_from_frame(instruction.value); break;
      case Effect::frame_from_stack: frame = stack; break;
      case Effect::lose_stack_pointer: stack.reset(); break;
      case Effect::leave:
        stack_from_frame(0);
        pop(dwarf_rbp);
        break;
      default: break;
    }
  }

  /// After a call that never returns comes another function, and that leaves the stack as it found it.
  std::optional<UnwindRule> rule_at_return() const {
    if (!stack || stack->offset < highest || (at_call && stack->offset <= *at_call)) return std::nullopt;
    const std::int64_t top = stack->offset + slot_bytes;
    const auto slot = [&](std::int64_t offset) {
      return Expression{.in_memory = true, .offset = static_cast<std::uint64_t>(offset - top)};
    };
    UnwindRule rule{.frame_address = {.base = stack->base, .offset = static_cast<std::uint64_t>(top)},
                    .return_address = slot(stack->offset)};
    for (const auto& [number, offset] : popped) rule.saved.push_back({number, slot(offset)});
    return rule;
  }
};

/// The code that starts a program or a thread calls it, and passes its result to a function that exits.
bool passes_result_on(std::string_view code) {
  return std::ranges::any_of(std::array{"\x89\xc7\xe8"sv, "\x48\x89\xc7\xe8"sv, "\x48\x63\xf8\xe8"sv},
                             [&](std::string_view start) { return code.starts_with(start); });
}

}  // namespace

// Paths with fewer calls go first, as they cannot have run on into another function.
std::optional<UnwindRule> infer_x86_rule(std::string_view code, std::uint64_t offset, bool return_address) {
  if (offset >= code.size()) return std::nullopt;
  std::deque<Path> paths{{.at = offset, .at_call = return_address ? std::optional(0) : std::nullopt}};
  std::set<std::uint64_t> seen;
  while (!paths.empty() && seen.size() < most_instructions) {
    Path path = std::move(paths.front());
    paths.pop_front();
    const bool is_new = path.at < code.size() && seen.insert(path.at).second;
    const auto instruction = is_new ? decode_x86(code.substr(path.at)) : std::nullopt;
    if (!instruction || instruction->effect == Effect::stop) continue;
    if (instruction->effect == Effect::ret) {
      if (auto rule = path.rule_at_return()) return rule;
      continue;
    }
    path.apply(*instruction);
    path.at += instruction->size;
    if (instruction->effect == Effect::branch) paths.push_front(path);
    if (instruction->effect == Effect::branch || instruction->effect == Effect::jump)
      path.at += static_cast<std::uint64_t>(instruction->value);
    paths.insert(instruction->effect == Effect::call ? paths.end() : paths.begin(), std::move(path));
  }
  if (return_address && passes_result_on(code.substr(offset))) return UnwindRule{.outermost = true};
  return std::nullopt;
}

std::shared_ptr<const MuslCode> MuslCode::read(const ElfFile& binary) {
  // Nearly all that uses a shared C library names a loader or versions of symbols, and need not be read.
  if (binary.has_section(".interp") || binary.has_section(".gnu.version_r")) return nullptr;
  const std::string_view text = binary.section_bytes(".text");
  if (text.size() > largest_text || text.find(signature) == std::string_view::npos) return nullptr;
  return std::make_shared<MuslCode>(text, binary.section_address(".text"));
}

}  // namespace tsuite
